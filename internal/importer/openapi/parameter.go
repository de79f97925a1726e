package openapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// examples returns those of a parameter or a media type.
func (b *builder) examples(n *tree.Node) []*tree.Node {
	found := single(cmp.Or(n.Get("example"), n.Get("x-example")))
	for _, example := range n.Get("examples").Pairs() {
		example, _ = b.resolve(example) // a missing example is no loss
		found = append(found, single(cmp.Or(example.Get("dataValue"), example.Get("value")))...)
	}
	return found
}

// parameterValue returns the value of a parameter before it is serialised. In Swagger 2 it is its own schema.
func (b *builder) parameterValue(p *tree.Node, name string) (*draft.Value, schema) {
	holder, examples := p, b.examples(p)
	if content := p.Get("content"); content.Is(tree.Map) && len(content.Items) > 0 {
		holder = b.need(content.Items[0])
		examples = append(examples, b.examples(holder)...)
	}
	s := b.schema(cmp.Or(holder.Get("schema"), p))
	at := site{name: name, examples: examples, prose: p.Str("description"), filled: p.True("required") || location(p) == "path"}
	if location(p) == "path" && s.kind() == "integer" && s.get("maximum") == nil && !draft.IsID(name) && len(at.examples) == 0 {
		at.name += "_id"
	}
	return cmp.Or(b.value(s, at), draft.Text("")), s
}

// need resolves a node without which the operation cannot be made.
func (b *builder) need(n *tree.Node) *tree.Node {
	n, err := b.resolve(n)
	b.err = cmp.Or(b.err, err)
	return n
}

// style says how an array or an object is written as a parameter.
type style struct {
	name    string
	explode bool
}

func (b *builder) style(p *tree.Node) style {
	if b.swagger {
		format := strings.ToLower(p.Str("collectionFormat"))
		return style{format, format == "multi"}
	}
	s := style{name: strings.ToLower(p.Str("style"))}
	if in := location(p); s.name == "" && in != "path" && in != "header" {
		s.name = "form"
	}
	s.explode = p.True("explode") || p.Get("explode") == nil && s.name == "form"
	return s
}

func (s style) separator() string {
	return cmp.Or(map[string]string{"spacedelimited": " ", "ssv": " ", "pipedelimited": "|", "pipes": "|", "tsv": "\t"}[s.name], ",")
}

// parts serialises a value as one piece of text: members apart by separator, and an object's keys from their values by equals.
func (b *builder) parts(name string, v *draft.Value, separator, equals string) []draft.Part {
	if v.Kind != draft.KindObject {
		return []draft.Part{{Slot: b.sink.Links.Local(b.op.Endpoint, name, joined(v, separator))}}
	}
	var parts []draft.Part
	for i, f := range v.Fields {
		if i > 0 {
			parts = append(parts, draft.Part{Text: separator})
		}
		parts = append(append(parts, draft.Part{Text: f.Name + equals}), b.parts(f.Name, f.Value, ",", ",")...)
	}
	return parts
}

// parameterParts is parts for a parameter, which is JSON if it has content in place of a style.
func (b *builder) parameterParts(p *tree.Node, name string, v *draft.Value, separator, equals string) []draft.Part {
	switch {
	case p.Get("content") == nil:
		return b.parts(name, v, separator, equals)
	case v.Kind == draft.KindArray:
		return b.jsonText(name, v).Parts
	}
	return []draft.Part{{Slot: b.sink.Links.Local(b.op.Endpoint, name, v)}}
}

// joined makes one string of each array in a value.
func joined(v *draft.Value, separator string) *draft.Value {
	for _, alternative := range v.Alternatives() {
		if alternative.Kind == draft.KindArray {
			alternative.Join = separator
		}
	}
	return v
}

