package postman

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

var reference = regexp.MustCompile(`\{\{[^{}]+\}\}`)

// expand replaces each {{name}} by its value, or by a mark where the collection gives it no fixed one.
func (c *collection) expand(text string, s *scope, within ...string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.TrimSpace(match[2 : len(match)-2])
		value, defined := c.lookup(name, s)
		if !c.room.Take(len(match) + len(value)) {
			return ""
		}
		switch {
		case strings.HasPrefix(name, "$"):
			return c.sink.Vars.Define(name, dynamic(name))
		case !defined || secret.Named(name) || slices.Contains(within, name) || len(within) >= draft.MaxVarDepth:
			return c.sink.Vars.Mark(name)
		case c.saved[name] && !reference.MatchString(value):
			return c.sink.Vars.Define(name, draft.Observed(value))
		case c.saved[name]:
			return c.sink.Vars.Mark(name)
		}
		return c.expand(value, s, append(within, name)...)
	})
}

// lookup takes an empty value for none: collections leave it for an environment or a script to fill in.
func (c *collection) lookup(name string, s *scope) (string, bool) {
	value := c.assigned[name]
	for ; value == "" && s != nil; s = s.outer {
		value = s.vars[name]
	}
	return value, value != ""
}

// dynamic returns values like those that Postman makes up for a name such as $randomInt.
func dynamic(name string) *draft.Value {
	switch name = strings.ToLower(name); {
	case name == "$randomint":
		return draft.Integers(0, 1000)
	case name == "$timestamp":
		return draft.Integers(1_600_000_000, 1_900_000_000)
	case name == "$randomboolean":
		return draft.Booleans()
	case name == "$guid" || name == "$randomuuid":
		return draft.Formatted("uuid")
	case name == "$isotimestamp":
		return draft.Formatted("date-time")
	case strings.HasSuffix(name, "email"):
		return draft.Formatted("email")
	}
	return draft.String(1, 20)
}

const accessors = `((?:\??\.[A-Za-z_$][\w$]*|\[\d+\]|\[["'][\w -]+["']\])*)`

var (
	declaration = regexp.MustCompile(`\b(?:var|let|const)\s+(\w+)\s*=\s*([^;\n]+)`)
	assignment  = regexp.MustCompile(`(?m)\b(?:pm\.\w+\.set|postman\.set\w+Variable)\(\s*["']([^"']+)["']\s*,\s*([^;\n]+?)\s*\)\s*(?:;|$|\})`)
	bodyValue   = regexp.MustCompile(`^(pm\.response\.json\(\)|JSON\.parse\((?:responseBody|pm\.response\.text\(\))\)|[A-Za-z_]\w*)` + accessors + `$`)
	headerValue = regexp.MustCompile(`^(?:pm\.response\.headers\.get|postman\.getResponseHeader)\(["']([\w-]+)["']\)$`)
	cookieValue = regexp.MustCompile(`^pm\.cookies\.get\(["']([\w.-]+)["']\)$`)
	constant    = regexp.MustCompile(`^(?:"([^"\\]*)"|'([^'\\]*)'|(-?\d+))$`)
	accessor    = regexp.MustCompile(`\[\d+\]|[\w$][\w$ -]*`)
	comment     = regexp.MustCompile(`(?m)^\s*//.*$`)
)

// readScripts returns what an item's scripts take from its answer, and the constants that they set.
func readScripts(item *tree.Node) (saves []draft.Save, constants []draft.Pair) {
	for _, event := range slices.Concat(item.Each("event"), item.Each("request", "event")) {
		if disabled(event) {
			continue
		}
		code := comment.ReplaceAllString(strings.ReplaceAll(join(event.Each("script", "exec"), "\n"), "\r", ""), "")
		locals := map[string]string{}
		for _, m := range declaration.FindAllStringSubmatch(code, -1) {
			if from := extractor(m[2], locals); from.JSONPath != "" {
				locals[m[1]] = from.JSONPath
			}
		}
		for _, m := range assignment.FindAllStringSubmatch(code, -1) {
			if c := constant.FindStringSubmatch(m[2]); c != nil {
				constants = append(constants, draft.Pair{Name: m[1], Value: c[1] + c[2] + c[3]})
			} else if from := extractor(m[2], locals); from != (draft.Extractor{}) && item.Get("request") != nil {
				saves = append(saves, draft.Save{Name: m[1], From: from})
			}
		}
	}
	return saves, constants
}

// extractor translates an expression such as pm.response.json().items[0].id. It is empty for any other.
func extractor(expression string, locals map[string]string) draft.Extractor {
	expression, _, _ = strings.Cut(strings.ReplaceAll(expression, "??", "||"), "||") // a fallback, as in body.user || {}
	expression = strings.TrimSpace(expression)
	if m := headerValue.FindStringSubmatch(expression); m != nil {
		return draft.Extractor{Header: m[1]}
	}
	if m := cookieValue.FindStringSubmatch(expression); m != nil {
		return draft.Extractor{Cookie: m[1]}
	}
	m := bodyValue.FindStringSubmatch(expression)
	if m == nil {
		return draft.Extractor{}
	}
	path := "$"
	if !strings.HasSuffix(m[1], ")") {
		path = locals[m[1]]
	}
	const maxPath = 500 // locals can be defined through each other
	if path == "" || len(path) > maxPath {
		return draft.Extractor{}
	}
	for _, step := range accessor.FindAllString(m[2], -1) {
		if index, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && step[0] == '[' {
			path += "[" + strconv.Itoa(index) + "]"
		} else if path, _ = draft.Member(path, step); step == "length" {
			return draft.Extractor{}
		}
	}
	return draft.Extractor{JSONPath: path}
}
