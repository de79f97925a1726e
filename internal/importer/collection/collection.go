// Package collection reads the requests that people keep in API clients: Postman and Bruno collections, and the .http
// files of editors. Each reader makes a tree of items, and one walk expands their {{variables}} and hands them to a
// draft.Sink. Scripts are not run: only their plainest assignments are understood.
package collection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// item is a collection, a folder or a request. Its text still holds {{variables}}.
type item struct {
	place draft.Place
	title string
	// confirms is set if the client asks before it sends the request.
	confirms bool
	// skip is the reason not to import it, nor anything in it.
	skip string
	// vars, headers and auth also hold for the items in it. A nil auth is inherited.
	vars    []draft.Variable
	headers []draft.Pair
	auth    *auth
	// saves are what it takes from its response, and constants what its scripts assign.
	saves     []draft.Save
	constants []draft.Pair
	children  []*item
	// request is nil for a folder.
	request *request
}

type request struct {
	method, url string
	// query, unless it is nil, takes the place of the URL's own.
	query []draft.Pair
	// pathValues are those of segments such as :id.
	pathValues []draft.Pair
	form       []draft.Pair
	multipart  bool
	// mediaType is that of the body, unless a header names one.
	body, mediaType string
	// With graphQL set, body is the query.
	graphQL   bool
	variables string
	// missesFile is set if the body is a file that the collection does not hold.
	missesFile bool
}

// auth is a way to authorise a request: bearer, basic, apikey, none, or one that is not supported.
type auth struct {
	kind, token string
	// key names the header of an API key, or with inQuery its parameter.
	key     string
	inQuery bool
}

const switchedOff = "switched off"

// send passes the requests under root to the sink, once the environment files are read. If the user named none, it
// chooses among the collection's own environments.
func send(root *item, own []environment, sink *draft.Sink) {
	sink.Later(func(named []draft.Variable) {
		if len(named) == 0 {
			named = choose(own, sink).vars
		}
		c := &walker{sink: sink, saved: map[string]bool{}, assigned: map[string]string{}}
		c.findSaved(root)
		// An environment wins over the collection's variables, and gives way to those of folders and requests.
		globals := slices.DeleteFunc(slices.Clone(named), func(v draft.Variable) bool { return !v.Global })
		locals := slices.DeleteFunc(slices.Clone(named), func(v draft.Variable) bool { return v.Global })
		root.vars = slices.Concat(globals, root.vars, locals)
		c.item(root, &scope{auth: &auth{}})
	})
}

// walker is the state of one walk through a collection.
type walker struct {
	sink *draft.Sink
	// saved holds the variables that a script takes from a response, and assigned those that one sets to a constant.
	saved    map[string]bool
	assigned map[string]string
	room     draft.Room
	// writes is set while the request being expanded has a method that changes data.
	writes bool
}

// scope is what an item inherits from the folders around it.
type scope struct {
	outer   *scope
	vars    map[string]draft.Variable
	headers []draft.Pair
	auth    *auth
	skip    string
}

func (c *walker) findSaved(it *item) {
	for _, s := range it.saves {
		c.saved[s.Name] = c.saved[s.Name] || it.request != nil
	}
	for _, child := range it.children {
		c.findSaved(child)
	}
}

func (c *walker) item(it *item, outer *scope) {
	s := &scope{outer: outer, vars: map[string]draft.Variable{}, headers: it.headers, auth: cmp.Or(it.auth, outer.auth), skip: cmp.Or(outer.skip, it.skip)}
	for _, v := range it.vars {
		// Collections leave a value empty for an environment or a script to fill in.
		if v.Value != "" || v.Secret {
			s.vars[v.Name] = v
		}
	}
	for _, constant := range it.constants {
		c.assigned[constant.Name] = constant.Value
	}
	for _, child := range it.children {
		c.item(child, s)
	}
	switch {
	case it.request == nil:
	case s.skip != "":
		c.sink.Skip(it.place, s.skip)
	default:
		c.request(it, s)
	}
}

func (c *walker) request(it *item, s *scope) {
	c.room.Renew()
	r := &draft.Request{Place: it.place, Title: it.title, Confirms: it.confirms, Method: cmp.Or(it.request.method, "GET")}
	c.writes = !draft.Safe(strings.ToUpper(r.Method))
	c.address(it.request, s, r)
	for level := s; level != nil; level = level.outer {
		for _, h := range level.headers {
			if c.room.Take(len(h.Name) + len(h.Value)) {
				r.Headers = append(r.Headers, draft.Pair{Name: c.expand(h.Name, s), Value: c.expand(h.Value, s)})
			}
		}
	}
	c.body(it.request, s, r)
	for _, save := range it.saves {
		c.sink.Vars.Mark(save.Name)
		r.Saves = append(r.Saves, draft.Save{Name: draft.Identifier(save.Name), From: save.From})
	}
	switch {
	case r.URL == "":
		c.sink.Skip(it.place, "the item has no URL")
	case c.room.Fault() != "":
		c.sink.Skip(it.place, c.room.Fault())
	default:
		c.authorize(r, s)
		c.sink.Request(r)
	}
}

var (
	pathVariable = regexp.MustCompile(`/:[A-Za-z_][\w-]*`)
	hostVariable = regexp.MustCompile(`^(?:[^/]*://)?\{\{\s*([^{}]+?)\s*\}\}`)
)

