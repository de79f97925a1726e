package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gaprof/gaprof/examples"
	"github.com/gaprof/gaprof/internal/hooks"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

// With this variable, the test binary is `gaprof exec`.
const asExec = "GAPROF_TEST_EXEC"

func TestMain(m *testing.M) {
	if os.Getenv(asExec) != "" {
		os.Exit(hooks.Run(os.Args[1:], os.Stdout, os.Stderr))
	}
	apptest.Main(m)
}

// tab is a page in Chromium. Whatever it writes to its console fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.IgnoreCertErrors, chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, giveUp := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			// A refused form has a status of 4xx, of which Chromium takes note.
			isRefusal := strings.Contains(fmt.Sprint(message), "responded with a status of 4") && !strings.Contains(message.URL, "/static/")
			if message.Type != chromedp.ConsoleDebug && message.Type != chromedp.ConsoleInfo && !isRefusal {
				t.Errorf("the console of %s has %s", message.URL, message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		quit()
		giveUp()
		<-read
	})
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// await returns the value of an expression once that is neither false nor empty, on whichever page is shown by then.
func (b tab) await(expression string) string {
	b.t.Helper()
	for range 2400 {
		if value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`String(document.readyState == "complete" && (`+expression+`) || "")`)); err == nil && value != "" {
			return value
		}
		time.Sleep(50 * time.Millisecond)
	}
	shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
	b.t.Fatalf("%s never held; the page has\n%s", expression, shown)
	return ""
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b tab) click(selector string) {
	b.t.Helper()
	b.await(element(selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) fill(selector, text string) {
	b.t.Helper()
	quoted, _ := json.Marshal(text)
	b.await(element(selector) + ".value = " + string(quoted))
}

// shows waits until an element has a text.
func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s?.textContent.includes(%q)", element(selector), text))
}

func (b tab) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
}

// send presses a button, and waits for the page that it leads to.
func (b tab) send(selector string) {
	b.t.Helper()
	b.await("window.isOld = true")
	b.click(selector)
	b.await("!window.isOld")
}

// fitsAPhone checks that on a screen of 360 pixels nothing makes the page wider, and that no time, line or status is beyond its edge.
func (b tab) fitsAPhone() {
	b.t.Helper()
	b.await(`document.querySelectorAll("details").forEach(d => d.open = true) ?? document.documentElement.classList.contains("script")`)
	const beyond = `[...document.querySelectorAll("time, .badge, .place, .figure, .top a, button")]
		.filter(e => e.checkVisibility() && e.getBoundingClientRect().right > 360.5).map(e => e.outerHTML.slice(0, 60) + " in " + e.closest("section")?.firstElementChild.textContent.slice(0, 30))`
	if got := b.await(`[document.documentElement.scrollWidth, ...` + beyond + `.slice(0, 3)].join("\n")`); got != "360" {
		b.t.Errorf("the width of %.60s, and what is beyond its edge: %s", b.await("location.pathname"), got)
	}
}

func TestBrowserLaunchesTheShopWatchesItAndOpensAFinding(t *testing.T) {
	b := openTab(t)
	shop, _ := apptest.Shop(t)
	for name, value := range shop.Env {
		t.Setenv(name, value)
	}
	d := startDashboard(t, 1, token)
	source, err := fs.ReadFile(examples.Shop, "shop/campaign.yaml")
	d.must(err)
	// Two causes, either of which will do, at a rate that makes the run last long enough to be watched.
	narrowed, _, _ := strings.Cut(string(source), "\nrequests:")
	causes := map[string]string{"main.verifyWithPartner": "airmiles", "main.(*Store).attachVotes": "votes"}
	narrowed += `
rate: 80
requests:
  - get: /categories
  - get: /coupons
    query: {programme: [welcome, student, staff, airmiles], number: 1..999}
    required: [programme, number]
  - get: /reviews
    query: {limit: 150, include: [nothing, product, excerpt, votes]}
    required: [limit]
`

	b.do(chromedp.Navigate(d.URL))
	b.fill("[name=token]", token)
	b.click("main button")
	b.click(`a[href="/campaigns"]`)
	b.fill("textarea", narrowed)
	b.click(".saving button")
	b.fill("#launch [name=requests]", "400")
	b.fill("#launch [name=time]", "2m")
	b.fill("#launch [name=seed]", "1")
	b.click("#launch button")

	sent := b.await(`location.pathname.startsWith("/runs/") && (window.unmoved = true) && +` + element(".job .meta b") + `.textContent`)
	b.await(`window.unmoved && +` + element(".job .meta b") + `.textContent > ` + sent)
	b.await(element("main:not([data-live]) .meta .is-done"))
	b.do(chromedp.KeyEvent("j"), chromedp.KeyEvent("\r"))
	method := b.await(element("h1.name") + ".textContent")
	marked, blamed := b.await(element(".difference .slow mark")+".textContent"), b.await(element(".frame.blamed text")+".textContent")
	if causes[method] != marked || !strings.HasPrefix(blamed, method) {
		t.Errorf("the page of %s marks the value %q and the frame %q", method, marked, blamed)
	}
	b.click(".fold:has(.flame) > summary")
	b.click(".frame.blamed")
	b.await(element(".frame.blamed") + `.getAttribute("width") == "100%"`)

	b.click(".status summary")
	b.fill("[name=why]", "it is rare")
	b.click(".status button")
	b.await(element(".status .is-accepted") + ` && document.body.innerText.includes("it is rare")`)
}

