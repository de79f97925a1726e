package draft

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/tree"
)

// MaxInteger is the largest end of a range: beyond it a float64 loses digits.
const MaxInteger = 1 << 53

// Kind tells the forms of a campaign's values apart.
type Kind uint8

// The kinds of value, with the fields that each one uses.
const (
	KindText     Kind = iota // Text, which is never expanded
	KindScalar               // Text: a JSON number, true, false or null
	KindRange                // Text, such as 1..100
	KindChoice               // Items
	KindString               // Min, Max, Alphabet
	KindArray                // Min, Max, Of, Join
	KindList                 // Items: a JSON array of fixed length
	KindObject               // Fields
	KindTemplate             // Parts
	KindFile                 // Of, with the file's name in Text and its media type in Type
	KindUnique               // Of, followed by an ending that is new on every send
	KindNext                 // none: the cursor that the page before gave
	KindSome                 // Items, which are text or scalars, and Join
)

// Value is what a parameter may be. Text from a file and slots stay apart until the value is written, so the one
// can never turn into the other.
type Value struct {
	Kind                 Kind
	Text                 string
	Min, Max             int
	Alphabet, Join, Type string
	Of                   *Value
	Items                []*Value
	Fields               []Field
	Parts                []Part
	// Optional says that a body may go without the field that has this value.
	Optional bool
}

// Field is a named value.
type Field struct {
	Name  string
	Value *Value
}

// Part is a piece of a template: literal text, a slot or an environment variable.
type Part struct {
	Text, Slot, Env string
	// Needed marks a variable without which the campaign must not start.
	Needed bool
}

// Text returns literal text.
func Text(s string) *Value { return &Value{Kind: KindText, Text: strings.ToValidUTF8(s, "\uFFFD")} }

// Scalar returns a JSON number, true, false or null.
func Scalar(s string) *Value { return &Value{Kind: KindScalar, Text: s} }

// Booleans returns the choice of true and false.
func Booleans() *Value { return Choice(Scalar("true"), Scalar("false")) }

// Integers returns a range of integers, cut to what a campaign can hold.
func Integers(lo, hi int64) *Value {
	lo, hi = min(max(lo, -MaxInteger), MaxInteger), min(max(hi, -MaxInteger), MaxInteger)
	if lo >= hi {
		return Scalar(strconv.FormatInt(lo, 10))
	}
	return &Value{Kind: KindRange, Text: strconv.FormatInt(lo, 10) + ".." + strconv.FormatInt(hi, 10)}
}

// Decimals returns a range of decimals. A campaign steps through it in whole units of its last place, so the ends
// are rounded inwards to six places and cut to what it can count.
func Decimals(lo, hi float64) *Value {
	const scale, largest = 1e6, 9e8
	format := func(f float64, round func(float64) float64) string {
		s := strconv.FormatFloat(round(math.Round(min(max(f, -largest), largest)*scale*10)/10)/scale, 'f', -1, 64)
		if !strings.Contains(s, ".") {
			s += ".0"
		}
		return s
	}
	from, to := format(lo, math.Ceil), format(hi, math.Floor)
	if hi-lo < 2/scale || from == to {
		return Scalar(from)
	}
	return &Value{Kind: KindRange, Text: from + ".." + to}
}

// String returns text whose length varies.
func String(lo, hi int) *Value { return &Value{Kind: KindString, Min: min(lo, hi), Max: hi} }

// Array returns an array whose length varies. With a separator it is sent as one string.
func Array(lo, hi int, of *Value, join string) *Value {
	return &Value{Kind: KindArray, Min: min(lo, hi), Max: hi, Of: of, Join: join}
}

// Some returns any subset of values, each of which is text or a scalar. With a separator it is sent as one string.
func Some(items []*Value, join string) *Value {
	return &Value{Kind: KindSome, Items: items, Join: join}
}

// Unique returns text that starts with a value, and ends in twelve hex digits that are new on every send.
func Unique(start *Value) *Value { return &Value{Kind: KindUnique, Of: start} }

// Object returns a JSON object, or the fields of a form.
func Object(fields []Field) *Value { return &Value{Kind: KindObject, Fields: fields} }

// File returns a file part. What was uploaded is never copied: its content is text that can grow.
func File(name, mediaType string) *Value {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	if !plain(name) {
		name = "upload.txt"
	}
	if !plain(mediaType) {
		mediaType = ""
	}
	return &Value{Kind: KindFile, Text: name, Type: mediaType, Of: String(1, 10000)}
}

// Template returns text made of parts.
func Template(parts ...Part) *Value { return &Value{Kind: KindTemplate, Parts: parts} }

