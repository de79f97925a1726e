package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
)

func crawlTracker(t *testing.T) (w written, a, elsewhere *app) {
	useAccount(t, password)
	elsewhere = serve(t, http.NotFoundHandler())
	a = serve(t, tracker(elsewhere.URL))
	o := a.options("/login")
	o.Settings.Exclude = []string{"/admin/**"}
	return crawled(t, o), a, elsewhere
}

func TestCrawlSendsNothingThatMayDoHarm(t *testing.T) {
	w, a, elsewhere := crawlTracker(t)
	same(t, "what another origin got", elsewhere.asked(""), "[]")
	same(t, "the writes", a.asked("POST"), "[POST /session]")
	for _, text := range []string{"logout", "delete", "flip", "poke", "trash", "archive", "admin", "/new", ".csv", ".pdf", "/feed"} {
		same(t, "the requests with "+text, a.asked(text), "[]")
	}
	// Only its redirect shows that this one changes something.
	same(t, "the requests to a route that redirects", len(a.asked("/x")), "1")
	holds(t, w.Summary(), `GET /logout: its path says "logout"`, "GET /tickets/{ticket}/flip: its user is asked to confirm it",
		"GET /orders/{order}/x: it was redirected", `GET /teams/{team}/archive: its path says "archive"`)
	for _, secret := range []string{password, formToken, feedKey} {
		if strings.Contains(w.text+w.Summary(), secret) {
			t.Errorf("%s is shown in\n%s%s", secret, w.text, w.Summary())
		}
	}
}

func TestCrawlFoldsPagesIntoRoutes(t *testing.T) {
	w, a, _ := crawlTracker(t)
	same(t, "the routes", w.routes(), "[/ /calendar /search /teams /teams/{team} /teams/{team}/notes/{note} /tickets /tickets.csv /tickets/{ticket}]")
	same(t, "exclude", w.Exclude, "[/admin/** GET /tickets.csv]")
	holds(t, w.Summary(), "skipped /broken: its HTML cannot be parsed", "skipped /failing/*: the app answered 500", "skipped /away: it redirects to outside the target")
	same(t, "the tries of a failing route", len(a.asked("/failing/")), fmt.Sprint(maxTries))
	if endless := slices.Concat(a.asked("month="), a.asked("page=")); len(endless) > maxOptionTries {
		t.Errorf("followed the calendar and the pager: %v", endless)
	}
	pages := slices.DeleteFunc(a.asked("GET /"), func(request string) bool {
		return request == "GET /" || request == "GET /login" || request == "GET "+w.Auth.Canary.Get
	})
	slices.Sort(pages)
	if len(slices.Compact(slices.Clone(pages))) != len(pages) {
		t.Errorf("asked for a page twice: %v", pages)
	}
	if w.Auth.Canary.Get == "" {
		t.Errorf("no canary in\n%s", w.text)
	}

	tickets := w.read(t, "/tickets/{ticket}").Values["ticket"].([]any)
	if tickets[0] != 7 || len(tickets) != heavyRecords {
		t.Errorf("the tickets are %v, want the one with many notes first, and a few others", tickets)
	}
	notes := w.read(t, "/teams/{team}/notes/{note}").Values
	for _, note := range notes["note"].([]any) {
		if !strings.HasPrefix(note.(string), notes["team"].(string)) {
			t.Errorf("%v is no note of the team %v", note, notes["team"])
		}
	}
}

func TestCrawlTakesParametersFromFormsAndLinks(t *testing.T) {
	w, _, _ := crawlTracker(t)
	tickets := w.read(t, "/tickets")
	same(t, "the query", tickets.Query, "map[apply:1 c[]:map[$some:[title body links]] days:1..90 group:[owner state] "+
		"kind:map[$some:[bug idea]] page:1..1000 per_page:[25 100] sort:[title -updated] view:[board list]]")
	same(t, "what is required", tickets.Required, "[apply]")
	search := w.read(t, "/search")
	same(t, "the first word", search.Query["q"].([]any)[0], "invoice")
	same(t, "what a search requires", search.Required, "[q]")
	same(t, "a parameter that changes nothing", w.read(t, "/teams").Query, "map[]")
}

