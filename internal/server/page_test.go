package server_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/server"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

// dashboard is a server on an empty database, with a visitor who keeps cookies.
type dashboard struct {
	*httptest.Server
	t       *testing.T
	db      *store.Store
	address string
}

func startDashboard(t *testing.T, workers int, token string) *dashboard {
	t.Helper()
	return startDashboardOn(t, storetest.SQLite(t), jobs.Config{Workers: workers}, server.Config{Token: token})
}

func startDashboardOn(t *testing.T, address string, work jobs.Config, access server.Config) *dashboard {
	t.Helper()
	service := runService(t, address, work)
	d := &dashboard{httptest.NewServer(server.New(service, access)), t, service.Store, address}
	d.Client().Jar, _ = cookiejar.New(nil)
	t.Cleanup(d.Close)
	return d
}

// runService works jobs, on connections of its own, until the test ends.
func runService(t *testing.T, address string, c jobs.Config) *jobs.Service {
	t.Helper()
	db, err := store.Open(t.Context(), address, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	c.Store, c.Confine.Env = db, []string{"TARGET", "AGENT", "SHOP_PASSWORD", "TARGET_USER", "TARGET_PASSWORD"}
	service, err := jobs.Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- service.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return service
}

func (d *dashboard) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// visit gets a page or, with fields in pairs, sends a form. It follows redirects, and the last response must have this status.
func (d *dashboard) visit(status int, path string, fields ...string) *goquery.Document {
	d.t.Helper()
	method, form := http.MethodGet, url.Values{}
	for i := 0; i < len(fields); i += 2 {
		method = http.MethodPost
		form.Set(fields[i], fields[i+1])
	}
	request, err := http.NewRequest(method, d.URL+path, strings.NewReader(form.Encode()))
	d.must(err)
	request.Header = http.Header{"Accept": {"text/html"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	answer, err := d.Client().Do(request)
	d.must(err)
	defer answer.Body.Close()
	page, err := goquery.NewDocumentFromReader(answer.Body)
	d.must(err)
	page.Url = answer.Request.URL
	if answer.StatusCode != status {
		d.t.Fatalf("%s %.80s: status %d, want %d: %.600s", method, path, answer.StatusCode, status, page.Text())
	}
	return page
}

func (d *dashboard) shows(page *goquery.Document, selector, want string) {
	d.t.Helper()
	if got := strings.Join(strings.Fields(page.Find(selector).Text()), " "); !strings.Contains(got, want) {
		d.t.Errorf("%s of %s is %q, which lacks %q", selector, page.Url.Path, got, want)
	}
}

// crawl returns each page that links lead to from the first screen, by its address. None may be broken.
func (d *dashboard) crawl() map[string]*goquery.Document {
	pages := map[string]*goquery.Document{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if path, _, _ := strings.Cut(queue[0], "#"); pages[path] == nil && !strings.HasPrefix(path, "/api/") {
			pages[path] = d.visit(http.StatusOK, path)
			queue = append(queue, pages[path].Find(`a[href^="/"]`).Map(func(_ int, a *goquery.Selection) string { return a.AttrOr("href", "") })...)
		}
	}
	return pages
}

// hostileText tries to leave a title, an attribute and a text area, and has a word that is wider than any screen.
var hostileText = `</title></textarea>"' onfocus="alert(1)" x="><img src=x onerror=alert(1)><script>alert(1)</script>{{.}}?#` + strings.Repeat("Long", 40)

// hostile returns a value with hostileText in each of its strings, and two of everything.
func hostile[T any]() *T {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			v.SetString(hostileText)
		case reflect.Int, reflect.Int64:
			v.SetInt(2)
		case reflect.Float64:
			v.SetFloat(12.5)
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fill(v.Index(0))
			fill(v.Index(1))
			if tree, ok := v.Interface().([]result.Frame); ok {
				tree[0].Parent, tree[1].Parent, tree[0].FastMS, tree[1].FastMS = -1, 0, 1, 1
			}
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.Tag.Get("json") != "-" && field.IsExported() {
					fill(value)
				}
			}
		}
	}
	value := new(T)
	fill(reflect.ValueOf(value).Elem())
	return value
}

