package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

func (b *builder) body(parameters []*tree.Node) {
	if b.swagger {
		b.swaggerBody(parameters)
		return
	}
	content := b.need(b.op.node.Get("requestBody")).Get("content")
	if content.Is(tree.Map) && len(content.Keys) > 0 {
		mediaType := slices.MinFunc(content.Keys, byPreference)
		b.media(mediaType, b.need(content.Get(mediaType)))
	}
}

var preferred = []draft.Encoding{draft.JSON, draft.Form, draft.Multipart, draft.Raw}

func byPreference(a, b string) int {
	rank := func(mediaType string) int {
		if isPlainJSON(mediaType) {
			return -1
		}
		return slices.Index(preferred, encoding(mediaType))
	}
	return rank(a) - rank(b)
}

// isPlainJSON tells application/json from the types that only start like it, such as application/json-patch+json.
func isPlainJSON(mediaType string) bool {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.EqualFold(strings.TrimSpace(name), "application/json")
}

func encoding(mediaType string) draft.Encoding {
	mediaType = strings.ToLower(mediaType)
	switch {
	case jsonLines.MatchString(mediaType):
		return draft.Raw
	case strings.Contains(mediaType, "json") || mediaType == "*/*":
		return draft.JSON
	case strings.Contains(mediaType, "urlencoded"):
		return draft.Form
	case strings.HasPrefix(mediaType, "multipart/"):
		return draft.Multipart
	}
	return draft.Raw
}

func (b *builder) media(mediaType string, media *tree.Node) {
	op := b.op
	if jsonLines.MatchString(mediaType) && b.lines(mediaType, media) {
		return
	}
	b.isJSONBody = encoding(mediaType) == draft.JSON
	s := b.schema(media.Get("schema"))
	v := b.value(s, site{name: "body", examples: b.examples(media), filled: true})
	op.Encoding = encoding(mediaType)
	switch op.Encoding {
	case draft.JSON:
		op.Body = cmp.Or(v, draft.Object(nil))
	case draft.Raw:
		op.Body = v
		if v == nil || v.Kind != draft.KindText && v.Kind != draft.KindString && v.Kind != draft.KindChoice {
			op.Body = draft.String(1, 10000)
		}
	default:
		op.Body = b.form(s, cmp.Or(v, draft.Object(nil)).Alternatives()[0].Fields, media.Get("encoding"))
	}
	special := op.Encoding == draft.Raw || op.Encoding == draft.JSON && !isPlainJSON(mediaType)
	if special && !strings.Contains(mediaType, "*") {
		op.Headers = draft.Set(op.Headers, "Content-Type", draft.Text(mediaType))
	}
}

// jsonLines matches the media types of JSON values that follow each other, one on a line.
var jsonLines = regexp.MustCompile(`(?i)ndjson|json-?l(ines)?($|[ ;])|json-seq|ldjson`)

// lines makes a body of as many JSON objects as the search likes. It reports false if the media type describes none,
// as where its schema is one string.
func (b *builder) lines(mediaType string, media *tree.Node) bool {
	b.isJSONBody = true
	whole, at := b.schema(media.Get("schema")), site{name: "body", filled: true, arrays: 1}
	item := whole
	if whole.kind() == "array" || media.Get("itemSchema") != nil {
		item = b.schema(media.Get("itemSchema"), whole.get("items"))
	}
	for _, example := range b.examples(media) {
		at.examples = append(at.examples, example.Each()...)
	}
	object := b.value(item, at)
	if object == nil || slices.ContainsFunc(object.Alternatives(), func(v *draft.Value) bool { return v.Kind != draft.KindObject }) {
		return false
	}
	start := ""
	if strings.Contains(strings.ToLower(mediaType), "json-seq") {
		start = "\x1e" // RFC 7464 starts each value with a record separator
	}
	lo, hi := lengths(whole, "minItems", "maxItems", true, 100)
	name := b.sink.Links.Local(b.op.Endpoint, "lines", draft.Array(lo, hi, object, "\n"+start))
	b.op.Encoding, b.op.Body = draft.Raw, draft.Template(draft.Part{Text: start}, draft.Part{Slot: name}, draft.Part{Text: "\n"})
	b.op.Headers = draft.Set(b.op.Headers, "Content-Type", draft.Text(mediaType))
	return true
}

// form writes each property of a form by its rule. Where that names no style, an array repeats its key and an object is JSON.
func (b *builder) form(s schema, properties []draft.Field, rules *tree.Node) *draft.Value {
	if b.op.Encoding == draft.Multipart {
		for _, p := range b.properties(s) {
			b.upload(draft.Find(properties, p.name), b.schema(p.nodes...), rules.Str(p.name, "contentType"))
		}
	}
	form := draft.Object(nil)
	for _, f := range properties {
		fields, rule := []draft.Field{f}, rules.Get(f.Name)
		if b.swagger && b.op.Encoding == draft.Form || cmp.Or(rule.Get("style"), rule.Get("explode"), rule.Get("allowReserved")) != nil {
			fields = b.fields(f.Name, f.Value, b.style(rule))
		}
		for _, field := range fields {
			form.Fields = draft.Set(form.Fields, field.Name, field.Value)
		}
	}
	return form
}

// upload makes a file of a part that 3.1 describes by no type, and gives a file the first whole media type of a list.
func (b *builder) upload(v *draft.Value, s schema, mediaTypes string) {
	if v == nil {
		return
	}
	if v.Kind == draft.KindArray {
		v, s = v.Of, b.schema(s.get("items"))
	}
	isUntyped := len(s) > 0 && cmp.Or(s.get("type"), s.get("oneOf"), s.get("anyOf"), s.get("format"), s.get("maxLength"), s.get("pattern")) == nil
	if isUntyped && v.Kind == draft.KindString && v.Alphabet == "" && b.doc.Str("openapi") >= "3.1" &&
		encoding(mediaTypes) == draft.Raw && !strings.HasPrefix(mediaTypes, "text/plain") {
		*v = *draft.File("", "")
	}
	for mediaType := range strings.SplitSeq(mediaTypes, ",") {
		mediaType = strings.TrimSpace(mediaType)
		if v.Kind == draft.KindFile && mediaType != "" && !strings.Contains(mediaType, "*") {
			*v = *draft.File("", mediaType)
			return
		}
	}
}

func (b *builder) swaggerBody(parameters []*tree.Node) {
	var consumes []string
	for _, n := range cmp.Or(b.op.node.Get("consumes"), b.doc.Get("consumes")).Each() {
		consumes = append(consumes, n.Str())
	}
	form := draft.Object(nil)
	takes := func(e draft.Encoding) bool {
		return slices.ContainsFunc(consumes, func(mediaType string) bool { return encoding(mediaType) == e })
	}
	multipart := takes(draft.Multipart) && !takes(draft.Form)
	for _, p := range parameters {
		switch name := p.Str("name"); {
		case location(p) == "body" && len(consumes) == 0:
			b.media("application/json", p)
		case location(p) == "body":
			b.media(slices.MinFunc(consumes, byPreference), p)
		case location(p) == "formdata" && draft.Usable(name):
			v, _ := b.parameterValue(p, name)
			multipart = multipart || v.Kind == draft.KindFile
			for _, f := range b.fields(name, v, b.style(p)) {
				form.Fields = draft.Set(form.Fields, f.Name, f.Value)
			}
		}
	}
	if len(form.Fields) == 0 {
		return
	}
	b.op.Body, b.op.Encoding = form, draft.Form
	if multipart {
		b.op.Encoding = draft.Multipart
	}
}
