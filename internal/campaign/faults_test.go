package campaign

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/fault"
)

func refused(t *testing.T, text, start, remedy string) {
	t.Helper()
	_, err := Parse("c.yaml", []byte(text), testOptions)
	if !fault.IsInput(err) || !strings.HasPrefix(err.Error(), start) || !strings.Contains(err.Error(), remedy) {
		t.Errorf("%.200s\n got %.500v\nwant %s ... %s", text, err, start, remedy)
	}
}

func TestWrongSettings(t *testing.T) {
	for _, c := range [][3]string{
		{"budgte: {}", "budgte", `did you mean "budget"?`},
		{"budget: {timme: 5m}", "budget.timme", `did you mean "time"?`},
		{"budget: {time: 5}", "budget.time", "with its unit"},
		{"budget: 5m", "budget", "must be a mapping"},
		{"users: 1.9", "users", "whole number from 1 to 256"},
		{"rate: .nan", "rate", "a number"},
		{"Target: http://127.0.0.1:1", "Target", "also on line 1"},
		{"traces: {pprof: x}", "traces.pprof", "is no address"},
		{"traces: {python: x}", "traces.python", "is no process id"},
		{"traces: {jvm: -1}", "traces.jvm", "is no process id"},
		{"traces: {otlp: localhost}", "traces.otlp", "is no address to listen on"},
		{"traces: {jvm: 7, python: 8}", "traces.python", "keep one sampler"},
		{"traces: {agent: '127.0.0.1:7171'}", "traces.agent", "write it like http://"},
		{"tls: {ca: missing.pem}", "tls.ca", "campaign's folder"},
		{"name: ${GAPROF_TEST_NOT_SET}", "name", "export it first"},
		{"allow: [GET /psots]", "allow", `did you mean "GET /posts"?`},
		{"exclude: ['/a[']", "exclude", "is no pattern"},
		{"import: missing.har", "import", "missing.har"},
		{"values: {a: '{b}', b: '{a}'}", "values.a", "a > b > a"},
		{"values: {a: 9..1}", "values.a", "write 1..9"},
		{"values: {a: {get: /a}}", "values.a", "needs `pick`"},
		{"headers: {A: '{id}'}", "headers", "move the header"},
		{"auth: {basic: {password: x}}", "auth.basic", "needs `user`"},
		{"auth: {canary: {get: '/{id}'}}", "auth.canary", "not saved yet"},
		{"auth: {login: [{get: '/{t}'}, {get: /, save: {t: $.t}}]}", "auth.login[0]", "earlier step"},
		{"auth: {login: {get: '/{v}', save: {t: $.t}}}\nvalues: {v: '{t}'}", "auth.login", "earlier step"},
		{"auth: {login: {get: /, save: {t: $.t}}}\nvalues: {t: 1}", "save.t", "rename"},
		{"\tusers: 1", "is not YAML", "spaces, not tabs"},
		{"headers: {A: ${N}}", "is not YAML", "quote a value"},
		{"---\nusers: 1", "a second YAML document starts here; a campaign is one, so remove the `---`", ""},
	} {
		refused(t, target+"requests: [{get: /posts, save: {id: $.id}}]\n"+c[0], "c.yaml:3: "+c[1], c[2])
	}
	refused(t, "```yaml\n"+target, "c.yaml:1: ", "remove the ```")
	refused(t, "name:\u00a0a\n"+target, "c.yaml:", "line 1 has a no-break space")
	refused(t, "", "c.yaml:1: ", "target: URL")
	refused(t, "users: 1", "c.yaml:1: target", "is missing")
	refused(t, target, "c.yaml:1: requests", "is missing")
	refused(t, "target: http://ann:hunter2@127.0.0.1", "c.yaml:1: target", "basic")
	refused(t, target+"name: caf\xe9 x", "c.yaml:", "UTF-8 text")
	refused(t, target+"rate: x\nusers: y", "c.yaml:2: rate", "\nc.yaml:3: users")
}

