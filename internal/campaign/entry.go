package campaign

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

var (
	methods   = []string{"get", "post", "put", "patch", "delete", "head", "options"}
	bodyKeys  = []string{"json", "form", "multipart", "body", "graphql"}
	entryKeys = slices.Concat(methods, bodyKeys,
		[]string{"name", "query", "required", "headers", "values", "expect", "save", "existing", "follow"})

	identifier   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	unsafeInPath = regexp.MustCompile(`%[[:xdigit:]]{2}|[^\w/.~!$&'()*+,;=:@\[\]-]`)
)

// entries returns all that a campaign lists under `requests` and `writes`.
func entries(root *yaml.Node) []*yaml.Node {
	return slices.Concat(listOf(lookup(root, "requests")), listOf(lookup(root, "writes")))
}

// route returns the method and path of an entry as they are written.
func route(n *yaml.Node) (method string, path *yaml.Node) {
	for _, method := range methods {
		if path := lookup(n, method); !isNull(path) {
			return strings.ToUpper(method), path
		}
	}
	return "", nil
}

// entry reads one request. headers go on it unless it has its own of that name.
func (r *reader) entry(n *yaml.Node, at place, headers workload.Object, extraKeys ...string) (workload.Definition, section) {
	before := len(r.problems)
	s := r.section(n, at.key, slices.Concat(entryKeys, extraKeys)...)
	method, path := route(n)
	if path == nil {
		if len(r.problems) == before {
			r.fail(n, at.key, "needs a method and a path, such as `get: /posts`")
		}
		return workload.Definition{}, s
	}
	r.atMostOne(s, at.key, methods, "start a new entry with `-` for each request")
	r.atMostOne(s, at.key, bodyKeys, "a request has one body")
	if s["values"] != nil {
		at.local = r.definitions(s["values"], at.in("values").key)
	}
	d := workload.Definition{
		Name: r.text(s["name"], at.in("name").key), Method: method,
		Write:  !slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, method),
		Follow: r.flag(s["follow"], at.in("follow").key),
		Header: r.headers(s["headers"], at.in("headers"), headers),
		Save:   r.save(s["save"], at.in("save").key, at.steps != nil),
	}
	r.path(&d, path, at.in(strings.ToLower(method)))
	r.query(&d, s, at)
	r.body(&d, s, at)
	d.GraphQL = d.GraphQL || holdsGraphQL(d.Body) || holdsGraphQL(d.Query)
	if s["expect"] != nil {
		d.Expect = r.extractor(s["expect"], at.in("expect").key, "status")
	}
	return d, s
}

func (r *reader) atMostOne(s section, key string, names []string, remedy string) {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s[name] == nil })
	if len(given) > 1 {
		r.fail(s[given[1]], key, "has both %s and %s; %s", given[0], given[1], remedy)
	}
}

// relative returns a route as it is written, without the target if it starts with that.
func (r *reader) relative(n *yaml.Node) string {
	text := strings.TrimSpace(n.Value)
	if rest, ok := strings.CutPrefix(text, r.c.Target.String()+"/"); ok {
		return "/" + rest
	}
	return text
}

// path reads the route, and any query that is written behind it.
func (r *reader) path(d *workload.Definition, n *yaml.Node, at place) {
	text := r.relative(n)
	if !strings.HasPrefix(text, "/") && at.steps != nil {
		d.Origin = r.loginOrigin(n, at.key)
	}
	if !strings.HasPrefix(text, "/") && d.Origin == "" {
		r.fail(n, at.key, "%q must be a path that starts with /; only a step of `auth.login` may be a whole URL on another origin", text)
		return
	}
	text, _, _ = strings.Cut(text, "#")
	text, query, _ := strings.Cut(text, "?")
	if d.Name == "" {
		d.Name = d.Method + " " + text
	}
	for _, part := range r.template(n, text, at) {
		switch literal := part.(type) {
		case workload.Const:
			part = workload.Const{Value: escapePath(literal.Value)}
		case workload.Secret:
			part = workload.Secret{Name: literal.Name, Value: escapePath(literal.Value)}
		}
		d.Path = append(d.Path, part)
	}
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(pair, "="); key != "" {
			scalar := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value, Line: n.Line}
			d.Query = append(d.Query, workload.Field{Key: unescape(key), Value: unescaped(r.scalarValue(scalar, at.in(key)))})
		}
	}
}

// unescaped decodes the plain text of a query's value. That comes after slots are found, so %7B is no brace of one.
func unescaped(v workload.Value) workload.Value {
	switch v := v.(type) {
	case workload.Const:
		text, _ := v.Value.(string)
		return workload.Const{Value: unescape(text)}
	case workload.Text:
		for i, part := range v {
			v[i] = unescaped(part)
		}
	}
	return v
}

