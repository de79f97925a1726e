package traffic

import (
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// ReadLog passes each line of a log to the sink. It keeps nothing itself.
func ReadLog(r io.Reader, sink *draft.Sink) error {
	return sink.Lines(r, func(at draft.Place, line string) {
		if line == "" || line[0] == '#' {
			return
		}
		request := ParseLogLine(line)
		if request == nil {
			sink.Skip(at, "the line holds no request")
			return
		}
		request.Place = at
		sink.Request(request)
	})
}

// ParseLogLine returns the request in a line of a log, or nil.
func ParseLogLine(line string) *draft.Request {
	if strings.HasPrefix(line, "{") {
		return parseJSON(line, true)
	}
	return parseText(line)
}

// layouts are the lines of the servers that do not quote the request line. Each has a word that spares most other
// lines its pattern.
var layouts = []struct {
	word    string
	pattern *regexp.Regexp
}{
	{" => generated ", regexp.MustCompile(`\] (?P<method>[A-Za-z]+) (?P<url>/\S*) => generated .*?\(HTTP/[\d.]+ (?P<status>\d{3})\)`)}, // uWSGI
	{"path=", regexp.MustCompile(`\bmethod=(?P<method>[A-Za-z]+) path="?(?P<url>/[^\s"]*)(?:.*? status=(?P<status>\d{3}))?`)},          // lograge, Heroku
	{"[GIN]", regexp.MustCompile(`\| (?P<status>\d{3}) \|.*\| (?P<method>[A-Za-z]+) +"?(?P<url>/[^\s"]*)`)},                            // Gin
	{"W3SVC", regexp.MustCompile(`, (?P<status>\d{3}), \d+, (?P<method>[A-Za-z]+), (?P<url>/\S*), (?P<query>\S*),`)},                   // IIS's own format
	{"ms", regexp.MustCompile(`^(?P<method>[A-Z]+) (?P<url>/\S*) (?P<status>\d{3}) .*\d ?ms`)},                                         // morgan
}

func parseText(line string) *draft.Request {
	if request := parseQuoted(line); request != nil {
		return request
	}
	for _, layout := range layouts {
		if !strings.Contains(line, layout.word) {
			continue
		}
		m := layout.pattern.FindStringSubmatchIndex(line)
		if m == nil {
			continue
		}
		part := func(name string) string { return string(layout.pattern.ExpandString(nil, "$"+name, line, m)) }
		request := &draft.Request{Method: part("method"), URL: part("url")}
		if query := part("query"); query != "" && query != "-" {
			request.URL += "?" + query
		}
		request.Response.Status, _ = strconv.Atoi(part("status")) // 0 stands for unknown
		return request
	}
	return nil
}

// parseQuoted reads the common and combined formats, with any fields after them.
func parseQuoted(line string) *draft.Request {
	_, rest, ok := strings.Cut(line, `] "`)
	if !ok {
		_, rest, _ = strings.Cut(line, `"`)
	}
	end := closingQuote(rest)
	if end < 0 {
		return nil
	}
	request := parseRequestLine(rest[:end])
	if request == nil {
		return nil
	}
	// Servers log a quote as \" or \x22, and other bytes as \xNN.
	if strings.Contains(request.URL, `\`) {
		request.URL = unescaper.Replace(request.URL)
	}
	status, _, _ := strings.Cut(strings.TrimLeft(rest[end+1:], " \t"), " ")
	request.Response.Status, _ = strconv.Atoi(status) // 0 stands for unknown
	return request
}

var unescaper = strings.NewReplacer(`\x`, "%", `\"`, "%22", `\\`, "%5C")

func closingQuote(s string) int {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// parseRequestLine reads "GET /path HTTP/1.1".
func parseRequestLine(line string) *draft.Request {
	method, url, ok := strings.Cut(line, " ")
	if i := strings.LastIndexByte(url, ' '); i >= 0 && len(url) > i+5 && strings.EqualFold(url[i+1:i+6], "HTTP/") {
		url = url[:i]
	}
	url = strings.TrimSpace(url)
	if !ok || !strings.HasPrefix(url, "/") && !strings.Contains(url, "://") {
		return nil
	}
	// Copies, so that a request that is kept does not keep its whole line.
	return &draft.Request{Method: strings.Clone(method), URL: strings.Clone(url)}
}

// The names that nginx, Caddy, Traefik, Envoy, cloud load balancers and the Elastic Common Schema give to each
// field, best first, in lower case and without punctuation.
var (
	methodKeys = strings.Fields("method requestmethod httpmethod httprequestmethod httprequestrequestmethod reqmethod clientrequestmethod verb")
	urlKeys    = strings.Fields("requesturi urloriginal clientrequesturi httprequestrequesturl uri url requesturl requrl httpurl path requestpath urlpath httppath")
	queryKeys  = strings.Fields("args querystring query requestquery urlquery")
	statusKeys = strings.Fields("status statuscode responsecode responsestatus downstreamstatus httprequeststatus httpresponsestatuscode resstatuscode edgeresponsestatus")
	hostKeys   = strings.Fields("httphost requesthost vhost authority clientrequesthost")
	lineKeys   = strings.Fields("request requestline")
	// A log shipper wraps the server's own line in one of these.
	wrapperKeys = strings.Fields("log message")
)

type record map[string]string

func parseJSON(line string, unwrap bool) *draft.Request {
	var object map[string]any
	if json.Unmarshal([]byte(line), &object) != nil {
		return nil
	}
	fields := make(record, len(object))
	fields.flatten("", object, 0)
	request := &draft.Request{Method: fields.first(methodKeys), URL: fields.first(urlKeys)}
	if whole := parseRequestLine(fields.first(lineKeys)); whole != nil {
		request = whole
	}
	if request.Method == "" || request.URL == "" {
		inner := strings.TrimSpace(fields.first(wrapperKeys))
		if unwrap && strings.HasPrefix(inner, "{") {
			return parseJSON(inner, false)
		}
		return parseText(inner)
	}
	if query := fields.first(queryKeys); query != "" && !strings.Contains(request.URL, "?") {
		request.URL += "?" + strings.TrimPrefix(query, "?")
	}
	if host := fields.first(hostKeys); host != "" && strings.HasPrefix(request.URL, "/") {
		request.URL = "http://" + host + request.URL
	}
	request.Response.Status, _ = strconv.Atoi(fields.first(statusKeys)) // 0 stands for unknown
	return request
}

func (r record) flatten(prefix string, object map[string]any, depth int) {
	for key, value := range object {
		key = prefix + strings.Map(lettersOnly, key)
		text := ""
		switch value := value.(type) {
		case string:
			text = value
		case float64:
			text = strconv.Itoa(int(value))
		case map[string]any:
			if depth < 2 {
				r.flatten(key, value, depth+1)
			}
		}
		// Two spellings of one key must give the same result in either order.
		r[key] = max(r[key], text)
	}
}

func lettersOnly(c rune) rune {
	c |= 0x20
	if 'a' <= c && c <= 'z' {
		return c
	}
	return -1
}

func (r record) first(keys []string) string {
	for _, key := range keys {
		if v := r[key]; v != "" && v != "-" {
			return v
		}
	}
	return ""
}