func (c *walker) address(from *request, s *scope, r *draft.Request) {
	base, raw, _ := strings.Cut(strings.TrimSpace(from.url), "?")
	if m := hostVariable.FindStringSubmatch(base); m != nil {
		r.Root = m[1]
	}
	base = pathVariable.ReplaceAllStringFunc(c.expand(base, s), func(match string) string {
		for _, v := range from.pathValues {
			if v.Name == match[2:] && v.Value != "" && !secret.Named(match) {
				return "/" + c.pathValue(v.Name, c.expand(v.Value, s))
			}
		}
		return "/" + c.sink.Vars.Mark(match[2:])
	})
	base, undefined := c.sink.Vars.Rooted(base)
	r.URL, r.Root = draft.Absolute(base), cmp.Or(r.Root, undefined)
	query := from.query
	if query == nil && raw != "" {
		for p := range strings.SplitSeq(raw, "&") {
			name, value, _ := strings.Cut(p, "=")
			query = append(query, draft.Pair{Name: name, Value: value})
		}
	}
	encoded := make([]string, len(query))
	for i, p := range query {
		encoded[i] = c.encode(p.Name, s) + "=" + c.encode(p.Value, s)
	}
	if len(query) > 0 {
		r.URL = draft.AddQuery(r.URL, strings.Join(encoded, "&"))
	}
}

// pathValue returns one segment for the value of a path variable. A number is left for the importer to widen.
func (c *walker) pathValue(name, value string) string {
	switch {
	case c.sink.Vars.Marked(value) || tree.IsNumber(value):
		return url.PathEscape(value)
	case strings.HasPrefix(value, "<"): // a placeholder such as <integer>, from a converted description
		return c.sink.Vars.Mark(name)
	}
	return c.sink.Vars.Generate(name, draft.Text(value))
}

// encode expands text and encodes it once, whether or not its author had encoded it.
func (c *walker) encode(text string, s *scope) string {
	return url.QueryEscape(c.expand(draft.Unescape(text), s))
}

func (c *walker) body(from *request, s *scope, r *draft.Request) {
	r.Multipart = from.multipart
	for _, f := range from.form {
		f.Name = c.expand(f.Name, s)
		if !f.File {
			f.Value = c.expand(f.Value, s)
		}
		if f.Name != "" {
			r.Form = append(r.Form, f)
		}
	}
	switch {
	case from.missesFile:
		c.sink.Warn(fmt.Sprintf("%s: the body is a file that the collection does not hold; add it to the campaign", r.Place))
	case from.graphQL:
		query, _ := json.Marshal(c.expand(from.body, s)) // a string always encodes
		r.Body = fmt.Sprintf(`{"query":%s,"variables":%s}`, query, cmp.Or(strings.TrimSpace(c.expandBody(from.variables, s)), "{}"))
	case from.body != "":
		r.Body = c.expandBody(from.body, s)
		if from.mediaType != "" && r.Header("Content-Type") == "" {
			r.Headers = append(r.Headers, draft.Pair{Name: "Content-Type", Value: from.mediaType})
		}
	}
}

// mediaTypes are those that the clients send for a body in a language.
var mediaTypes = map[string]string{"json": "application/json", "xml": "application/xml", "sparql": "application/sparql-query"}

// authorize adds the credential that the request's auth settings would send.
func (c *walker) authorize(r *draft.Request, s *scope) {
	header := draft.Pair{Name: "Authorization"}
	switch kind := strings.ToLower(s.auth.kind); kind {
	case "", "noauth", "none":
		return
	case "bearer", "oauth2", "jwt":
		header.Value = "Bearer " + c.expand(s.auth.token, s)
	case "basic":
		header.Value = "Basic "
	case "apikey":
		name := cmp.Or(c.expand(s.auth.key, s), "X-API-Key")
		if s.auth.inQuery {
			r.URL = draft.AddQuery(r.URL, url.QueryEscape(name)+"="+c.sink.Vars.Mark("api_key"))
			return
		}
		header = draft.Pair{Name: name, Value: c.expand(s.auth.token, s), Secret: true}
	default:
		c.sink.Warn(fmt.Sprintf("%.20q authentication is not supported; give the campaign a ready Authorization header or a login", kind))
		return
	}
	r.Headers = append(r.Headers, header)
}

// newAuth returns the auth of a kind with its settings, which all the clients name alike, or nil if it is inherited.
func newAuth(kind string, setting func(key string) string) *auth {
	if kind == "" || kind == "inherit" {
		return nil
	}
	return &auth{
		kind: kind, token: cmp.Or(setting("token"), setting("accessToken"), setting("value")), key: setting("key"),
		inQuery: strings.HasPrefix(cmp.Or(setting("in"), setting("placement")), "query"),
	}
}

func disabled(n *tree.Node) bool { return n.True("disabled") || n.Str("enabled") == "false" }

// pairs returns the entries of a list of names and values that are switched on. It is nil only for an empty list.
func pairs(list []*tree.Node) (all []draft.Pair) {
	if len(list) > 0 {
		all = []draft.Pair{}
	}
	for _, n := range list {
		p := draft.Pair{Name: nameOf(n), Value: n.Str("value")}
		if n.Str("type") == "file" {
			p.File, p.Value, p.Type = true, join(cmp.Or(n.Get("src"), n.Get("value")).Each(), "/"), n.Str("contentType")
		}
		if !disabled(n) && p.Name != "" {
			all = append(all, p)
		}
	}
	return all
}

func nameOf(n *tree.Node) string { return cmp.Or(n.Str("key"), n.Str("name"), n.Str("id")) }

func join(parts []*tree.Node, separator string) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = cmp.Or(p.Str(), p.Str("value"))
	}
	return strings.Join(texts, separator)
}
