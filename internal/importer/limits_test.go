package importer_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/importer"
)

// doubling returns a description whose schema refers twice to the one below it, at each of 40 levels.
func doubling(level string) string {
	text := `{"openapi": "3.0.0", "info": {"title": "t", "version": "1"}, "paths": {"/ok": {"get": {"responses": {"200": {"description": ""}}}},
		"/a": {"post": {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/s40"}}}}}}},
		"components": {"schemas": {"s0": {"type": "integer"}`
	for i := range 40 {
		text += fmt.Sprintf(`, "s%d": %s`, i+1, strings.ReplaceAll(level, "REF", fmt.Sprintf(`{"$ref": "#/components/schemas/s%d"}`, i)))
	}
	return text + "}}}"
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	aliases := "openapi: 3.0.0\na0: &a0 [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"empty":       {" \n\n", "the file is empty"},
		"bare CR":     {"/a\r/b\r", "bare carriage return"},
		"prose":       {"Dear reader,\nthere is nothing here.", "not a format"},
		"cut JSON":    {"{\"log\": {\n\"entries\": [", "line 2: the JSON ends too early"},
		"broken YAML": {"openapi: 3.0.0\npaths: [\n", "not valid YAML"},
		"version":     {"openapi: 4.0.0", `line 1: version "4.0.0"`},
		"other XML":   {"<html></html>", "not a JMeter test plan"},
		"deep JSON":   {`{"log": ` + strings.Repeat("[", 100_000), "limit of 200 levels"},
		"deep YAML":   {"openapi: 3.0.0\na: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "line 2: nested deeper"},
		"deep XML":    {"<jmeterTestPlan>" + strings.Repeat("<a>", 100_000), "limit of 200 levels"},
		"deep shell":  {"curl a.test " + strings.Repeat("$(", 100_000), "nested or chained past the limit"},
		"deep ifs":    {"curl a.test\n" + strings.Repeat("if ", 100_000), "nested or chained past the limit"},
		"long chain":  {"curl a.test" + strings.Repeat(" && a", 10_000), "nested or chained past the limit"},
		"alias bomb":  {aliases, "counting what aliases expand to"},
		"alias cycle": {"openapi: 3.0.0\na: &a [*a]", "line 2"},
		"large":       {"<jmeterTestPlan>" + strings.Repeat(" ", 17<<20), "limit of 16 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := tryText(target, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestEntriesPastALimitAreSkipped(t *testing.T) {
	variables := `{"key": "v0", "value": "` + strings.Repeat("x", 100) + `"}`
	for i := range 15 {
		variables += fmt.Sprintf(`, {"key": "v%d", "value": "%s"}`, i+1, strings.Repeat(fmt.Sprintf("{{v%d}}", i), 10))
	}
	for name, c := range map[string]struct{ text, want string }{
		"$refs":     {doubling(`{"required": ["a", "b", "c", "d"], "properties": {"a": REF, "b": REF, "c": REF, "d": REF}}`), "past the limit"},
		"variables": {`{"variable": [` + variables + `], "item": [{"request": "/ok"}, {"request": "/{{v15}}"}]}`, "past the limit"},
		"line":      {"/ok\n/" + strings.Repeat("x", 5<<20) + "\n", "longer than the limit"},
		"body":      {"curl a.test/ok\ncurl a.test/a -d '" + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "'", "nested deeper"},
		"dots":      {"/ok\n/a/%2e%2e/b", "climbs out"},
	} {
		t.Run(name, func(t *testing.T) {
			r := importText(t, c.text)
			wantEntries(t, r, "get: /ok")
			if len(r.Sources[0].Skipped) != 1 || !strings.Contains(r.Sources[0].Skipped[0].Reason, c.want) {
				t.Errorf("skipped %+v, want %q", r.Sources[0].Skipped, c.want)
			}
		})
	}
}

func TestRepeatedRefsAreNotExpandedTwice(t *testing.T) {
	for _, level := range []string{`{"allOf": [REF, REF]}`, `{"oneOf": [REF, REF]}`, `{"properties": {"a": REF, "b": REF}}`} {
		if s := importText(t, doubling(level)).Sources[0]; s.Imported != 2 {
			t.Errorf("%s: skipped %+v", level, s.Skipped)
		}
	}
}

func TestALongTargetIsRead(t *testing.T) {
	r := importText(t, "GET http://a.test/a?q="+strings.Repeat("x", 70_000)+"\nGET http://a.test/b")
	wantEntries(t, r, "get: /a, query: {q: {$string: 1..140000}}", "get: /b")
}

func TestDeclaredBoundsShrinkOnlyToFitARequest(t *testing.T) {
	r := importText(t, `{"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": [{"name": "q", "in": "query",
		"schema": {"type": "array", "maxItems": 5000, "items": {"type": "string", "maxLength": 9000000}}}]}}}}`)
	wantEntries(t, r, "get: /a, query: {q: {$array: 0..2500, $of: {$string: 1..3906}}}")
}

func TestTheListOfSkippedEntriesIsBounded(t *testing.T) {
	s := importText(t, "/ok\n"+strings.Repeat("/a.css\n", 10_500)).Sources[0]
	if len(s.Skipped) != 10_000 || s.SkippedMore != 500 {
		t.Errorf("%d listed and %d more", len(s.Skipped), s.SkippedMore)
	}
}

// writeLog writes a combined log of about that size in which ids, titles, words and query keys never stop being new.
func writeLog(w io.Writer, size int) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return strings.Map(func(r rune) rune { return r + 49 }, fmt.Sprint(random.IntN(1e8))) }
	for i, written := 0, 0; written < size; i++ {
		path, status := "", 200
		switch i % 7 {
		case 0:
			path = fmt.Sprintf("/posts/%d?limit=%d", i, random.IntN(100))
		case 1:
			path = fmt.Sprintf("/blog/%s-%s-%s", word(), word(), word())
		case 2:
			path = "/users/" + word() + "/posts"
		case 3:
			path = fmt.Sprintf("/search?q=%s&page=%d&%s=1", word(), random.IntN(50), word())
		case 4:
			path = fmt.Sprintf("/orders/%016x/items/%d", random.Uint64(), random.IntN(9))
		case 5:
			path = "/static/" + word() + ".js"
		default:
			path, status = "/"+word()+".php", 404
		}
		n, _ := fmt.Fprintf(w, "192.0.2.%d - - [01/May/2024:10:00:00 +0000] \"GET %s HTTP/1.1\" %d 512 \"-\" \"Mozilla/5.0 (X11; Linux x86_64)\"\n", i%250, path, status)
		written += n
	}
}