// escapePath escapes what a path cannot hold, and leaves alone what is escaped already.
func escapePath(literal any) string {
	raw, _ := literal.(string)
	return unsafeInPath.ReplaceAllStringFunc(raw, func(match string) string {
		if len(match) == len("%2F") && match[0] == '%' {
			return match
		}
		return url.PathEscape(match)
	})
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func (r *reader) query(d *workload.Definition, s section, at place) {
	fields := r.object(s["query"], at.in("query"))
	var keys []string
	for i := range fields {
		fields[i].Optional = at.steps == nil && !at.inAuth
		keys = append(keys, fields[i].Key)
	}
	for _, n := range listOf(s["required"]) {
		key := r.text(n, at.in("required").key)
		if i := slices.Index(keys, key); i >= 0 {
			fields[i].Optional = false
		} else {
			r.fail(n, at.in("required").key, "%q is no key of this request's `query`; %s", key, suggest(key, keys))
		}
	}
	d.Query = append(d.Query, fields...)
}

// headers adds to the inherited ones. A header that rests on an empty variable is as if it were not written.
func (r *reader) headers(n *yaml.Node, at place, inherited workload.Object) workload.Object {
	own := slices.DeleteFunc(r.object(n, at), func(f workload.Field) bool { return isUnset(f.Value) })
	for key := range pairs(n) {
		if !httpguts.ValidHeaderFieldName(key.Value) {
			r.fail(key, at.key, "%q is no header name; use letters, digits and dashes", key.Value)
		}
	}
	replaced := map[string]bool{}
	for _, f := range own {
		replaced[strings.ToLower(f.Key)] = true
	}
	all := slices.DeleteFunc(slices.Clone(inherited), func(f workload.Field) bool { return replaced[strings.ToLower(f.Key)] })
	return append(all, own...)
}

// isUnset reports whether a header rests on a variable that is empty.
func isUnset(v workload.Value) bool {
	if parts, ok := v.(workload.Text); ok {
		return slices.ContainsFunc(parts, isUnset)
	}
	variable, ok := v.(workload.Secret)
	return ok && variable.Value == ""
}

func (r *reader) body(d *workload.Definition, s section, at place) {
	switch {
	case s["json"] != nil:
		at.inJSON = true
		d.Body = r.value(s["json"], at.in("json"))
	case s["form"] != nil:
		d.Body, d.Encoding = r.object(s["form"], at.in("form")), workload.Form
	case s["multipart"] != nil:
		d.Body, d.Encoding = r.object(s["multipart"], at.in("multipart")), workload.Multipart
	case s["body"] != nil:
		d.Body, d.Encoding = r.value(s["body"], at.in("body")), workload.Raw
	case s["graphql"] != nil:
		r.graphQL(d, s["graphql"], at.in("graphql"))
	}
}

func (r *reader) save(n *yaml.Node, key string, isLogin bool) (saves []workload.Save) {
	if n != nil && n.Kind != yaml.MappingNode {
		r.fail(n, key, "must map names to places, such as {post: $.id}")
	}
	for name, rule := range pairs(n) {
		if !identifier.MatchString(name.Value) {
			r.fail(name, key, "%q is no name; use letters, digits and _", name.Value)
		}
		saves = append(saves, workload.Save{
			Name: name.Value, From: r.extractor(rule, within(key, name.Value)),
			Secret: isLogin || secret.Named(name.Value) || lookup(rule, "cookie") != nil,
		})
	}
	return saves
}

func (r *reader) extractor(n *yaml.Node, key string, extraKeys ...string) *workload.Extractor {
	var rule workload.Rule
	if n.Kind == yaml.ScalarNode {
		rule.JSONPath = r.text(n, key)
		if !strings.HasPrefix(rule.JSONPath, "$") {
			r.fail(n, key, "%q is no JSONPath; start it with $, as in $.items[0], or use {header: NAME}, {cookie: NAME}, {css: SELECTOR} or {regex: PATTERN}", n.Value)
			return nil
		}
	} else {
		before := len(r.problems)
		s := r.section(n, key, append([]string{"json", "key", "header", "cookie", "css", "attr", "regex", "after", "decode", "optional"}, extraKeys...)...)
		r.atMostOne(s, key, []string{"json", "key", "header", "cookie", "css"}, "keep one")
		r.atMostOne(s, key, []string{"regex", "after"}, "keep one")
		for name, dest := range map[string]*string{
			"json": &rule.JSONPath, "header": &rule.Header, "cookie": &rule.Cookie, "css": &rule.CSS, "attr": &rule.Attr, "regex": &rule.Regex, "after": &rule.After,
		} {
			*dest = r.text(s[name], within(key, name))
		}
		for _, name := range listOf(s["key"]) {
			rule.Key = strings.TrimSpace(rule.Key + " " + r.text(name, within(key, "key")))
		}
		rule.Decode = r.flag(s["decode"], within(key, "decode"))
		rule.Optional = r.flag(s["optional"], within(key, "optional"))
		r.integer(s["status"], within(key, "status"), 100, 599, &rule.Status)
		if len(r.problems) == before && (len(s) == 0 || (rule.Attr != "" && rule.CSS == "")) {
			r.fail(n, key, "needs one of json, key, header, cookie, css and regex; `attr` goes with `css`")
		}
	}
	x, err := workload.NewExtractor(rule)
	if err != nil {
		r.fail(n, key, "%v", err)
	}
	return x
}
