package server_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/server"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func (d *dashboard) file(name, text string) string {
	path := filepath.Join(d.t.TempDir(), name)
	d.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestBrowserGoesFromAnUploadToRunsOnPostgresWithASeparateWorker(t *testing.T) {
	address := storetest.Postgres(t)
	var isDown atomic.Bool
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case isDown.Load():
			http.Error(w, "down", http.StatusBadGateway)
		case r.URL.Path == "/posts":
			time.Sleep(5 * time.Millisecond)
			fmt.Fprint(w, "posts ", r.URL.RawQuery)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(app.Close)
	d, b := startDashboardOn(t, address, jobs.Config{}, server.Config{}), openTab(t)
	b.do(chromedp.EmulateViewport(360, 700))
	b.open(d.URL + "/campaigns")
	b.fill("#files [name=target]", app.URL)
	b.fill("#files [name=name]", "blog")
	const description = "openapi: 3.0.0\npaths:\n  /gone: {get: {}}\n  /posts: {get: {parameters: [{name: limit, in: query, schema: {type: integer}}]}}\n"
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{d.file("api.yaml", description)}))
	b.send("#files button")
	b.shows(".notice", "2 of 2 entries")
	b.fitsAPhone()
	b.send("[value=check]")
	b.shows(".job", "waiting for a worker")
	runService(t, address, jobs.Config{Workers: 1})
	b.shows("h1", "1 of 2 endpoints working")
	b.shows("#check li", "GET /gone")
	b.fitsAPhone()

	b.send(".actions .primary")
	b.await(`location.pathname.startsWith("/runs/")`)
	b.fitsAPhone()
	b.send(".cancel button")
	b.await(element("main:not([data-live]) .meta .is-cancelled"))
	for _, path := range []string{b.await("location.pathname"), "/", "/runs", "/jobs", "/campaigns/blog"} {
		if text := strings.ToLower(d.visit(http.StatusOK, path).Find("main > :not(.choices)").Text()); !strings.Contains(text, "cancelled") || strings.Contains(text, "interrupted") {
			t.Errorf("after a job was cancelled, %s has\n%s", path, text)
		}
	}

	isDown.Store(true)
	b.open(d.URL + "/campaigns/blog")
	b.fill("#launch [name=requests]", "150")
	b.send("#launch .primary")
	b.shows("main:not([data-live]) .notice", "status 502")
	failed, _, err := d.db.Jobs(t.Context(), store.Filter{States: []string{result.Failed}})
	d.must(err)
	b.open(d.URL + "/runs/" + failed[0].Run)
	if heading := b.await(element("h1") + ".textContent"); strings.Contains(heading, "no findings") {
		t.Errorf("a run that tested nothing is headed %q", heading)
	}
}

func TestBrowserSeesAKilledComparisonEnd(t *testing.T) {
	d, b := startDashboard(t, 0, ""), openTab(t)
	command, err := store.Open(t.Context(), d.address, false)
	d.must(err)
	d.must(command.SaveComparison(t.Context(), &result.Comparison{ID: "c", Status: result.Running, Started: time.Now(), Strategies: []result.Strategy{{Name: "ga"}}}))
	command.Close()
	b.open(d.URL + "/comparisons/c")
	b.await(element("[data-live] .meta .is-running"))
	pool, _ := d.db.Pool()
	_, err = pool.ExecContext(t.Context(), `UPDATE heartbeats SET lease = 1`)
	d.must(err)
	b.await(element("main:not([data-live]) .meta .is-interrupted"))
}

// partnerApp waits for as many milliseconds as it is told.
const partnerApp = `
function askPartner(ms, done) {
  setTimeout(done, ms);
}
const server = require("http").createServer((request, response) => {
  askPartner(Number(new URL(request.url, "http://localhost").searchParams.get("n")), () => response.end("a reply"));
});
server.listen(0, "127.0.0.1", () => {
  const inspector = require("inspector").url();
  console.log("listening on http://127.0.0.1:" + server.address().port, inspector ? "http://" + new URL(inspector).host : "");
});
`