// storeHostile stores two nights and a comparison in which all but the ids and the states is hostile.
func (d *dashboard) storeHostile() {
	ctx := d.t.Context()
	for night, id := range []string{"aaaaaaaa", "bbbbbbbb"} {
		run, gate, explanation := hostile[result.Run](), hostile[result.Gate](), hostile[result.Explanation]()
		run.ID, run.Status, run.Started = id, result.Done, time.Now().Add(time.Duration(night-2)*time.Hour)
		gate.Run, gate.Started, gate.Verdict, gate.Pinned = id, run.Started, result.Regression, false
		for i, finding := range []string{"f00001", "f00002"} {
			run.Findings[i].ID, run.Findings[i].Rank = finding, i+1
			gate.Cases[i].Finding, gate.Cases[i].Verdict, gate.Cases[i].State = finding, result.Regression, result.Worse
		}
		run.Lag.Similar[0].A, explanation.Finding.ID = "f00001", "f00001"
		d.must(d.db.Save(ctx, run, store.Setup{}, nil))
		d.must(d.db.SaveGate(ctx, gate))
		d.must(d.db.SaveExplanation(ctx, explanation))
	}
	comparison := hostile[result.Comparison]()
	comparison.ID = "cccccccc"
	for _, s := range comparison.Strategies {
		s.Curves[0].Run, s.Curves[1].Run = "aaaaaaaa", "bbbbbbbb"
	}
	d.must(d.db.SaveComparison(ctx, comparison))
}

func TestHostileTextStaysTextOnEveryPage(t *testing.T) {
	d := startDashboard(t, 0, "")
	d.storeHostile()
	pages := d.crawl()
	pages["a refused form"] = d.visit(http.StatusUnprocessableEntity, "/campaigns", "name", hostileText, "source", hostileText)
	pages["a missing run"] = d.visit(http.StatusNotFound, "/runs/"+url.PathEscape(hostileText))
	for path, page := range pages {
		if scripts, images := page.Find("script").Length(), page.Find("img").Length(); scripts != 1 || images != 1 || page.Find("[onfocus], [onerror], [style]").Length() > 0 {
			t.Errorf("%.80s has %d scripts and %d images, or an attribute that is not its own", path, scripts, images)
		}
	}
	for _, path := range []string{"/findings/f00001", "/runs/aaaaaaaa/findings/f00001", "/runs/bbbbbbbb/report"} {
		for _, selector := range []string{"h1.name", ".frame text", ".difference", "td code", ".shell", ".formula", ".site"} {
			d.shows(pages[path], selector, `<img src=x onerror=alert(1)>`)
		}
	}
}

func TestAnEmptyDashboardSaysWhatToDo(t *testing.T) {
	d := startDashboard(t, 0, "")
	pages := d.crawl()
	d.shows(pages["/"], "main", "Add a campaign")
	for path, want := range map[string]string{"/runs": "No runs yet", "/findings": "No findings yet", "/gates": "No gates yet", "/jobs": "No jobs yet", "/comparisons": "No comparisons yet", "/findings?state=new": "Nothing here matches"} {
		d.shows(pages[path], ".empty", want)
	}
	for _, path := range []string{"/none", "/runs/none", "/findings/none", "/campaigns/none", "/campaigns/none/edit", "/campaigns/none/lag", "/jobs/none", "/comparisons/none"} {
		d.shows(d.visit(http.StatusNotFound, path), "main", "none")
	}
}

func (d *dashboard) storeGate(n int, campaign, verdict string) {
	run := &result.Run{Summary: result.Summary{ID: fmt.Sprintf("night%02d", n), Campaign: campaign, Status: result.Done, Started: time.Unix(int64(n+1), 0)}}
	d.must(d.db.Save(d.t.Context(), run, store.Setup{}, nil))
	d.must(d.db.SaveGate(d.t.Context(), &result.Gate{Run: run.ID, Campaign: campaign, Verdict: verdict, Started: run.Started}))
}

func TestTheFirstScreenLeadsWithWhatIsMostUrgent(t *testing.T) {
	d := startDashboard(t, 0, "")
	for night, step := range []struct{ campaign, verdict, headline string }{
		{"a", result.Pass, "Nothing new"},
		{"c", result.Inconclusive, "No clear result in c"},
		{"b", result.Regression, "A regression in b"},
		{"a", result.Regression, "A regression in 2 campaigns"},
		{"a", result.Pass, "A regression in b"},
	} {
		d.storeGate(night, step.campaign, step.verdict)
		d.shows(d.visit(http.StatusOK, "/"), "h1", step.headline)
	}
	d.shows(d.crawl()["/"], ".cards [data-row]", "bca")
}

const smallCampaign = "target: http://127.0.0.1:1\nrequests:\n  - get: /posts\n"

