// Package postman reads Postman collections, versions 2.0 and 2.1. Scripts are not run: only their plainest
// assignments are understood.
package postman

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// Is reports whether a document is a collection, bare or as Postman's API wraps it.
func Is(doc *tree.Node) bool {
	return doc.Get("item").Is(tree.List) || doc.Get("collection", "item").Is(tree.List)
}

// Read passes each request of a collection to the sink.
func Read(doc *tree.Node, sink *draft.Sink) {
	if !doc.Get("item").Is(tree.List) {
		doc = doc.Get("collection")
	}
	c := collection{sink: sink, saved: map[string]bool{}, assigned: map[string]string{}}
	c.findSaved(doc)
	c.item(doc, &scope{})
}

type collection struct {
	sink *draft.Sink
	// saved holds the variables that a script takes from an answer, and assigned those that one sets to a constant.
	saved    map[string]bool
	assigned map[string]string
	room     draft.Room
}

// scope is what an item inherits from the folders around it.
type scope struct {
	outer *scope
	vars  map[string]string
	auth  *tree.Node
	off   bool
}

func disabled(n *tree.Node) bool { return n.True("disabled") || n.Str("enabled") == "false" }

func (c *collection) findSaved(item *tree.Node) {
	saves, _ := readScripts(item)
	for _, s := range saves {
		c.saved[s.Name] = true
	}
	for _, child := range item.Each("item") {
		c.findSaved(child)
	}
}

func (c *collection) item(item *tree.Node, outer *scope) {
	s := &scope{outer: outer, vars: map[string]string{}, auth: outer.auth, off: outer.off || disabled(item)}
	for _, auth := range []*tree.Node{item.Get("auth"), item.Get("request", "auth")} {
		if kind := auth.Str("type"); kind != "" && kind != "inherit" {
			s.auth = auth
		}
	}
	for _, v := range item.Each("variable") {
		if name := cmp.Or(v.Str("key"), v.Str("id")); !disabled(v) && v.Str("type") != "secret" {
			s.vars[name] = v.Str("value")
		}
	}
	saves, constants := readScripts(item)
	for _, constant := range constants {
		c.assigned[constant.Name] = constant.Value
	}
	at := draft.Titled(item.Line, item.Str("name"))
	switch {
	case item.Get("item") != nil:
		for _, child := range item.Each("item") {
			c.item(child, s)
		}
	case s.off:
		c.sink.Skip(at, "switched off")
	default:
		c.request(item.Get("request"), s, at, saves)
	}
}

func (c *collection) request(n *tree.Node, s *scope, at draft.Place, saves []draft.Save) {
	c.room.Renew()
	address := n.Get("url")
	if n.Is(tree.String) {
		address = n
	}
	request := &draft.Request{Place: at, Title: at.Name, Method: cmp.Or(n.Str("method"), "GET"), URL: c.url(address, s)}
	for _, h := range n.Each("header") {
		for line := range strings.Lines(h.Str()) { // the headers may be one string
			name, value, _ := strings.Cut(line, ":")
			request.Headers = append(request.Headers, draft.Pair{Name: name, Value: c.expand(strings.TrimSpace(value), s)})
		}
		if h.Is(tree.Map) && !disabled(h) {
			request.Headers = append(request.Headers, draft.Pair{Name: c.expand(h.Str("key"), s), Value: c.expand(h.Str("value"), s)})
		}
	}
	if body := n.Get("body"); !disabled(body) {
		c.body(body, s, request)
	}
	for _, save := range saves {
		c.sink.Vars.Mark(save.Name)
		request.Saves = append(request.Saves, draft.Save{Name: draft.Identifier(save.Name), From: save.From})
	}
	switch {
	case request.URL == "":
		c.sink.Skip(at, "the item has no URL")
	case c.room.Fault() != "":
		c.sink.Skip(at, c.room.Fault())
	default:
		c.authorize(request, s)
		c.sink.Request(request)
	}
}

var pathVariable = regexp.MustCompile(`/:[A-Za-z_][\w-]*`)

func (c *collection) url(n *tree.Node, s *scope) string {
	raw := cmp.Or(n.Str(), n.Str("raw"))
	if raw == "" && n.Get("host") != nil {
		raw = join(n.Each("host"), ".")
		if port := n.Str("port"); port != "" {
			raw += ":" + port
		}
		raw += "/" + strings.TrimPrefix(join(n.Each("path"), "/"), "/")
	}
	base, query, _ := strings.Cut(strings.TrimSpace(raw), "?")
	base = pathVariable.ReplaceAllStringFunc(c.expand(base, s), func(match string) string {
		for _, v := range n.Each("variable") {
			if cmp.Or(v.Str("key"), v.Str("id")) == match[2:] && v.Str("value") != "" && !secret.Named(match) {
				return "/" + c.pathValue(match[2:], c.expand(v.Str("value"), s))
			}
		}
		return "/" + c.sink.Vars.Mark(match[2:])
	})
	base, root := c.sink.Vars.Rooted(base)
	if root != "" {
		c.sink.Warn(fmt.Sprintf("{{%s}} is not defined, so the target takes its place; give the target its base path, if it has one", root))
	}
	base = draft.Absolute(base)
	for _, p := range c.query(n, query) {
		base = draft.AddQuery(base, c.encode(p.Name, s)+"="+c.encode(p.Value, s))
	}
	return base
}

