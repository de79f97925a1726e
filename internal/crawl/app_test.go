package crawl

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/importer"
)

// app is a server that notes what it is asked.
type app struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, handler http.Handler) *app {
	a := &app{}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		a.requests = append(a.requests, r.Method+" "+r.URL.RequestURI())
		a.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(a.Close)
	return a
}

// asked returns the requests that hold a text.
func (a *app) asked(text string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.requests), func(request string) bool { return !strings.Contains(request, text) })
}

func (a *app) options(login string) Options {
	target, _ := url.Parse(a.URL)
	return Options{Target: target, Login: login}
}

// pages serves the HTML that a function gives for each request, and 404 where that is empty.
func pages(body func(r *http.Request) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := body(r)
		if text == "" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, "<!doctype html><body>", text)
	})
}

func listOf(format string, words ...string) string {
	var b strings.Builder
	for _, word := range words {
		fmt.Fprintf(&b, `<li><a href="%s">%s</a></li>`, fmt.Sprintf(format, word), word)
	}
	return "<ul>" + b.String() + "</ul>"
}

func numbers(from, to int) (texts []string) {
	for n := from; n <= to; n++ {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

const (
	password  = "correct-horse-1"
	formToken = "Zk3j9QpX2mVb7LwR4tYc8NsD"
	feedKey   = "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432"
)

func useAccount(t *testing.T, password string) {
	t.Setenv(UserVariable, "ann")
	t.Setenv(PasswordVariable, password)
}

const loginForm = `<title>Sign in</title><form method="post" action="/session"><input type="hidden" name="utf8" value="✓">
	<input type="hidden" name="csrf" value="` + formToken + `"><input name="log"><input type="password" name="pwd">
	<input type="checkbox" name="remember"><button name="go" value="1">Sign in</button></form>`

// tracker is an app with a login, and with the traps that a crawl meets. elsewhere is another origin.
func tracker(elsewhere string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "form", Value: formToken})
		fmt.Fprint(w, "<!doctype html>", loginForm)
	})
	mux.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie("form")
		switch {
		case err != nil || cookie.Value != r.FormValue("csrf"):
			http.Error(w, "forged", http.StatusForbidden)
		case r.FormValue("log") != "ann" || r.FormValue("pwd") != password || r.FormValue("go") != "1":
			fmt.Fprint(w, "<!doctype html><p>Wrong name or password: ", r.FormValue("pwd"), "</p>", loginForm)
		default:
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "ann"})
			http.Redirect(w, r, "/", http.StatusFound)
		}
	})
	inside := http.NewServeMux()
	inside.Handle("/", pages(func(r *http.Request) string { return trackerPage(r, elsewhere) }))
	inside.Handle("/broken", pages(func(*http.Request) string { return strings.Repeat("<div>", 600) }))
	inside.Handle("/away", http.RedirectHandler(elsewhere, http.StatusMovedPermanently))
	inside.Handle("/orders/{id}/x", http.RedirectHandler("/", http.StatusFound))
	inside.HandleFunc("/failing/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("session"); err != nil {
			http.Redirect(w, r, "/login?next=/", http.StatusFound)
			return
		}
		inside.ServeHTTP(w, r)
	})
	return mux
}

const ticketForm = `<form action="/tickets"><input type="hidden" name="utf8" value="✓"><input type="hidden" name="apply" value="1">
	<select name="group"><option value="">None<option>owner<option>state</select>
	<span><select name="available_columns" multiple><option>body<option>links</select></span>
	<span><select name="c[]" multiple><option>title</select></span>
	<input type="checkbox" name="kind" value="bug"><input type="checkbox" name="kind" value="idea">
	<input type="radio" name="view" value="list"><input type="radio" name="view" value="board" checked>
	<input type="number" name="days" min="1" max="90"><input type="submit" name="commit" value="Apply"></form>`

