package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

func str(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	if !bare.MatchString(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// bare matches the text that needs no quotes, unless YAML would take it for another type. The encoder sees to that.
var bare = regexp.MustCompile(`^[\pL\d/$_-]([\pL\d/$_.@+=;%() -]*[\pL\d/$_.%)])?$`)

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: content}
}

func sequence(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: content}
}

// put adds a key to a mapping, unless its value is nil.
func put(m *yaml.Node, key string, value *yaml.Node) {
	if value != nil {
		m.Content = append(m.Content, str(key), value)
	}
}

// optional returns text, or nil if it is empty.
func optional(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	return str(text)
}

// renderer writes the values of one entry.
type renderer struct {
	// locals are the entry's own values, to which rendering may add.
	locals []draft.Field
	files  bool
}

func entryNode(e *draft.Endpoint) *yaml.Node {
	w := &renderer{locals: slices.Clone(e.Values)}
	n := mapping()
	put(n, "name", optional(e.Name))
	put(n, strings.ToLower(e.Method), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: w.template(e.Path)})
	valuesAt := len(n.Content)
	put(n, "query", w.fields(e.Query, false))
	if len(e.Required) > 0 {
		required := sequence()
		for _, key := range e.Required {
			required.Content = append(required.Content, str(key))
		}
		put(n, "required", required)
	}
	put(n, "headers", w.fields(e.Headers, false))
	if e.Body != nil {
		put(n, string(e.Encoding), w.body(e))
	}
	if e.Follow {
		put(n, "follow", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
	}
	if e.Status != 0 {
		put(n, "expect", mapping(str("status"), &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(e.Status)}))
	}
	put(n, "save", savesNode(e.Saves))
	locals := mapping()
	for i := 0; i < len(w.locals); i++ {
		put(locals, w.locals[i].Name, w.value(w.locals[i].Value, false))
	}
	if len(locals.Content) > 0 {
		n.Content = slices.Insert(n.Content, valuesAt, str("values"), locals)
	}
	return n
}

func (w *renderer) body(e *draft.Endpoint) *yaml.Node {
	switch e.Encoding {
	case draft.GraphQL:
		return w.graphQL(e)
	case draft.Form, draft.Multipart:
		w.files = e.Encoding == draft.Multipart
		defer func() { w.files = false }()
		return w.fields(e.Body.Fields, false)
	}
	return w.value(e.Body, e.Encoding == draft.JSON)
}

func savesNode(saves []draft.Save) *yaml.Node {
	if len(saves) == 0 {
		return nil
	}
	n := mapping()
	for _, s := range saves {
		from := mapping()
		put(from, "json", optional(s.From.JSONPath))
		if s.From.Key != "" {
			keys := sequence()
			for key := range strings.FieldsSeq(s.From.Key) {
				keys.Content = append(keys.Content, str(key))
			}
			put(from, "key", keys)
		}
		put(from, "after", optional(s.From.After))
		put(from, "header", optional(s.From.Header))
		put(from, "cookie", optional(s.From.Cookie))
		put(from, "css", optional(s.From.CSS))
		put(from, "attr", optional(s.From.Attr))
		if s.From.Regex != "" {
			put(from, "regex", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s.From.Regex, Style: yaml.SingleQuotedStyle})
		}
		if s.From.Decode {
			put(from, "decode", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
		}
		if s.From.Optional {
			put(from, "optional", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
		}
		if s.From == (draft.Extractor{JSONPath: s.From.JSONPath}) {
			from = str(s.From.JSONPath)
		}
		put(n, s.Name, from)
	}
	return n
}

func (w *renderer) fields(fields []draft.Field, inJSON bool) *yaml.Node {
	if len(fields) == 0 {
		return nil
	}
	n := mapping()
	for _, f := range fields {
		value := w.value(f.Value, inJSON)
		if f.Value.Optional {
			value = mapping(str("$optional"), value)
		}
		put(n, f.Name, value)
	}
	return n
}

// expandable matches literal text that a campaign would read as a range, a slot, a variable or an escape.
var expandable = regexp.MustCompile(`\.\.\.?\s*[-+]?\d|\{\w+\}|\$\{|\\[{}]`)

func (w *renderer) value(v *draft.Value, inJSON bool) *yaml.Node {
	switch v.Kind {
	case draft.KindText:
		if expandable.MatchString(v.Text) {
			return mapping(str("$const"), str(v.Text))
		}
		return str(v.Text)
	case draft.KindScalar:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.Text}
	case draft.KindRange:
		return str(v.Text)
	case draft.KindTemplate:
		n := str(w.template(v.Parts))
		n.Style = yaml.DoubleQuotedStyle
		return n
	case draft.KindString:
		n := mapping(str("$string"), lengthNode(v))
		put(n, "$alphabet", optional(v.Alphabet))
		return n
	case draft.KindArray:
		n := mapping(str("$array"), lengthNode(v), str("$of"), w.value(v.Of, inJSON))
		put(n, "$join", optional(v.Join))
		return n
	case draft.KindSome:
		n := mapping(str("$some"), frozen(&draft.Value{Kind: draft.KindList, Items: v.Items}))
		put(n, "$join", optional(v.Join))
		return n
	case draft.KindNext:
		return mapping(str("$next"), str("auto"))
	case draft.KindUnique:
		return mapping(str("$unique"), w.value(v.Of, inJSON))
	case draft.KindFile:
		if !w.files || inJSON {
			return w.value(v.Of, inJSON)
		}
		n := mapping(str("$file"), w.value(v.Of, false), str("$name"), str(v.Text))
		put(n, "$type", optional(v.Type))
		return n
	}
	return w.collection(v, inJSON)
}

