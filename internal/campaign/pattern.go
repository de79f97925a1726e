package campaign

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"
)

var slotPattern = regexp.MustCompile(`\{[A-Za-z_]\w*\}`)

// pattern selects endpoints: by name, by path, or by method and path.
type pattern struct {
	text   string
	method string // empty for any
	path   string // empty if the pattern is a name
}

func parsePattern(text string) (pattern, error) {
	p := pattern{text: strings.TrimSpace(text)}
	switch words := strings.Fields(text); {
	case len(words) == 1 && strings.HasPrefix(words[0], "/"):
		p.path = words[0]
	case len(words) == 2 && (words[0] == "*" || slices.Contains(methods, strings.ToLower(words[0]))):
		p.method, p.path = strings.ToUpper(strings.Trim(words[0], "*")), words[1]
	}
	p.path = withoutSlotNames(p.path)
	if p.text == "" || !doublestar.ValidatePattern(p.path) {
		return p, fmt.Errorf("%q is no pattern; write a name, \"/admin/**\" or \"POST /comments\"", text)
	}
	return p, nil
}

// withoutSlotNames makes /posts/{id} and /posts/{post} the same route.
func withoutSlotNames(route string) string {
	route, _, _ = strings.Cut(route, "?")
	route = slotPattern.ReplaceAllString(route, "\x00")
	if strings.HasPrefix(route, "/") {
		return path.Clean(route)
	}
	return route
}

func (p pattern) match(name, method, route string) bool {
	if p.path == "" {
		// A pattern that is no path runs over the whole name, slashes too.
		flat := strings.NewReplacer("/", "\x00", "{", "(", "}", ")")
		ok, _ := path.Match(flat.Replace(p.text), flat.Replace(name))
		return name != "" && (ok || p.text == name)
	}
	if p.method != "" && p.method != method {
		return false
	}
	return p.path == "*" || doublestar.MatchUnvalidated(p.path, withoutSlotNames(route))
}

func matchAny(patterns []pattern, name, method, route string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.match(name, method, route) })
}

// pathParameters are what Java's servers cut from a segment before they route it, as in /admin;x=1.
var pathParameters = regexp.MustCompile(`;[^/]*`)

// excludes is matchAny for `exclude`, which must hold for every spelling that an app may take for the same route.
func excludes(patterns []pattern, name, method, route string) bool {
	name, route = strings.ToLower(name), strings.ToLower(route)
	return slices.ContainsFunc(patterns, func(p pattern) bool {
		p.text, p.path = strings.ToLower(p.text), strings.ToLower(p.path)
		if p.match(name, method, route) {
			return true
		}
		return strings.Contains(route, ";") && p.match(name, method, pathParameters.ReplaceAllString(route, ""))
	})
}

func (r *reader) patterns(n *yaml.Node, key string) (patterns []pattern) {
	for _, element := range listOf(n) {
		if p, err := parsePattern(r.text(element, key)); err != nil {
			r.fail(element, key, "%v", err)
		} else {
			patterns = append(patterns, p)
		}
	}
	return patterns
}