func TestFailedLoginSaysWhatTheAppAnswered(t *testing.T) {
	a := serve(t, tracker("http://127.0.0.1:1"))
	for _, c := range []struct{ login, password, want string }{
		{"/login", "not-the-password", `the app answered 200 OK and said "Wrong name or password: ***"`},
		{"/login", "", "set TARGET_USER and TARGET_PASSWORD"},
		{"http://localhost:1/login", password, "takes a path on the target"},
		{"", password, "add --login /login"},
	} {
		useAccount(t, c.password)
		_, err := Campaign(t.Context(), a.options(c.login))
		if !fault.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with --login %q: %v, want %s", c.login, err, c.want)
		}
	}
	same(t, "the tries of a wrong password", a.asked("POST"), "[POST /session]")
	_, err := Campaign(t.Context(), serve(t, http.NotFoundHandler()).options("/signin"))
	holds(t, fmt.Sprint(err), "no login form at /signin, where the app answered 404 Not Found")
}

func TestLoginIsRenewedAfterALinkThatEndsIt(t *testing.T) {
	useAccount(t, password)
	var isEnded atomic.Bool
	inner := tracker("http://127.0.0.1:1")
	a := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/session" {
			isEnded.Store(false)
		} else if isEnded.Load() && r.URL.Path != "/login" {
			r.Header.Del("Cookie")
		}
		inner.ServeHTTP(w, r)
		isEnded.CompareAndSwap(false, r.URL.Path == "/calendar")
	}))
	w := crawled(t, a.options("/login"))
	holds(t, w.Summary(), "skipped /calendar: the login was lost after it")
	w.read(t, "/tickets/{ticket}")
}

func TestFolding(t *testing.T) {
	table := func(heading string) string { return "<table><thead><tr><th>" + heading + "</thead></table>" }
	for name, c := range map[string]struct {
		page func(r *http.Request) string
		want string
	}{
		"a menu of pages that look alike stays apart": {func(*http.Request) string {
			return "<nav>" + listOf("/my/%s", "news", "files", "tasks", "mail") + "</nav><p>Nothing here</p>"
		}, "[/ /my/files /my/mail /my/news /my/tasks]"},
		"lists with other columns stay apart": {func(r *http.Request) string {
			return listOf("/admin/%s/", "orders", "books", "shops") + table(r.URL.Path)
		}, "[/ /admin/books/ /admin/orders/ /admin/shops/]"},
		"two records with the same routes below them fold": {func(r *http.Request) string {
			if parts := strings.Split(r.URL.Path, "/"); len(parts) == 3 {
				return `<nav class="repo">` + listOf(r.URL.Path+"/%s", "code", "bugs", "wiki", "stats") + "</nav>"
			}
			return listOf("/repos/%s", "tools", "site")
		}, "[/ /repos/{repo} /repos/{repo}/bugs /repos/{repo}/code /repos/{repo}/stats /repos/{repo}/wiki]"},
		"a script's pages are told apart by their query": {func(*http.Request) string {
			return listOf("/index.php?do=show&id=%s", "start", "faq") + listOf("/index.php?do=%s", "recent", "index")
		}, "[/ /index.php index /index.php recent /index.php show id]"},
		"two owners of such records fold too": {func(r *http.Request) string {
			if parts := strings.Split(r.URL.Path, "/"); len(parts) == 3 {
				return `<nav class="repo">` + listOf(r.URL.Path+"/%s", "code", "bugs", "wiki", "stats") + "</nav>"
			}
			return listOf("/%s", "ann/tools", "acme/site")
		}, "[/ /{name}/{name2} /{name}/{name2}/bugs /{name}/{name2}/code /{name}/{name2}/stats /{name}/{name2}/wiki]"},
		"files and their folders are records": {func(*http.Request) string {
			return listOf("/code/blame/main/%s", "lib", "main.go", "README.md") + listOf("/code/blame/main/lib/%s", "util.go") +
				listOf("/code/%s/main/main.go", "raw") + `<p><a href="/code/_new/main/lib">Write</a></p>`
		}, "[/ /code/blame/main/{file}]"},
		"a page with its own form is no record": {func(*http.Request) string {
			return listOf("/w.php?title=%s", "Bulbs", "Roses") + `<form action="/w.php"><input type="hidden" name="title" value="Find"><input name="q"></form>` +
				`<p><a href="/w.php?title=Log&page=Bulbs">Log</a></p>`
		}, "[/ /w.php Find /w.php title]"},
		"an endless tree ends": {func(r *http.Request) string {
			if r.URL.Path == "/" {
				return `<a href="/tree">Files</a>`
			}
			return `<div class="folder"><a href="` + r.URL.Path + `/sub">sub</a></div>`
		}, "[/ /tree /tree/sub]"},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, "the routes", crawled(t, serve(t, pages(c.page)).options("")).routes(), c.want)
		})
	}
}

