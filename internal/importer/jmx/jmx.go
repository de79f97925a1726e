// Package jmx reads JMeter test plans. It takes the HTTP samplers with the defaults, headers, variables and extractors
// in their scope. Controllers and timers are left behind: the search decides order and pace.
package jmx

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/theory/jsonpath"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// Read passes each sampler of a plan to the sink.
func Read(data []byte, sink *draft.Sink) error {
	doc, err := parse(data)
	if err != nil {
		return err
	}
	if len(doc.children) == 0 || doc.children[0].tag != "jmeterTestPlan" {
		return errors.New("line 1: this XML is not a JMeter test plan; export the requests as HAR or OpenAPI instead")
	}
	p := plan{sink: sink, vars: map[string]string{}, dynamic: map[string]bool{}}
	for _, top := range doc.children[0].children {
		p.define(top)
	}
	for _, top := range doc.children[0].children {
		p.walk(top, scope{})
	}
	return nil
}

type plan struct {
	sink *draft.Sink
	// vars holds the variables with a fixed value, unexpanded, and dynamic those that change as the plan runs.
	vars    map[string]string
	dynamic map[string]bool
	room    draft.Room
}

// scope holds the elements that apply to a sampler, outermost first.
type scope struct {
	defaults, headers, extractors []*element
	authorized, off               bool
}

// enter returns the scope inside a hashTree. Its settings hold for all of its samplers, whatever their order.
func (s scope) enter(hashTree *element) scope {
	s.defaults, s.headers, s.extractors = slices.Clip(s.defaults), slices.Clip(s.headers), slices.Clip(s.extractors)
	for e := range hashTree.members() {
		switch {
		case e.off:
		case e.tag == "ConfigTestElement":
			s.defaults = append(s.defaults, e)
		case e.tag == "HeaderManager":
			s.headers = append(s.headers, e.list("HeaderManager.headers")...)
		case e.tag == "AuthManager":
			s.authorized = true
		case len(extractors(e)) > 0:
			s.extractors = append(s.extractors, e)
		}
	}
	return s
}

func (p *plan) walk(hashTree *element, outer scope) {
	s := outer.enter(hashTree)
	for e, subtree := range hashTree.members() {
		inner := s
		inner.off = s.off || e.off
		at := draft.Titled(e.line, e.label)
		isHTTP := strings.HasPrefix(e.tag, "HTTPSampler")
		switch {
		case !isHTTP && !strings.HasSuffix(e.tag, "Sampler"):
			p.walk(subtree, inner)
		case inner.off:
			p.sink.Skip(at, "switched off")
		case !isHTTP:
			p.sink.Skip(at, "not an HTTP sampler")
		default:
			p.sampler(e, inner.enter(subtree), at)
		}
	}
}

func (p *plan) sampler(e *element, s scope, at draft.Place) {
	p.room.Renew()
	request := &draft.Request{Place: at, Title: at.Name, Method: cmp.Or(p.expand(e.value("HTTPSampler.method")), "GET"), URL: p.url(e, s)}
	for _, h := range slices.Backward(s.headers) {
		if name := p.expand(h.value("Header.name")); request.Header(name) == "" {
			request.Headers = append(request.Headers, draft.Pair{Name: name, Value: p.expand(h.value("Header.value"))})
		}
	}
	if s.authorized {
		request.Headers = append(request.Headers, draft.Pair{Name: "Authorization", Value: "Basic "})
	}
	p.arguments(e, s, request)
	for _, x := range s.extractors {
		for _, save := range extractors(x) {
			if valid(save.From) {
				request.Saves = append(request.Saves, draft.Save{Name: draft.Identifier(save.Name), From: save.From})
			} else {
				p.sink.Warn(fmt.Sprintf("line %d: the extractor of %s cannot be translated; add a `save` for it", x.line, draft.Identifier(save.Name)))
			}
		}
	}
	if p.room.Fault() != "" {
		p.sink.Skip(at, p.room.Fault())
		return
	}
	p.sink.Request(request)
}

