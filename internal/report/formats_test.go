package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// awkward is text that each format has to keep from meaning anything.
const awkward = "=1+1 | `x` <b>@ann</b> ]]> \x00\n# [a](http://b)"

func runToExport() (*result.Run, *result.Gate) {
	handler, method := &traces.Method{Name: "main.list", File: "http.go", Line: 3}, &traces.Method{Name: "main.expand", File: "blog.go", Line: 88}
	get := func(url string) []result.Request {
		return []result.Request{{Method: "GET", URL: url, Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}}}
	}
	post := append(get("/carts"), result.Request{Method: "POST", URL: "/notes", Body: awkward, Headers: map[string]string{"Content-Type": "text/plain"}})
	run := &result.Run{Summary: result.Summary{ID: "3f9a1c07", Campaign: awkward, Status: result.Done}, Target: "http://127.0.0.1:8080/v1/", Findings: []result.Finding{
		{
			ID: "a90b12", Rank: 1, Kind: result.RepeatedCalls, Endpoint: "GET /posts", Method: method, Path: []*traces.Method{handler, method},
			Slow: result.Side{Requests: get("/posts?limit=900"), MedianMS: 400, Status: 200}, Fast: result.Side{Requests: get("/posts?limit=9"), MedianMS: 4},
			SQL: []result.Statement{{Statement: awkward, Calls: 900}}, Curl: "curl '```'",
			Tree: []result.Frame{{Method: handler, Parent: -1, SlowMS: 400, FastMS: 4}, {Method: method, SlowMS: 390, FastMS: 3}},
		},
		{ID: "b00c13", Rank: 2, Kind: result.Wait, Endpoint: awkward, Difference: awkward, Slow: result.Side{Requests: post, MedianMS: 100}, Fast: result.Side{Requests: post, MedianMS: 1}},
	}, Coverage: []result.Coverage{{Endpoint: "GET /posts", Sent: 5, Useful: 5}, {Endpoint: "GET /tags", Sent: 5, Useful: 5}, {Endpoint: "GET /gone"}}}
	return run, &result.Gate{Verdict: result.Regression, Campaign: awkward, Cases: []result.Case{
		{Finding: "a90b12", Verdict: result.Regression, Endpoint: "GET /posts", Method: method, Reason: "takes 2.0 times as long", Before: 200, After: 400},
		{Finding: "c0ffee", Verdict: result.Inconclusive, Kind: result.WholeEndpoint, Endpoint: "GET /gone", Reason: "failed"},
		{Finding: "b00c13", Verdict: result.Pass, Endpoint: awkward, Reason: "accepted: " + awkward},
	}}
}

