package importer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/importer"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const target = "http://127.0.0.1:9"

// samples holds the format of each file in testdata. Every credential in them starts with SECRET.
var samples = map[string]string{
	"library.openapi.yaml": "openapi", "library.swagger.json": "openapi", "library.har": "har",
	"library.postman.json": "postman", "library.jmx": "jmx", "library.vegeta.txt": "vegeta",
	"library.vegeta.jsonl": "vegeta", "library.curl.sh": "curl", "library.urls.txt": "urls",
	"library.log": "accesslog", "library.log.jsonl": "accesslog", "library.http": "http", "library.bru": "bruno",
	"library.rails.log": "rails", "library.iis.log": "w3c", "library.uwsgi.log": "accesslog",
}

// failer is what the helpers need of a test or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func options(address, dir string) importer.Options {
	u, _ := url.Parse(address)
	return importer.Options{Target: u, Dir: dir}
}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// tryText imports texts without touching the disk, as if the target served them.
func tryText(address string, texts ...string) (*importer.Result, error) {
	o := options(address, "")
	var names []string
	for i := range texts {
		names = append(names, fmt.Sprintf("%s/%d", target, i))
	}
	o.Fetch = func(_ context.Context, name string) ([]byte, error) {
		if !slices.Contains(names, name) {
			return nil, os.ErrNotExist
		}
		return []byte(texts[slices.Index(names, name)]), nil
	}
	return importer.Import(context.Background(), names, o)
}