func TestALongLogGivesAShortCampaign(t *testing.T) {
	var log strings.Builder
	writeLog(&log, 4<<20)
	r := importText(t, log.String())
	if reads, _ := r.Endpoints(); reads != 5 || len(r.Campaign("log")) > 10_000 || r.Sources[0].Imported < r.Sources[0].Entries*5/7 {
		t.Errorf("imported %d of %d as\n%s", r.Sources[0].Imported, r.Sources[0].Entries, r.Campaign("log"))
	}
}

// BenchmarkAccessLog reports the speed at each size, and all the memory that the process has taken from the system.
func BenchmarkAccessLog(b *testing.B) {
	for _, megabytes := range []int{10, 100, 1000} {
		b.Run(fmt.Sprintf("%dMB", megabytes), func(b *testing.B) {
			name := filepath.Join(b.TempDir(), "access.log")
			file, err := os.Create(name)
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			w := bufio.NewWriter(file)
			writeLog(w, megabytes<<20)
			if w.Flush() != nil {
				b.Fatal(w.Flush())
			}
			b.SetBytes(int64(megabytes) << 20)
			for b.Loop() {
				if _, err := importer.Import(b.Context(), []string{name}, options(target, "")); err != nil {
					b.Fatal(err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "peak-MB")
		})
	}
}
