package collection

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

const httpMethods = `GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|CONNECT|QUERY|GRAPHQL|WEBSOCKET|GRPC`

var (
	requestLine = regexp.MustCompile(`^(?i:(` + httpMethods + `))\s+((?:/|\{\{|\w+://|[\w-]+[.:][\w{]|localhost).*)$`)
	// plainHeader matches the lines that are no body, even after a blank line.
	plainHeader  = regexp.MustCompile(`^(?i:\w+-[\w-]+|authorization|accept|cookie|host):\s|^[?&]\w`)
	bareURL      = regexp.MustCompile(`^(?i:https?://|\{\{|/[^/])`)
	httpVersion  = regexp.MustCompile(`(?i)\s+HTTP/[\d.]+( \(.*\))?$`)
	fileVariable = regexp.MustCompile(`^@([^\s=]+)\s*=\s*(.*)$`)
	directive    = regexp.MustCompile(`^(?:#+|//+)\s*@([\w-]+)[\s=]*(\S*)`)
	// A script runs before the request or after it, and may be a file. The others only say where a response is kept.
	inlineScript = regexp.MustCompile(`(?ms)^[ \t]*[<>]\s*\{%(.*?)%\}`)
	afterBody    = regexp.MustCompile(`^(>>?!?|<>) `)
	bodyFile     = regexp.MustCompile(`^<(?:@\S*)?\s+(\S.*)$`)
	fromResponse = regexp.MustCompile(`\{\{\s*(([\w-]+)\.response\.(body|headers)\.([^{}]+?))\s*\}\}`)
	// httpSign matches what vegeta's targets, which start in the same way, never hold: a variable, or a body in the file.
	httpSign = regexp.MustCompile(`(?m)^@[^\s=]+\s*=|\{\{|^\s*[{\[<]|^\s*[?&]\w|^\s*\r?\n[\w.\[\]-]+=`)
)

// IsHTTPFile reports whether a file of that name, which starts with that text, is an editor's file of requests.
func IsHTTPFile(name string, head []byte) bool {
	first := ""
	for line := range strings.Lines(string(head)) {
		line = strings.TrimSpace(line)
		if line != "" && !isComment(line) {
			first = line
			break
		}
	}
	name = strings.ToLower(name)
	isNamed := strings.HasSuffix(name, ".http") || strings.HasSuffix(name, ".rest")
	switch {
	case fileVariable.MatchString(first), strings.HasPrefix(first, "< {%"):
		return true
	case requestLine.MatchString(first), strings.HasPrefix(first, "{{"):
		// vegeta's targets are often kept in a .http file too, and name a body as @file.
		isVegeta := strings.Contains(string(head), "\n@")
		return httpSign.Match(head) || !isVegeta && (isNamed || strings.Contains("\n"+string(head), "\n###"))
	}
	return isNamed && first != ""
}

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}

// httpFile is the reading of one file. Its variables hold throughout it, and win over an environment's.
type httpFile struct {
	sink  *draft.Sink
	all   *item
	named map[string]*item
	// current is the request being read, and body its lines so far, which are nil until its headers end.
	current *item
	body    []string
}

// ReadHTTPFile passes each request of a .http file to the sink.
func ReadHTTPFile(data []byte, sink *draft.Sink) {
	f := &httpFile{sink: sink, all: &item{}, named: map[string]*item{}, current: &item{}}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	// A script becomes as many blank lines, so that what follows keeps its number.
	var scripts []string
	text = inlineScript.ReplaceAllStringFunc(text, func(script string) string {
		scripts = append(scripts, inlineScript.FindStringSubmatch(script)[1])
		return scriptLine + strings.Repeat("\n", strings.Count(script, "\n"))
	})
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(line, scriptLine) && len(scripts) > 0 {
			f.current.readScript(scripts[0])
			scripts = scripts[1:]
		} else {
			f.line(i+1, line)
		}
	}
	f.end()
	f.linkResponses(text)
	var environments []environment
	if data, err := sink.Part("http-client.env.json"); err == nil {
		doc, _ := tree.JSON(data) // without it, each of its variables is reported as undefined
		environments = editorEnvironments(doc)
	}
	send(&item{children: []*item{f.all}}, environments, sink)
}

// scriptLine marks where a script stood.
const scriptLine = "\x00script"

func (f *httpFile) line(number int, raw string) {
	line, it := strings.TrimSpace(raw), f.current
	isNext := it.request != nil && len(f.body) == 0 && requestLine.MatchString(line)
	switch {
	case strings.HasPrefix(line, "###"):
		f.end()
		f.current.title = strings.TrimSpace(strings.TrimLeft(line, "#"))
	case isNext: // its author left out the ###
		f.end()
		f.start(number, line)
	case fileVariable.MatchString(line):
		m := fileVariable.FindStringSubmatch(line)
		// A file may set a name anew for the requests below, and may use it above its first definition.
		f.all.vars = append([]draft.Variable{{Name: m[1], Value: m[2]}}, f.all.vars...)
		it.constants = append(it.constants, draft.Pair{Name: m[1], Value: m[2]})
	case isComment(line) && (f.body == nil || raw == line):
		f.comment(line)
	case afterBody.MatchString(line):
	case it.request == nil:
		f.start(number, line)
	case len(f.body) > 0, f.body != nil && line != "" && !plainHeader.MatchString(line):
		f.body = append(f.body, raw)
	default:
		f.header(raw)
	}
}

