package importer_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/workload"
)

func postman(fields string, urls ...string) string {
	for i, address := range urls {
		urls[i] = fmt.Sprintf(`{"request": %q}`, address)
	}
	return `{` + fields + `"item": [` + strings.Join(urls, ",") + `]}`
}

func posting(body string) string {
	return fmt.Sprintf(`{"item": [{"request": {"method": "POST", "url": "{{baseUrl}}/a", "body": {"mode": "raw", "raw": %q}}}]}`, body)
}

func TestAnEnvironmentServesInAnyOrder(t *testing.T) {
	collection := postman(`"variable": [{"key": "shop", "value": "old"}, {"key": "hall", "value": "east"}], `,
		"{{baseUrl}}/{{shop}}/{{hall}}/{{wing}}?branch={{branch}}")
	const environment = `{"values": [{"key": "baseUrl", "value": "https://a.test/v2"}, {"key": "shop", "value": "mill"},
		{"key": "hall", "value": "off", "enabled": false}, {"key": "branch", "value": "SECRET", "type": "secret"}]}`
	const globals = `{"values": [{"key": "hall", "value": "west"}, {"key": "wing", "value": "left"}], "_postman_variable_scope": "globals"}`
	const want = "get: /v2/mill/east/left, query: {branch: ${TARGET_BRANCH_SECRET:-}}"
	wantEntries(t, importText(t, collection, environment, globals), want)
	wantEntries(t, importText(t, globals, environment, collection), want)
}

func TestRequestsToAThirdPartyAreSkipped(t *testing.T) {
	const defined = `"variable": [{"key": "baseUrl", "value": "http://a.test"}, {"key": "payUrl", "value": "http://pay.test"}], `
	for name, source := range map[string]string{
		"beside a variable without a value": postman("", "https://b.test/x", "https://b.test/y", "https://b.test/z", "{{baseUrl}}/app"),
		"beside one with a value":           postman(defined, "{{payUrl}}/x", "{{payUrl}}/y", "https://b.test/z", "{{baseUrl}}/app"),
		"in a variable of its own":          postman("", "{{payUrl}}/x", "https://{{host}}/app"),
		"where the app's has no usual name": postman("", "https://b.test/x", "{{shop}}/app"),
		"in a script":                       "curl https://b.test/x\ncurl $BASE_URL/app",
	} {
		t.Run(name, func(t *testing.T) {
			r := importText(t, source)
			wantEntries(t, r, "get: /app")
			if !strings.Contains(r.Summary(), "another origin") {
				t.Errorf("got %s", r.Summary())
			}
		})
	}
}

func TestVariablesInJSONKeepTheTypeThatTheirQuotesGive(t *testing.T) {
	c := load(t, importText(t, posting(`{"count": {{amount}}, "on": {{isOpen}}, "price": {{$randomPrice}}, "room": "{{$randomInt}}"}`)))
	message, _ := c.Workload.Visit(workload.Sequence{{Values: c.Workload[0].Least()}}, nil).Message(0)
	var body struct {
		Count, Price float64
		On           bool
		Room         string
	}
	if err := json.Unmarshal(message.Body, &body); err != nil || body.Room == "" {
		t.Errorf("%s: %v", message.Body, err)
	}
}

func TestDynamicVariablesAreNewOnEachSend(t *testing.T) {
	c := load(t, importText(t, posting(`{"a": "{{$guid}}", "b": "{{$randomEmail}}", "c": "{{$randomUserName}}", "d": "user{{$timestamp}}", "e": "{{$guid}}"}`)))
	forms := map[string]string{"a": `^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$`, "b": `^\w+@example\.com$`, "c": `^\w+$`, "d": `^user\w+$`}
	seen := map[string]bool{}
	for range 3 {
		message, _ := c.Workload.Visit(workload.Sequence{{Values: c.Workload[0].Least()}}, nil).Message(0)
		var body map[string]string
		if err := json.Unmarshal(message.Body, &body); err != nil || len(body) != 5 {
			t.Fatalf("%s: %v", message.Body, err)
		}
		for key, value := range body {
			if seen[value] || !regexp.MustCompile(forms[key]).MatchString(value) {
				t.Errorf("%s is %q, which is not new or has the wrong form", key, value)
			}
			seen[value] = true
		}
	}
}

