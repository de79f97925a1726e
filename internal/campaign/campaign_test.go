package campaign

import (
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

const target = "target: http://127.0.0.1:8090\n"

var testOptions = Options{Env: map[string]string{
	"PASSWORD": "from-env", "GATE_PASSWORD": "gate", "AGENT_TOKEN": "agent-token", "N": "5", "SLOT": "{nowhere}", "EMPTY": "", "UNSET": "",
}}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load reads a campaign from a folder that also has these files: name, content, name, content.
// It checks that the campaign's Source, without those that are imported, sends the same.
func load(t *testing.T, text string, files ...string) *Campaign {
	t.Helper()
	dir := t.TempDir()
	files = append(files, "c.yaml", text)
	for i := 0; i < len(files); i += 2 {
		must(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	c, err := Load(filepath.Join(dir, "c.yaml"), testOptions)
	must(t, err)
	if strings.HasPrefix(files[0], "import") {
		must(t, os.Remove(filepath.Join(dir, files[0])))
	}
	restored, err := Restore(c.Path, c.Source, testOptions)
	if err != nil {
		t.Fatalf("%v\n%s", err, c.Source)
	}
	equal(t, "restored from\n"+string(c.Source), meaning(restored), meaning(c))
	return c
}

// meaning writes down what a campaign sends.
func meaning(c *Campaign) string {
	out := fmt.Sprintln(c.Target, c.Traces.Addresses, c.Traces.Token, c.Time, c.Requests, c.Reset, c.Off)
	for _, w := range []workload.Workload{c.Login, c.Workload} {
		for _, e := range w {
			definition, _ := json.Marshal(e.Definition)
			out += string(definition) + "\n"
		}
	}
	return out
}

// sent writes an endpoint's largest request on one line. It follows those before it, which are answered {"id": 7}.
func sent(w workload.Workload, last int) string {
	seq := make(workload.Sequence, last+1)
	for i := range seq {
		seq[i].Endpoint = i
		for _, p := range w[i].Parameters {
			seq[i].Values = append(seq[i].Values, p.Max)
		}
	}
	var m workload.Message
	visit := w.Visit(seq, map[string]any{"token": "T"})
	for i := range seq {
		m, _ = visit.Message(i)
		visit.Response(i, workload.Response{Status: 200, Body: []byte(`{"id": 7}`)})
	}
	delete(m.Header, "Content-Type")
	return strings.Join(strings.Fields(strings.Replace(fmt.Sprint(m.URL, " ", m.Header, " ", string(m.Body)), "map[]", "", 1)), " ")
}

func names(w workload.Workload) (all []string) {
	for _, e := range w {
		all = append(all, e.Name)
	}
	return all
}

func TestEveryKey(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	text, err := os.ReadFile("testdata/full.yaml")
	must(t, err)
	c := load(t, string(text), "import.yaml", description, "staging.pem", string(ca))
	equal(t, "settings", fmt.Sprint(c.Name, c.Traces.Addresses, c.Traces.Token, c.Time, c.Requests, c.Timeout, c.Settle, c.Users, c.Rate, c.Reset, c.Search),
		fmt.Sprint("blog", []string{"http://127.0.0.1:7171"}, "agent-token", time.Minute, 900, 3*time.Second, time.Second, 2, 200, "./reset.sh", Search{20, 4, 0.5, -1, 0.25}))
	equal(t, "threshold", c.Threshold, mining.Threshold{Gap: 2500 * time.Microsecond, Ratio: 3})
	equal(t, "TLS", c.TLS.RootCAs != nil && c.CurlFlags[0] == "--cacert", true)
	equal(t, "endpoints", names(c.Workload), []string{"GET /posts", "GET /posts/{post}", "POST /comments", "POST /prefs", "feed"})
	equal(t, "login", sent(c.Login, 0), `/login map[X-Tenant:[acme]] {"user":"ann","password":"from-env"}`)
	equal(t, "a GraphQL query is a write", c.Workload[4].Write, false)
	must(t, c.Bind(map[string][]any{c.Lookups[0].Name: {"go", "{x}"}}))
	equal(t, "first request", sent(c.Workload, 0),
		"/posts?limit=1000&sort=-created&filter=body~%22%7Bx%7D%22&page=9 map[Authorization:[Bearer T] X-Tenant:[acme]]")
}

func TestDefaults(t *testing.T) {
	c := load(t, target+"requests: [{get: /}]")
	equal(t, "defaults", fmt.Sprint(c.Name, " ", c.Time, c.Requests, c.Threshold.Gap, c.Threshold.Ratio, c.Timeout, c.Settle, c.Users, c.Rate), "c 5m0s 20000 8ms 2 10s 30s 1 0")
}

func TestDocumentedCampaignsLoad(t *testing.T) {
	page, err := os.ReadFile("../../docs/campaign.md")
	must(t, err)
	var sizes []int
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		sizes = append(sizes, len(load(t, string(block[1])).Workload))
	}
	equal(t, "endpoints", sizes, []int{3, 3, 1})
}

func TestValues(t *testing.T) {
	for value, want := range map[string]string{
		`[1.10, 007, "7", true, null, 2024-01-02, 9007199254740993]`: `[1.10,"007","7",true,null,"2024-01-02",9007199254740993]`,
		`[-5..-1, 0.5..2.5, 5m..6h, "1..${N}"]`:                      `[-1,2.5,"360m",5]`,
		`{$any: [a, [b]]}`:                                           `["b"]`,
		`["{n}", {n}, "a{n}", '\{n}', "{ n }", "{}"]`:                `[9,9,"a9","{n}","{ n }","{}"]`,
		`{$const: {a: ["{n}", 1..2, "${N}"]}}`:                       `{"a":["{n}","1..2","${N}"]}`,
		`{$array: 2, $of: {$string: 2, $alphabet: x}, $join: ""}`:    `"xxxx"`,
		`{age: {$gt: 1}, $ref: x}`:                                   `{"age":{"$gt":1},"$ref":"x"}`,
		`["${SLOT}", "${N}"]`:                                        `["{nowhere}","5"]`,
		"\n      - ${N}\n      - ${UNSET:-3}\n      - !number ${N}":  `[5,3,5]`,
		"\n      a: &a ${N}\n      b: {c: *a, <<: {C: 1, c: 2}}":     `{"a":5,"b":{"c":5,"C":1}}`,
		">\n      a\n       b\n\n      c":                            `"a\n b\n\nc\n"`,
	} {
		equal(t, value, sent(load(t, target+"values: {n: 1..9}\nrequests:\n  - post: /\n    json: "+value+"\n").Workload, 0), "/ "+want)
	}
}

func TestPaths(t *testing.T) {
	for path, want := range map[string]string{
		"/a b/é/100%/x%2Fy":                          "/a%20b/%C3%A9/100%25/x%2Fy",
		"http://127.0.0.1:8090/a#top":                "/a",
		"/{n}?a=1..3&b=x+{n}&c=%7Bn%7D&d=%24%7BN%7D": "/9?a=3&b=x+9&c=%7Bn%7D&d=%24%7BN%7D",
	} {
		equal(t, path, sent(load(t, target+"requests: [{get: '"+path+"', values: {n: 1..9}}]").Workload, 0), want)
	}
}

func TestHeaders(t *testing.T) {
	c := load(t, target+`
headers: {A: "{token}", B: "{tenant}", C: top}
values: {tenant: {get: /tenants, pick: $.id}}
auth: {login: {post: /login, save: {token: $.token}}, basic: {user: ann, password: "${PASSWORD}"}}
requests:
  - {get: /, save: {id: $.id}, headers: {Authorization: "${EMPTY}"}}
  - {get: /, headers: {c: "{id}", authorization: "{token}"}}`)
	must(t, c.Bind(map[string][]any{"tenant": {"acme"}}))
	const basic = "Authorization:[Basic YW5uOmZyb20tZW52]"
	equal(t, "login", sent(c.Login, 0), "/login map["+basic+" C:[top]]")
	equal(t, "lookup", sent(workload.Workload{c.Lookups[0].Endpoint}, 0), "/tenants map[A:[T] "+basic+" C:[top]]")
	equal(t, "inherited", sent(c.Workload, 0), "/ map[A:[T] "+basic+" B:[acme] C:[top]]")
	equal(t, "own", sent(c.Workload, 1), "/ map[A:[T] Authorization:[T] B:[acme] C:[7]]")
	equal(t, "redacted", c.Redact("YW5uOmZyb20tZW52 from-env"), "${BASIC_AUTH} ${PASSWORD}")
}

func TestFileVariants(t *testing.T) {
	const text = target + "budget:\n  time: 1m\nrequests:\n  - post: /é\n    body: |\n      a\n      b\n"
	wide := func(order binary.AppendByteOrder) (out []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			out = order.AppendUint16(out, unit)
		}
		return out
	}
	for name, variant := range map[string]string{
		"BOM": "\ufeff" + text, "UTF-16LE": string(wide(binary.LittleEndian)), "UTF-16BE": string(wide(binary.BigEndian)),
		"CRLF":        strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines": "\n---\n" + strings.ReplaceAll(text, ":\n", ":  \n\n") + "\n---\n",
		"letter case": strings.NewReplacer("target: http", "Target: HTTP", "time: 1m", "TIME: 1M", "post", "POST", "body", "Body").Replace(text),
	} {
		equal(t, name, meaning(load(t, variant)), meaning(load(t, text)))
	}
}
