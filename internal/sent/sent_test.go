package sent_test

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
)

func TestADifferenceHasTheValueThatTheTwinSent(t *testing.T) {
	get := func(urls ...string) (requests []result.Request) {
		for _, url := range urls {
			requests = append(requests, result.Request{Method: "GET", URL: url})
		}
		return requests
	}
	post := func(cart, body string) []result.Request {
		return append([]result.Request{{Method: "POST", URL: "/carts/" + cart, Body: body}}, get("/carts/"+cart+"/total")...)
	}
	for _, c := range []struct {
		slow, fast      []result.Request
		described, want string
	}{
		{get("/issues/29998?tab=all"), get("/issues/29995?tab=all"), "with issue=<another>", "with issue=29995"},
		{get("/p/1/wiki/Long"), get("/p/1/wiki/Sh%C3%B6rt"), "with page=<another>", "with page=Shört"},
		{get("/search?q=aaab&n=1"), get("/search?q=x+%26z&n=1"), "with q=<random>", "with q=x &z"},
		{get("/search?q=aaab"), get("/search?q=" + strings.Repeat("x", 900)), "with q=<all equal but the last>", "with q=" + strings.Repeat("x", 39) + "… (900 characters)"},
		{post("7", `{"tags":[1,1]}`), post("8", `{"tags":[]}`), "with tags=<length 0> in POST /carts/{id}", "with tags=[] in POST /carts/{id}"},
		{get("/a?limit=900"), get("/a?limit=9"), "with limit=9", "with limit=9"},
		{get("/a"), get("/a"), "with id=<another>", "with id=<another>"},
	} {
		f := result.Finding{Slow: result.Side{Requests: c.slow}, Fast: result.Side{Requests: c.fast}, Difference: c.described}
		if got := sent.Difference(f); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
