package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func page(path, markup string) [3]string { return [3]string{path, "text/html", markup} }

func logOf(lines ...string) string {
	var b strings.Builder
	for _, line := range lines {
		address, status, _ := strings.Cut(line, " ")
		fmt.Fprintf(&b, "192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] \"GET %s HTTP/1.1\" %s 0\n", address, status)
	}
	return b.String()
}

func described(path, operation string) string {
	return fmt.Sprintf(`{"openapi": "3.1.0", "paths": {%q: {"get": {%s}}}}`, path, operation)
}

func TestReadsThatMayDoHarmAreHeld(t *testing.T) {
	for name, c := range map[string]struct {
		sources []string
		// on and held are the names of the reads that are sent, and of those that are not.
		on, held string
	}{
		"one action among others": {
			[]string{"/post.php?post=7&action=edit\n/post.php?post=7&action=trash"}, "GET /post.php edit", "GET /post.php trash",
		},
		"a URL to fetch":             {[]string{"/posts\n/preview?u=https://a.test/"}, "GET /posts", "GET /preview"},
		"a year is no record":        {[]string{"/archive/2024\n/trash"}, "GET /archive/{id}, GET /trash", ""},
		"only ever redirected":       {[]string{logOf("/o/7/zap 302", "/o/8/zap 500", "/old 301")}, "GET /old", "GET /o/{id}/zap"},
		"redirected when logged out": {[]string{logOf("/home 302", "/home 200")}, "GET /home", ""},
		"redirected with one key":    {[]string{logOf("/cart 200", "/cart?plus=7 302")}, "GET /cart", "GET /cart (2)"},
		"a log speaks for a list":    {[]string{"/o/7/zap", logOf("/o/7/zap 302")}, "", "GET /o/{id}/zap"},
		"a log speaks for a description": {
			[]string{described("/zap", ""), logOf("/zap 302")}, "", "GET /zap",
		},
		"a link that asks first": {
			[]string{archive(page("/", `<a href="/o/7/zap" data-confirm="Sure?">Go</a>`), [3]string{"/o/9/zap"})}, "GET /", "GET /o/{id}/zap",
		},
		"the two sides of a switch": {
			[]string{archive(page("/", `<a href="/u/7/flip">Disable</a><a href="/u/8/flip">Turn on</a>`), [3]string{"/u/8/flip"})},
			"GET /", "GET /u/{id}/flip",
		},
		"a link that is sent as POST": {
			[]string{archive(page("/", `<a href="/zap?id=7" data-method="post">Go</a>`), [3]string{"/zap?id=7"})}, "GET /", "GET /zap",
		},
		"a page that shares its URL with DELETE": {
			[]string{archive(page("/p/7", `<a href="/p/7" data-method="delete" data-confirm="?">Delete</a>`))}, "GET /p/{id}", "",
		},
		"a record whose title is a command": {
			[]string{archive(page("/", `<a href="/i/7">Remove old API</a><a href="/i/8">Slow start</a>`), [3]string{"/i/7"})}, "GET /, GET /i/{i}", "",
		},
		"forms that nobody sent": {
			[]string{archive(page("/", `<form action="/bye"><input name="why"><button>Close my account</button></form>
				<form action="/find"><input name="q"><button>Search</button></form>`))}, "GET /, GET /find", "GET /bye",
		},
		"an operation's summary": {[]string{described("/u/{id}", `"summary": "Deletes a user"`), "/u/7"}, "", "GET /u/{id}"},
		"a described URL": {
			[]string{described("/card", `"parameters": [{"name": "page", "in": "query", "schema": {"type": "string", "format": "uri"}}]`)}, "", "GET /card",
		},
		"a path variable's value": {
			[]string{`{"item": [{"request": {"url": {"raw": "/p/7/:verb", "variable": [{"key": "verb", "value": "trash"}]}}}]}`}, "", "GET /p/{p_id}/{verb}",
		},
		"a URL among GraphQL's variables": {
			[]string{`curl a.test/q --json '{"query": "query Card($u: String) {card(u: $u)}", "variables": {"u": "https://a.test/"}}'`}, "", "Card",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := importText(t, c.sources...)
			var held []string
			for _, h := range r.Held {
				held = append(held, h.Endpoint)
				if !strings.Contains(r.Summary(), h.Endpoint+": "+h.Reason) || !strings.Contains(string(r.Campaign("x")), h.Reason) {
					t.Errorf("%v is not listed in\n%s", h, r.Summary())
				}
			}
			if on := strings.Join(r.Reads(), ", "); on != c.on || strings.Join(held, ", ") != c.held {
				t.Errorf("on: %s; held: %v", on, r.Held)
			}
		})
	}
}

func TestAReadGoesWithoutItsHarmfulValues(t *testing.T) {
	r := importText(t, described("/p/{id}/{view}", `"parameters": [
		{"name": "view", "in": "path", "schema": {"enum": ["raw", "trash"]}},
		{"name": "mode", "in": "query", "schema": {"enum": ["full", "delete"]}},
		{"name": "purge", "in": "query", "schema": {"type": "boolean"}}]`))
	got := entries(t, r)[0]
	if !strings.HasSuffix(got, "view: raw}, query: {mode: full}") || got[0] == '!' {
		t.Errorf("got %s", got)
	}
	if note := "some values of view, some values of mode, purge"; !strings.Contains(string(r.Campaign("x")), note) {
		t.Errorf("the campaign does not name %s", note)
	}
}

func TestValuesThatAreHarmlessApartAreNotSentTogether(t *testing.T) {
	got := entries(t, importText(t, "/p?mode=trash\n/p?mode=full&id=7"))
	if want := []string{"get: /p, query: {mode: full, id: 1..12}"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