func TestBrunoCollectionsInEachForm(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"bru/bruno.json":             `{"version": "1", "name": "Library", "type": "collection"}`,
		"bru/collection.bru":         "headers {\n  X-Branch: north\n}\nvars:pre-request {\n  size: 1\n}",
		"bru/environments/Live.bru":  "vars {\n  host: https://live.test\n  size: 2\n}",
		"bru/environments/Local.bru": "vars {\n  host: " + target + "\n  size: 500\n}\nvars:secret [\n  badge\n]",
		"bru/books/a-one.bru":        "meta {\n  seq: 2\n}\nget {\n  url: {{host}}/books/{{book}}?badge={{badge}}\n}",
		"bru/books/z-all.bru": "meta {\n  seq: 1\n}\nget {\n  url: {{host}}/books?limit={{size}}\n}\n" +
			"script:post-response {\n  bru.setVar('book', res.getBody()[0].id);\n}",
		"bru/books/broken.bru":     "meta {\n  seq: 3",
		"bru/node_modules/x/y.bru": "get {\n  url: {{host}}/other\n}",

		"yml/opencollection.yml": "opencollection: 1.0.0\nrequest: {headers: [{name: X-Branch, value: north}], variables: [{name: size, value: 1}]}",
		"yml/environments/Local.yml": "name: Local\nvariables: [{name: host, value: '" + target +
			"'}, {name: size, value: {type: number, data: '500'}}, {name: badge, secret: true}]",
		"yml/one.yml": "info: {type: http, seq: 2}\nhttp: {method: GET, url: '{{host}}/books/{{book}}?badge={{badge}}'}",
		"yml/z.yml": "info: {type: http, seq: 1}\nhttp: {method: GET, url: '{{host}}/books?limit={{size}}'}\n" +
			"runtime: {actions: [{type: set-variable, variable: {name: book}, selector: {expression: 'res.body[0].id'}}]}",

		"export.json": `{"name": "Library", "version": "1", "root": {"request": {"headers": [{"name": "X-Branch", "value": "north"}]}},
			"environments": [{"name": "Local", "variables": [{"name": "size", "value": "500"}, {"name": "badge", "value": "SECRET", "secret": true}]}],
			"items": [{"type": "folder", "items": [
				{"type": "http", "seq": 2, "request": {"method": "GET", "url": "{{host}}/books/{{book}}?badge={{badge}}"}},
				{"type": "http", "seq": 1, "request": {"method": "GET", "url": "{{host}}/books?limit={{size}}",
					"vars": {"res": [{"name": "book", "value": "res.body[0].id"}]}}}]}]}`,
	})
	for _, source := range []string{"bru", "bru/bruno.json", "yml/", "export.json"} {
		t.Run(source, func(t *testing.T) {
			r := importFiles(t, dir, source)
			wantEntries(t, r, "get: /books, query: {limit: 1..5000}, save: {book: $[0].id}", "get: /books/{book}, query: {badge: ${TARGET_BADGE_SECRET:-}}")
			if text := string(r.Campaign("x")); r.Sources[0].Format != "bruno" || !strings.Contains(text, "X-Branch: north") {
				t.Errorf("read as %s:\n%s", r.Sources[0].Format, text)
			}
			if strings.HasPrefix(source, "bru") && !strings.Contains(r.Summary(), "books/broken.bru): line 1: the block meta is not closed") {
				t.Errorf("got %s", r.Summary())
			}
		})
	}
}

func TestAnHTTPFileUsesTheEnvironmentBesideIt(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"a.http":                       "GET {{host}}/{{version}}/{{shelf}}?badge={{badge}}",
		"http-client.env.json":         `{"$shared": {"version": "v1"}, "live": {"shelf": "a"}, "staging": {"shelf": "b"}}`,
		"http-client.private.env.json": `{"staging": {"badge": "SECRET"}}`,
	})
	wantEntries(t, importFiles(t, dir, "a.http"), "get: /v1/b, query: {badge: {badge}}")
	wantEntries(t, importFiles(t, dir, "a.http", "http-client.env.json", "http-client.private.env.json"),
		"get: /v1/b, query: {badge: ${TARGET_BADGE_SECRET:-}}")
}

func TestAFormatIsNotTakenForAnother(t *testing.T) {
	for text, want := range map[string]string{
		"GET /a\n\n###\n\nGET /b":                    "http",
		"POST /a\n\n{\"a\": 1}":                      "http",
		"GET /a\nX-A: 1\n\nGET /b":                   "vegeta",
		"GET /a 200 1.2 ms - 17":                     "accesslog",
		"method=GET path=/a format=html status=200 ": "accesslog",
		`[GIN] 2026/03/04 - 10:00:01 | 200 |   1.2ms |   192.0.2.1 | GET      "/a"`:             "accesslog",
		"192.0.2.1, -, 3/4/26, 10:00:01, W3SVC2, A, 192.0.2.9, 4, 163, 32, 200, 0, GET, /a, -,": "accesslog",
		"2026-03-04 10:00:01 192.0.2.9 GET /a - 443 - 192.0.2.1 curl - 200 0 0 31":              "w3c",
		"[2026-03-04 10:00:01] INFO all is well":                                                "not a format",
		"// a comment\n{\n\"values\": []\n}":                                                    "not valid JSON",
		"Rendered /srv/a.erb\nRendered /srv/b.erb":                                              "not a format",
	} {
		r, err := tryText(target, text)
		if got := fmt.Sprint(err); !strings.Contains(got, want) && (err != nil || r.Sources[0].Format != want || len(r.Sources[0].Skipped) > 0) {
			t.Errorf("%q: got %v and %+v, want %s", text, err, r, want)
		}
	}
}

func TestOverlappingRailsRequestsDoNotSwapTheirStatus(t *testing.T) {
	const log = `Started GET "/a" for ::1
Processing by A#a as HTML
Started GET "/b" for ::1
Processing by B#b as HTML
Completed 404 Not Found in 1ms
Completed 200 OK in 1ms
Started GET "/c" for ::1
Processing by C#c as HTML
Completed 404 Not Found in 1ms`
	wantEntries(t, importText(t, log), "get: /a", "get: /b")
}
