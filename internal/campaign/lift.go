package campaign

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/secret"
)

// These tags mark a ${NAME} that stands for a whole value. It is read even
// under $const, never as a range, and has the type of what was typed.
const (
	liftedText   = "!text"
	liftedNumber = "!number"
)

var (
	notIdentifier = regexp.MustCompile(`\W+`)
	scheme        = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	// label is text beside a slot that only introduces it, or is too short to be a credential.
	label          = regexp.MustCompile(`^(?s:.{0,7}|[\s;,]*([A-Za-z]+ +|[\w.-]+=))$`)
	unescapeBraces = strings.NewReplacer(`\{`, "{", `\}`, "}")
)

func isLifted(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.Tag == liftedText || n.Tag == liftedNumber)
}

// lifter moves the secrets that were typed into a campaign to the environment, and leaves
// ${NAME} in their place. The names depend on the file alone, and what is sent stays the same.
type lifter struct {
	env   *environment
	names map[string]string // by value
	taken map[string]bool
	count map[string]int
}

// position is what the keys above a value say about it.
type position struct {
	// key is the nearest that is no operator, and outer the one above it. Both are in lower case.
	key, outer string
	// name is key as it was typed, whose capitals tell its words apart.
	name string
	// isCredential is set where every value is one, whatever its key.
	isCredential bool
	// inLogin is set under `auth.login`.
	inLogin bool
	// inData is set where the keys are the app's, not gaprof's.
	inData bool
	// verbatim is set where nothing is expanded.
	verbatim bool
}

// holds reports whether a value in this position is a credential. Under tls, key names a file.
func (at position) holds(value string) bool {
	return at.isCredential || (secret.Is(at.name, value) && (at.inData || at.outer != "tls"))
}

func (e *environment) lift(root *yaml.Node) {
	l := lifter{env: e, names: map[string]string{}, taken: map[string]bool{}, count: map[string]int{}}
	l.reserve(root)
	l.walk(root, position{})
}

// reserve keeps clear of the variables that the campaign reads itself.
func (l *lifter) reserve(n *yaml.Node) {
	if strings.Contains(n.Value, "${GAPROF_") {
		for _, word := range notIdentifier.Split(n.Value, -1) {
			l.taken[word] = true
		}
	}
	for _, child := range n.Content {
		l.reserve(child)
	}
}

func (l *lifter) walk(n *yaml.Node, at position) {
	switch n.Kind {
	case yaml.ScalarNode:
		l.scalar(n, at)
	case yaml.SequenceNode:
		for _, element := range n.Content {
			l.walk(element, at)
		}
	}
	// A lookup stands among the values, but has the keys of a request.
	at.inData = at.inData && (at.outer != "values" || !isLookup(n))
	for key, value := range pairs(n) {
		name, inner := strings.ToLower(key.Value), at
		switch {
		case !at.inData && name == "expect":
			l.expectation(value)
			continue
		case !at.inData && slices.Contains([]string{"save", "pick", "name", "required"}, name):
			continue
		case name == "$const" || name == "$any" || name == "$of" || name == "$optional" || name == "$some":
			inner.verbatim = at.verbatim || name == "$const" || name == "$some"
		default:
			inner.key, inner.outer, inner.name = name, at.key, key.Value
			inner.inLogin = at.inLogin || (at.key == "auth" && name == "login")
			isKey := (at.key == "headers" || at.inLogin) && secret.NamedForAccess(key.Value) && !secret.Named(key.Value)
			inner.isCredential = isKey || (at.key == "headers" && at.outer == "auth")
			inner.verbatim = at.verbatim || (!at.inData && at.key == "graphql" && name != "variables")
			inner.inData = at.inData || slices.Contains([]string{"json", "form", "multipart", "body", "query", "headers", "variables", "values"}, name)
		}
		l.walk(value, inner)
	}
}

// expectation lifts from `expect`. It holds patterns such as token=(\w+), so only a secret's look counts there.
func (l *lifter) expectation(n *yaml.Node) {
	n.Value = secret.Replace(n.Value, secret.FindByLook(n.Value), func(s secret.Span) string { return l.move(s.Name, n.Value[s.Start:s.End]) })
	for _, child := range n.Content {
		l.expectation(child)
	}
}