func trackerPage(r *http.Request, elsewhere string) string {
	menu := `<nav><a href="/tickets">Tickets</a> <a href="/teams">Teams</a> <a href="/calendar">Calendar</a> <a href="/logout">Leave</a>
		<form action="/search"><input name="q"></form></nav>`
	switch path := strings.Split(r.URL.Path, "/")[1:]; {
	case r.URL.Path == "/":
		return menu + `<p>The invoice is late</p><p>Another invoice has a wrong total</p><p>Print the invoice with its total</p>
			<a href="` + elsewhere + `/x">Partner</a> <a href="/away">Partner</a> <a href="/broken">Report</a> <a href="/admin/users">Users</a>
			<a href="/feed?key=` + feedKey + `">Feed</a> <a href="/tickets/new">Write</a> <a href="/tickets.csv">CSV</a> <a href="/tickets.pdf">PDF</a>
			<a href="/tickets/7#note-1">a</a> <a href="/tickets/7#note-2">b</a> <a href="/tickets/7#note-3">c</a>
			<a href="/teams?ref=home">Teams</a> <a href="/teams?ref=top">Teams</a>` + listOf("/failing/%s", numbers(1, 20)...) + listOf("/orders/%s/x", "1", "2", "3")
	case r.URL.Path == "/tickets":
		page, _ := strconv.Atoi(r.FormValue("page"))
		return menu + ticketForm + listOf("/tickets/%s", numbers(page*20+1, page*20+20)...) + listOf("?sort=%s", "title", "-updated") +
			listOf("?per_page=%s", "25", "100") + fmt.Sprintf(`<a href="?page=%d">Next</a>`, page+1)
	case path[0] == "tickets" && len(path) == 2:
		return menu + fmt.Sprintf(`<h1>Ticket</h1><a href="%[1]s/delete">x</a> <a href="%[1]s/flip" data-confirm="Sure?">Flip</a>
			<a href="%[1]s/poke" data-method="post">Poke</a> <a href="%[1]s?action=trash">x</a>`, path[1])
	case r.URL.Path == "/calendar":
		month, _ := strconv.Atoi(r.FormValue("month"))
		return menu + fmt.Sprintf(`<h1>%d</h1><a href="?month=%d">Later</a>`, month, month+1)
	case r.URL.Path == "/teams":
		return menu + listOf("/teams/%s", "red", "green", "blue", "amber", "grey")
	case path[0] == "teams" && len(path) == 2:
		return menu + `<div class="team"><h2>Team</h2></div>` + listOf("/teams/"+path[1]+"/notes/%s", path[1]+"-note-1", path[1]+"-note-2", path[1]+"-note-3") +
			`<a href="/teams/` + path[1] + `/archive">Old</a>`
	case path[0] == "teams" && len(path) == 4 && strings.HasPrefix(path[3], path[1]):
		return menu + "<article>A note</article>"
	case r.URL.Path == "/search":
		return menu + "<p>Results</p>"
	}
	return ""
}

// entry is a request of a written campaign.
type entry struct {
	Name, Get, Post string
	Values, Query   map[string]any
	Required        []string
}

// written is a campaign's text, taken apart.
type written struct {
	*importer.Result `yaml:"-"`
	text             string
	Exclude          []string
	Requests, Writes []entry
	Auth             struct {
		Canary  entry
		Headers map[string]string
	}
}

func crawled(t *testing.T, o Options) written {
	t.Helper()
	result, err := Campaign(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	w := written{Result: result, text: string(result.Campaign("test"))}
	if _, err := campaign.Parse("test.yaml", []byte(w.text), campaign.Options{}); err != nil {
		t.Fatalf("%v in\n%s", err, w.text)
	}
	if err := yaml.Unmarshal([]byte(w.text), &w); err != nil {
		t.Fatal(err)
	}
	return w
}

// routes returns the reads by their names, in order of the alphabet.
func (w written) routes() (routes []string) {
	for _, e := range w.Requests {
		if e.Name != "" {
			e.Get = strings.TrimPrefix(e.Name, "GET ")
		}
		routes = append(routes, e.Get)
	}
	slices.Sort(routes)
	return routes
}

func (w written) read(t *testing.T, route string) entry {
	t.Helper()
	i := slices.IndexFunc(w.Requests, func(e entry) bool { return e.Get == route || e.Name == "GET "+route })
	if i < 0 {
		t.Fatalf("no read %s in\n%s", route, w.text)
	}
	return w.Requests[i]
}

// same compares a value with its text.
func same(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s is %v, want %s", what, got, want)
	}
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from\n%s", want, text)
		}
	}
}
