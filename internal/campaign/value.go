package campaign

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

// maxLength is the limit on a string or an array.
const maxLength = 1_000_000

var (
	// templatePattern finds what is not plain text: an escaped brace, ${NAME} or {slot}.
	templatePattern = regexp.MustCompile(`\\[{}]|` + variablePattern.String() + `|` + slotPattern.String())
	jsonNumber      = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
)

// place says where a value stands.
type place struct {
	key string
	// inJSON makes a list an array instead of a choice.
	inJSON bool
	// inAuth makes login-saved names win, and keeps ${NAME} text whatever it looks like.
	inAuth bool
	// steps are the names that earlier steps saved, while reading a login.
	steps map[string]bool
	// local is the entry's own `values`.
	local map[string]*yaml.Node
}

func (p place) in(key string) place {
	p.key = within(p.key, key)
	return p
}

func (r *reader) value(n *yaml.Node, at place) workload.Value {
	r.size++
	switch {
	case r.full():
		return workload.Const{}
	case n.Kind == yaml.ScalarNode:
		return r.scalarValue(n, at)
	case n.Kind == yaml.SequenceNode && at.inJSON:
		return workload.List(r.each(n, at))
	case n.Kind == yaml.SequenceNode:
		return r.choice(n, at)
	}
	for key := range pairs(n) {
		if strings.HasPrefix(key.Value, "$") && (!at.inJSON || isOperator(key.Value)) {
			return r.operator(n, at)
		}
	}
	if isBareSlot(n) {
		return r.slot(n.Content[0], n.Content[0].Value, at)
	}
	at.inJSON = true
	return r.object(n, at)
}

func (r *reader) each(n *yaml.Node, at place) []workload.Value {
	values := make([]workload.Value, len(n.Content))
	for i, element := range n.Content {
		values[i] = r.value(element, at)
	}
	return values
}

func (r *reader) choice(n *yaml.Node, at place) workload.Value {
	if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		r.fail(n, at.key, "a choice needs a list of one value or more, such as [a, b]")
		return workload.Const{}
	}
	return workload.Choice(r.each(n, at))
}

func (r *reader) object(n *yaml.Node, at place) workload.Object {
	if !isNull(n) && n.Kind != yaml.MappingNode {
		r.fail(n, at.key, "must be a mapping, such as {name: value}")
	}
	object, lines := workload.Object{}, map[string]int{}
	for key, value := range pairs(n) {
		if line, ok := lines[key.Value]; ok {
			r.fail(key, at.in(key.Value).key, "is also on line %d; keep one, or repeat it with $array", line)
		}
		lines[key.Value] = key.Line
		object = append(object, r.field(key.Value, value, at.in(key.Value)))
	}
	return object
}

// field reads one key's value, with the two operators that mean something only there. A login has no search to leave a field out.
func (r *reader) field(key string, n *yaml.Node, at place) workload.Field {
	f := workload.Field{Key: key}
	if inner := lookup(n, "$optional"); inner != nil {
		r.section(n, at.key, "$optional")
		n, f.Optional = inner, at.steps == nil && !at.inAuth
	}
	from := lookup(n, "$next")
	if from == nil {
		f.Value = r.value(n, at)
		return f
	}
	r.section(n, at.key, "$next")
	cursor := workload.Cursor{}
	if !strings.EqualFold(from.Value, "auto") {
		cursor.From = r.extractor(from, at.in("$next").key)
	}
	f.Value = cursor
	return f
}

var operators = []string{"$any", "$some", "$string", "$alphabet", "$array", "$of", "$join", "$unique", "$const", "$file", "$name", "$type", "$optional", "$next"}

// isOperator tells gaprof's keys, and slips of them, from an app's own such as $ref or $gt.
func isOperator(key string) bool {
	key = strings.ToLower(key)
	if key == "$type" || key == "$name" || key == "$of" || key == "$join" {
		return false // common in JSON, and meaningless to gaprof on their own
	}
	return slices.Contains(operators, key) || (len(key) > 4 && strings.HasPrefix(suggest(key, []string{"$string", "$array", "$unique"}), "did"))
}

func (r *reader) operator(n *yaml.Node, at place) workload.Value {
	has := func(key string) bool { return lookup(n, key) != nil }
	switch {
	case has("$const"):
		r.section(n, at.key, "$const")
		return r.constant(lookup(n, "$const"), at.key)
	case has("$optional"), has("$next"):
		r.fail(n, at.key, "$optional and $next must be the whole value of a key, as in {page: {$next: auto}}")
		return workload.Const{}
	case has("$any"):
		r.section(n, at.key, "$any")
		return r.choice(lookup(n, "$any"), at)
	case has("$some"):
		return r.some(n, at)
	case has("$unique"):
		r.section(n, at.key, "$unique")
		return workload.Unique{Prefix: r.value(lookup(n, "$unique"), at)}
	case has("$string"):
		s := r.section(n, at.key, "$string", "$alphabet")
		low, high := r.length(lookup(n, "$string"), at.in("$string").key)
		return workload.String{Min: low, Max: high, Alphabet: r.text(s["$alphabet"], at.in("$alphabet").key)}
	case has("$array"):
		return r.array(n, at)
	case has("$file"):
		s := r.section(n, at.key, "$file", "$name", "$type")
		f := workload.File{Name: "file", Type: "application/octet-stream", Content: r.value(lookup(n, "$file"), at)}
		if s["$name"] != nil {
			f.Name = r.text(s["$name"], at.key)
		}
		if s["$type"] != nil {
			f.Type = r.text(s["$type"], at.key)
		}
		return f
	}
	before := len(r.problems)
	r.section(n, at.key, operators...)
	if len(r.problems) == before {
		r.fail(n, at.key, "needs one of $any, $some, $string, $array, $unique, $const and $file")
	}
	return workload.Const{}
}

