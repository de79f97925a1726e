package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func troubledApp(w http.ResponseWriter, r *http.Request) {
	switch r.Method + " " + r.URL.Path {
	case "POST /login":
		fmt.Fprint(w, `{"token": "tok-en"}`)
	case "GET /posts", "GET /posts/7", "GET /list", "GET /tags":
		fmt.Fprint(w, `{"ids": [7]}`)
	case "GET /picky":
		if r.URL.RawQuery != "size=1" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, "fine")
	case "GET /invalid":
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprintf(w, "n is odd\x1b[2J; %s; sesame; {\"api_key\": \"hush\"}; a1b2c3XkQ9mZp7RtY2wLs8VbN4hJd6Fg0", r.Header.Get("Authorization"))
	case "GET /private":
		http.Redirect(w, r, "/login", http.StatusFound)
	case "GET /moved":
		http.Redirect(w, r, "/posts", http.StatusMovedPermanently)
	case "GET /hang":
		<-r.Context().Done()
	default:
		http.NotFound(w, r)
	}
}

const troubledCampaign = `timeout: 1s
settle: 1s
rate: 100
budget: {requests: 3}
auth:
  login: {post: /login, json: {password: sesame}, save: {token: $.token}}
  headers: {Authorization: "Bearer {token}"}
requests:
  - {get: "/posts/{post}"}
  - {get: /posts, save: {post: "$.ids[*]"}}
  - {get: /picky, query: {size: 0..50}}
  - {get: /invalid, query: {n: 1..20}}
  - {get: /list, expect: $.items}
  - {get: /tags, save: {tag: $.tags}}
  - {get: "/tags/{tag}"}
  - {get: /private}
  - {get: /moved}
  - {get: /hang}
writes: [{post: /mail}]
`

func TestCheck(t *testing.T) {
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		troubledApp(w, r)
		if r.URL.Path == "/mail" {
			t.Error("a write was sent that is not allowed")
		}
	})
	file, _ := campaignFile(t, app.URL, troubledCampaign)
	asJSON := gaprof(t, 1, "check", file, "--json")
	r := document[result.Check](t, asJSON)
	var got []string
	for _, e := range r.Endpoints {
		got = append(got, fmt.Sprint(e.Verdict, " ", e.Status, " ", e.Tries))
	}
	if want := "ok 200 1, ok 200 1, ok 200 2, broken 422 3, broken 200 1, broken 200 1, blocked 0 0, broken 302 1, doubtful 301 1, broken 0 1"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
	if b := r.Budget; b.Enough || b.Least.Requests != 1000 || b.Least.Seconds < 10 || b.Has.Requests != 3 {
		t.Errorf("got %+v", b)
	}
	asText := gaprof(t, 1, "check", file).has(t, "4 of 10 endpoints", "n is odd", "`expect` is not met", "found nothing for {tag}", "no request saved {tag}",
		"redirected to the login", "`follow: true`", "Raise `timeout`", "POST /mail: a write", "no `auth.canary`", "too little")
	for _, hidden := range []string{"tok-en", "sesame", "hush", "a1b2c3", "\x1b"} {
		if strings.Contains(asText.stdout+asJSON.stdout, hidden) {
			t.Errorf("%q is shown in\n%s", hidden, asText.stdout)
		}
	}
	gaprof(t, 0, "check", file, "--only", "/posts/*").has(t, "2 of 2 endpoints")
	file, _ = campaignFile(t, app.URL+"/v2", "requests: [{get: /posts}]")
	gaprof(t, 1, "check", file).has(t, "The base path /v2")
}