func (l *lifter) scalar(n *yaml.Node, at position) {
	tag := n.ShortTag()
	if n.Value == "" || tag == "!!null" || tag == "!!bool" || isLifted(n) || (!at.verbatim && rangePattern.MatchString(n.Value)) {
		return
	}
	isShell := (at.key == "reset" || at.key == "start") && at.outer == ""
	switch {
	case tag == "!!int" || tag == "!!float":
		if at.holds(n.Value) || secret.Find(n.Value) != nil {
			l.whole(n, at.key, liftedNumber)
		}
	case at.verbatim || isShell:
		// A shell expands nothing within single quotes, so a command is lifted whole too.
		found := findSecrets(n.Value)
		for _, s := range found {
			l.env.hide(variableFor(s.Name), n.Value[s.Start:s.End])
		}
		if at.holds(n.Value) || len(found) > 0 {
			l.whole(n, at.key, liftedText)
		}
	default:
		if text := l.template(n.Value, at); text != n.Value {
			// Text that has become one ${NAME} must stay text.
			if !variablePattern.MatchString(n.Value) {
				n.Style = yaml.DoubleQuotedStyle
			}
			n.Value, n.Tag = text, "!!str"
		}
	}
}

func (l *lifter) whole(n *yaml.Node, key, tag string) {
	n.Value, n.Tag, n.Style = l.move(key, n.Value), tag, yaml.TaggedStyle
}

// template lifts from the plain text of a template, and from the defaults of its variables.
func (l *lifter) template(text string, at position) string {
	var out strings.Builder
	isRoute := !at.inData && slices.Contains(methods, at.key)
	end := 0
	for _, span := range templatePattern.FindAllStringIndex(text, -1) {
		if token := text[span[0]:span[1]]; token[0] != '\\' {
			plain := text[end:span[0]]
			out.WriteString(l.plain(plain, at.key, at.holds(plain) && !label.MatchString(plain), isRoute))
			out.WriteString(l.fallback(token, at))
			end = span[1]
		}
	}
	out.WriteString(l.plain(text[end:], at.key, at.holds(text[end:]) && (end == 0 || !label.MatchString(text[end:])), isRoute))
	return out.String()
}

func (l *lifter) plain(text, key string, isSecret, isRoute bool) string {
	if prefix := scheme.FindString(text); isSecret && prefix != text {
		return prefix + l.move(key, unescapeBraces.Replace(text[len(prefix):]))
	}
	var out strings.Builder
	end := 0
	for _, s := range findSecrets(text) {
		value := unescapeBraces.Replace(text[s.Start:s.End])
		if isRoute {
			value, _, _ = strings.Cut(value, "#")
			value = unescape(value)
		}
		out.WriteString(text[end:s.Start] + l.move(s.Name, value))
		end = s.End
	}
	return out.String() + text[end:]
}

// fallback lifts the default of ${NAME:-default}.
func (l *lifter) fallback(token string, at position) string {
	name, fallback, _ := strings.Cut(strings.TrimPrefix(token[:len(token)-1], "${"), ":-")
	if fallback == "" || isVariable(fallback) || (!at.holds(fallback) && findSecrets(token) == nil) {
		return token
	}
	return "${" + name + ":-" + l.move(name, fallback) + "}"
}

func variableFor(key string) string {
	key = cmp.Or(key, "token")
	return "GAPROF_" + strings.ToUpper(notIdentifier.ReplaceAllString(key, "_"))
}

// move puts a value into the environment, and returns its reference.
func (l *lifter) move(key, value string) string {
	if l.names[value] == "" {
		base := variableFor(key)
		name := base
		for l.taken[name] {
			l.count[base]++
			name = base + "_" + strconv.Itoa(l.count[base]+1)
		}
		l.names[value], l.taken[name], l.env.overlay[name] = name, true, value
		l.env.hide(name, value)
	}
	return "${" + l.names[value] + "}"
}

// findSecrets returns, in order, the credentials in text, those among the defaults of its variables included.
func findSecrets(text string) []secret.Span {
	// A variable's name and default are not a name and its value, and a range of numbers is no secret.
	blanked := variablePattern.ReplaceAllStringFunc(text, func(reference string) string { return "${" + strings.Repeat("_", len(reference)-3) + "}" })
	found := slices.DeleteFunc(secret.Find(blanked), func(s secret.Span) bool { return rangePattern.MatchString(text[s.Start:s.End]) })
	for _, span := range variablePattern.FindAllStringIndex(text, -1) {
		name, fallback, _ := strings.Cut(text[span[0]+2:span[1]-1], ":-")
		if !isVariable(fallback) && (secret.Is(name, fallback) || secret.Find(fallback) != nil) {
			found = append(found, secret.Span{Start: span[1] - 1 - len(fallback), End: span[1] - 1, Name: name})
		}
	}
	return secret.Merge(found)
}