func TestHeavyRecordsComeFirst(t *testing.T) {
	for name, c := range map[string]struct{ list, long string }{
		"by its count":    {list: `<p><a href="/posts/23">Hello</a> 150 comments</p><p><a href="/posts/9">Old</a> 900 days ago</p>`},
		"by its badge":    {list: `<p><a href="/posts/23"><svg></svg>150</a> <a href="/posts/9"><svg></svg>2</a> <a href="/posts/39"><b>39</b></a></p>`},
		"by its mentions": {list: strings.Repeat(`<p><a href="/posts/23">See</a></p>`, 5)},
		"by its size":     {long: "/posts/23"},
	} {
		t.Run(name, func(t *testing.T) {
			a := serve(t, pages(func(r *http.Request) string {
				switch r.URL.Path {
				case "/":
					return listOf("/posts/%s", numbers(1, 40)...) + c.list
				case c.long:
					return strings.Repeat("text ", 1000)
				}
				if c.long != "" && r.URL.Path[len(r.URL.Path)-1]%2 == 0 {
					return strings.Repeat("text ", 30)
				}
				return strings.Repeat("text ", 20)
			}))
			same(t, "the first post", crawled(t, a.options("")).read(t, "/posts/{post}").Values["post"].([]any)[0], "23")
			if fetched := len(a.asked("/posts/")); fetched > 30 || c.long == "" && fetched > leastSurvey {
				t.Errorf("fetched %d posts", fetched)
			}
		})
	}
}

func TestOnlyRecordsThatGiveContentAreListed(t *testing.T) {
	a := serve(t, pages(func(r *http.Request) string {
		if r.URL.Path == "/" {
			return listOf("/posts/%s", numbers(1, 300)...)
		}
		return map[string]string{"/posts/1": "a", "/posts/3": "b", "/posts/299": "c"}[r.URL.Path]
	}))
	same(t, "the posts", crawled(t, a.options("")).read(t, "/posts/{post}").Values["post"], "[1 3 299]")
}

func TestOneFormOnTwoRoutesIsSearchedOnce(t *testing.T) {
	w := crawled(t, serve(t, pages(func(r *http.Request) string {
		if r.URL.Path == "/" {
			return listOf("%s/tickets", "", "/teams/1", "/teams/2")
		}
		return strings.Replace(ticketForm, "/tickets", r.URL.Path, 1)
	})).options(""))
	same(t, "the parameters of the list", len(w.read(t, "/tickets").Query), "6")
	same(t, "the parameters of a team's list", w.read(t, "/teams/{team}/tickets").Query, "map[apply:1]")
}

