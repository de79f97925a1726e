package curl_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/workload"
)

func TestShellBuildsTheTextOfAPattern(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/raw" || r.URL.Path == "/json" {
			body, _ := io.ReadAll(r.Body)
			got <- string(body)
			return
		}
		got <- r.FormValue("q") + r.Header.Get("Agent") + r.URL.Path
	}))
	defer server.Close()
	const text = "{$string: 1..200000}"
	hostile := workload.Pattern{Prefix: "'$X", A: "`id` \\(1) \"${X}\" %é'" + workload.Counter, Middle: "!", B: workload.Letter + "\x1b\n", Suffix: ""}
	for _, c := range []struct {
		entry   string
		pattern workload.Pattern
		repeats int
		want    func(text string) string
	}{
		{"{post: /raw, body: " + text + "}", hostile, 6000, func(s string) string { return s }},
		{"{post: /json, json: {q: " + text + "}}", workload.Pattern{A: "a \"<!--\n"}, 1300, func(s string) string {
			return `{"q":"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(s) + `"}`
		}},
		{"{post: /form, form: {q: " + text + "}}", hostile, 300, func(s string) string { return s + "/form" }},
		{"{get: /query, query: {q: " + text + "}}", hostile, 300, func(s string) string { return s + "/query" }},
		{"{get: /header, headers: {Agent: " + text + "}}", workload.Pattern{Prefix: "a", A: " $(", Suffix: "a"}, 300, func(s string) string { return s + "/header" }},
		{"{get: '/path/{p}', values: {p: " + text + "}}", workload.Pattern{A: "*? #"}, 300, func(s string) string { return "/path/" + s }},
	} {
		parsed, err := campaign.Parse("c.yaml", []byte("target: "+server.URL+"\nrequests: ["+c.entry+"]"), campaign.Options{})
		if err != nil {
			t.Fatal(err)
		}
		w := parsed.Workload
		visit := w.Visit(workload.Sequence{w[0].Texts()[0].With(workload.Request{Values: w[0].Least()}, c.pattern, c.repeats)}, nil)
		visit.Message(0)
		line := curl.Target{URL: server.URL}.Line(visit.Transcript(), false)
		if len(line) > 600 {
			t.Errorf("%s: the line has %d characters", c.entry, len(line))
		}
		run(t, "sh", line)
		if sent := <-got; sent != c.want(c.pattern.Text(c.repeats)) {
			t.Errorf("%s: %s\nsent %.200q", c.entry, line, sent)
		}
	}
}
