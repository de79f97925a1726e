package collection

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// The patterns know the names of Postman (pm), Bruno (bru, res) and JetBrains' client (client, response).
const (
	accessors    = `((?:\??\.[A-Za-z_$][\w$]*|\[\d+\]|\[["'][\w -]+["']\])*)`
	responseBody = `pm\.response\.json\(\)|JSON\.parse\((?:responseBody|pm\.response\.text\(\))\)|\$?res\.body\b|res\.getBody\(\)|response\.body\b`
	setter       = `pm\.\w+\.set|postman\.set\w+Variable|bru\.set\w*Var|client\.global\.set|request\.variables\.set`
	headerGetter = `pm\.response\.headers\.get|postman\.getResponseHeader|res\.getHeader|response\.headers\.valueOf`
)

var (
	declaration = regexp.MustCompile(`\b(?:var|let|const)\s+(\w+)\s*=\s*([^;\n]+)`)
	assignment  = regexp.MustCompile(`(?m)\b(?:` + setter + `)\(\s*["']([^"']+)["']\s*,\s*([^;\n]+?)\s*\)\s*(?:;|$|\})`)
	bodyValue   = regexp.MustCompile(`^(?:(` + responseBody + `)|([A-Za-z_]\w*))` + accessors + `$`)
	headerValue = regexp.MustCompile(`^(?:(?:` + headerGetter + `)\(["']([\w-]+)["']\)|\$?res\.headers(?:\.|\[["'])([\w-]+)(?:["']\])?)$`)
	cookieValue = regexp.MustCompile(`^pm\.cookies\.get\(["']([\w.-]+)["']\)$`)
	// A constant may be wrapped in the call that expands its variables, which the walk does anyway.
	constant = regexp.MustCompile(`^(?:(?:pm\.variables\.replaceIn|bru\.interpolate)\()?(?:"([^"\\]*)"|'([^'\\]*)'|(-?\d+))\)?$`)
	accessor = regexp.MustCompile(`\[\d+\]|[\w$][\w$ -]*`)
	comment  = regexp.MustCompile(`(?m)^\s*//.*$`)
)

// readScript notes what a script takes from the item's response, and the constants that it sets.
func (it *item) readScript(code string) {
	code = comment.ReplaceAllString(strings.ReplaceAll(code, "\r", ""), "")
	locals := map[string]string{}
	for _, m := range declaration.FindAllStringSubmatch(code, -1) {
		if from := extractor(m[2], locals); from.JSONPath != "" {
			locals[m[1]] = from.JSONPath
		}
	}
	for _, m := range assignment.FindAllStringSubmatch(code, -1) {
		if c := constant.FindStringSubmatch(m[2]); c != nil {
			it.constants = append(it.constants, draft.Pair{Name: m[1], Value: c[1] + c[2] + c[3]})
		} else {
			it.save(m[1], extractor(m[2], locals))
		}
	}
}

// save has the item save a variable, unless the extractor is empty.
func (it *item) save(name string, from draft.Extractor) {
	if from != (draft.Extractor{}) {
		it.saves = append(it.saves, draft.Save{Name: name, From: from})
	}
}

// extractor translates an expression such as pm.response.json().items[0].id. It is empty for any other.
func extractor(expression string, locals map[string]string) draft.Extractor {
	expression, _, _ = strings.Cut(strings.ReplaceAll(expression, "??", "||"), "||") // a fallback, as in body.user || {}
	expression = strings.TrimSpace(expression)
	if m := headerValue.FindStringSubmatch(expression); m != nil {
		return draft.Extractor{Header: m[1] + m[2]}
	}
	if m := cookieValue.FindStringSubmatch(expression); m != nil {
		return draft.Extractor{Cookie: m[1]}
	}
	m := bodyValue.FindStringSubmatch(expression)
	if m == nil {
		return draft.Extractor{}
	}
	path := "$"
	if m[1] == "" {
		path = locals[m[2]]
	}
	const maxPath = 500 // locals can be defined through each other
	if path == "" || len(path) > maxPath {
		return draft.Extractor{}
	}
	for _, step := range accessor.FindAllString(m[3], -1) {
		index, err := strconv.Atoi(strings.Trim(step, "[]"))
		switch {
		case err == nil && step[0] == '[':
			path += "[" + strconv.Itoa(index) + "]"
		case step == "length":
			return draft.Extractor{}
		default:
			path, _ = draft.Member(path, step) // the pattern allows only keys that can be written
		}
	}
	return draft.Extractor{JSONPath: path}
}
