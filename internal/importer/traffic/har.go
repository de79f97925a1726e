package traffic

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// IsHAR reports whether a document is an HTTP archive, as browsers and proxies export them.
func IsHAR(doc *tree.Node) bool { return doc.Get("log", "entries") != nil }

// ReadHAR passes each entry of an archive, with its response, to the sink.
func ReadHAR(doc *tree.Node, sink *draft.Sink) {
	for i, entry := range doc.Each("log", "entries") {
		at := draft.Place{Line: entry.Line, Name: fmt.Sprintf("entry %d", i+1)}
		recorded := entry.Get("request")
		if recorded.Str("url") == "" {
			sink.Skip(at, "the entry has no request with a URL")
			continue
		}
		request := &draft.Request{
			Place: at, Method: recorded.Str("method"), URL: recorded.Str("url"), Response: harResponse(entry.Get("response")),
		}
		for _, h := range recorded.Each("headers") {
			request.Headers = append(request.Headers, draft.Pair{Name: h.Str("name"), Value: h.Str("value")})
		}
		if request.Header("Cookie") == "" {
			for _, c := range recorded.Each("cookies") {
				request.Headers = append(request.Headers, draft.Pair{Name: "Cookie", Value: c.Str("name") + "=" + c.Str("value")})
			}
		}
		readPostData(recorded.Get("postData"), request)
		sink.Request(request)
	}
}

func readPostData(data *tree.Node, request *draft.Request) {
	if mediaType := data.Str("mimeType"); mediaType != "" && request.Header("Content-Type") == "" {
		request.Headers = append(request.Headers, draft.Pair{Name: "Content-Type", Value: mediaType})
	}
	multipart := strings.HasPrefix(strings.ToLower(request.Header("Content-Type")), "multipart/")
	params := data.Each("params")
	// Browsers disagree on whether params are decoded, so the text is better, where there is one.
	request.Body = harText(data)
	if request.Body != "" && (!multipart || len(params) == 0) {
		return
	}
	request.Body, request.Multipart = "", multipart
	for _, p := range params {
		field := draft.Pair{Name: p.Str("name"), Value: p.Str("value")}
		switch {
		case p.Str("fileName") != "" || field.Value == "(binary)":
			field.File, field.Value, field.Type = true, p.Str("fileName"), p.Str("contentType")
		case !multipart:
			field.Name, field.Value = draft.Unescape(field.Name), draft.Unescape(field.Value)
		}
		request.Form = append(request.Form, field)
	}
}

func harResponse(response *tree.Node) draft.Response {
	a := draft.Response{Type: strings.ToLower(response.Str("content", "mimeType")), Body: harText(response.Get("content"))}
	a.Status, _ = strconv.Atoi(response.Str("status")) // 0 stands for unknown
	for _, c := range response.Each("cookies") {
		a.Headers = append(a.Headers, draft.Pair{Name: "Set-Cookie", Value: c.Str("name") + "=" + c.Str("value")})
	}
	for _, h := range response.Each("headers") {
		// Firefox writes the headers of one name as the lines of one value.
		for value := range strings.SplitSeq(h.Str("value"), "\n") {
			a.Headers = append(a.Headers, draft.Pair{Name: h.Str("name"), Value: value})
		}
		switch name := strings.ToLower(h.Str("name")); {
		case name == "location":
			a.Location = h.Str("value")
		case name == "content-type" && a.Type == "":
			a.Type = strings.ToLower(h.Str("value"))
		}
	}
	return a
}

// harText returns a body. One that claims to be base64 and is not counts as absent.
func harText(content *tree.Node) string {
	if !strings.EqualFold(content.Str("encoding"), "base64") {
		return content.Str("text")
	}
	decoded, err := base64.StdEncoding.DecodeString(content.Str("text"))
	if err != nil {
		return ""
	}
	return string(decoded)
}