func TestCrawlFindsADescriptionAndFollowsJSON(t *testing.T) {
	documents := map[string]string{
		"/shop/v3/api-docs": `{"openapi": "3.0.0", "info": {"title": "a", "version": "1"}, "paths": {"/stock": {"get": {"responses": {}}}}}`,
		"/shop":             `{"books": "http://HOST/shop/books", "outside": "http://HOST/other", "file": "/shop/etc"}`,
		"/shop/books":       `{"next": "/shop/books?offset=20", "items": [{"url": "/shop/books/1"}, {"url": "/shop/books/2"}]}`,
		"/shop/books/1":     `{}`,
		"/shop/hidden":      `{"self": "/shop/hidden/1"}`,
		"/shop/hidden/1":    `{}`,
	}
	a := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if documents[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, strings.ReplaceAll(documents[r.URL.Path], "HOST", r.Host))
	}))
	o := a.options("")
	o.Target.Path, o.Sources = "/shop", []string{filepath.Join(t.TempDir(), "urls.txt")}
	if err := os.WriteFile(o.Sources[0], []byte("/hidden\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	w := crawled(t, o)
	same(t, "the routes", w.routes(), "[/ /books /books/{book} /hidden /hidden/{hidden} /stock]")
	same(t, "the book that exists", w.read(t, "/books/{book}").Values["book"], "1")
	same(t, "the requests outside the base path", a.asked("/other"), "[]")
}

func TestCrawlKeepsToItsConfinement(t *testing.T) {
	useAccount(t, password)
	a := serve(t, tracker("http://127.0.0.1:1"))
	staging, _ := campaign.ParseAllowance("staging.example.com")
	o := a.options("/login")
	o.Confine = &campaign.Confinement{Targets: []campaign.Allowance{staging}, Env: []string{UserVariable, PasswordVariable}}
	_, err := Campaign(t.Context(), o)
	holds(t, fmt.Sprint(err), "--allow-target")
	o.Confine = &campaign.Confinement{}
	_, err = Campaign(t.Context(), o)
	holds(t, fmt.Sprint(err), "--allow-env")
	o.Confine.Env, o.Sources = []string{UserVariable, PasswordVariable}, []string{"urls.txt"}
	_, err = Campaign(t.Context(), o)
	holds(t, fmt.Sprint(err), "reads no file")
	same(t, "the requests", a.asked(""), "[]")
	o.Sources = nil
	crawled(t, o).read(t, "/tickets")
}

func TestCrawlEndsWithItsTimeOrItsContext(t *testing.T) {
	a := serve(t, pages(func(*http.Request) string { return `<a href="/next">Next</a>` }))
	o := a.options("")
	o.Time = time.Nanosecond
	w := crawled(t, o)
	holds(t, strings.Join(w.Sources[0].Warnings, "\n"), "the crawl ended early")
	holds(t, w.text, "# Seen, but not fetched\n  - get: /next")

	hanging := serve(t, pages(func(r *http.Request) string {
		if r.URL.Path == "/next" {
			<-r.Context().Done()
		}
		return `<a href="/next">Next</a>`
	})).options("")
	hanging.Time = time.Second
	holds(t, crawled(t, hanging).text, "# Seen, but not fetched\n  - get: /next")

	ctx, cancel := context.WithCancel(t.Context())
	o.Time, o.Progress = 0, func(int) { cancel() }
	if _, err := Campaign(ctx, o); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: %v", err)
	}
	same(t, "the requests for the second page", a.asked("/next"), "[]")
}

func TestASmallRecordAmongLargeOnesEndsTheSearchForALarger(t *testing.T) {
	a := serve(t, pages(func(r *http.Request) string {
		switch {
		case r.URL.Path == "/":
			return listOf("/posts/%s", numbers(1, 60)...)
		case strings.ContainsAny(r.URL.Path[len(r.URL.Path)-1:], "37"):
			return strings.Repeat("text ", 20)
		}
		return strings.Repeat("text ", 1000+100*int(r.URL.Path[len(r.URL.Path)-1]%2))
	}))
	crawled(t, a.options(""))
	if fetched := len(a.asked("/posts/")); fetched > 20 {
		t.Errorf("fetched %d posts", fetched)
	}
}
