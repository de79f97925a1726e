package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// What keeps an entry short enough to edit. Past fewValues or fewLevels, optional properties that are nested are left
// out; past maxValues all optional ones are; past maxLevels, or in a circle, a value is empty.
const (
	fewValues, maxValues = 30, 300
	fewLevels, maxLevels = 3, 8
	maxVariants          = 4
	maxEnum              = 500
)

// builder makes the values of one operation. After the first error it makes empty ones.
type builder struct {
	*description
	op     *operation
	err    error
	values int
	// isJSONBody says that the values are now those of a JSON body, the only place where a list is sent member by member.
	isJSONBody bool
	// isBody says that they are those of any body, whose fields can be left out.
	isBody bool
}

// site says where a value stands.
type site struct {
	name string
	// examples come from around the schema: a parameter, a media type, or the example of the enclosing object.
	examples []*tree.Node
	// prose is the description that stands around the schema.
	prose string
	// filled is set where an empty value would be refused.
	filled bool
	// around holds the objects and arrays that enclose the value.
	around []*tree.Node
	arrays int
}

// warn reports a doubt about a node of the operation. A line says little where there are several files.
func (b *builder) warn(n *tree.Node, message string) {
	if len(b.files) > 1 {
		b.sink.Warn(fmt.Sprintf("%s %s: %s", b.op.Method, b.op.template, message))
	} else {
		b.sink.Warn(fmt.Sprintf("line %d: %s", n.Line, message))
	}
}

func (b *builder) schema(nodes ...*tree.Node) (s schema) {
	for _, n := range nodes {
		if b.err == nil {
			s, b.err = b.flatten(s, n)
		}
	}
	return s
}

// value returns what may be sent for a schema. It is nil where nothing should be.
func (b *builder) value(s schema, at site) *draft.Value {
	if b.err != nil {
		return nil
	}
	if variants := cmp.Or(s.get("oneOf"), s.get("anyOf")); variants != nil {
		return b.variants(s, variants, at)
	}
	b.values++
	if b.values > 2*maxValues {
		b.err = fmt.Errorf("what it requires expands past the limit of %d values", 2*maxValues)
		return nil
	}
	at.examples = slices.Concat(at.examples, single(s.get("default")), single(s.get("example")), s.get("examples").Each())
	kind := cmp.Or(s.kind(), kindOfExample(at.examples))
	isSecret := secret.Named(at.name) || slices.ContainsFunc(at.examples, func(n *tree.Node) bool {
		return n.Is(tree.String) && secret.Opaque(n.Text) && secret.Is(at.name, n.Text)
	})
	if s.get("format").Str() == "password" || isSecret && kind == "string" && s.get("enum") == nil {
		return draft.Env(at.name)
	}
	if example := s.get("example"); kind == "object" && example.Scalar() || kind == "integer" && example.Is(tree.Map) {
		b.warn(example, fmt.Sprintf("the example is no %s, and is ignored", kind))
	}
	if fixed := b.enumerated(s, kind, at); fixed != nil {
		return fixed
	}
	switch kind {
	case "null":
		return nil
	case "boolean":
		return draft.Booleans()
	case "integer", "number":
		return number(s, at, kind == "integer")
	case "array":
		return b.array(s, at)
	case "object":
		return b.object(s, at)
	}
	return withProse(text(s, at), s, at)
}

func single(n *tree.Node) []*tree.Node {
	if n == nil {
		return nil
	}
	return []*tree.Node{n}
}

func kindOfExample(examples []*tree.Node) string {
	switch {
	case len(examples) == 0:
	case examples[0].Is(tree.Number):
		return "integer"
	case examples[0].Is(tree.Bool):
		return "boolean"
	case examples[0].Is(tree.Map):
		return "object"
	case examples[0].Is(tree.List):
		return "array"
	}
	return "string"
}

// variants returns a choice of the branches of oneOf or anyOf, each combined with what stands beside them.
func (b *builder) variants(s schema, variants *tree.Node, at site) *draft.Value {
	if slices.Contains(at.around, variants) || len(at.around) > maxLevels {
		return nil
	}
	at.around = append(slices.Clip(at.around), variants)
	var values []*draft.Value
	large := 0
	for _, variant := range variants.Each() {
		branch := slices.Concat(b.schema(variant), s)
		for i, n := range branch {
			if n.Get("oneOf") == variants || n.Get("anyOf") == variants {
				branch[i] = without(n, variants)
			}
		}
		branch = slices.Concat(b.discriminated(s.get("discriminator"), variant, branch), branch)
		before := b.values
		v := b.value(branch, at)
		if v != nil && v.Kind <= draft.KindScalar {
			b.values = before // one more word in a list is no more to read
		} else if v != nil {
			large++
		}
		values = append(values, v)
		if large == maxVariants || len(values) == maxEnum || large > 0 && b.values > fewValues {
			break
		}
	}
	return draft.Choice(values...)
}

// discriminated returns a schema that gives a discriminator's property the value which selects a variant, or nil.
// That is the variant's key in the mapping, or else its name, unless the property lists its own values.
func (b *builder) discriminated(discriminator, variant *tree.Node, branch schema) schema {
	key, ref := discriminator.Str("propertyName"), variant.Str("$ref")
	if key == "" || ref == "" {
		return nil
	}
	entry := func(key string, value *tree.Node) *tree.Node {
		return &tree.Node{Kind: tree.Map, Line: variant.Line, Keys: []string{key}, Items: []*tree.Node{value}}
	}
	selecting := func(value string) schema {
		return schema{entry("properties", entry(key, entry("const", &tree.Node{Kind: tree.String, Text: value})))}
	}
	name := refName(ref)
	for value, to := range discriminator.Get("mapping").Pairs() {
		if to.Str() == name || refName(to.Str()) == name {
			return selecting(value)
		}
	}
	for _, n := range branch {
		if own := b.schema(n.Get("properties", key)); cmp.Or(own.get("const"), own.get("enum")) != nil {
			return nil
		}
	}
	return selecting(name)
}