func (w *renderer) collection(v *draft.Value, inJSON bool) *yaml.Node {
	if v.Kind == draft.KindList && !inJSON || slices.ContainsFunc(v.Fields, func(f draft.Field) bool { return f.Name[0] == '$' }) {
		return mapping(str("$const"), frozen(v))
	}
	if v.Kind == draft.KindObject {
		if len(v.Fields) == 0 {
			return mapping()
		}
		return w.fields(v.Fields, true)
	}
	items := sequence()
	for _, item := range v.Items {
		items.Content = append(items.Content, w.value(item, inJSON))
	}
	if v.Kind == draft.KindChoice && inJSON {
		return mapping(str("$any"), items)
	}
	return items
}

func lengthNode(v *draft.Value) *yaml.Node { return str(fmt.Sprintf("%d..%d", v.Min, v.Max)) }

// frozen returns one instance of a value, for use under $const. A slot or a credential cannot stand there, and is empty.
func frozen(v *draft.Value) *yaml.Node {
	switch v.Kind {
	case draft.KindText:
		return str(v.Text)
	case draft.KindScalar, draft.KindRange:
		low, _, _ := strings.Cut(v.Text, "..")
		return &yaml.Node{Kind: yaml.ScalarNode, Value: low}
	case draft.KindUnique:
		return frozen(v.Of)
	case draft.KindChoice:
		return frozen(v.Items[0])
	case draft.KindString:
		return str(strings.Repeat("a", min(max(v.Min, 1), maxChoice)))
	case draft.KindSome:
		return sequence(frozen(v.Items[0]))
	case draft.KindArray:
		return sequence(frozen(v.Of))
	case draft.KindList, draft.KindObject:
		n := sequence()
		if v.Kind == draft.KindObject {
			n = mapping()
		}
		for _, item := range v.Items {
			n.Content = append(n.Content, frozen(item))
		}
		for _, f := range v.Fields {
			put(n, f.Name, frozen(f.Value))
		}
		return n
	}
	return str("")
}

// braces matches what must be escaped in the literal text of a template.
var braces = regexp.MustCompile(`\{|\\\}`)

// template writes parts as text in which only their own slots and variables expand.
func (w *renderer) template(parts []draft.Part) string {
	var b strings.Builder
	text := ""
	flush := func() {
		b.WriteString(braces.ReplaceAllStringFunc(text, func(m string) string { return `\` + m }))
		text = ""
	}
	for _, p := range parts {
		text += p.Text
		if p.Slot+p.Env == "" {
			continue
		}
		// Before a slot, $ would make it a variable and \ a literal, and neither can be escaped.
		if kept := strings.TrimRight(text, `$\`); p.Slot != "" && kept != text {
			name := draft.Unused("sign", func(n string) bool { return n == p.Slot || draft.Find(w.locals, n) != nil })
			w.locals = append(w.locals, draft.Field{Name: name, Value: draft.Text(text[len(kept):])})
			text, p.Slot = kept, name+"}{"+p.Slot
		}
		flush()
		switch {
		case p.Slot != "":
			b.WriteString("{" + p.Slot + "}")
		case p.Needed:
			b.WriteString("${" + p.Env + "}")
		default:
			b.WriteString("${" + p.Env + ":-}")
		}
	}
	flush()
	return b.String()
}
