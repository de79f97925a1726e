package campaign

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

// Limits on a value.
const (
	maxSlotDepth = 8
	maxLength    = 1_000_000
)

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
	local *yaml.Node
}

func (p place) in(key string) place {
	p.key = within(p.key, key)
	return p
}

func (r *reader) value(n *yaml.Node, at place) workload.Value {
	switch {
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
	// YAML reads an unquoted {name} as a mapping with one key and no value.
	if len(n.Content) == 2 && isNull(n.Content[1]) && n.Content[1].Value == "" && n.Style&yaml.FlowStyle != 0 {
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
		object = append(object, workload.Field{Key: key.Value, Value: r.value(value, at.in(key.Value))})
	}
	return object
}

var operators = []string{"$any", "$string", "$alphabet", "$array", "$of", "$join", "$unique", "$const", "$file", "$name", "$type"}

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
		return constant(lookup(n, "$const"))
	case has("$any"):
		r.section(n, at.key, "$any")
		return r.choice(lookup(n, "$any"), at)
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
	if r.section(n, at.key, operators...); len(r.problems) == before {
		r.fail(n, at.key, "needs one of $any, $string, $array, $unique, $const and $file")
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

func constant(n *yaml.Node) workload.Value {
	switch n.Kind {
	case yaml.SequenceNode:
		list := workload.List{}
		for _, element := range n.Content {
			list = append(list, constant(element))
		}
		return list
	case yaml.MappingNode:
		object := workload.Object{}
		for key, value := range pairs(n) {
			object = append(object, workload.Field{Key: key.Value, Value: constant(value)})
		}
		return object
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
		return constant(n)
	}
	if expanded := r.text(n, at.key); !at.inAuth && rangePattern.MatchString(expanded) {
		return r.span(n, at.key, expanded)
	}
	parts := r.template(n, n.Value, at)
	if len(parts) != 1 {
		return parts
	}
	if secret, ok := parts[0].(workload.Secret); ok && n.Style == 0 && !at.inAuth {
		secret.Value = typed(secret.Value.(string))
		return secret
	}
	return parts[0]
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
			name, value := r.variable(n, at.key, match)
			if at.inAuth {
				r.c.env.hide(name, value)
			}
			parts = append(parts, workload.Secret{Name: name, Value: value})
		default:
			parts = append(parts, r.slot(n, match[1:len(match)-1], at))
		}
		end = span[1]
	}
	literal(text[end:])
	return parts
}

func (r *reader) slot(n *yaml.Node, name string, at place) workload.Value {
	for key, value := range pairs(at.local) {
		if key.Value == name {
			return workload.Named{Name: name, Value: r.expand(key, value, at.local)}
		}
	}
	switch {
	case r.values[name] != nil:
		if r.named[name] == nil {
			r.named[name] = r.expand(&yaml.Node{Value: name, Line: n.Line}, r.values[name], nil)
		}
		return workload.Named{Name: name, Value: r.named[name], Shared: true}
	case at.steps != nil && at.steps[name]:
		return workload.Saved(name)
	case at.steps == nil && r.loginSaves[name] && (at.inAuth || !r.saves[name]):
		return workload.Login(name)
	case at.steps == nil && !at.inAuth && r.saves[name]:
		return workload.Saved(name)
	case r.saves[name] || r.loginSaves[name]:
		r.fail(n, at.key, "{%s} is not saved yet when this is sent; save it in an earlier step of the login", name)
		return workload.Const{}
	}
	known := slices.Concat(slices.Sorted(maps.Keys(r.values)), slices.Sorted(maps.Keys(r.saves)), slices.Sorted(maps.Keys(r.loginSaves)))
	r.fail(n, at.key, "unknown name {%s}; define it under `values` or `save`, or write \\{ for a brace; %s", name, suggest(name, known))
	return workload.Const{}
}

// expand reads the value that a name stands for.
func (r *reader) expand(name, n, local *yaml.Node) workload.Value {
	key := "values." + name.Value
	if slices.Contains(r.expanding, name.Value) || len(r.expanding) >= maxSlotDepth {
		r.fail(n, key, "its slots nest in a circle, or more than %d deep: %s", maxSlotDepth, strings.Join(append(r.expanding, name.Value), " > "))
		return workload.Const{}
	}
	if len(r.problems) > 0 && len(r.expanding) > 0 {
		return workload.Const{}
	}
	r.expanding = append(r.expanding, name.Value)
	defer func() { r.expanding = r.expanding[:len(r.expanding)-1] }()
	if local == nil && isLookup(n) {
		return r.pickedChoice(name.Value)
	}
	return r.value(n, place{key: key, local: local})
}

func isLookup(n *yaml.Node) bool {
	return lookup(n, "pick") != nil || (lookup(n, "get") != nil && strings.HasPrefix(lookup(n, "get").Value, "/"))
}

// pickedChoice stands for a value that is read from the app. Until it has been, it is a constant.
func (r *reader) pickedChoice(name string) workload.Value {
	var choice workload.Choice
	for _, value := range r.picked[name] {
		if secretName.MatchString(name) {
			choice = append(choice, workload.Secret{Name: strings.ToUpper(name), Value: value})
		} else {
			choice = append(choice, workload.Const{Value: value})
		}
	}
	if choice == nil {
		return workload.Const{Value: name}
	}
	return choice
}