// path fills in the operation's path. A placeholder that no parameter declares is taken for a string.
func (b *builder) path(base string, parameters []*tree.Node) {
	template, query, _ := strings.Cut(b.op.template, "?")
	template, _, _ = strings.Cut(template, "#")
	template = "/" + strings.TrimLeft(template, "/")
	if strings.Contains(base+template+"/", "/../") {
		b.err = errors.New("its path climbs out of the app")
	}
	literal := func(text string) { b.op.Path = append(b.op.Path, draft.Part{Text: escape(text)}) }
	literal(base)
	done := 0
	for _, m := range placeholder.FindAllStringIndex(template, maxValues) {
		literal(template[done:m[0]])
		name := template[m[0]+1 : m[1]-1]
		p := &tree.Node{Kind: tree.Map}
		if i := slices.IndexFunc(parameters, func(p *tree.Node) bool { return location(p) == "path" && p.Str("name") == name }); i >= 0 {
			p = parameters[i]
		}
		b.pathParameter(name, p, template[:m[0]])
		done = m[1]
	}
	literal(template[done:])
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); draft.Usable(name) && !strings.Contains(value, "{") {
			b.query(name, draft.Text(value), true)
		}
	}
}

func (b *builder) pathParameter(name string, p *tree.Node, prefix string) {
	v, s := b.parameterValue(p, name)
	if noun := lastNoun(prefix); name == "id" && noun != "" && isMadeUpUUID(v) {
		name = noun + "_id" // so that the guess can stand among the campaign's values, apart from other kinds of record
	}
	for _, alternative := range v.Alternatives() {
		if alternative.Kind == draft.KindString { // an empty segment would be another route
			alternative.Min, alternative.Max = max(alternative.Min, 1), max(alternative.Max, 1)
		}
	}
	st := b.style(p)
	lead, separator, equals := "", st.separator(), ","
	switch {
	case st.name == "label":
		lead = "."
		if st.explode {
			separator = "."
		}
	case st.name == "matrix" && st.explode && v.Kind == draft.KindObject:
		lead, separator = ";", ";"
	case st.name == "matrix":
		lead = ";" + name + "="
		if st.explode {
			separator = lead
		}
	}
	if st.explode {
		equals = "="
	}
	b.op.Path = append(b.op.Path, draft.Part{Text: escape(lead)})
	for _, part := range b.parameterParts(p, name, v, separator, equals) {
		part.Text = escape(part.Text)
		b.op.Path = append(b.op.Path, part)
	}
	if s.get("enum") == nil && v.Kind != draft.KindObject && v.Kind != draft.KindArray && v.Kind != draft.KindTemplate {
		local := b.op.Values[len(b.op.Values)-1]
		b.op.wants = append(b.op.wants, &want{
			name: name, prefix: prefix, local: local.Name, value: local.Value, bounded: s.get("maximum") != nil,
			known: s.get("maximum") != nil || len(b.examples(p)) > 0 || cmp.Or(s.get("example"), s.get("examples"), s.get("default")) != nil,
		})
	}
}

func (b *builder) parameter(p *tree.Node) {
	name, in, required := p.Str("name"), location(p), p.True("required")
	switch {
	case in == "path" || in == "body" || in == "formdata":
	case in == "querystring":
		b.queryString(p)
	case !draft.Usable(name) || in != "query" && in != "header" && in != "cookie" || in != "query" && !draft.ValidHeader(name):
		b.warn(p, "a parameter without a usable name or location is left out")
	case in == "query":
		b.queryParameter(p, name, required)
	case secret.Named(name) && in == "header":
		b.sink.Credential(name, "")
	case secret.Named(name):
		b.sink.Credential("Cookie", "")
	case in == "header":
		b.header(p, http.CanonicalHeaderKey(name), required)
	case required:
		v, _ := b.parameterValue(p, name)
		if b.op.cookie != nil {
			b.op.cookie = append(b.op.cookie, draft.Part{Text: "; "})
		}
		b.op.cookie = append(append(b.op.cookie, draft.Part{Text: name + "="}), b.parameterParts(p, name, v, ",", ",")...)
	}
}

