package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gaprof/gaprof/internal/jobs"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/server"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

const token = "a-token-of-some-length"

func (d *dashboard) hasSource(want string) {
	d.t.Helper()
	const name = "blog"
	if c, err := d.db.Campaign(d.t.Context(), name); err != nil || c.Source != want {
		d.t.Errorf("%s is stored as %q, %v; want %q", name, c.Source, err, want)
	}
}

func (b tab) signIn(token string) {
	b.t.Helper()
	b.fill("[name=token]", token)
	b.send("main button")
}

// sendTwice sends a form as a double click does: the first request arrives, and the browser shows the response to the second.
func (b tab) sendTwice(button string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(b => fetch(b.form.action, {method: "POST", body: new URLSearchParams(new FormData(b.form, b))}).then(r => window.first = r.status))(%s)`, element(button)))
	if status := b.await("window.first"); status != "200" {
		b.t.Errorf("the first click on %s got the status %s", button, status)
	}
	b.send(button)
}

// behindProxy starts a dashboard behind a proxy that ends HTTPS and rewrites the Host. It tells of each cookie that the dashboard sets.
func behindProxy(t *testing.T, cookies chan<- *http.Cookie) (*dashboard, string) {
	proxy := httptest.NewUnstartedServer(nil)
	public := &url.URL{Scheme: "https", Host: proxy.Listener.Addr().String()}
	d := startDashboardOn(t, storetest.SQLite(t), jobs.Config{}, server.Config{Token: token, URLs: []*url.URL{public}})
	proxy.Config.Handler = &httputil.ReverseProxy{
		Transport: d.Client().Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: d.Listener.Addr().String()}) },
		ModifyResponse: func(r *http.Response) error {
			for _, cookie := range r.Cookies() {
				cookies <- cookie
			}
			return nil
		},
	}
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	return d, public.String()
}

func TestBrowserSignsInBehindAProxyAndLosesNoText(t *testing.T) {
	cookies := make(chan *http.Cookie, 10)
	d, public := behindProxy(t, cookies)
	neighbour, b := startDashboard(t, 0, token), openTab(t)
	b.open(public + "/campaigns")
	b.signIn(token)
	cookie := <-cookies
	if !cookie.Secure || !cookie.HttpOnly {
		t.Errorf("the cookie is %s", cookie)
	}

	// Another server on the same host neither lets the browser in, nor signs it out here.
	b.open(neighbour.URL)
	b.signIn(token)
	b.send(".top button")
	b.open(public + "/campaigns")
	b.shows("h1", "Add a campaign")

	// The session ends in another window while a campaign is typed.
	const source = "name: blog # <b>\"é\"</b>\n" + smallCampaign
	b.fill("textarea", source)
	b.await(`fetch("/signout", {method: "POST"}).then(() => window.isOut = true)`)
	b.await("window.isOut")
	b.send(".saving button")
	b.shows("main", "keeps what you typed")
	b.signIn("wrong")
	b.shows("[role=alert]", "not this server's token")
	b.signIn(token)
	b.shows("h1", "blog")
	d.hasSource(source)

	own, _ := url.Parse(d.URL)
	d.Client().Jar.SetCookies(own, []*http.Cookie{{Name: cookie.Name, Value: cookie.Value}})
	d.shows(d.visit(http.StatusOK, "/runs"), "h1", "Sign in")
}

func TestBrowserEditsACampaignWithoutLosingAChange(t *testing.T) {
	d, b := startDashboard(t, 0, ""), openTab(t)
	b.open(d.URL + "/campaigns")
	head, tail := "name: blog\n"+smallCampaign+`  - get: "/open`, "\n"+strings.Repeat("  - get: /more\n", 60)
	b.fill("textarea", head+tail)
	b.send(".saving button")
	b.shows("[role=alert] a", "Line 5")
	b.await(`document.activeElement.setSelectionRange(0, 0) ?? document.activeElement.blur() ?? true`)
	b.click("[role=alert] a")
	b.do(chromedp.KeyEvent(`u"`))
	if got := b.await(element("textarea") + ".value"); got != head+`u"`+tail {
		t.Errorf("after the link and two keys, the editor has\n%.150s", got)
	}
	const first = "name: blog\n" + smallCampaign
	b.fill("textarea", first)
	b.sendTwice(".saving button")
	b.shows("h1", "blog")

	b.open(d.URL + "/campaigns/blog/edit")
	b.fill("textarea", first+"users: 2\n")
	b.sendTwice(".saving button")
	b.send(`a[href$="/edit"]`)
	b.fill("textarea", first+"users: 3\n")
	d.visit(http.StatusOK, "/campaigns/blog/edit", "source", first+"rate: 5\n")
	b.send(".saving button")
	b.shows("#theirs mark", "rate: 5")
	d.hasSource(first + "rate: 5\n")
	b.send(".saving button")
	d.hasSource(first + "users: 3\n")

	b.send(`a[href$="/edit"]`)
	d.visit(http.StatusOK, "/campaigns/blog/delete", "", "")
	b.send(".saving button")
	b.shows("[role=alert]", "deleted")
	b.send(".saving button")
	d.hasSource(first + "users: 3\n")
}

func TestBrowserLaunchesSchedulesAndDeletesOnce(t *testing.T) {
	t.Setenv("TZ", "Pacific/Auckland")
	d, b := startDashboard(t, 0, ""), openTab(t)
	d.storeGate(0, "blog", result.Regression)
	d.visit(http.StatusOK, "/campaigns", "name", "blog", "source", smallCampaign)
	count := func(what string, selector, want string) {
		t.Helper()
		if got := b.await(fmt.Sprintf(`"" + document.querySelectorAll(%q).length`, selector)); got != want {
			t.Errorf("%s: the page has %s of %s", what, got, selector)
		}
	}
	b.open(d.URL + "/campaigns/blog")
	b.click("#schedules summary")
	b.fill("#schedules [name=kind]", "gate")
	b.fill("[name=cron]", "30 2 * * 7")
	b.send("#schedules .primary")
	b.shows("#schedules [role=alert]", "Pin a baseline")
	b.await(`document.querySelector("[name=zone]").options.length > 300`)
	b.fill("#schedules [name=kind]", "run")
	b.sendTwice("#schedules .primary")
	b.shows("#schedules li", "30 2 * * 7 Pacific/Auckland")
	count("after a double click", "#schedules li", "1")
	b.sendTwice("#launch .primary")

	for _, button := range []string{"#schedules li button", ".cancel button"} {
		b.open(d.URL + "/campaigns/blog")
		count("after a double click", ".job", "1")
		b.fill("#launch [name=time]", "soon")
		b.send("#launch .primary")
		b.shows("#launch [role=alert]", "time")
		b.sendTwice(button)
		b.shows("h1", "blog")
		count("after it was pressed", button, "0")
	}

	b.send("#launch .primary")
	b.open(d.URL + "/campaigns/blog/edit")
	b.click("summary")
	b.sendTwice("details button")
	b.shows("h1", "No campaigns yet")
	_, active, err := d.db.Jobs(t.Context(), store.Filter{States: []string{result.Queued}})
	if metrics := d.visit(http.StatusOK, "/metrics").Text(); err != nil || active > 0 || strings.Contains(metrics, "blog") {
		t.Errorf("%d jobs are still queued (%v), or the campaign is still in\n%s", active, err, metrics)
	}
	d.shows(d.crawl()["/campaigns/blog"], ".meta", "has been deleted")
}
