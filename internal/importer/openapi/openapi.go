// Package openapi reads OpenAPI 3.0 to 3.2 and Swagger 2 descriptions, in one file or in several.
//
// It walks the document itself, one operation at a time. A typed loader takes or refuses a document whole, whereas
// here one dangling $ref may cost only the operations that need it, each named with its line. kin-openapi gives its
// verdict on the whole, as a warning.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Is reports whether a document is a description.
func Is(doc *tree.Node) bool { return doc.Get("openapi").Scalar() || doc.Get("swagger").Scalar() }

// Read passes each operation of a description to the sink, as an endpoint.
func Read(doc *tree.Node, sink *draft.Sink) error {
	version := cmp.Or(doc.Get("openapi"), doc.Get("swagger"))
	if !strings.HasPrefix(version.Text, "2") && !strings.HasPrefix(version.Text, "3") {
		return fmt.Errorf("line %d: version %.10q is not supported; convert it to Swagger 2 or OpenAPI 3", version.Line, version.Text)
	}
	d := &description{resolver: &resolver{index: newIndex(sink.Name, doc, sink.Document), doc: doc}, sink: sink, swagger: version.Text[0] == '2'}
	paths, err := d.merged(doc.Get("paths"))
	if err != nil {
		return err
	}
	for path, item := range paths.Pairs() {
		if !strings.HasPrefix(path, "x-") {
			d.pathItem(path, item)
		}
		if d.total > MaxTotalSteps {
			return fmt.Errorf("line %d: its $refs expand past the limit of %d schemas; split the description", item.Line, MaxTotalSteps)
		}
	}
	d.link()
	d.linkETags()
	for _, op := range d.operations {
		sink.Endpoint(op.Endpoint)
	}
	if !d.isPlain || strings.HasPrefix(version.Text, "3.2") {
		return nil // the library would find fault with what it does not know
	}
	if fault := validate(doc, d.swagger); fault != "" {
		sink.Warn("imported, although the description is not quite valid: " + fault)
	}
	return nil
}

type description struct {
	*resolver
	sink       *draft.Sink
	swagger    bool
	operations []*operation
}

// operation is an endpoint in the making.
type operation struct {
	*draft.Endpoint
	node *tree.Node
	// template is the path as the description writes it.
	template string
	secured  bool
	wants    []*want
	// offers and deepOffers are filled when they are first needed.
	offers, deepOffers []offer
	hasCursor          bool
	cookie             []draft.Part
}

var notOperations = draft.NewVocabulary("parameters servers summary description $ref additionaloperations")

func (d *description) pathItem(path string, item *tree.Node) {
	d.steps = 0
	resolved, err := d.merged(item)
	if err == nil && !resolved.Is(tree.Map) && !resolved.Is(tree.Null) {
		err = errors.New("the path holds no operations")
	}
	if err != nil {
		d.sink.Skip(draft.Place{Line: item.Line, Name: path}, err.Error())
		return
	}
	add := func(key string, node *tree.Node) {
		at := draft.Place{Line: node.Line, Name: strings.ToUpper(key) + " " + path}
		if resolved != item { // the operation may stand in another file
			at.Line = item.Line
		}
		op, err := d.operation(key, path, resolved, node)
		if err != nil {
			d.sink.Skip(at, err.Error())
			return
		}
		d.operations = append(d.operations, op)
	}
	for key, node := range resolved.Pairs() {
		if !notOperations[strings.ToLower(key)] && !strings.HasPrefix(strings.ToLower(key), "x-") {
			add(key, node)
		}
	}
	for key, node := range resolved.Get("additionalOperations").Pairs() {
		add(key, node)
	}
}

func (d *description) operation(key, path string, item, node *tree.Node) (*operation, error) {
	d.steps = 0
	node, err := d.merged(node)
	method, ok := draft.Method(key)
	switch {
	case !ok:
		return nil, errors.New("a campaign cannot send this method")
	case err != nil:
		return nil, err
	case !node.Is(tree.Map):
		return nil, errors.New("the operation is not a mapping")
	case len(d.operations) >= draft.MaxEndpoints:
		return nil, fmt.Errorf("past the limit of %d endpoints", draft.MaxEndpoints)
	}
	op := &operation{node: node, template: path, Endpoint: &draft.Endpoint{
		Method: method, Write: !draft.Safe(method), Comment: node.Str("summary"),
		Title: cmp.Or(node.Str("summary"), node.Str("operationId")),
	}}
	parameters, err := d.parameters(item, node)
	if err != nil {
		return nil, err
	}
	op.template = d.spellOutName(op, parameters)
	b := &builder{description: d, op: op}
	b.path(d.basePath(item, node), parameters)
	for _, p := range parameters {
		b.parameter(p)
	}
	b.isBody = true
	b.body(parameters)
	if b.err != nil {
		return nil, b.err
	}
	if op.cookie != nil {
		op.Headers = draft.Set(op.Headers, "Cookie", draft.Template(op.cookie...))
	}
	op.Guard(nil)
	d.security(op)
	d.noteReturns(op)
	return op, nil
}

