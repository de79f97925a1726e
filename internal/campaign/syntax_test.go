package campaign

import (
	"strings"
	"testing"
)

func TestASlipIsReportedOnItsOwnLine(t *testing.T) {
	const head = target + "requests:\n  - get: /first\n\n"
	plain, quoted := strings.Repeat("  - get: /a\n", 60), strings.Repeat("  # a note\n  - get: \"/a\"\n    query: {a: 'b'}\n", 20)
	for slip, remedy := range map[string]string{
		`  - get: "/b`:                     "quote opens here",
		`  - get: '/b`:                     "quote opens here",
		`    query: {a: "b}`:               "quote opens here",
		"    query: {a: 1":                 "bracket opens here",
		"    query: {a: 1,":                "bracket opens here",
		"    query: {a: [1, 2}":            "each bracket",
		"    required: [a, b":              "bracket opens here",
		"    required [a]":                 "colon",
		"  - get /b\n    query: {a: 1}":    "colon",
		"  - get:/b\n\n    query: {a: 1}":  "colon",
		"      query: {a: 1}":              "indentation",
		"   query: {a: 1}":                 "indentation",
		"    name: a: b":                   "indentation",
		"    query: {a: 1\n      b: 2}":    "comma",
		"    query: {a: 1, b: ${N}, c: 2}": "quote a value",
	} {
		for _, rest := range []string{plain, quoted, ""} {
			text := head + slip + "\n" + rest
			refused(t, text, "c.yaml:5: is not YAML", remedy)
			refused(t, strings.ReplaceAll(text, "\n", "\r\n"), "c.yaml:5: is not YAML", remedy)
			refused(t, strings.TrimSuffix(text, "\n"), "c.yaml:5: is not YAML", "")
		}
	}
	const spread = target + "requests: [\n  {get: /a},\n  {get: /b},\n"
	refused(t, spread+"  {get: /c}\n  {get: /d}\n]\n", "c.yaml:5: ", "comma")
	refused(t, spread+"  {get: /c]},\n  {get: /d}\n]\n", "c.yaml:5: ", "bracket")
	refused(t, spread+"  {get: /c}\nusers: 1\n", "c.yaml:2: ", "bracket opens here")
	refused(t, "target http://127.0.0.1:1\nrequests: []\n", "c.yaml:1: ", "colon")
}