// Slot returns the value of a name from `values` or `save`.
func Slot(name string) *Value { return Template(Part{Slot: name}) }

// Env returns the environment variable that stands for the credential of that name.
func Env(name string) *Value { return Template(Part{Env: EnvName(name)}) }

// Choice returns one of the values, with nested choices flattened and repeats dropped. It is nil when there are none.
func Choice(values ...*Value) *Value {
	var items []*Value
	seen := map[string]bool{}
	for _, v := range values {
		for _, item := range v.Alternatives() {
			if item.Kind <= KindRange {
				key := string(rune(item.Kind)) + item.Text
				if seen[key] {
					continue
				}
				seen[key] = true
			} else if slices.ContainsFunc(items, item.Equal) {
				continue
			}
			items = append(items, item)
		}
	}
	switch len(items) {
	case 0:
		return nil
	case 1:
		return items[0]
	}
	return &Value{Kind: KindChoice, Items: items}
}

// Alternatives returns the items of a choice, or else the value alone.
func (v *Value) Alternatives() []*Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == KindChoice:
		return v.Items
	}
	return []*Value{v}
}

// Equal reports whether two values are written the same.
func (v *Value) Equal(w *Value) bool {
	if v == nil || w == nil {
		return v == w
	}
	return v.Kind == w.Kind && v.Text == w.Text && v.Min == w.Min && v.Max == w.Max &&
		v.Alphabet == w.Alphabet && v.Join == w.Join && v.Type == w.Type && v.Of.Equal(w.Of) &&
		slices.Equal(v.Parts, w.Parts) && slices.EqualFunc(v.Items, w.Items, (*Value).Equal) &&
		slices.EqualFunc(v.Fields, w.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Value.Equal(b.Value) })
}

// Walk calls visit on the value and then on everything inside it.
func (v *Value) Walk(visit func(*Value)) {
	if v == nil {
		return
	}
	visit(v)
	v.Of.Walk(visit)
	for _, item := range v.Items {
		item.Walk(visit)
	}
	for _, f := range v.Fields {
		f.Value.Walk(visit)
	}
}

func (v *Value) largest() float64 {
	const scalar = 24 // a number, or the quotes and commas around anything else
	if v == nil {
		return 0
	}
	size := float64(scalar + len(v.Text) + v.Max)
	for _, p := range v.Parts {
		size += float64(scalar + len(p.Text))
	}
	for _, f := range v.Fields {
		size += float64(len(f.Name)) + f.Value.largest()
	}
	for _, item := range v.Items {
		if v.Kind == KindChoice {
			size = max(size, item.largest())
		} else {
			size += item.largest()
		}
	}
	return size + float64(max(v.Max, 1))*v.Of.largest()
}

// Literal returns a scalar of a document, with its type. Anything else is null.
func Literal(n *tree.Node) *Value {
	switch {
	case n.Is(tree.String):
		return Text(n.Text)
	case n.Scalar():
		return Scalar(n.Text)
	}
	return Scalar("null")
}

// Find returns the value of the field with that name, or nil.
func Find(fields []Field, name string) *Value {
	for _, f := range fields {
		if f.Name == name {
			return f.Value
		}
	}
	return nil
}

// Set returns the fields with the named one replaced or added.
func Set(fields []Field, name string, v *Value) []Field {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		fields[i].Value = v
		return fields
	}
	return append(fields, Field{name, v})
}

// Observed returns text from a URL or a form as a value. An integer is written without quotes.
func Observed(text string) *Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text && max(n, -n) <= MaxInteger {
		return Scalar(text)
	}
	return Text(text)
}

// formats holds valid text for each format of JSON Schema. The dates lie far apart, since a wide span is often the
// slow one. The hosts and addresses are those reserved for documentation.
var formats = map[string][]string{
	"date":      {"2000-01-01", "2024-01-01", "2035-12-31"},
	"date-time": {"2000-01-01T00:00:00Z", "2024-01-01T00:00:00Z", "2035-12-31T00:00:00Z"},
	"time":      {"00:00:00Z", "12:30:00Z"},
	"duration":  {"PT1M", "PT1H", "P30D"},
	"email":     {"user@example.com"},
	"uuid":      {"00000000-0000-4000-8000-000000000001"},
	"uri":       {"https://example.com/"},
	"url":       {"https://example.com/"},
	"hostname":  {"example.com"},
	"ipv4":      {"192.0.2.1"},
	"ipv6":      {"2001:db8::1"},
	"byte":      {"dGV4dA=="},
}

// Formatted returns a choice of valid text in a format such as date or email, or nil for an unknown format.
func Formatted(format string) *Value {
	var values []*Value
	for _, text := range formats[format] {
		values = append(values, Text(text))
	}
	return Choice(values...)
}
