package openapi

import (
	"cmp"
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
	body, err := b.resolve(b.op.node.Get("requestBody"))
	b.err = cmp.Or(b.err, err)
	content := body.Get("content")
	if content.Is(tree.Map) && len(content.Keys) > 0 {
		mediaType := slices.MinFunc(content.Keys, byPreference)
		b.media(mediaType, content.Get(mediaType))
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
	switch mediaType = strings.ToLower(mediaType); {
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
	v := b.value(b.schema(media.Get("schema")), site{name: "body", examples: b.examples(media), filled: true})
	switch op.Encoding = encoding(mediaType); op.Encoding {
	case draft.JSON:
		op.Body = cmp.Or(v, draft.Object(nil))
	case draft.Raw:
		if op.Body = v; v == nil || v.Kind != draft.KindText && v.Kind != draft.KindString && v.Kind != draft.KindChoice {
			op.Body = draft.String(1, 10000)
		}
	default:
		op.Body = draft.Object(nil)
		for _, f := range cmp.Or(v, op.Body).Alternatives()[0].Fields {
			fields := []draft.Field{f}
			if rule := media.Get("encoding", f.Name); op.Encoding == draft.Form || rule.Get("style") != nil || rule.Get("explode") != nil {
				fields = b.fields(f.Name, f.Value, b.style(rule))
			}
			for _, field := range fields {
				op.Body.Fields = draft.Set(op.Body.Fields, field.Name, field.Value)
			}
		}
	}
	special := op.Encoding == draft.Raw || op.Encoding == draft.JSON && !isPlainJSON(mediaType)
	if special && !strings.Contains(mediaType, "*") {
		op.Headers = draft.Set(op.Headers, "Content-Type", draft.Text(mediaType))
	}
}

func (b *builder) swaggerBody(parameters []*tree.Node) {
	var consumes []string
	for _, n := range cmp.Or(b.op.node.Get("consumes"), b.doc.Get("consumes")).Each() {
		consumes = append(consumes, n.Str())
	}
	form := draft.Object(nil)
	multipart := slices.Contains(consumes, "multipart/form-data") && !slices.Contains(consumes, "application/x-www-form-urlencoded")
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
	if b.op.Body, b.op.Encoding = form, draft.Form; multipart {
		b.op.Encoding = draft.Multipart
	}
}