// without returns a map less one of its values.
func without(n, value *tree.Node) *tree.Node {
	rest := &tree.Node{Kind: tree.Map, Line: n.Line}
	for key, item := range n.Pairs() {
		if item != value {
			rest.Keys, rest.Items = append(rest.Keys, key), append(rest.Items, item)
		}
	}
	return rest
}

// enter moves a site into an object or an array. It reports false in a circle, or too deep.
func (at *site) enter(members *tree.Node) bool {
	if members != nil && slices.Contains(at.around, members) || len(at.around) >= maxLevels {
		return false
	}
	at.around = append(slices.Clip(at.around), members)
	return true
}

func (b *builder) array(s schema, at site) *draft.Value {
	if members := s.get("prefixItems"); members != nil && b.isJSONBody {
		return b.tuple(members, at)
	}
	empty := &draft.Value{Kind: draft.KindList}
	if !at.enter(s.get("items")) {
		return empty
	}
	inner := site{name: at.name, prose: at.prose + "\n" + s.get("description").Str(), filled: true, around: at.around, arrays: at.arrays + 1}
	for _, example := range at.examples {
		inner.examples = append(inner.examples, example.Each()...)
	}
	items := b.schema(s.get("items"))
	of := b.value(items, inner)
	if of == nil {
		return empty
	}
	if b.swagger && !b.isJSONBody { // an array within an array has a collectionFormat of its own
		joined(of, style{name: strings.ToLower(items.get("collectionFormat").Str())}.separator())
	}
	longest := 100
	if at.arrays > 0 {
		longest = 10
	}
	if s.get("uniqueItems").True() && of.Kind == draft.KindChoice && of.Items[len(of.Items)-1].Kind <= draft.KindScalar {
		longest = len(of.Items)
	}
	lo, hi := lengths(s, "minItems", "maxItems", at.filled, longest)
	return draft.Array(lo, hi, of, "")
}

// tuple returns an array whose members each have a schema of their own.
func (b *builder) tuple(members *tree.Node, at site) *draft.Value {
	list := &draft.Value{Kind: draft.KindList}
	if !at.enter(members) {
		return list
	}
	for _, member := range members.Each() {
		v := b.value(b.schema(member), site{name: at.name, filled: true, around: at.around, arrays: at.arrays})
		list.Items = append(list.Items, cmp.Or(v, draft.Scalar("null")))
	}
	return list
}

// lengths returns the declared bounds of a length, whole, with longest in place of a missing maximum.
func lengths(s schema, minKey, maxKey string, filled bool, longest int) (lo, hi int) {
	const limit = 1_000_000 // a campaign's own
	lo = int(min(slices.Max(append(s.numbers(minKey), 0)), limit))
	if filled {
		lo = max(lo, 1)
	}
	if most := s.numbers(maxKey); most != nil {
		return lo, int(min(max(slices.Min(most), 0), limit))
	}
	return lo, min(max(longest, 2*lo), limit)
}

func (b *builder) object(s schema, at site) *draft.Value {
	object := draft.Object(nil)
	if !at.enter(s.get("properties")) {
		return nil
	}
	properties := b.properties(s)
	if len(properties) == 0 && len(at.examples) > 0 {
		for name := range at.examples[0].Pairs() {
			properties = append(properties, property{name: name})
			if len(properties) == maxValues {
				break
			}
		}
	}
	for _, p := range properties {
		if b.err != nil {
			break
		}
		inner := site{name: p.name, around: at.around, arrays: at.arrays}
		for _, example := range at.examples {
			inner.examples = append(inner.examples, single(example.Get(p.name))...)
		}
		ps := b.schema(p.nodes...)
		if ps.get("readOnly").True() || !draft.Usable(p.name) || draft.Find(object.Fields, p.name) != nil ||
			!p.required && !b.worthSending(ps, inner) {
			continue
		}
		if v := b.propertyValue(p, ps, inner); v != nil {
			object.Fields = append(object.Fields, draft.Field{Name: p.name, Value: v})
			b.wantID(p.name, v, p.required)
		}
	}
	return object
}

// propertyValue returns the value of an object's property, or nil if it should not be sent.
func (b *builder) propertyValue(p property, s schema, at site) *draft.Value {
	v := b.value(s, at)
	if b.isBody && !p.required && at.arrays == 0 && b.isCursor(p.name, s.get("description").Str(), s) {
		v = b.cursor(p.name)
	}
	if v == nil && p.required && s.kind() == "object" {
		return draft.Object(nil)
	}
	// A property with only one value says what kind of object this is, and a file is what an upload is for.
	isFixed := v == nil || v.Kind == draft.KindFile || s.get("const") != nil || len(s.get("enum").Each()) == 1
	if b.isBody && !p.required && !isFixed {
		v.Optional = true
	}
	return v
}

// worthSending decides whether an optional property is written into the campaign at all.
func (b *builder) worthSending(s schema, at site) bool {
	switch kind := s.kind(); {
	case at.name[0] == '$' || b.values > maxValues || len(at.around) > fewLevels:
		return false
	case len(at.around) == 1 && kind != "object" && kind != "array" && kind != "":
		return true
	}
	return b.values < fewValues
}
