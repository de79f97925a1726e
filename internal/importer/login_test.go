package importer_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/workload"
)

// exchange is a request with its response. Headers are lines. In all of it, @A and @B stand for tokens that are
// different on staging, %A for the first with its percent-escapes, and @USER and @PASSWORD for the account.
type exchange struct {
	request, header, body string
	status                int
	responseHeader, page  string
}

func withTokens() (fill *strings.Replacer, a, b string) {
	a, b = "a1"+rand.Text()+"x9/y8==", "b2"+rand.Text()+"c3d4e5"
	return strings.NewReplacer("@A", a, "%A", url.QueryEscape(a), "@B", b, "@USER", "ann"+b[2:6], "@PASSWORD", "pw"+a[2:12]), a, b
}

func headerLines(text string) (pairs []map[string]string) {
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		pairs = append(pairs, map[string]string{"name": name, "value": value})
	}
	return pairs
}

// record returns the HAR file of some exchanges. A stripped one is as a browser exports it by default.
func record(exchanges []exchange, fill *strings.Replacer, stripped bool) string {
	headers := func(text string) []map[string]string {
		var kept strings.Builder
		for line := range strings.Lines(fill.Replace(text)) {
			if !stripped || !strings.Contains(line, "Cookie: ") && !strings.HasPrefix(line, "Authorization") {
				kept.WriteString(line)
			}
		}
		return headerLines(kept.String())
	}
	var entries []any
	for _, x := range exchanges {
		method, path, _ := strings.Cut(fill.Replace(x.request), " ")
		mediaType := "application/json"
		if strings.HasPrefix(x.page, "<") {
			mediaType = "text/html"
		}
		entries = append(entries, map[string]any{
			"request": map[string]any{
				"method": method, "url": "https://app.example.test" + path, "headers": headers("User-Agent: Mozilla/5.0\n" + x.header),
				"postData": map[string]any{"text": fill.Replace(x.body)},
			},
			"response": map[string]any{
				"status": cmp.Or(x.status, 200), "headers": headers(x.responseHeader),
				"content": map[string]any{"mimeType": mediaType, "text": fill.Replace(x.page)},
			},
		})
	}
	data, _ := json.Marshal(map[string]any{"log": map[string]any{"entries": entries}})
	return string(data)
}