func TestACampaignIsEditedLaunchedScheduledAndDeleted(t *testing.T) {
	d := startDashboard(t, 0, "")
	wrong := "\n" + smallCampaign + "    query: {limit: 9..1}\nbudgett: {}\n"
	page := d.visit(http.StatusUnprocessableEntity, "/campaigns", "name", "my blog", "source", strings.ReplaceAll(wrong, "\n", "\r\n"))
	d.shows(page, "[role=alert]", "Line 6: ")
	d.shows(page, ".editor mark", "6")
	if page.Find("textarea").Text() != wrong {
		t.Errorf("the form came back with %q", page.Find("textarea").Text())
	}
	const blog = "/campaigns/my%20blog"
	d.shows(d.visit(http.StatusOK, "/campaigns", "name", "my blog", "source", smallCampaign), "h1", "my blog")
	d.shows(d.visit(http.StatusOK, blog+"/edit", "source", strings.Replace(smallCampaign, ":1", ":2", 1)), ".meta", "127.0.0.1:2")

	d.shows(d.visit(http.StatusUnprocessableEntity, blog+"/launch", "requests", "many"), "#launch [role=alert]", "requests must be a whole number")
	d.shows(d.visit(http.StatusUnprocessableEntity, blog+"/launch", "kind", "gate"), "#launch [role=alert]", "no baseline")
	job := d.visit(http.StatusOK, blog+"/launch", "kind", "pin", "strategy", "ga", "runs", "3")
	d.shows(job, "[data-live] .job", "pin: waiting for a worker")
	d.visit(http.StatusOK, job.Find(".cancel").AttrOr("action", ""), "", "")
	d.shows(d.visit(http.StatusOK, job.Url.Path), "main:not([data-live])", "It was cancelled")

	d.shows(d.visit(http.StatusUnprocessableEntity, blog+"/schedule", "cron", "30 2 * * *", "zone", "Mars"), "#schedules [open] [role=alert]", "Mars")
	page = d.visit(http.StatusOK, blog+"/schedule", "kind", "run", "cron", "30 2 * * *", "zone", "Europe/Oslo")
	d.shows(page, "#schedules li", "run at 30 2 * * * Europe/Oslo")
	d.visit(http.StatusOK, page.Find("#schedules li form").AttrOr("action", ""), "", "")
	d.shows(d.visit(http.StatusOK, blog), ".facts", "not scheduled")
	d.shows(d.visit(http.StatusOK, blog+"/delete", "", ""), "h1", "No campaigns yet")
}

func TestAListKeepsItsChoicesFromPageToPage(t *testing.T) {
	d := startDashboard(t, 0, "")
	for n := range 53 {
		d.storeGate(n, []string{"other", "a&b"}[min(n, 1)], result.Pass)
	}
	first := d.visit(http.StatusOK, "/gates?campaign=a%26b&state=pass&page=x")
	second := d.visit(http.StatusOK, first.Find("[rel=next]").AttrOr("href", ""))
	if rows := second.Find("tbody code").Text(); rows != "night02night01" || second.Find("[rel=next]").Length() > 0 {
		t.Errorf("the second page has %q, or is not the last", rows)
	}
	d.shows(d.visit(http.StatusOK, "/gates?page=99999999999999999999"), ".empty", "Nothing here matches")
}

