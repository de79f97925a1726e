package campaign

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func leastVisit(w workload.Workload) *workload.Visit {
	return w.Visit(workload.Sequence{{Values: w[0].Least()}}, nil)
}

func TestLoginOnAnotherOrigin(t *testing.T) {
	const text = `target: http://127.0.0.1:8080/app
headers: {X-Tenant: a}
auth:
  basic: {user: ann}
  login: {post: "URL", form: {grant_type: client_credentials}}
requests: [{get: /items}]`
	parse := func(address string, confine *Confinement) (*Campaign, error) {
		options := Options{Env: map[string]string{"ISSUER": "https://id.test/realm"}, Confine: confine}
		return Parse("c.yaml", []byte(strings.Replace(text, "URL", address, 1)), options)
	}
	for address, want := range map[string]struct {
		url     string
		headers int
	}{
		"https://id.test/token":       {"https://id.test/token", 1},
		"${ISSUER}/token":             {"https://id.test/realm/token", 1},
		"http://127.0.0.1:8080/token": {"http://127.0.0.1:8080/token", 3},
	} {
		c, err := parse(address, nil)
		if err != nil {
			t.Fatal(err)
		}
		if m, _ := leastVisit(c.Login).Message(0); m.URL != want.url || len(m.Header) != want.headers || !strings.HasPrefix(m.URL, c.Login[0].Origin+"/") {
			t.Errorf("%s: got %s with %v", address, m.URL, m.Header)
		}
	}
	for _, address := range []string{"https://{host}/token", "https://id.test{rest}", "ftp://id.test/token", "https://ann@id.test/token"} {
		if _, err := parse(address, nil); err == nil {
			t.Errorf("%s was accepted", address)
		}
	}
	if _, err := Parse("c.yaml", []byte("target: http://127.0.0.1\nrequests: [{get: 'https://id.test/a'}]"), Options{}); err == nil {
		t.Error("a request may leave the target")
	}

	if _, err := parse("https://id.test/token", &Confinement{}); err == nil || !strings.Contains(err.Error(), "--allow-target") {
		t.Errorf("outside the allowed targets: got %v", err)
	}
	if _, err := parse("http://127.0.0.1:9000/token", &Confinement{}); err != nil {
		t.Errorf("within the allowed targets: got %v", err)
	}
}

func TestGraphQLErrorsAreErrorsInEveryForm(t *testing.T) {
	const hash = "ecf4edb46db40b5132295c0291d62fb65d6759a9eedfa4d5d612dd5ec54a6b38"
	const persisted = `extensions: {persistedQuery: {version: 1, sha256Hash: ` + hash + `}}`
	for _, c := range []struct {
		entry, sent string
		write       bool
	}{
		{`{get: /g, graphql: {query: "{a}", variables: {n: 1..9}}}`, `/g?query=%7Ba%7D&variables=%7B%22n%22%3A1%7D`, false},
		{`{post: /g, graphql: {` + persisted + `}}`, `/g{"extensions":{"persistedQuery":{"version":1,"sha256Hash":"` + hash + `"}}}`, true},
		{`{get: /g, graphql: {documentId: d1}}`, `/g?documentId=d1`, false},
		{`{post: /g, graphql: [{query: "{a}"}, {query: "{b}"}]}`, `/g[{"query":"{a}"},{"query":"{b}"}]`, false},
		{`{post: /g, graphql: [{query: "mutation {a}"}, {query: "{b}"}]}`, `/g[{"query":"mutation {a}"},{"query":"{b}"}]`, true},
		{`{post: /g, json: [{query: "query { a }"}]}`, `/g[{"query":"query { a }"}]`, true},
		{`{post: /g, json: {` + persisted + `}}`, `/g{"extensions":{"persistedQuery":{"version":1,"sha256Hash":"` + hash + `"}}}`, true},
	} {
		parsed, err := Parse("c.yaml", []byte("target: http://127.0.0.1\nrequests: ["+c.entry+"]"), Options{Confine: &Confinement{}})
		if err != nil {
			t.Fatal(err)
		}
		visit := leastVisit(parsed.Workload)
		if m, _ := visit.Message(0); m.URL+string(m.Body) != c.sent || parsed.Workload[0].Write != c.write {
			t.Errorf("%s: sent %s%s", c.entry, m.URL, m.Body)
		}
		for body, want := range map[string]traces.Outcome{
			`{"data": {"a": 1}}`: traces.Useful, `[{"data": {"a": 1}, "errors": []}]`: traces.Useful, `[]`: traces.Failed,
			`{"errors": [{}]}`: traces.Failed, `[{"data": {"a": 1}}, {"errors": [{}]}]`: traces.Failed,
		} {
			if got := visit.Response(0, workload.Response{Status: 200, Body: []byte(body)}); got != want {
				t.Errorf("%s: %s is %v", c.entry, body, got)
			}
		}
	}
}