// parameters returns those of an operation and of its path. The operation's own win.
func (d *description) parameters(item, node *tree.Node) ([]*tree.Node, error) {
	var listed, all []*tree.Node
	for _, holder := range []*tree.Node{item, node} {
		list, err := d.resolve(holder.Get("parameters"))
		if err != nil {
			return nil, err
		}
		listed = append(listed, list.Each()...)
	}
	for _, p := range listed {
		p, err := d.resolve(p)
		if err != nil {
			return nil, err
		}
		if len(all) >= maxValues {
			return nil, fmt.Errorf("it has more than the limit of %d parameters", maxValues)
		}
		same := func(q *tree.Node) bool { return q.Str("name") == p.Str("name") && location(q) == location(p) }
		all = append(slices.DeleteFunc(all, same), p)
	}
	return all, nil
}

func location(parameter *tree.Node) string { return strings.ToLower(parameter.Str("in")) }

var (
	placeholder = regexp.MustCompile(`\{[^{}/]+\}`)
	origin      = regexp.MustCompile(`^(?:[^/]*:)?//[^/]*|^[\w-]+(?:[.:][\w-]+)+`)
)

// basePath returns the path of the server that is nearest to an operation. Its host is never used.
func (d *description) basePath(item, node *tree.Node) string {
	address := d.doc.Str("basePath")
	for _, level := range []*tree.Node{d.doc, item, node} {
		if servers := d.at(level, "servers").Each(); len(servers) > 0 {
			address = placeholder.ReplaceAllStringFunc(servers[0].Str("url"), func(name string) string {
				return servers[0].Str("variables", name[1:len(name)-1], "default")
			})
			address = origin.ReplaceAllString(address, "")
		}
	}
	address, _, _ = strings.Cut(address, "?")
	address = strings.Trim(strings.TrimPrefix(address, "."), "/")
	if address == "" {
		return ""
	}
	return "/" + address
}

// escape writes literal text as part of a path.
func escape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return (&url.URL{Path: decoded, RawPath: text}).EscapedPath()
	}
	return (&url.URL{Path: text}).EscapedPath()
}

// security notes the credentials of the first way in which an operation may be called.
func (d *description) security(op *operation) {
	ways := cmp.Or(op.node.Get("security"), d.doc.Get("security")).Each()
	op.secured = len(ways) > 0 && !slices.ContainsFunc(ways, func(way *tree.Node) bool { return len(way.Keys) == 0 })
	if len(ways) == 0 {
		return
	}
	for name := range ways[0].Pairs() {
		scheme := cmp.Or(d.at(d.doc, "components", "securitySchemes", name), d.at(d.doc, "securityDefinitions", name))
		kind, key := strings.ToLower(scheme.Str("type")), scheme.Str("name")
		switch {
		case scheme == nil:
			d.sink.Warn(fmt.Sprintf("the security scheme %.40q is not defined; add its header to the campaign", name))
		case kind == "mutualtls":
			d.sink.Warn("some operations need a client certificate; give it under `tls:`")
		case kind == "basic" || strings.EqualFold(scheme.Str("scheme"), "basic"):
			d.sink.Credential("Authorization", "Basic")
		case kind == "http" && draft.ValidHeader(scheme.Str("scheme")) && !strings.EqualFold(scheme.Str("scheme"), "bearer"):
			d.sink.Credential("Authorization", scheme.Str("scheme"))
		case kind != "apikey":
			d.sink.Credential("Authorization", "Bearer")
		case location(scheme) == "cookie":
			d.sink.Credential("Cookie", "")
		case location(scheme) != "query":
			d.sink.Credential(key, "")
		case draft.Usable(key) && op.secured:
			op.Query = draft.Set(op.Query, key, draft.Env(key))
			op.Required = append(slices.DeleteFunc(op.Required, func(r string) bool { return r == key }), key)
		}
	}
}