// header adds a header. A campaign always sends its headers, so an optional one must have values known to be good.
func (b *builder) header(p *tree.Node, name string, required bool) {
	v, s := b.parameterValue(p, name)
	if name == "Accept" || name == "Content-Type" || name == "Content-Length" || name == "Host" ||
		!required && s.get("enum") == nil && s.get("maximum") == nil {
		return
	}
	if p.Get("content") != nil {
		v = b.jsonText(name, v)
	} else if v.Kind == draft.KindObject {
		equals := ","
		if b.style(p).explode {
			equals = "="
		}
		v = draft.Template(b.parts(name, v, ",", equals)...)
	}
	b.op.Headers = draft.Set(b.op.Headers, name, joined(v, b.style(p).separator()))
}

func (b *builder) queryParameter(p *tree.Node, name string, required bool) {
	v, s := b.parameterValue(p, name)
	if !required && b.isCursor(name, p.Str("description"), s) {
		if v = b.cursor(name); v != nil {
			b.query(name, v, false)
		}
		return
	}
	if p.Get("content") != nil {
		b.query(name, b.jsonText(name, v), required)
		return
	}
	for _, f := range b.fields(name, v, b.style(p)) {
		b.query(f.Name, f.Value, required)
		b.wantID(f.Name, f.Value, required)
	}
}

// queryString reads a parameter that is the whole query. A campaign's query has keys, so it must be a form.
func (b *builder) queryString(p *tree.Node) {
	for mediaType, media := range p.Get("content").Pairs() {
		if encoding(mediaType) != draft.Form {
			continue
		}
		v, s := b.parameterValue(p, "query")
		properties := b.properties(s)
		for _, f := range cmp.Or(v, draft.Object(nil)).Alternatives()[0].Fields {
			required := slices.ContainsFunc(properties, func(p property) bool { return p.name == f.Name && p.required })
			for _, key := range b.form(nil, []draft.Field{f}, b.need(media).Get("encoding")).Fields {
				b.query(key.Name, key.Value, required)
				b.wantID(key.Name, key.Value, required)
			}
		}
		return
	}
	if p.True("required") {
		b.err = cmp.Or(b.err, errors.New("its query string is no form, and a campaign's query has keys and values"))
	} else {
		b.warn(p, "a query string that is no form is left out")
	}
}

// jsonText returns a value that is sent as JSON. A campaign sends an object in that way by itself.
func (b *builder) jsonText(name string, v *draft.Value) *draft.Value {
	if v.Kind != draft.KindArray {
		return v
	}
	quote := ""
	if kind := v.Of.Alternatives()[0].Kind; kind == draft.KindText || kind == draft.KindString {
		quote = `"`
	}
	return draft.Template(slices.Concat([]draft.Part{{Text: "[" + quote}}, b.parts(name, v, quote+","+quote, ""), []draft.Part{{Text: quote + "]"}})...)
}

func (b *builder) query(name string, v *draft.Value, required bool) {
	b.op.Query = draft.Set(b.op.Query, name, v)
	if required && !slices.Contains(b.op.Required, name) {
		b.op.Required = append(b.op.Required, name)
	}
}

// fields serialises a value as the keys of a query or a form.
func (b *builder) fields(name string, v *draft.Value, st style) (fields []draft.Field) {
	switch deep := st.name == "deepobject"; {
	case v.Kind == draft.KindObject && deep:
		for _, f := range v.Fields {
			fields = append(fields, b.fields(name+"["+f.Name+"]", f.Value, st)...)
		}
		return fields
	case v.Kind == draft.KindObject && st.explode:
		return v.Fields
	case v.Kind == draft.KindObject:
		v = draft.Template(b.parts(name, v, st.separator(), st.separator())...)
	case !st.explode && !deep:
		v = joined(v, st.separator())
	}
	return []draft.Field{{Name: name, Value: v}}
}
