package importer

import (
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// json returns one value for all that was recorded at a place in JSON bodies. The first that is not null sets its kind.
// trail is the keys that lead there, name the last of them, and arrays counts the arrays around it.
func (t *templater) json(nodes []*tree.Node, trail, name string, arrays int) *draft.Value {
	i := slices.IndexFunc(nodes, func(n *tree.Node) bool { return n != nil && n.Kind != tree.Null })
	if i < 0 {
		return draft.Scalar("null")
	}
	kind := nodes[i].Kind
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *tree.Node) bool { return !n.Is(kind) })
	switch {
	case kind == tree.Map:
		return t.object(nodes, trail, name, arrays)
	case kind == tree.List:
		return t.array(nodes, trail, name, arrays)
	case kind == tree.Bool && !t.exact && t.values < maxFields:
		t.values++
		return draft.Booleans()
	case kind != tree.String && (t.exact || t.values >= maxFields) && secret.TokensIn(name, nodes[0].Text) == nil:
		return draft.Literal(nodes[0])
	}
	seen := make([]string, len(nodes))
	for i, n := range nodes {
		seen[i] = n.Text
	}
	return t.value(spot{inJSON, trail}, name, seen, kind == tree.String)
}

func (t *templater) object(nodes []*tree.Node, trail, name string, arrays int) *draft.Value {
	var keys []string
	members := map[string][]*tree.Node{}
	for _, n := range nodes {
		for key, item := range n.Pairs() {
			if members[key] == nil {
				keys = append(keys, key)
			}
			members[key] = append(members[key], item)
		}
	}
	if slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, "$") }) && !t.exact {
		t.exact = true // it will be written as a constant
		defer func() { t.exact = false }()
	}
	object := draft.Object(nil)
	for _, key := range keys {
		shown := t.secrets.redact(key)
		if len(object.Fields) == maxFields || t.values > 5*maxFields {
			t.samples[0].source.warn("a JSON body has too many keys, and only the first are kept")
			break
		}
		if !draft.Usable(shown) || draft.Find(object.Fields, shown) != nil {
			continue
		}
		meaning := shown
		if secret.Named(name) && (key == "value" || key == "new" || key == "old") {
			meaning = name
		}
		object.Fields = append(object.Fields, draft.Field{Name: shown, Value: t.json(members[key], trail+"."+key, meaning, arrays)})
	}
	return object
}

func (t *templater) array(nodes []*tree.Node, trail, name string, arrays int) *draft.Value {
	const maxMembers = 200 // enough to show their shape and their range
	var members []*tree.Node
	longest := 0
	for _, n := range nodes {
		members, longest = append(members, n.Items[:min(len(n.Items), maxMembers)]...), max(longest, len(n.Items))
	}
	mixed := slices.ContainsFunc(members, func(n *tree.Node) bool { return n.Kind != members[0].Kind })
	if len(members) == 0 || mixed || t.exact { // a tuple, such as the arguments of a call
		list := &draft.Value{Kind: draft.KindList}
		for _, item := range nodes[0].Items[:min(len(nodes[0].Items), maxSeen)] {
			list.Items = append(list.Items, t.json([]*tree.Node{item}, trail, name, arrays))
		}
		return list
	}
	t.values++
	reach := arrayReach(longest)
	if arrays > 0 {
		reach = min(max(10, longest), reach)
	}
	return draft.Array(1, reach, t.json(members, trail, name, arrays+1), "")
}
