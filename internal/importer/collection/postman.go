package collection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// IsPostman reports whether a document is a collection of version 2.0 or 2.1, bare or as Postman's API wraps it.
func IsPostman(doc *tree.Node) bool {
	return doc.Get("item").Is(tree.List) || doc.Get("collection", "item").Is(tree.List)
}

// ReadPostman passes each request of a collection to the sink.
func ReadPostman(doc *tree.Node, sink *draft.Sink) {
	if !doc.Get("item").Is(tree.List) {
		doc = doc.Get("collection")
	}
	send(postmanItem(doc), nil, sink)
}

func postmanItem(n *tree.Node) *item {
	it := &item{place: draft.Titled(n.Line, n.Str("name")), vars: variables(n.Each("variable"))}
	it.title, it.auth = it.place.Name, cmp.Or(postmanAuth(n.Get("request", "auth")), postmanAuth(n.Get("auth")))
	if disabled(n) {
		it.skip = switchedOff
	}
	for _, event := range slices.Concat(n.Each("event"), n.Each("request", "event")) {
		if !disabled(event) {
			it.readScript(join(event.Each("script", "exec"), "\n"))
		}
	}
	for _, child := range n.Each("item") {
		it.children = append(it.children, postmanItem(child))
	}
	if n.Get("item") != nil {
		return it
	}
	it.request = postmanRequest(n.Get("request"))
	it.headers = pairs(n.Each("request", "header"))
	for _, h := range n.Each("request", "header") {
		for line := range strings.Lines(h.Str()) { // the headers may be one string
			name, value, _ := strings.Cut(line, ":")
			it.headers = append(it.headers, draft.Pair{Name: name, Value: strings.TrimSpace(value)})
		}
	}
	return it
}

func postmanAuth(n *tree.Node) *auth {
	kind := n.Str("type")
	return newAuth(kind, func(key string) string {
		if !n.Get(kind).Is(tree.List) { // 2.1 has a list of pairs, 2.0 an object
			return n.Str(kind, key)
		}
		return valueOf(pairs(n.Each(kind)), key)
	})
}

func valueOf(all []draft.Pair, name string) string {
	for _, p := range all {
		if p.Name == name {
			return p.Value
		}
	}
	return ""
}

func postmanRequest(n *tree.Node) *request {
	address := n.Get("url")
	// The list of parameters has the last word, since the raw URL cannot say which are switched off.
	r := &request{
		method: n.Str("method"), url: cmp.Or(n.Str(), address.Str(), address.Str("raw")),
		query: pairs(address.Each("query")), pathValues: pairs(address.Each("variable")),
	}
	if r.url == "" && address.Get("host") != nil {
		r.url = strings.TrimSuffix(join(address.Each("host"), ".")+":"+address.Str("port"), ":")
		r.url += "/" + strings.TrimPrefix(join(address.Each("path"), "/"), "/")
	}
	body := n.Get("body")
	switch mode := strings.ToLower(body.Str("mode")); {
	case disabled(body):
	case mode == "urlencoded" || mode == "formdata":
		r.multipart, r.form = mode == "formdata", pairs(body.Each(mode))
	case mode == "graphql":
		r.graphQL, r.body, r.variables = true, body.Str("graphql", "query"), body.Str("graphql", "variables")
	case mode == "file":
		r.missesFile = true
	default:
		r.body, r.mediaType = body.Str("raw"), mediaTypes[body.Str("options", "raw", "language")]
	}
	return r
}