// staging responds to a request only if it has the address, the headers and the body of one of the exchanges.
func staging(exchanges []exchange, fill *strings.Replacer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, x := range exchanges {
			matches := fill.Replace(x.request) == r.Method+" "+r.RequestURI && fill.Replace(x.body) == string(body)
			for _, h := range headerLines(fill.Replace(x.header)) {
				got := r.Header.Get(h["name"])
				matches = matches && (got == h["value"] || h["name"] == "Cookie" && strings.Contains(got, h["value"]))
			}
			if matches {
				for _, h := range headerLines(fill.Replace(x.responseHeader)) {
					w.Header().Add(h["name"], h["value"])
				}
				w.WriteHeader(cmp.Or(x.status, 200))
				fmt.Fprint(w, fill.Replace(x.page))
				return
			}
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
}

const account = `{"user":"@USER","password":"@PASSWORD"}`

func signIn(responseHeader, page string) exchange {
	return exchange{request: "POST /login", body: account, responseHeader: responseHeader, page: page}
}

func orders(header string) exchange {
	return exchange{request: "GET /orders", header: header, page: `[{"total":1}]`}
}

var recordedLogins = map[string][]exchange{
	"field":          {signIn("", `{"data":{"refreshToken":"@A","accessToken":"@B"}}`), orders("Authorization: Bearer @B")},
	"whole body":     {signIn("", "@B"), orders("Authorization: Bearer @B")},
	"within text":    {signIn("", `{"token":"@B"}`), orders(`Authorization: Token token="@B"`)},
	"header":         {signIn("Authorization: Bearer @B", "{}"), orders("Authorization: Bearer @B")},
	"three headers":  {signIn("Access-Token: @A\nClient: @B\nUid: @USER", "{}"), orders("Access-Token: @A\nClient: @B\nUid: @USER")},
	"script cookie":  {signIn("", `{"jwt":"@B"}`), orders("Cookie: app=@B")},
	"query":          {signIn("", `{"token":"@B"}`), {request: "GET /orders?access_token=@B", page: "[1]"}},
	"redirect's URL": {{request: "POST /login", body: account, status: 302, responseHeader: "Location: /#access_token=%A&n=1"}, orders("Authorization: Bearer @A")},
	"exchanged": {
		signIn("Set-Cookie: refresh=@A", "{}"),
		{request: "POST /auth/refresh", header: "Cookie: refresh=@A", page: `{"access":"@B"}`}, orders("Authorization: Bearer @B"),
	},
	"meta tag, renewed by the login": {
		{request: "GET /login", page: `<meta name="csrf-token" content="@A">`, responseHeader: "Set-Cookie: sid=guest"},
		{request: "POST /login", header: "X-CSRF-Token: @A\nCookie: sid=guest", body: account, responseHeader: "Set-Cookie: sid=member"},
		{request: "GET /home", header: "Cookie: sid=member", page: `<meta name="csrf-token" content="@B">`},
		orders("X-CSRF-Token: @B\nCookie: sid=member"),
	},
	"meta tag into a form": {
		{request: "GET /login", page: `<meta name="csrf-token" content="@A">`},
		{request: "POST /login", body: "authenticity_token=%A&user=@USER&password=@PASSWORD", status: 302, responseHeader: "Set-Cookie: sid=member"},
		orders("Cookie: sid=member"),
	},
	"second form of a page": {
		{request: "GET /login", page: `<form action="/locale" method=post><input type=hidden name=_token value="@B"></form>` +
			`<form action="https://app.example.test/login" method=post><input type=hidden name=_token value="@A"></form>`},
		{request: "POST /login", body: "_token=%A&user=@USER&password=@PASSWORD", responseHeader: "Set-Cookie: sid=member"},
		orders("Cookie: sid=member"),
	},
	"script into JSON": {
		{request: "GET /", page: `<script>window.app = {csrfToken: '@A'}</script>`},
		{request: "POST /login", body: `{"user":"@USER","password":"@PASSWORD","meta":{"csrf":"@A"}}`, responseHeader: "Set-Cookie: sid=member"},
		orders("Cookie: sid=member"),
	},
	"encoded cookie, renewed by the login": {
		{request: "GET /csrf-cookie", status: 204, responseHeader: "Set-Cookie: XSRF-TOKEN=%A"},
		{request: "POST /login", header: "X-XSRF-TOKEN: @A\nCookie: XSRF-TOKEN=%A", body: account, responseHeader: "Set-Cookie: XSRF-TOKEN=@B"},
		orders("X-XSRF-TOKEN: @B\nCookie: XSRF-TOKEN=@B"),
	},
	"cookie of a 401": {
		{request: "GET /account", status: 401, responseHeader: "Set-Cookie: guard=@B"},
		{request: "POST /login", header: "X-CSRF: @B\nCookie: guard=@B", body: account, responseHeader: "Set-Cookie: sid=member"},
		orders("Cookie: sid=member"),
	},
}

func TestRecordedLoginWorksUnedited(t *testing.T) {
	for name, exchanges := range recordedLogins {
		t.Run(name, func(t *testing.T) { tryLogin(t, exchanges, false) })
	}
	for _, name := range []string{"field", "meta tag into a form", "meta tag, renewed by the login", "encoded cookie, renewed by the login"} {
		t.Run(name+", stripped", func(t *testing.T) { tryLogin(t, recordedLogins[name], true) })
	}
}

// tryLogin imports a recording, and sends its last request to an app that has other tokens and another account.
func tryLogin(t *testing.T, exchanges []exchange, stripped bool) {
	recorded, a, b := withTokens()
	live, _, _ := withTokens()
	app := httptest.NewServer(staging(exchanges, live))
	defer app.Close()
	text := strings.Replace(string(importText(t, record(exchanges, recorded, stripped)).Campaign("c")), "target: "+target, "target: "+app.URL, 1)
	if strings.Contains(text, a[2:20]) || strings.Contains(text, b[2:20]) || strings.Contains(text, recorded.Replace("@USER")) {
		t.Errorf("the campaign holds a recorded credential:\n%s", text)
	}
	env := map[string]string{"TARGET_USER": live.Replace("@USER"), "TARGET_PASSWORD": live.Replace("@PASSWORD")}
	c, err := campaign.Parse("c.yaml", []byte(text), campaign.Options{Env: env, Only: []string{"/orders"}})
	if err != nil || c.Target.String() != app.URL {
		t.Fatalf("%v\n%s", err, text)
	}
	lab, err := measure.New(c, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer lab.Close()
	if err := lab.Start(t.Context(), false); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	sent, err := lab.Repeat(t.Context(), workload.Sequence{{Values: c.Workload[0].Least()}})
	if err != nil || sent.Last().Status != http.StatusOK {
		t.Errorf("got %+v, %v\n%s", sent.Steps, err, text)
	}
}

func TestLoginSendsNoOtherWrite(t *testing.T) {
	fill, _, _ := withTokens()
	text := string(importText(t, record([]exchange{
		signIn("Set-Cookie: sid=member", "{}"),
		{request: "POST /keys", header: "Cookie: sid=member", page: `{"secret":"@B"}`}, orders("X-Api-Key: @B\nCookie: sid=member"),
	}, fill, false)).Campaign("c"))
	if before, _, _ := strings.Cut(text, "writes:"); strings.Contains(before, "post: /keys") || !strings.Contains(before, "\nauth:") {
		t.Error(text)
	}
}

func TestLoginAsksForNoRecordedRecord(t *testing.T) {
	fill, _, _ := withTokens()
	text := string(importText(t, record([]exchange{
		signIn("Set-Cookie: sid=member", "{}"),
		{request: "GET /home", header: "Cookie: sid=member", page: `<meta name="csrf-token" content="@A">`},
		{request: "GET /issues/17", header: "Cookie: sid=member", page: `<meta name="csrf-token" content="@B">`},
		orders("X-CSRF-Token: @B\nCookie: sid=member"),
	}, fill, false)).Campaign("c"))
	if auth, _, _ := strings.Cut(text, "\nrequests:"); strings.Contains(auth, "/issues") || !strings.Contains(auth, "get: /home") {
		t.Error(text)
	}
}

func TestDescribedLoginSavesWhatTheSchemaNames(t *testing.T) {
	const description = `{"openapi": "3.0.0", "security": [{"s": []}], "components": {"securitySchemes": {"s": %s}}, "paths": {
		"/items": {"get": {}},
		"/login": {"post": {"responses": {"200": %s}, "requestBody": {"content": {"application/json": {"schema":
			{"properties": {"email": {"type": "string"}, "password": {"type": "string"}}}}}}}}}}`
	const fields = `{"content": {"application/json": {"schema": {"properties": {"refreshToken": {"type": "string"},
		"data": {"properties": {"tokenType": {"type": "string"}, "accessToken": {"type": "string"}}}}}}}}`
	for _, c := range [][4]string{
		{`{"type": "http", "scheme": "bearer"}`, fields, "token: $.data.accessToken", `Authorization: "Bearer {token}"`},
		{`{"type": "apiKey", "in": "header", "name": "X-Auth"}`, `{"headers": {"X-Auth-Token": {}}}`, "header: X-Auth-Token", `X-Auth: "{token}"`},
	} {
		if text := string(importText(t, fmt.Sprintf(description, c[0], c[1])).Campaign("c")); !strings.Contains(text, c[2]) || !strings.Contains(text, c[3]) {
			t.Errorf("want %s and %s in\n%s", c[2], c[3], text)
		}
	}
}

func TestHostIsKeptWhereItPicksASite(t *testing.T) {
	got := entries(t, importText(t, "curl -H 'Host: shop.test' http://127.0.0.1:80/a\ncurl -H 'Host: 127.0.0.1' http://127.0.0.1:80/b"))
	if want := "[get: /a, headers: {Host: shop.test} get: /b]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGraphQLInEveryForm(t *testing.T) {
	const query = "query B($first: Int) { books(first: $first) { id } }"
	const hashed = `"operationName":"B","variables":{"first":5},"extensions":{"persistedQuery":{"version":1,"sha256Hash":"HASH"}}`
	const hash = "ecf4edb46db40b5132295c0291d62fb65d6759a9eedfa4d5d612dd5ec54a6b38"
	inURL := url.Values{"query": {query}, "variables": {`{"first":5}`}}.Encode()
	for name, c := range map[string]struct {
		exchanges []exchange
		want      string
		isWrite   bool
	}{
		"GET":       {[]exchange{{request: "GET /g?" + inURL}}, "/g?query=query+B", false},
		"form":      {[]exchange{{request: "POST /g", body: inURL}}, `/g{"query":"query B`, false},
		"mutation":  {[]exchange{{request: "GET /graphql?query=mutation%7Bwipe%7D&variables=%7B%22n%22:5%7D"}}, "?query=mutation", true},
		"batch":     {[]exchange{{request: "POST /g", body: `[{"query":"{a}"},{"query":"{b(first: 5)}"}]`}}, `"},{"query":"query`, false},
		"persisted": {[]exchange{{request: "POST /g", body: "{" + hashed + "}"}}, `"sha256Hash":"` + hash, true},
		"by id":     {[]exchange{{request: "GET /g?doc_id=77&variables=%7B%22first%22:5%7D"}}, "/g?doc_id=77&variables=", false},
		"registered in the recording": {[]exchange{
			{request: "POST /g", body: "{" + hashed + "}", page: `{"errors":[{"message":"PersistedQueryNotFound"}]}`},
			{request: "POST /g", body: `{"query":"` + query + `",` + hashed + "}"}, {request: "POST /g", body: "{" + hashed + "}"},
		}, `/g{"query":"query B`, false},
	} {
		w := load(t, importText(t, record(c.exchanges, strings.NewReplacer("HASH", hash), false))).Workload
		m, _ := w.Visit(workload.Sequence{{Values: w[0].Least()}}, nil).Message(0)
		// The one parameter is the size among the variables.
		if e := w[0]; len(w) != 1 || !e.GraphQL || e.Write != c.isWrite || len(e.Parameters) != 1 || !strings.Contains(m.URL+string(m.Body), c.want) {
			t.Errorf("%s: %d endpoints; the first sends %s%s, writes: %v, with %+v", name, len(w), m.URL, m.Body, e.Write, e.Parameters)
		}
	}
	if e := load(t, importText(t, "http://127.0.0.1/search?query=%7Bword%7D")).Workload[0]; e.GraphQL {
		t.Error("a search was taken for GraphQL")
	}
}