func (r *reader) array(n *yaml.Node, at place) workload.Value {
	s := r.section(n, at.key, "$array", "$of", "$join")
	array := workload.Array{Of: workload.Const{}}
	array.Min, array.Max = r.length(lookup(n, "$array"), at.in("$array").key)
	if of := lookup(n, "$of"); of != nil {
		array.Of = r.value(of, at)
	} else {
		r.fail(n, at.key, "$array needs $of, the value of its elements")
	}
	if s["$join"] != nil {
		array.Join = new(r.text(s["$join"], at.in("$join").key))
	}
	return array
}

func (r *reader) some(n *yaml.Node, at place) workload.Value {
	s := r.section(n, at.key, "$some", "$join")
	list, some := lookup(n, "$some"), workload.Some{}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		r.fail(list, at.key, "$some needs a list of one value or more, such as [a, b]")
		return workload.Const{}
	}
	for _, element := range list.Content {
		constant, ok := r.constant(element, at.key).(workload.Const)
		if !ok {
			r.fail(element, at.key, "$some takes only plain values that are no secret; for others, use $array")
		} else if !slices.Contains(some.Of, constant) {
			some.Of = append(some.Of, constant)
		}
	}
	if s["$join"] != nil {
		some.Join = new(r.text(s["$join"], at.in("$join").key))
	}
	return some
}

func (r *reader) constant(n *yaml.Node, key string) workload.Value {
	r.size++
	switch n.Kind {
	case yaml.SequenceNode:
		list := workload.List{}
		for _, element := range n.Content {
			list = append(list, r.constant(element, key))
		}
		return list
	case yaml.MappingNode:
		object := workload.Object{}
		for name, value := range pairs(n) {
			object = append(object, workload.Field{Key: name.Value, Value: r.constant(value, key)})
		}
		return object
	}
	if isLifted(n) && isVariable(n.Value) {
		return r.environmental(n, n.Value, place{key: key, inAuth: true}, n.Tag == liftedNumber)
	}
	switch n.ShortTag() {
	case "!!null":
		return workload.Const{}
	case "!!bool", "!!int", "!!float":
		return workload.Const{Value: typed(n.Value)}
	}
	return workload.Const{Value: n.Value}
}

// typed reads unquoted text as JSON would. What JSON has no number for, such as 007, stays as written.
func typed(text string) any {
	switch {
	case jsonNumber.MatchString(text):
		return json.Number(text)
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	}
	return text
}

func (r *reader) scalarValue(n *yaml.Node, at place) workload.Value {
	if n.ShortTag() != "!!str" {
		return r.constant(n, at.key)
	}
	text := n.Value
	if !at.isSecret() {
		text = r.text(n, at.key)
	}
	if rangePattern.MatchString(text) {
		return r.span(n, at.key, text)
	}
	if isVariable(n.Value) {
		return r.environmental(n, n.Value, at, n.Style == 0 && !at.isSecret())
	}
	parts := r.template(n, n.Value, at)
	if len(parts) == 1 {
		return parts[0]
	}
	return parts
}

// isSecret reports whether a ${NAME} here is a credential, and so text whatever it looks like.
func (p place) isSecret() bool {
	return p.inAuth || secret.Named(p.key[strings.LastIndex(p.key, ".")+1:])
}

// environmental reads one ${NAME}. With isTyped, it may be a number or a bool.
func (r *reader) environmental(n *yaml.Node, reference string, at place, isTyped bool) workload.Value {
	name, text := r.variable(n, at.key, reference)
	var value any = text
	if isTyped {
		value = typed(text)
	}
	if name == "" {
		return workload.Const{Value: value}
	}
	if at.isSecret() {
		r.c.env.hide(name, text)
	}
	return workload.Secret{Name: name, Value: value}
}

// template splits text into its constants, variables and slots.
func (r *reader) template(n *yaml.Node, text string, at place) workload.Text {
	var parts workload.Text
	literal := func(s string) {
		if s != "" {
			parts = append(parts, workload.Const{Value: s})
		}
	}
	end := 0
	for _, span := range templatePattern.FindAllStringIndex(text, -1) {
		literal(text[end:span[0]])
		switch match := text[span[0]:span[1]]; match[0] {
		case '\\':
			literal(match[1:])
		case '$':
			parts = append(parts, r.environmental(n, match, at, false))
		default:
			parts = append(parts, r.slot(n, match[1:len(match)-1], at))
		}
		end = span[1]
	}
	literal(text[end:])
	r.size += len(parts)
	return parts
}
