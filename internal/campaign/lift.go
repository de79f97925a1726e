package campaign

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// These tags mark a ${NAME} that stands for a whole value. It is read even
// under $const, never as a range, and has the type of what was typed.
const (
	liftedText   = "!text"
	liftedNumber = "!number"
)

var (
	notIdentifier = regexp.MustCompile(`\W+`)
	urlPassword   = regexp.MustCompile(`://[^\s/:@]*:([^\s/$][^\s/]*)@`)
	// assignment is a name that a value follows: name=, "name": or --name.
	assignment = regexp.MustCompile(`([\w.-]+)\\?["']?\s*([=:])\s*|--([\w-]+)\s+`)
	assigned   = regexp.MustCompile(`^(?:"([^"$][^"]*)"|'([^']+)'|(?i:bearer +|basic +)?([^\s"'&;$][^\s"'&;]*))`)
	// shellLogin is the password of `curl -u NAME:PASSWORD` or `mysql -pPASSWORD`.
	shellLogin = regexp.MustCompile(`\s(?:(?:-u|--user)[\s=]*["']?[^\s:]+:|-p["']?)([^\s"'$][^\s"']*)`)
	scheme     = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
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
	secret     bool
	// inData is set where the keys are the app's, not gaprof's.
	inData bool
	// verbatim is set where nothing is expanded.
	verbatim bool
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
		case !at.inData && slices.Contains([]string{"save", "expect", "pick", "name", "required", "allow", "exclude"}, name):
			continue
		case name == "$const" || name == "$any" || name == "$of":
			inner.verbatim = at.verbatim || name == "$const"
		default:
			inner.key, inner.outer = name, at.key
			inner.secret = secretName.MatchString(name) || (at.key == "headers" && at.outer == "auth")
			inner.verbatim = at.verbatim || (!at.inData && at.key == "graphql" && name != "variables")
			inner.inData = at.inData || slices.Contains([]string{"json", "form", "multipart", "body", "query", "headers", "variables", "values"}, name)
		}
		l.walk(value, inner)
	}
}

func (l *lifter) scalar(n *yaml.Node, at position) {
	tag := n.ShortTag()
	if n.Value == "" || tag == "!!null" || tag == "!!bool" || isLifted(n) || (!at.verbatim && rangePattern.MatchString(n.Value)) {
		return
	}
	isShell := (at.key == "reset" || at.key == "start") && at.outer == ""
	switch {
	case at.secret && (tag == "!!int" || tag == "!!float"):
		l.whole(n, at.key, liftedNumber)
	case at.verbatim || isShell:
		// A shell expands nothing within single quotes, so a command is lifted whole too.
		found := findSecrets(n.Value, isShell)
		for _, s := range found {
			l.env.hide(variableFor(s.key), n.Value[s.start:s.end])
		}
		if at.secret || len(found) > 0 {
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
			out.WriteString(l.plain(plain, at.key, at.secret && !label.MatchString(plain), isRoute))
			out.WriteString(l.fallback(token, at.secret))
			end = span[1]
		}
	}
	out.WriteString(l.plain(text[end:], at.key, at.secret && (end == 0 || !label.MatchString(text[end:])), isRoute))
	return out.String()
}

func (l *lifter) plain(text, key string, secret, isRoute bool) string {
	if prefix := scheme.FindString(text); secret && prefix != text {
		return prefix + l.move(key, unescapeBraces.Replace(text[len(prefix):]))
	}
	var out strings.Builder
	end := 0
	for _, s := range findSecrets(text, false) {
		value := unescapeBraces.Replace(text[s.start:s.end])
		if isRoute {
			value, _, _ = strings.Cut(value, "#")
			value = unescape(value)
		}
		out.WriteString(text[end:s.start] + l.move(s.key, value))
		end = s.end
	}
	return out.String() + text[end:]
}

// fallback lifts the default of ${NAME:-default}.
func (l *lifter) fallback(token string, secret bool) string {
	name, fallback, _ := strings.Cut(strings.TrimPrefix(token[:len(token)-1], "${"), ":-")
	if fallback == "" || isVariable(fallback) || (!secret && !secretName.MatchString(name) && findSecrets(fallback, false) == nil) {
		return token
	}
	return "${" + name + ":-" + l.move(name, fallback) + "}"
}

func variableFor(key string) string {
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

// embedded is a secret within longer text.
type embedded struct {
	key        string
	start, end int
}

// findSecrets returns, in order, the passwords of URLs and the values of secret-looking names.
func findSecrets(text string, isShell bool) []embedded {
	if !strings.ContainsAny(text, "=:-") {
		return nil
	}
	var found []embedded
	passwords := urlPassword.FindAllStringSubmatchIndex(text, -1)
	if isShell {
		passwords = append(passwords, shellLogin.FindAllStringSubmatchIndex(text, -1)...)
	}
	for _, span := range passwords {
		found = append(found, embedded{"password", span[2], span[3]})
	}
	end := 0
	for _, span := range assignment.FindAllStringSubmatchIndex(text, -1) {
		key := text[max(span[2], span[6]):max(span[3], span[7])]
		if span[0] < end || !secretName.MatchString(key) {
			continue
		}
		value := assigned.FindStringSubmatchIndex(text[span[1]:])
		if value == nil {
			continue
		}
		s := embedded{key, span[1] + max(value[2], value[4], value[6]), span[1] + max(value[3], value[5], value[7])}
		if word := text[s.start:s.end]; word[0] == '-' && strings.HasSuffix(word, "}") {
			s.start, s.end = s.start+1, s.end-1 // the default of ${NAME:-default}
		}
		// After a colon, a bare word is prose or a GraphQL type, but for a header in a command.
		isProse := span[4] >= 0 && text[span[4]] == ':' && value[6] >= 0 && !isShell
		if word := text[s.start:s.end]; !isProse && !rangePattern.MatchString(word) && word != "" && !strings.EqualFold(word, "bearer") {
			found, end = append(found, s), s.end
		}
	}
	slices.SortFunc(found, func(a, b embedded) int { return a.start - b.start })
	end = 0
	return slices.DeleteFunc(found, func(s embedded) bool {
		overlaps := s.start < end
		end = max(end, s.end)
		return overlaps
	})
}