func (f *httpFile) comment(line string) {
	switch m := directive.FindStringSubmatch(line); {
	case m == nil:
	case m[1] == "name":
		f.named[m[2]], f.current.title = f.current, cmp.Or(f.current.title, m[2])
	case m[1] == "note": // the editor asks before it sends this request
		f.current.confirms = true
	}
}

func (f *httpFile) start(number int, line string) {
	it, at := f.current, draft.Titled(number, f.current.title)
	m := requestLine.FindStringSubmatch(line)
	switch {
	case line == "" || strings.HasPrefix(line, "< "):
		return
	case m != nil:
		it.request = &request{method: strings.ToUpper(m[1]), url: m[2]}
	case bareURL.MatchString(line):
		it.request = &request{url: line}
	case strings.HasPrefix(line, "curl "):
		it.request, it.skip = &request{}, "a curl command; put those in a file of their own"
	default:
		f.sink.Skip(draft.Place{Line: number}, "the line is not a request, a variable or a comment")
		return
	}
	it.place, it.title = at, at.Name
}

func (f *httpFile) header(raw string) {
	line, it := strings.TrimSpace(raw), f.current
	name, value, _ := strings.Cut(line, ":")
	switch {
	case line == "":
		f.body = []string{}
	case len(it.headers) == 0 && strings.ContainsAny(line[:1], "?&/"): // the URL goes on
		it.request.url = httpVersion.ReplaceAllString(it.request.url, "") + line
	case strings.ContainsAny(line[:1], "{[<") && !strings.HasPrefix(line, "{{"): // its author left out the blank line
		f.body = []string{raw}
	default:
		it.headers = append(it.headers, draft.Pair{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
	}
}

// end finishes the current request. Variables that stand before the next one pass on to it.
func (f *httpFile) end() {
	it, body := f.current, strings.TrimSpace(strings.Join(f.body, "\n"))
	f.current, f.body = &item{}, nil
	if it.request == nil {
		f.current.constants = it.constants
		return
	}
	f.all.children = append(f.all.children, it)
	r := it.request
	r.url = httpVersion.ReplaceAllString(r.url, "")
	if m := bodyFile.FindStringSubmatch(body); m != nil {
		data, err := f.sink.ReadFile(m[1])
		if err != nil {
			it.skip = err.Error()
		}
		body = string(data)
	}
	it.headers = slices.DeleteFunc(it.headers, func(h draft.Pair) bool { return r.take(h) })
	switch r.method {
	case "GRAPHQL":
		r.method, r.graphQL = "POST", true
	case "WEBSOCKET", "GRPC":
		it.skip = notHTTP
	}
	r.readBody(body)
}

const notHTTP = "not an HTTP request"

// take applies a header that says something about the request itself, and reports whether it is used up.
func (r *request) take(h draft.Pair) bool {
	switch strings.ToLower(h.Name) {
	case "x-request-type":
		r.graphQL = strings.EqualFold(h.Value, "graphql")
		return true
	case "host":
		if strings.HasPrefix(r.url, "/") {
			r.url = h.Value + r.url
			return true
		}
	case "content-type":
		r.mediaType = h.Value
	}
	return false
}

var (
	// The variables of a GraphQL request follow its query, after a blank line.
	graphQLVariables = regexp.MustCompile(`(?s)\n\s*\n(\{\s*".*)$`)
	formBreak        = regexp.MustCompile(`\s*\n\s*|\s+=\s+|\s+&`)
)

func (r *request) readBody(body string) {
	r.body = body
	if m := graphQLVariables.FindStringSubmatchIndex(body); m != nil && r.graphQL {
		r.body, r.variables = body[:m[0]], body[m[2]:]
	}
	if strings.Contains(strings.ToLower(r.mediaType), "urlencoded") {
		r.body = formBreak.ReplaceAllStringFunc(body, strings.TrimSpace)
	}
}

// linkResponses has each named request save what others take from it, as in {{login.response.body.$.token}}.
func (f *httpFile) linkResponses(text string) {
	seen := map[string]bool{}
	for _, m := range fromResponse.FindAllStringSubmatch(text, -1) {
		expression, giver := m[1], f.named[m[2]]
		from := extractor("response.body"+strings.TrimPrefix(m[4], "$"), nil)
		if m[3] == "headers" {
			from = extractor("res.headers."+m[4], nil)
		}
		if giver == nil || seen[expression] || from == (draft.Extractor{}) {
			continue
		}
		seen[expression] = true
		name := draft.Identifier(m[2] + strings.TrimPrefix("."+m[4], ".$"))
		giver.save(name, from)
		f.all.vars = append(f.all.vars, draft.Variable{Name: expression, Value: "{{" + name + "}}"})
	}
}