func TestBrowserFitsHostileTextOnANarrowScreen(t *testing.T) {
	d, b := startDashboard(t, 0, ""), openTab(t)
	d.storeHostile()
	d.visit(http.StatusOK, "/campaigns", "name", "blog", "source", smallCampaign)
	d.visit(http.StatusOK, "/campaigns/blog/launch", "kind", "run")
	b.do(chromedp.EmulateViewport(360, 700))
	for path := range d.crawl() {
		if strings.Contains(path, "?") || strings.Contains(path, "aaaaaaaa") || strings.HasPrefix(path, "/runs/bbbbbbbb/") || strings.HasSuffix(path, "f00002") {
			continue // another of the same kind is shown
		}
		b.do(chromedp.Navigate(d.URL + path))
		b.fitsAPhone()
	}
	b.do(chromedp.Navigate(d.URL + "/findings/f00001"))
	b.click(".fold:has(.heap) > summary")
	b.do(chromedp.Focus(chromedp.CSS(".heap input")))
	b.await(element(`.heap p.now[data-moment="1"]`))
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.await(element(`.heap td[data-moment="0"]`) + ".checkVisibility() && !" + element(`.heap td[data-moment="1"]`) + ".checkVisibility()")
}

func TestBrowserKeepsEqualPartsOfALivePageAndWhatIsTyped(t *testing.T) {
	d, b := startDashboard(t, 0, ""), openTab(t)
	d.visit(http.StatusOK, "/campaigns", "name", "blog", "source", smallCampaign)
	launch := func(seed string) { d.visit(http.StatusOK, "/campaigns/blog/launch", "kind", "run", "seed", seed) }
	launch("1")
	b.do(chromedp.Navigate(d.URL + "/campaigns/blog"))
	b.await(element(".job"))
	b.do(chromedp.Focus(chromedp.CSS("#launch [name=time]")), chromedp.KeyEvent("7m"))
	launch("2")
	d.visit(http.StatusOK, "/campaigns/blog/schedule", "cron", "@daily")
	b.await(element("#schedules li"))
	if typed := b.await(`document.activeElement.value ?? "nothing"`); typed != "7m" {
		t.Errorf("of what was being typed, %s is left", typed)
	}
	if shown := b.await(`document.querySelectorAll(".cancel").length == 2 && document.querySelectorAll(".job").length`); shown != "2" {
		t.Errorf("the page shows %s of two queued jobs", shown)
	}
}

func TestBrowserTurnsThePagesOfAReport(t *testing.T) {
	d, b := startDashboard(t, 0, ""), openTab(t)
	d.storeHostile()
	answer, err := d.Client().Get(d.URL + "/runs/bbbbbbbb/report")
	d.must(err)
	defer answer.Body.Close()
	report, err := io.ReadAll(answer.Body)
	d.must(err)
	file := filepath.Join(t.TempDir(), "report.html")
	d.must(os.WriteFile(file, report, 0o666))

	b.do(chromedp.Navigate("file:///" + strings.TrimPrefix(filepath.ToSlash(file), "/")))
	const shown = `[...document.querySelectorAll("article")].filter(a => a.checkVisibility()).map(a => a.id).join()`
	b.await(shown + ` == "run"`)
	b.click("#findings a")
	b.await(shown + ` == "finding-f00001"`)
	b.do(chromedp.KeyEvent("]"))
	b.await(shown + ` == "finding-f00002"`)
	b.do(chromedp.KeyEvent("u"))
	b.await(shown + ` == "run" && performance.getEntriesByType("resource").length == 0`)
}