func (p *plan) url(e *element, s scope) string {
	setting := func(name string) string {
		text := e.value(name)
		for _, defaults := range slices.Backward(s.defaults) {
			text = cmp.Or(text, defaults.value(name))
		}
		return strings.TrimSpace(p.expand(text))
	}
	path := setting("HTTPSampler.path")
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return path
	}
	path, root := p.sink.Vars.Rooted(path)
	if root != "" {
		p.sink.Warn(fmt.Sprintf("${%s} starts a path but has no fixed value, so the target takes its place", root))
	}
	path = "/" + strings.TrimPrefix(path, "/")
	host, port := setting("HTTPSampler.domain"), setting("HTTPSampler.port")
	if host == "" {
		return path
	}
	if port != "" {
		host += ":" + port
	}
	return "http://" + host + path
}

func (p *plan) arguments(e *element, s scope, request *draft.Request) {
	arguments := e.list("HTTPsampler.Arguments", "Arguments.arguments")
	if e.is("HTTPSampler.postBodyRaw") || len(arguments) == 1 && arguments[0].value("Argument.name") == "" {
		for _, a := range arguments {
			request.Body += p.expand(a.value("Argument.value"))
		}
		return
	}
	for _, defaults := range s.defaults {
		arguments = slices.Concat(arguments, defaults.list("HTTPsampler.Arguments", "Arguments.arguments"))
	}
	method, _ := draft.Method(request.Method)
	for _, a := range arguments {
		field := draft.Pair{Name: p.expand(a.value("Argument.name")), Value: p.expand(a.value("Argument.value"))}
		if !a.is("HTTPArgument.always_encode") {
			field.Value = draft.Unescape(field.Value)
		}
		switch {
		case field.Name == "":
		case draft.Safe(method) || method == "DELETE":
			request.URL = draft.AddQuery(request.URL, url.QueryEscape(field.Name)+"="+url.QueryEscape(field.Value))
		default:
			request.Form = append(request.Form, field)
		}
	}
	request.Multipart = e.is("HTTPSampler.DO_MULTIPART_POST")
	for _, f := range e.list("HTTPsampler.Files", "HTTPFileArgs.files") {
		request.Multipart = true
		request.Form = append(request.Form, draft.Pair{
			Name: cmp.Or(f.value("File.paramname"), "file"), File: true, Value: f.value("File.path"), Type: f.value("File.mimetype"),
		})
	}
}

// extractors returns what a post-processor saves, or nothing for any other element.
func extractors(e *element) []draft.Save {
	one := func(name string, from draft.Extractor) []draft.Save {
		return []draft.Save{{Name: strings.TrimSpace(e.value(name)), From: from}}
	}
	switch e.tag {
	case "RegexExtractor":
		from := draft.Extractor{Regex: e.value("RegexExtractor.regex")}
		if e.is("RegexExtractor.useHeaders") {
			from.Header, from.Regex, _ = strings.Cut(from.Regex, ":")
			from.Regex = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(from.Regex), `\s*`), `\s`)
		}
		return one("RegexExtractor.refname", from)
	case "BoundaryExtractor":
		left, right := e.value("BoundaryExtractor.lboundary"), e.value("BoundaryExtractor.rboundary")
		return one("BoundaryExtractor.refname", draft.Extractor{Regex: regexp.QuoteMeta(left) + "(.*?)" + cmp.Or(regexp.QuoteMeta(right), "$")})
	case "HtmlExtractor":
		return one("HtmlExtractor.refname", draft.Extractor{CSS: e.value("HtmlExtractor.expr"), Attr: e.value("HtmlExtractor.attribute")})
	case "JSONPostProcessor":
		var saves []draft.Save
		paths := strings.Split(e.value("JSONPostProcessor.jsonPathExprs"), ";")
		for i, name := range strings.Split(e.value("JSONPostProcessor.referenceNames"), ";") {
			if i < len(paths) {
				saves = append(saves, draft.Save{Name: strings.TrimSpace(name), From: draft.Extractor{JSONPath: strings.TrimSpace(paths[i])}})
			}
		}
		return saves
	}
	return nil
}

// valid reports whether a campaign can use an extractor. Java's patterns and paths allow more than Go's, and one
// that names a variable would read the environment there.
func valid(from draft.Extractor) bool {
	switch {
	case strings.Contains(from.JSONPath+from.Regex+from.CSS+from.Attr, "${"), from.Header != "" && !draft.ValidHeader(from.Header):
		return false
	case from.JSONPath != "":
		_, err := jsonpath.Parse(from.JSONPath)
		return err == nil
	case from.CSS != "":
		_, err := cascadia.Compile(from.CSS)
		return err == nil
	}
	pattern, err := regexp.Compile(from.Regex)
	return err == nil && pattern.NumSubexp() > 0
}
