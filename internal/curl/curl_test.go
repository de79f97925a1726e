package curl_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/workload"
)

const password = `p&ss "w+rd\ $(id)/é`

// app records what it is sent. Its ids and tokens differ in each round, as a real app's do.
type app struct {
	mu    sync.Mutex
	round int
	seen  []string
}

func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	for _, name := range []string{"User-Agent", "X-Vegeta-Seq", "Content-Length"} {
		r.Header.Del(name)
	}
	entry := fmt.Sprintf("%s %s %q %q", r.Method, r.RequestURI, r.Header, body)
	// jq writes a space as %20, and leaves some punctuation as it is.
	entry = strings.NewReplacer("%20", "+", "%28", "(", "%29", ")").Replace(entry)
	a.seen = append(a.seen, strings.ReplaceAll(entry, fmt.Sprint("round", a.round), "ROUND"))
	id := fmt.Sprintf("round%d-%d", a.round, len(a.seen))
	w.Header().Set("Location", "/carts/"+id)
	w.Header()["Set-Cookie"] = []string{"sid=" + id + "; Path=/elsewhere", `x[t]="` + id + `%3D+"; Path=/elsewhere`}
	var out io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		out = zipped
	}
	fmt.Fprintf(out, `{"id": %q, "n": 7, "csrf": "a+b/%s=", "items": [{"id": "x"}]}`, id, id)
}

func (a *app) next() (seen []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen, a.seen = a.seen, nil
	a.round++
	return seen
}

// send sends these endpoints of a campaign as gaprof does, and returns their transcript.
func send(t *testing.T, target, requests string, endpoints []int) []workload.Line {
	c, err := campaign.Parse("c.yaml", []byte("target: "+target+"\n"+requests), campaign.Options{Env: map[string]string{"PASSWORD": password}})
	if err != nil {
		t.Fatal(err)
	}
	var seq workload.Sequence
	for _, e := range endpoints {
		seq = append(seq, workload.Request{Endpoint: e, Values: c.Workload[e].Least()})
	}
	generator, err := loadgen.New(loadgen.Config{Target: c.Target})
	if err != nil {
		t.Fatal(err)
	}
	defer generator.Close()
	visit, visitor := c.Workload.Visit(seq, nil), generator.Open(t.Context(), loadgen.Cookies{})
	defer visitor.Close()
	for i := range seq {
		if _, err := visitor.Send(visit, i, nil); err != nil {
			t.Fatal(err)
		}
	}
	return visit.Transcript()
}

func run(t *testing.T, shell, line string) {
	t.Helper()
	for _, tool := range []string{shell, "curl", "jq", "perl"} {
		need.Program(t, tool)
	}
	if strings.ContainsAny(line, "\r\n") || strings.Contains(line, "w+rd") {
		t.Errorf("more than one line, or a secret: %s", line)
	}
	command := exec.CommandContext(t.Context(), shell)
	command.Dir, command.Stdin = t.TempDir(), strings.NewReader(line)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "PASSWORD=" + password, "X=expanded"}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s\n%.500s", shell, err, out, line)
	}
}

// replay returns the line of a sequence, and what the app saw: first from gaprof, and then from each shell.
func replay(t *testing.T, requests string, endpoints ...int) (line string, seen [][]string) {
	a := &app{}
	server := httptest.NewServer(a)
	defer server.Close()
	line = curl.Target{URL: server.URL + "/base"}.Line(send(t, server.URL+"/base", requests, endpoints), false)
	seen = append(seen, a.next())
	for _, shell := range []string{"sh", "bash"} {
		run(t, shell, line)
		seen = append(seen, a.next())
	}
	return line, seen
}

