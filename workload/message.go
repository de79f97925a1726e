package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Message is a request as it goes on the wire.
type Message struct {
	Method string
	// URL is the escaped path and query, relative to the target.
	URL    string
	Header map[string][]string
	Body   []byte
}

// object is a JSON object that keeps its order.
type object []member

type member struct {
	key   string
	value any
}

type file struct{ name, contentType, content string }

// joined is an array that is written as one string.
type joined struct {
	elements  []any
	separator string
}

func (j joined) String() string { return j.join(func(s string) string { return s }, j.separator) }

func (j joined) join(escape func(string) string, separator string) string {
	texts := make([]string, len(j.elements))
	for i, element := range j.elements {
		texts[i] = escape(text(element))
	}
	return strings.Join(texts, separator)
}

// boundary is fixed so that a request is the same on every send.
const boundary = "gaprof-7d1f5c0e9b3a48c2a6e4"

// message writes the renderer's request. It fails if a saved value is missing,
// or if a value would change the route.
func (r *renderer) message() (Message, bool) {
	e := r.endpoint
	path, ok := r.path()
	m := Message{Method: e.Method, URL: path, Header: map[string][]string{}}
	if query := encodeForm(e.query(r).(object)); query != "" {
		m.URL += "?" + query
	}
	if e.body != nil {
		var contentType string
		m.Body, contentType = encodeBody(e.Encoding, e.body(r))
		if contentType != "" {
			m.Header["Content-Type"] = []string{contentType}
		}
	}
	for _, field := range e.header(r).(object) {
		m.Header[textproto.CanonicalMIMEHeaderKey(field.key)] = []string{text(field.value)}
	}
	return m, ok && !r.notes.missing
}

// path fails if a value leaves its segment empty, "." or "..", which routers and proxies read as another route.
func (r *renderer) path() (string, bool) {
	var path strings.Builder
	var filled []int // the segments that hold a value
	for i, part := range r.endpoint.path {
		value := part(r)
		switch r.endpoint.Path[i].(type) {
		case Const, Secret:
			path.WriteString(text(value))
		default:
			filled = append(filled, strings.Count(path.String(), "/"))
			path.WriteString(escapeSegment(value))
		}
	}
	segments := strings.Split(path.String(), "/")
	return path.String(), !slices.ContainsFunc(filled, func(i int) bool {
		return segments[i] == "" || segments[i] == "." || segments[i] == ".."
	})
}

// plainDelimiters undoes the escapes of what separates an array's elements in a path.
var plainDelimiters = strings.NewReplacer("%2C", ",", "%3B", ";")

func escapeSegment(value any) string {
	if j, ok := value.(joined); ok {
		return j.join(url.PathEscape, plainDelimiters.Replace(url.PathEscape(j.separator)))
	}
	return url.PathEscape(text(value))
}

func encodeBody(encoding Encoding, body any) (data []byte, contentType string) {
	switch encoding {
	case JSON:
		return appendJSON(nil, body), "application/json"
	case Form:
		return []byte(encodeForm(body.(object))), "application/x-www-form-urlencoded"
	case Multipart:
		return encodeMultipart(body.(object)), "multipart/form-data; boundary=" + boundary
	default:
		return []byte(text(body)), ""
	}
}

// repeated lists the values of a form's key: an array repeats it.
func repeated(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func encodeForm(fields object) string {
	var pairs []string
	for _, field := range fields {
		for _, value := range repeated(field.value) {
			pairs = append(pairs, url.QueryEscape(field.key)+"="+url.QueryEscape(text(value)))
		}
	}
	return strings.Join(pairs, "&")
}

// encodeMultipart ignores errors: the boundary is valid, and a buffer takes every write.
func encodeMultipart(fields object) []byte {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.SetBoundary(boundary)
	write := func(disposition, contentType, content string) {
		part, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}, "Content-Type": {contentType}})
		_, _ = part.Write([]byte(content))
	}
	for _, field := range fields {
		for _, value := range repeated(field.value) {
			switch v := value.(type) {
			case file:
				write(multipart.FileContentDisposition(field.key, v.name), v.contentType, v.content)
			case object:
				write(strings.TrimSuffix(multipart.FileContentDisposition(field.key, ""), `; filename=""`), "application/json", text(v))
			default:
				_ = form.WriteField(field.key, text(v))
			}
		}
	}
	_ = form.Close()
	return body.Bytes()
}

func appendJSON(out []byte, value any) []byte {
	switch v := value.(type) {
	case json.Number:
		return append(out, v...)
	case []any:
		out = append(out, '[')
		for i, element := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, element)
		}
		return append(out, ']')
	case object:
		out = append(out, '{')
		for i, m := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(appendJSON(out, m.key), ':'), m.value)
		}
		return append(out, '}')
	case file:
		return appendJSON(out, v.content)
	case joined:
		return appendJSON(out, v.String())
	default:
		// What is left came from YAML or JSON, and so has an encoding.
		buffer := bytes.NewBuffer(out)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(v)
		return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	}
}

// text writes a value where no type can be shown: in a path, a query, a header or a template.
func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case fmt.Stringer:
		return v.String()
	case file:
		return v.content
	default:
		return string(appendJSON(nil, v))
	}
}
