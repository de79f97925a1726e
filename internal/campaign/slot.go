package campaign

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

const maxSlotDepth = 8

// expansion is what a name under `values` stands for. It is read once, and counted at each use.
type expansion struct {
	value workload.Value
	// size counts its values, and depth its levels of slots, itself included.
	size, depth int
}

// definitions reads a `values` mapping.
func (r *reader) definitions(n *yaml.Node, key string) map[string]*yaml.Node {
	if !isNull(n) && n.Kind != yaml.MappingNode {
		r.fail(n, key, "must map names to values, such as {word: [go, cache]}")
	}
	values := map[string]*yaml.Node{}
	for name, value := range pairs(n) {
		if !identifier.MatchString(name.Value) || values[name.Value] != nil {
			r.fail(name, key, "%q is no name, or is there twice; use letters, digits and _", name.Value)
		}
		values[name.Value] = value
	}
	return values
}

func (r *reader) slot(n *yaml.Node, name string, at place) workload.Value {
	switch {
	case r.full():
	case at.local[name] != nil:
		return workload.Named{Name: name, Value: r.expand(name, at.local[name], at.local)}
	case r.values[name] != nil:
		return workload.Named{Name: name, Value: r.expand(name, r.values[name], nil), Shared: true}
	case at.steps[name]:
		return workload.Saved(name)
	case r.loginSaves[name] && (at.inAuth || !r.saves[name]):
		return workload.Login(name)
	case r.saves[name]:
		return workload.Saved(name)
	default:
		known := slices.Concat(slices.Sorted(maps.Keys(at.local)), slices.Sorted(maps.Keys(r.values)),
			slices.Sorted(maps.Keys(r.saves)), slices.Sorted(maps.Keys(r.loginSaves)))
		r.fail(n, at.key, "unknown name {%s}; define it under `values` or `save`, or write \\{ for a brace; %s", name, suggest(name, known))
	}
	return workload.Const{}
}

// expand reads the value that a name stands for.
func (r *reader) expand(name string, n *yaml.Node, local map[string]*yaml.Node) workload.Value {
	key := "values." + name
	x, known := r.expansions[n]
	if (known && x.value == nil) || len(r.expanding)+max(x.depth, 1) > maxSlotDepth {
		r.fail(n, key, "its slots nest in a circle, or more than %d deep: %s", maxSlotDepth, strings.Join(append(r.expanding, name), " > "))
		return workload.Const{}
	}
	if !known {
		size, depth := r.size, r.depth
		r.expansions[n] = expansion{} // meeting this again closes a circle
		r.expanding, r.depth = append(r.expanding, name), 0
		if local == nil && isLookup(n) {
			x.value = r.pickedChoice(name)
		} else {
			x.value = r.value(n, place{key: key, local: local})
		}
		x.size, x.depth = r.size-size, r.depth+1
		r.expanding, r.size, r.depth = r.expanding[:len(r.expanding)-1], size, depth
		r.expansions[n] = x
	}
	if r.size+x.size > maxNodes {
		r.fail(n, key, "with its slots expanded the campaign has more than %d values; nest fewer of them", maxNodes)
		return workload.Const{}
	}
	r.size, r.depth = r.size+x.size, max(r.depth, x.depth)
	return x.value
}

func isLookup(n *yaml.Node) bool {
	return lookup(n, "pick") != nil || (lookup(n, "get") != nil && strings.HasPrefix(lookup(n, "get").Value, "/"))
}

// pickedChoice stands for a value that is read from the app. Until it has been, it is a constant.
func (r *reader) pickedChoice(name string) workload.Value {
	var choice workload.Choice
	for _, value := range r.picked[name] {
		choice = append(choice, workload.PickedValue(value))
	}
	if choice == nil {
		return workload.Const{Value: name}
	}
	return choice
}

// parts returns the values that v is made of.
func parts(v workload.Value) []workload.Value {
	switch v := v.(type) {
	case workload.Choice:
		return v
	case workload.Text:
		return v
	case workload.List:
		return v
	case workload.Named:
		return []workload.Value{v.Value}
	case workload.Array:
		return []workload.Value{v.Of}
	case workload.Some:
		var values []workload.Value
		for _, constant := range v.Of {
			values = append(values, constant)
		}
		return values
	case workload.Unique:
		return []workload.Value{v.Prefix}
	case workload.File:
		return []workload.Value{v.Content}
	case workload.Object:
		var values []workload.Value
		for _, field := range v {
			values = append(values, field.Value)
		}
		return values
	}
	return nil
}