func exported(t *testing.T, write func(io.Writer) error) *bytes.Buffer {
	t.Helper()
	var buffer bytes.Buffer
	if err := write(&buffer); err != nil {
		t.Fatal(err)
	}
	return &buffer
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	run, gate := runToExport()
	text := exported(t, func(w io.Writer) error { return Markdown(w, run, gate) }).String()
	for _, want := range []string{"| **regression** | `a90b12` | `main.expand in GET /posts` | 200 ms | 400 ms |", "````sh\ncurl '```'\n````"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	outsideCode := regexp.MustCompile("`` .*? ``|\\\\.").ReplaceAllString(text, "")
	if found := regexp.MustCompile(`<b>|@ann|\]\(|://|\x00|\n# `).FindString(outsideCode); found != "" {
		t.Errorf("%q is live in\n%s", found, text)
	}
	columns := 0
	for line := range strings.Lines(strings.ReplaceAll(text, `\|`, "")) {
		if line[0] != '|' {
			columns = 0
			continue
		}
		columns = cmp.Or(columns, strings.Count(line, "|")) // the header's
		if strings.Count(line, "|") != columns {
			t.Errorf("a row has lost its columns: %s", line)
		}
	}
}

func TestJUnitCountsVerdicts(t *testing.T) {
	run, gate := runToExport()
	for gate, want := range map[*result.Gate][4]int{gate: {4, 1, 1, 0}, nil: {5, 2, 0, 1}} {
		var got struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if err := xml.NewDecoder(exported(t, func(w io.Writer) error { return JUnit(w, run, gate) })).Decode(&got); err != nil {
			t.Fatal(err)
		}
		s := got.Suite
		if [4]int{s.Tests, s.Failures, s.Errors, s.Skipped} != want || len(s.Cases) != s.Tests || !strings.Contains(s.Cases[0].Failure.Text, "/posts?limit=900") {
			t.Errorf("got %+v, want %v", s, want)
		}
		if p := s.Cases[0].Failure; p.Message == "" || !strings.HasPrefix(p.Text, p.Message) {
			t.Errorf("the text lacks the reason: %+v", p)
		}
	}
}

func TestCSVHasNoFormula(t *testing.T) {
	run, _ := runToExport()
	rows, err := csv.NewReader(exported(t, func(w io.Writer) error { return CSV(w, run) })).ReadAll()
	if err != nil || len(rows) != 3 || rows[1][6] != "main.expand" || rows[1][10] != "400" {
		t.Fatalf("got %q, %v", rows, err)
	}
	for _, text := range []string{rows[1][1], rows[1][16], rows[2][5], cell(" -2"), cell("@x"), cell("+x")} {
		if text[0] != '\'' || strings.Contains(text, "\n") {
			t.Errorf("%q is not held as text", text)
		}
	}
}

func TestPprofOpensInGoToolPprof(t *testing.T) {
	run, _ := runToExport()
	file := filepath.Join(t.TempDir(), "run.pb.gz")
	if err := os.WriteFile(file, exported(t, func(w io.Writer) error { return Pprof(w, run) }).Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"-nodecount=9":             `of 500ms total[\s\S]*390ms.*main\.expand[\s\S]*100ms.*=1\+1[\s\S]*10ms.*400ms.*main\.list`,
		"-sample_index=extra":      `387ms.*main\.expand`,
		"-tagfocus=finding:b00c13": `accounting for 100ms`,
	} {
		if output, err := exec.Command("go", "tool", "pprof", "-top", flag, file).CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(output) {
			t.Errorf("%s: %v\n%s", flag, err, output)
		}
	}
}

func TestVegetaReadsTheTargets(t *testing.T) {
	run, _ := runToExport()
	var warnings string
	written := exported(t, func(w io.Writer) error { return Vegeta(w, run, func(warning string) { warnings += warning }) })
	targets, err := vegeta.ReadAllTargets(vegeta.NewJSONTargeter(written, nil, nil))
	if err != nil || len(targets) != 2 || targets[0].URL != "http://127.0.0.1:8080/v1/posts?limit=900" ||
		targets[0].Header.Get("Authorization") != "Bearer ${TOKEN}" || targets[1].Method != "POST" || string(targets[1].Body) != awkward {
		t.Errorf("got %+v, %v", targets, err)
	}
	if !strings.Contains(warnings, "b00c13 has only the last of its 2 requests") || !strings.Contains(warnings, "b00c13 is a POST") ||
		!strings.Contains(warnings, "through envsubst") {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestHARHasEveryRequest(t *testing.T) {
	run, _ := runToExport()
	var got struct {
		Log struct {
			Pages   []struct{ ID string }
			Entries []struct {
				Pageref string
				Time    float64
				Request struct {
					URL      string
					PostData struct{ Text string }
				}
			}
		}
	}
	if err := json.NewDecoder(exported(t, func(w io.Writer) error { return HAR(w, run) })).Decode(&got); err != nil {
		t.Fatal(err)
	}
	if e := got.Log.Entries; len(got.Log.Pages) != 4 || len(e) != 6 || e[0].Time != 400 || e[1].Pageref != "a90b12-twin" ||
		e[1].Request.URL != "http://127.0.0.1:8080/v1/posts?limit=9" || e[3].Request.PostData.Text != awkward {
		t.Errorf("got %+v", got.Log)
	}
}