func TestShellSendsTheSameRequests(t *testing.T) {
	const nasty = `{$const: "it's \"q\" $(echo no) ` + "`echo no`" + ` ${X} ${PASSWORD} ${$} \\n %s ! * é"}`
	for name, c := range map[string]struct {
		requests  string
		endpoints []int
	}{
		"nasty text":        {`{post: "/a[1]/./b", query: {"q[1]": ` + nasty + `}, required: ["q[1]"], headers: {X-Text: ` + nasty + `}, json: [` + nasty + `]}`, []int{0}},
		"beside a variable": {`{post: /, headers: {X-Text: "\t${PASSWORD}\ta"}, json: [` + nasty + `, "${PASSWORD}"]}`, []int{0}},
		"escaped variable":  {`{post: "/?p=${PASSWORD}", query: {o: {p: "${PASSWORD}"}}, required: [o], form: {p: "${PASSWORD}"}}`, []int{0}},
		"raw bytes":         {`{post: /, body: "-a\r\n\0b%d\\'${PASSWORD}\n\n"}, {post: /, body: "@file"}, {post: /, body: ""}`, []int{0, 1, 2}},
		"multipart":         {`{post: /, multipart: {a: "${PASSWORD}", f: {$file: "x\ny"}}}`, []int{0}},
		"large body":        {`{post: /, json: {$string: 200000}}`, []int{0}},
		"methods":           {`{head: /}, {delete: /, headers: {X-Text: ""}}, {get: /, json: 1}, {post: /}, {post: /, follow: true}`, []int{0, 1, 2, 3, 4}},
		"captured ids":      {`{post: /, save: {cart: $.id, n: $.n}}, {post: "/{cart}", json: {n: "{n}"}}, {get: "/{cart}"}`, []int{0, 1, 1, 1, 2}},
		"captured outside JSON": {`{post: /, save: {cart: {header: location, regex: "carts/(.*)"}, sid: {cookie: sid}, path: {regex: "(round.-.)"}}},
			{get: "/{cart}/{path}", headers: {X-Text: "{sid}"}}`, []int{0, 1}},
		"decoded cookie":  {`{get: /, save: {xsrf: {cookie: "x[t]", decode: true}}}, {post: /, headers: {X-Text: "{xsrf}"}}`, []int{0, 1}},
		"own headers":     {`{post: /, headers: {Accept-Encoding: "br, gzip", Accept: text/csv, Host: app.test, Origin: ""}, save: {id: $.id}}, {put: "/{id}"}`, []int{0, 1}},
		"token in a form": {`{get: /, save: {csrf: $.csrf}}, {post: /, form: {csrf: "{csrf}"}}`, []int{0, 1}},
		"an earlier cart": {`{post: /, save: {cart: $.id}}, {post: "/{cart}", save: {item: $.id}}, {get: "/{cart}"}, {get: "/{cart}/{item}"}`, []int{0, 1, 0, 2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			line, seen := replay(t, "requests: ["+strings.ReplaceAll(c.requests, "\n\t\t\t", " ")+"]", c.endpoints...)
			for _, got := range seen[1:] {
				if !slices.Equal(got, seen[0]) {
					t.Errorf("%.600s\n got %.600s\nwant %.600s", line, got, seen[0])
				}
			}
		})
	}
}

func TestRepeatsAreFoldedAndStayUnique(t *testing.T) {
	line, seen := replay(t, `requests: [{post: /, json: [{$unique: u-}, {$unique: u-}]}]`, 0, 0, 0)
	values := regexp.MustCompile(`u-\w+`).FindAllString(fmt.Sprint(seen), -1)
	slices.Sort(values)
	if len(slices.Compact(values)) != 18 || !strings.Contains(line, "$(seq 2)") {
		t.Errorf("%s sent %v", line, seen)
	}
}

func TestUniqueValueStaysWithWhatItCreated(t *testing.T) {
	line, seen := replay(t, `values: {user: {$unique: u-}}
requests: [{post: "/{user}", save: {n: $.n}}, {get: "/{user}/{n}"}]`, 0, 1)
	users := regexp.MustCompile(`u-\w+`).FindAllString(fmt.Sprint(seen), -1)
	if len(users) != 6 || len(slices.Compact(users)) != 3 {
		t.Errorf("%s sent %v", line, seen)
	}
}

func TestReadThatOnlySuppliedAnIDIsLeftOut(t *testing.T) {
	line, seen := replay(t, `requests: [{get: /list, save: {id: "$.items[*].id"}}, {get: "/{id}"}]`, 0, 1)
	if !slices.Equal(seen[1], seen[0][1:]) || !regexp.MustCompile(`^curl [^;]* http://[\d.:]+/base/x$`).MatchString(line) {
		t.Errorf("%s sent %v", line, seen)
	}
}

func TestCookiesAndRedirects(t *testing.T) {
	seen := make(chan string, 20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Method + " " + r.URL.Path + " " + r.Header.Get("Cookie")
		if r.URL.Path != "/home" {
			w.Header().Set("Set-Cookie", "sid=1")
			http.Redirect(w, r, "/home", http.StatusSeeOther)
		}
	}))
	defer server.Close()
	lines := send(t, server.URL, `requests: [{post: /login, follow: true}, {delete: /draft, follow: true}]`, []int{0, 1})
	for len(seen) > 0 {
		<-seen
	}
	run(t, "sh", curl.Target{URL: server.URL}.Line(lines, true))
	var got []string
	for len(seen) > 0 {
		got = append(got, <-seen)
	}
	if want := []string{"POST /login ", "GET /home sid=1", "DELETE /draft sid=1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