func TestWrongRequests(t *testing.T) {
	for _, c := range [][3]string{
		{"{gte: /a}", ".gte", `did you mean "get"?`},
		{"{name: a}", "", "needs a method and a path"},
		{"{get: /a, post: /a}", "", "start a new entry"},
		{"{post: /a, json: 1, form: {}}", "", "one body"},
		{"{get: 'http://127.0.0.1:1/a'}", ".get", "must be a path that starts with"},
		{"{get: '/{wrod}', values: {word: a}}", ".get", `did you mean "word"?`},
		{"{get: /, values: [a]}", ".values", "must map names"},
		{"{get: /, query: {n: 1...9}}", ".query.n", "two dots"},
		{"{get: /, query: {n: 1..5m}}", ".query.n", "both durations"},
		{"{get: /, query: {n: 1..99999999999999999999}}", ".query.n", "15 digits"},
		{"{get: /, query: {n: []}}", ".query.n", "one value or more"},
		{"{get: /, query: {limit: 1}, required: [limt]}", ".required", `did you mean "limit"?`},
		{"{get: /, headers: {a b: 1}}", ".headers", "no header name"},
		{"{post: /, json: {$strng: 5}}", ".json.$strng", `did you mean "$string"?`},
		{"{post: /, json: {$some: [[a]]}}", ".json", "only plain values"},
		{"{post: /, json: {$some: a}}", ".json", "needs a list"},
		{"{post: /, json: {$array: 5}}", ".json", "needs $of"},
		{"{post: /, json: {$string: 0..2000000}}", ".json.$string", "within 0..1000000"},
		{"{post: /, json: {$array: 9999, $of: {$string: 9999}}}", "", "shorten"},
		{"{post: /, graphql: {variables: {}}}", ".graphql", "needs `query`"},
		{"{get: /, expect: items}", ".expect", "start it with $"},
		{"{get: /, save: {a: {regex: '('}}}", ".save.a", "missing closing )"},
		{"{get: '/{a}', save: {a: $.a}}", "", "start the circle"},
	} {
		refused(t, target+"requests:\n  - "+c[0], "c.yaml:3: requests[0]"+c[1]+": ", c[2])
	}
}

// TestBombs would run for hours, or out of memory, if one of them were expanded.
func TestBombs(t *testing.T) {
	levels := func(n int, format, use string, times int) (text string) {
		for i := 1; i <= n; i++ {
			text += fmt.Sprintf(format, i, strings.Repeat(fmt.Sprintf(use, i-1), times))
		}
		return text
	}
	slots := "{v0: x" + levels(7, ", v%d: '%s'", "{v%d}", 50) + "}"
	for _, c := range [][2]string{
		{"a0: &a0 x\n" + levels(12, "a%[1]d: &a%[1]d [%s]\n", "*a%d,", 10), "aliases expanded"},
		{"a: &a [*a]", "aliases expanded"},
		{"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 50_000) + "]", "aliases expanded"},
		{"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "64 levels"},
		{"requests: [{get: '/{v7}'}]\nvalues: " + slots, "nest fewer"},
		{"requests: [{get: '/{v7}', values: " + slots + "}]", "nest fewer"},
		{"auth: {login: {get: '/{v7}'}}\nvalues: " + slots, "nest fewer"},
		{"requests: [" + strings.Repeat("{get: '/{v2}'},", 4000) + "]\nvalues: {v0: x" + levels(2, ", v%d: '%s'", "{v%d}", 150) + "}", "nest fewer"},
		{"requests: [{get: /}]\nvalues: {v0: x" + levels(8, ", v%d: '%s'", "{v%d}", 1) + "}", "more than 8 deep"},
		{"requests: [" + strings.Repeat("{get: /},", maxEndpoints+1) + "]", "split the campaign"},
		{strings.Repeat("#", maxFileBytes), "larger than 16 MB"},
	} {
		refused(t, target+c[0], "c.yaml:", c[1])
	}
}

func FuzzParse(f *testing.F) {
	full, err := os.ReadFile("testdata/full.yaml")
	must(f, err)
	f.Add(strings.NewReplacer("tls:", "#", "import:", "#").Replace(string(full)))
	for _, text := range typedSecrets {
		f.Add(target + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "import") || strings.Contains(lower, "tls") {
			t.Skip("it could name any file")
		}
		c, err := Parse("c.yaml", []byte(text), testOptions)
		if err != nil {
			equal(t, "is the user's to fix: "+err.Error(), fault.IsInput(err), true)
			return
		}
		restored, err := Restore("c.yaml", c.Source, Options{Env: c.env.overlay})
		must(t, err)
		equal(t, "restored", meaning(restored), meaning(c))
		if len(c.Workload) > 0 {
			sent(c.Workload, len(c.Workload)-1)
		}
	})
}