func TestBrowserShowsASampledRunAndOneUnderExec(t *testing.T) {
	files := &dashboard{t: t}
	script := files.file("app.js", partnerApp)
	node := need.Program(t, "node")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	side, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	underExec := exec.Command(self, node, script)
	underExec.Env = append(os.Environ(), asExec+"=1", "GAPROF_AGENT="+side, "GAPROF_AGENT_TOKEN=")
	sampled, hooked := live.Start(t, exec.Command(node, "--inspect=127.0.0.1:0", script)), live.Start(t, underExec)
	const campaign = "target: %s\ntraces: {%s: '%s'}\nbudget: {requests: 200}\nrequests: [{get: /partner, query: {n: [0, 0.1, 0.2, 0.3, 150]}, required: [n]}]\n"
	d := startDashboardOn(t, storetest.SQLite(t), jobs.Config{Workers: 2, Files: []string{
		files.file("sampled.yaml", fmt.Sprintf(campaign, sampled.URL, "node", sampled.Side)),
		files.file("exec.yaml", fmt.Sprintf(campaign, hooked.URL, "agent", "http://"+side)),
	}}, server.Config{})
	var launched []string
	for _, name := range []string{"sampled", "exec"} {
		launched = append(launched, d.visit(http.StatusOK, "/campaigns/"+name+"/launch", "seed", "1").Url.String())
	}
	b := openTab(t)
	b.do(chromedp.EmulateViewport(360, 700))
	for _, job := range launched {
		b.open(job)
		b.await(`location.pathname.startsWith("/runs/") && ` + element("main:not([data-live])"))
		b.shows("main", "Estimates")
		b.fitsAPhone()
		b.send("#findings a[data-row]")
		b.shows("main", "askPartner")
		b.shows("main", "app.js:")
		b.await(element(".frame"))
		b.fitsAPhone()
	}
}

// appWithLogin has a list behind a login form, and an area that must not be crawled.
func appWithLogin(t *testing.T, password string) *httptest.Server {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, anonymous := r.Cookie("session")
		switch {
		case r.URL.Path == "/login" && r.PostFormValue("password") == password:
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case r.URL.Path == "/login":
			fmt.Fprint(w, `<form method="post" action="/login"><input name="user"><input type="password" name="password"><button>Log in</button></form>`)
		case anonymous != nil:
			http.Redirect(w, r, "/login", http.StatusSeeOther)
		case r.URL.Path == "/private":
			t.Error("an excluded page was asked for")
		case r.URL.Path == "/" || r.URL.Path == "/posts":
			fmt.Fprintf(w, `<h1>%s</h1><a href="/posts?sort=title">Title</a> <a href="/posts?sort=date">Date</a> <a href="/private">Private</a>`, html.EscapeString(r.URL.String()))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(app.Close)
	return app
}

func TestBrowserMakesACampaignFromAnAddress(t *testing.T) {
	const password = "marmalade-on-toast"
	t.Setenv("TARGET_USER", "ann")
	t.Setenv("TARGET_PASSWORD", password)
	app, d, b := appWithLogin(t, password), startDashboard(t, 1, ""), openTab(t)
	b.open(d.URL + "/campaigns")
	b.fill("#crawl [name=target]", "http://app.test")
	b.fill("#crawl [name=exclude]", "/private")
	b.send("#crawl button")
	b.shows("#crawl [role=alert]", "--allow-target")
	b.fill("#crawl [name=target]", app.URL)
	b.send("#crawl button")
	b.shows("#crawl [role=alert]", "asks for a login")
	b.fill("#crawl [name=login]", "/login")
	b.sendTwice("#crawl button")
	b.shows("h1", "draft")
	if draft := b.await(element("textarea") + ".value"); !strings.Contains(draft, "/posts") || strings.Contains(draft, password) {
		t.Errorf("the draft is\n%s", draft)
	}
	b.send("[value=check]")
	b.shows("#check", "GET /posts")
	if _, total, err := d.db.Jobs(t.Context(), store.Filter{}); err != nil || total != 3 || b.await(`"" + !`+element(".is-broken")) != "true" {
		t.Errorf("two crawls and a check made %d jobs (%v), and the check says\n%s", total, err, b.await("document.body.innerText"))
	}
}
