package openapi

import (
	"fmt"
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

// resolver follows $refs, and counts its steps.
type resolver struct {
	*index
	doc          *tree.Node
	steps, total int
}

func (r *resolver) step() error {
	r.total++
	r.steps++
	if r.steps > MaxSteps || r.total > MaxTotalSteps {
		return fmt.Errorf("its $refs expand past the limit of %d schemas", MaxSteps)
	}
	return nil
}

// resolve follows a chain of $refs to its end.
func (r *resolver) resolve(n *tree.Node) (*tree.Node, error) {
	for hops := 0; refOf(n) != nil; hops++ {
		if hops > tree.MaxDepth {
			return nil, fmt.Errorf("the $ref on line %d leads only to more $refs", n.Line)
		}
		var err error
		if n, err = r.target(refOf(n)); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (r *resolver) target(ref *tree.Node) (*tree.Node, error) {
	if err := r.step(); err != nil {
		return nil, err
	}
	return r.lookUp(ref)
}

// merged resolves a map, and lays over it the keys that stand beside its $ref.
func (r *resolver) merged(n *tree.Node) (*tree.Node, error) {
	resolved, err := r.resolve(n)
	if err != nil || resolved == n || len(n.Keys) == 1 || !resolved.Is(tree.Map) {
		return resolved, err
	}
	both := without(n, refOf(n))
	for key, item := range resolved.Pairs() {
		if n.Get(key) == nil {
			both.Keys, both.Items = append(both.Keys, key), append(both.Items, item)
		}
	}
	return both, nil
}

// at follows keys, and any $ref on the way. What cannot be resolved is absent.
func (r *resolver) at(n *tree.Node, keys ...string) *tree.Node {
	n, _ = r.resolve(n)
	for _, key := range keys {
		n, _ = r.resolve(n.Get(key))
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
	if ref := refOf(n); ref != nil {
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
		for name, node := range r.at(n.Get("properties")).Pairs() {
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