func TestSigningInLeadsBackToThisServerOnly(t *testing.T) {
	d := startDashboard(t, 0, token)
	next := d.visit(http.StatusOK, "/runs?state=done").Find("[name=next]").AttrOr("value", "")
	d.shows(d.visit(http.StatusUnauthorized, "/signin", "token", "wrong", "next", next), "[role=alert]", "not this server's token")
	d.shows(d.visit(http.StatusOK, "/signin", "token", token, "next", next), ".choices [aria-current]", "done")
	d.shows(d.visit(http.StatusOK, "/signout", "", ""), "h1", "Sign in")

	d.Client().CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if location := r.Response.Header.Get("Location"); !strings.HasPrefix(location, "/") || strings.HasPrefix(location, "//") || strings.Contains(location, `\`) {
			t.Errorf("signing in leads to %s", location)
		}
		return http.ErrUseLastResponse
	}
	for _, next := range []string{"https://other.test/", "//other.test", "///other.test", `/\other.test`, "/\t/other.test", "javascript:alert(1)", `x:./\other.test`, "/.//other.test"} {
		d.visit(http.StatusSeeOther, "/signin", "token", token, "next", next)
	}
}

func TestAPinIsNoPass(t *testing.T) {
	d := startDashboard(t, 0, "")
	d.storeGate(0, "a", result.Pass)
	cases := []result.Case{{Finding: "e1", Kind: result.WholeEndpoint, Endpoint: "GET /a", Verdict: result.Pass, State: result.Known, Reason: "pinned", Before: 103, After: 103}}
	d.must(d.db.SaveGate(t.Context(), &result.Gate{Run: "night00", Campaign: "a", Verdict: result.Pass, Pinned: true, Cases: cases}))
	pages := d.crawl()
	for path, page := range pages {
		if page.Find(".is-pass").Length() > 0 {
			t.Errorf("%s shows a pass", path)
		}
	}
	d.shows(pages["/gates?state=pinned"], "tbody", "pinned")
	d.shows(d.visit(http.StatusOK, "/api/v1/gates?verdict=pass"), "body", `"pinned": true`)
}

func TestACaseShowsItsLimitAndWhatHasBecomeOfIt(t *testing.T) {
	d, ctx := startDashboard(t, 0, ""), t.Context()
	d.storeGate(0, "a", result.Regression)
	d.must(d.db.SaveGate(ctx, &result.Gate{Run: "night00", Campaign: "a", Verdict: result.Regression, Started: time.Unix(1, 0), Cases: []result.Case{
		{Finding: "e1", Endpoint: "GET /a", Verdict: result.Regression, State: result.Worse, Before: 10, After: 90, Limit: 20},
		{Finding: "e2", Endpoint: "GET /b", Verdict: result.Regression, State: result.Worse, Before: 10, After: 90, Limit: 20},
		{Finding: "e3", Endpoint: "GET /c", Verdict: result.Pass, State: result.Known, Reason: "its response has grown", Before: 103, After: 204, Limit: 309},
	}}))
	d.shows(d.visit(http.StatusOK, "/runs/night00"), "#gate > details li", "its response has grown 103 ms → 204 ms limit 309 ms")
	d.must(d.db.SaveAcceptance(ctx, result.Acceptance{Finding: "e1", Campaign: "a", Why: "rare", Accepted: time.Now()}))
	d.shows(d.visit(http.StatusOK, "/"), "h1", "A regression")
	d.must(d.db.SaveReplay(ctx, result.Replay{Finding: result.Finding{ID: "e2"}, Verdict: result.Fixed}))
	overview := d.visit(http.StatusOK, "/")
	d.shows(overview, "h1", "Nothing new")
	d.shows(overview, ".trouble", "GET /a accepted sinceGET /b fixed since")
	report := d.visit(http.StatusOK, "/runs/night00/report")
	d.shows(report, "#gate li:first-child", "“rare”")
	d.shows(report, "#gate .is-fixed", "fixed")
}

func TestAFixedFindingIsListedWithItsNewTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		d, finding := startDashboardOn(t, address, jobs.Config{}, server.Config{}), result.Finding{ID: "f", Slow: result.Side{MedianMS: 250}}
		run := &result.Run{Summary: result.Summary{ID: "r", Campaign: "a", Started: time.Unix(1, 0)}, Findings: []result.Finding{finding}}
		d.must(d.db.Save(t.Context(), run, store.Setup{}, nil))
		d.must(d.db.SaveGate(t.Context(), &result.Gate{Run: "r", Campaign: "a", Started: time.Unix(2, 0), Cases: []result.Case{{Finding: "f", State: result.Fixed, After: 30}}}))
		d.shows(d.visit(http.StatusOK, "/findings"), ".figure", "now 30 mswas 250 ms")
		d.must(d.db.SaveReplay(t.Context(), result.Replay{Finding: finding, Verdict: result.Fixed, Slow: result.Side{MedianMS: 12}}))
		d.shows(d.visit(http.StatusOK, "/findings"), ".figure b", "now 12 ms")
	})
}

func TestARefusedFormKeepsItsTextAndLeadsBack(t *testing.T) {
	d := startDashboard(t, 0, token)
	held := d.visit(http.StatusUnauthorized, "/findings/none/accept", "why", hostileText, "back", "/runs")
	if why := held.Find("[name=why]").AttrOr("value", ""); why != hostileText || held.Find("[onfocus]").Length() > 0 {
		t.Errorf("the sign-in page holds %q", why)
	}
	const upload = "--b\r\nContent-Disposition: form-data; name=target\r\n\r\nhttp://localhost:1\r\n" +
		"--b\r\nContent-Disposition: form-data; name=files; filename=a.txt\r\n\r\n/in-the-file\r\n--b--\r\n"
	request, response := httptest.NewRequest(http.MethodPost, d.URL+"/drafts/files", strings.NewReader(upload)), httptest.NewRecorder()
	request.Header = http.Header{"Accept": {"text/html"}, "Content-Type": {"multipart/form-data; boundary=b"}}
	d.Config.Handler.ServeHTTP(response, request)
	if page := response.Body.String(); !strings.Contains(page, `name="target" value="http://localhost:1"`) || strings.Contains(page, "in-the-file") {
		t.Errorf("an upload of someone who is signed out gets\n%s", page)
	}
	refused := d.visit(http.StatusNotFound, "/findings/none/accept", "why", "it is rare", "back", "/runs", "token", token)
	if refused.Find(`[name=why][value="it is rare"]`).Length() == 0 || refused.Find(`main a[href="/runs"]`).Length() == 0 {
		t.Errorf("the refusal is %s", refused.Find("main").Text())
	}
	d.db.Close()
	d.shows(d.visit(http.StatusServiceUnavailable, "/campaigns", "source", smallCampaign), "main", "keeps what you typed")
}