// pathValue returns one segment for the value of a path variable. A number is left for the importer to widen.
func (c *collection) pathValue(name, value string) string {
	switch {
	case c.sink.Vars.Marked(value) || tree.IsNumber(value):
		return url.PathEscape(value)
	case strings.HasPrefix(value, "<"): // a placeholder such as <integer>, from a converted description
		return c.sink.Vars.Mark(name)
	}
	return c.sink.Vars.Generate(name, draft.Text(value))
}

// query returns the parameters that are switched on. The list has the last word, since the raw URL cannot say that.
func (c *collection) query(n *tree.Node, raw string) (pairs []draft.Pair) {
	for _, p := range n.Each("query") {
		if !disabled(p) && p.Str("key") != "" {
			pairs = append(pairs, draft.Pair{Name: p.Str("key"), Value: p.Str("value")})
		}
	}
	if len(n.Each("query")) > 0 || raw == "" {
		return pairs
	}
	for p := range strings.SplitSeq(raw, "&") {
		name, value, _ := strings.Cut(p, "=")
		pairs = append(pairs, draft.Pair{Name: name, Value: value})
	}
	return pairs
}

// encode expands text and encodes it once, whether or not its author had encoded it.
func (c *collection) encode(text string, s *scope) string {
	return url.QueryEscape(c.expand(draft.Unescape(text), s))
}

func join(parts []*tree.Node, separator string) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = cmp.Or(p.Str(), p.Str("value"))
	}
	return strings.Join(texts, separator)
}

func (c *collection) body(body *tree.Node, s *scope, request *draft.Request) {
	switch mode := strings.ToLower(body.Str("mode")); mode {
	case "urlencoded", "formdata":
		request.Multipart = mode == "formdata"
		for _, f := range body.Each(mode) {
			field := draft.Pair{Name: c.expand(f.Str("key"), s), Value: c.expand(f.Str("value"), s)}
			if f.Str("type") == "file" {
				field.File, field.Value, field.Type = true, f.Str("src"), f.Str("contentType")
			}
			if !disabled(f) && field.Name != "" {
				request.Form = append(request.Form, field)
			}
		}
	case "graphql":
		query, _ := json.Marshal(c.expand(body.Str("graphql", "query"), s)) // a string always encodes
		variables := cmp.Or(strings.TrimSpace(c.expand(body.Str("graphql", "variables"), s)), "{}")
		request.Body = fmt.Sprintf(`{"query":%s,"variables":%s}`, query, variables)
	case "file":
		c.sink.Warn(fmt.Sprintf("%s: the body is a file that the collection does not hold; add it to the campaign", request.Place))
	default:
		request.Body = c.expand(body.Str("raw"), s)
	}
}

// authorize adds the credential that the request's auth settings would send.
func (c *collection) authorize(request *draft.Request, s *scope) {
	kind := strings.ToLower(s.auth.Str("type"))
	setting := func(key string) string {
		for _, p := range s.auth.Each(kind) { // 2.1 has a list of pairs, 2.0 an object
			if p.Str("key") == key && p.Get("value") != nil && s.auth.Get(kind).Is(tree.List) {
				return c.expand(p.Str("value"), s)
			}
		}
		return c.expand(s.auth.Str(kind, key), s)
	}
	header := draft.Pair{Name: "Authorization"}
	switch kind {
	case "", "noauth":
		return
	case "bearer", "oauth2", "jwt":
		header.Value = "Bearer " + cmp.Or(setting("token"), setting("accessToken"))
	case "basic":
		header.Value = "Basic "
	case "apikey":
		name := cmp.Or(setting("key"), "X-API-Key")
		if setting("in") == "query" {
			request.URL = draft.AddQuery(request.URL, url.QueryEscape(name)+"="+c.sink.Vars.Mark("api_key"))
			return
		}
		header = draft.Pair{Name: name, Value: setting("value"), Secret: true}
	default:
		c.sink.Warn(fmt.Sprintf("%.20q authentication is not supported; give the campaign a ready Authorization header or a login", kind))
		return
	}
	request.Headers = append(request.Headers, header)
}
