package openapi

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Limits on the expansion of $ref, counted in schemas visited. They are for one operation and for a whole description.
const (
	MaxSteps      = 20_000
	MaxTotalSteps = 1_000_000
)

// resolver follows $refs within one document, and counts its steps.
type resolver struct {
	doc          *tree.Node
	targets      map[string]*tree.Node
	steps, total int
}

func newResolver(doc *tree.Node) *resolver {
	return &resolver{doc: doc, targets: map[string]*tree.Node{}}
}

func (r *resolver) step() error {
	r.total++
	if r.steps++; r.steps > MaxSteps || r.total > MaxTotalSteps {
		return fmt.Errorf("its $refs expand past the limit of %d schemas", MaxSteps)
	}
	return nil
}

// resolve follows a chain of $refs to its end.
func (r *resolver) resolve(n *tree.Node) (*tree.Node, error) {
	for hops := 0; n.Get("$ref").Is(tree.String); hops++ {
		if hops > tree.MaxDepth {
			return nil, fmt.Errorf("the $ref on line %d leads only to more $refs", n.Line)
		}
		var err error
		if n, err = r.target(n.Get("$ref")); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (r *resolver) target(ref *tree.Node) (*tree.Node, error) {
	if err := r.step(); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(ref.Text, "#") {
		return nil, fmt.Errorf("the $ref on line %d names another file; bundle the description into one", ref.Line)
	}
	n, known := r.targets[ref.Text]
	if !known {
		n = r.find(ref.Text[1:])
		r.targets[ref.Text] = n
	}
	if n == nil {
		return nil, fmt.Errorf("the $ref on line %d names %.80s, which does not exist", ref.Line, ref.Text)
	}
	return n, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (r *resolver) find(pointer string) *tree.Node {
	if decoded, err := url.PathUnescape(pointer); err == nil {
		pointer = decoded
	}
	n := r.doc
	for key := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if i, err := strconv.Atoi(key); err == nil && n.Is(tree.List) && i >= 0 && i < len(n.Items) {
			n = n.Items[i]
		} else {
			n = n.Get(pointerEscapes.Replace(key))
		}
	}
	return n
}

// schema is a schema with everything that it takes in through $ref and allOf, nearest first.
type schema []*tree.Node

// flatten adds n to s. A node is added once, so circles end.
func (r *resolver) flatten(s schema, n *tree.Node) (schema, error) {
	if err := r.step(); err != nil || !n.Is(tree.Map) || slices.Contains(s, n) {
		return s, err
	}
	if len(s) > tree.MaxDepth {
		return s, fmt.Errorf("the schema on line %d combines more than the limit of %d others", n.Line, tree.MaxDepth)
	}
	s = append(s, n)
	parts := n.Each("allOf")
	if ref := n.Get("$ref"); ref.Is(tree.String) {
		target, err := r.target(ref)
		if err != nil {
			return s, err
		}
		parts = append([]*tree.Node{target}, parts...)
	}
	var err error
	for _, part := range parts {
		if s, err = r.flatten(s, part); err != nil {
			break
		}
	}
	return s, err
}

func (s schema) get(key string) *tree.Node {
	for _, n := range s {
		if v := n.Get(key); v != nil {
			return v
		}
	}
	return nil
}

// numbers returns those that the parts of a schema have under a key. A value must satisfy them all.
func (s schema) numbers(key string) (all []float64) {
	for _, n := range s {
		if f, err := strconv.ParseFloat(n.Str(key), 64); err == nil && tree.IsNumber(n.Str(key)) {
			all = append(all, f)
		}
	}
	return all
}

// kind returns the first type other than null, declared or implied.
func (s schema) kind() string {
	for _, t := range s.get("type").Each() {
		if kind := strings.ToLower(t.Str()); kind != "null" && kind != "" {
			return kind
		}
	}
	switch {
	case s.get("type") != nil:
		return "null"
	case s.get("properties") != nil || s.get("additionalProperties") != nil:
		return "object"
	case s.get("items") != nil || s.get("prefixItems") != nil:
		return "array"
	case s.get("minimum") != nil || s.get("maximum") != nil:
		return "integer"
	}
	return ""
}

type property struct {
	name     string
	nodes    []*tree.Node
	required bool
}

// properties returns those of an object, each with all the schemas that describe it.
func (r *resolver) properties(s schema) []property {
	var all []property
	index := map[string]int{}
	for _, n := range s {
		for name, node := range n.Get("properties").Pairs() {
			if r.step() != nil { // the caller's next step reports it
				return all
			}
			if _, ok := index[name]; !ok {
				index[name], all = len(all), append(all, property{name: name})
			}
			all[index[name]].nodes = append(all[index[name]].nodes, node)
		}
	}
	for _, n := range s {
		for _, name := range n.Each("required") {
			if i, ok := index[name.Str()]; ok {
				all[i].required = true
			}
		}
	}
	return all
}
