package openapi

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// enumerated returns the choice that const or enum allows, or nil. Only a JSON body takes arrays and objects from them.
func (b *builder) enumerated(s schema, kind string, at site) *draft.Value {
	members := single(s.get("const"))
	if members == nil {
		members = s.get("enum").Each()
	}
	var values []*draft.Value
	for _, n := range members {
		switch {
		case len(values) == maxEnum:
		case b.isJSONBody && (n.Is(tree.List) || n.Is(tree.Map)):
			values = append(values, b.exactly(n, len(at.around)))
		case !n.Scalar():
		case kind == "string" && s.get("type") != nil:
			values = append(values, draft.Text(n.Text))
		default:
			values = append(values, draft.Literal(n))
		}
	}
	return draft.Choice(values...)
}

// exactly returns a value as it is written. It is nil if the value is too large or too deep, or a campaign cannot hold one of its keys.
func (b *builder) exactly(n *tree.Node, level int) *draft.Value {
	if !n.Is(tree.List) && !n.Is(tree.Map) {
		return draft.Literal(n)
	}
	if b.values+len(n.Items) > maxValues || level >= maxLevels || slices.ContainsFunc(n.Keys, func(key string) bool { return !draft.Usable(key) }) {
		return nil
	}
	b.values += len(n.Items)
	items := make([]*draft.Value, len(n.Items))
	for i, item := range n.Items {
		items[i] = b.exactly(item, level+1)
		if items[i] == nil {
			return nil
		}
	}
	if n.Is(tree.List) {
		return &draft.Value{Kind: draft.KindList, Items: items}
	}
	var fields []draft.Field
	for i, key := range n.Keys {
		fields = draft.Set(fields, key, items[i])
	}
	return draft.Object(fields)
}