func importText(t failer, texts ...string) *importer.Result {
	t.Helper()
	r, err := tryText(target, texts...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	load(t, r)
	return r
}

// load reads the written campaign as a run would, with every write allowed so that each is checked too.
func load(t failer, r *importer.Result) *campaign.Campaign {
	t.Helper()
	for _, s := range r.Sources {
		if s.Entries != s.Imported+len(s.Skipped)+s.SkippedMore {
			t.Fatalf("%d entries, but %d imported and %d+%d skipped", s.Entries, s.Imported, len(s.Skipped), s.SkippedMore)
		}
	}
	env := map[string]string{}
	for _, v := range r.Variables() {
		if v.Required {
			env[v.Name] = "set-by-the-test"
		}
	}
	text := append(r.Campaign("library"), "allow: ['/**']\n"...)
	c, err := campaign.Parse("library.yaml", text, campaign.Options{Env: env})
	if err != nil {
		t.Fatalf("the campaign does not load: %v\n%s", err, text)
	}
	return c
}

// entries returns each request on one line, a write with ! before it.
func entries(t failer, r *importer.Result) []string {
	t.Helper()
	var lines []string
	for i, n := range r.Requests() {
		n.Style = yaml.FlowStyle
		text, err := yaml.Dump(n, yaml.WithLineWidth(-1))
		if err != nil {
			t.Fatalf("%v", err)
		}
		line := strings.NewReplacer(`"`, "", "'", "").Replace(strings.TrimSpace(string(text)))
		line = line[1 : len(line)-1]
		if r.IsWrite(i) {
			line = "!" + line
		}
		lines = append(lines, line)
	}
	return lines
}

func wantEntries(t *testing.T, r *importer.Result, want ...string) {
	t.Helper()
	if got := entries(t, r); !slices.Equal(got, want) {
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func TestSamples(t *testing.T) {
	for name, format := range samples {
		t.Run(name, func(t *testing.T) {
			r, err := importer.Import(t.Context(), []string{name}, options(target, "testdata"))
			if err != nil {
				t.Fatal(err)
			}
			load(t, r)
			if got := r.Sources[0].Format; got != format {
				t.Errorf("read as %s, want %s", got, format)
			}
			account, _ := json.MarshalIndent(r.Sources[0], "", "  ")
			got := fmt.Appendf(r.Campaign("library"), "---\n%s\n", account)
			if bytes.Contains(got, []byte("SECRET-")) || bytes.Contains(got, []byte("SECRET9")) || bytes.Contains(got, []byte("SECRET1")) {
				t.Errorf("a credential was written:\n%s", got)
			}
			golden := filepath.Join("testdata", name+".golden")
			if *update {
				if err := os.WriteFile(golden, got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want := sample(t, name+".golden"); !bytes.Equal(got, want) {
				t.Errorf("differs from %s; if that is meant, run with -update:\n%s", golden, got)
			}
		})
	}
}

func TestWaysOfSavingGiveTheSameEndpoints(t *testing.T) {
	ways := map[string]func(string) string{
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines":      func(s string) string { return "\n\n" + strings.ReplaceAll(s, "\n", "\n\n") + "\n\n" },
		"no final newline": func(s string) string { return strings.TrimRight(s, "\n") },
		"letter case": strings.NewReplacer("GET", "get", "POST", "post", "https://library", "HTTPS://Library",
			"Authorization", "AUTHORIZATION", "Content-Type", "content-type", "    get:", "    GET:").Replace,
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(s, `encoding="UTF-8"`, `encoding="UTF-16"`, 1))
			return s
		},
		"gzip": func(s string) string {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			fmt.Fprint(w, s)
			w.Close()
			return packed.String()
		},
	}
	for name := range samples {
		text := string(sample(t, name))
		want := entries(t, importText(t, text))
		for way, save := range ways {
			t.Run(name+"/"+way, func(t *testing.T) { wantEntries(t, importText(t, save(text)), want...) })
		}
	}
}

func TestBasePathIsJoinedOnce(t *testing.T) {
	description := `{"openapi": "3.0.0", "servers": [{"url": "https://other.test/api/v3"}], "paths": {"/pets": {"get": {}}}}`
	for _, c := range []struct{ source, base, want string }{
		{description, "", "/api/v3/pets"},
		{description, "/api/v3/", "/pets"},
		{description, "/api", "/v3/pets"},
		{description, "/staging/api/v3", "/pets"},
		{description, "/ap", "/api/v3/pets"},
		{"https://other.test/api/pets\nhttps://other.test/health", "/api", "/pets"},
		{"https://other.test/pets", "/staging", "/pets"},
	} {
		r, err := tryText(target+c.base, c.source)
		if err != nil {
			t.Fatal(err)
		}
		wantEntries(t, r, "get: "+c.want)
	}
}

func TestOnlyTheTargetIsFetched(t *testing.T) {
	o := options(target, "")
	o.Fetch = func(_ context.Context, name string) ([]byte, error) {
		t.Errorf("fetched %s", name)
		return nil, nil
	}
	for _, name := range []string{"http://127.0.0.1:10/a", "https://127.0.0.1:9/a", "http://ann:SECRET@other.test/a?key=SECRET"} {
		_, err := importer.Import(t.Context(), []string{name}, o)
		if err == nil || !strings.Contains(err.Error(), "only a URL on the target") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNothingToImportStillGivesTheAccount(t *testing.T) {
	r, err := tryText(target, "/app.css\n")
	if err == nil || !strings.Contains(err.Error(), "nothing to import") || len(r.Sources[0].Skipped) != 1 {
		t.Errorf("got %+v and %v", r, err)
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := importer.Import(ctx, []string{"library.log"}, options(target, "testdata")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestValuesAndHeadersAreThoseThatTheRequestsNeed(t *testing.T) {
	r := importText(t, `curl "http://app.test/a/$OWNER" -H "X-Api-Key: SECRET"`)
	got, _ := yaml.Marshal([]*yaml.Node{r.Values(), r.Headers()})
	for _, want := range []string{"OWNER:", `X-Api-Key: "${TARGET_API_KEY:-}"`} {
		if !strings.Contains(string(got), want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
	r = importText(t, "/a")
	if r.Values() != nil || r.Headers() != nil {
		t.Error("a bare path needs neither")
	}
}

// definitions returns the values of the endpoints that a campaign would send.
func definitions(c *campaign.Campaign) (all []any) {
	for _, e := range c.Workload {
		all = append(all, e.Definition)
	}
	return all
}
