package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/importer"
)

func TestRecordedRequestsBecomeTemplates(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		want   []string
	}{
		"ids":                      {"/posts/17\n/posts/42\n/v2/posts", []string{"get: /posts/{id}, values: {id: 1..52}", "get: /v2/posts"}},
		"sparse ids stay as seen":  {"/a/9007199254740993", []string{"get: /a/{id}, values: {id: 9007199254740993}"}},
		"sizes reach further":      {"/a?limit=20&offset=40", []string{"get: /a, query: {limit: 1..1000, offset: 0..10000}"}},
		"a page in the path":       {"/a/page/3", []string{"get: /a/page/{page}, values: {page: 1..1000}"}},
		"leading zeros are text":   {"/a?agent=007", []string{"get: /a, query: {agent: 007}"}},
		"lists of numbers":         {"/a?ids=3,17", []string{"get: /a, query: {ids: {$array: 1..100, $of: 1..22, $join: ,}}, required: [ids]"}},
		"repeated keys":            {"/a?tag=x&tag=y", []string{"get: /a, query: {tag: {$array: 1..100, $of: [x, y]}}"}},
		"free text grows":          {"/a?q=hat&sort=new", []string{"get: /a, query: {q: [hat, {$string: 1..200}], sort: new}"}},
		"a slash stays escaped":    {"/a/x%2Fy%20z", []string{"get: /a/x%2Fy%20z"}},
		"delimiters stay as sent":  {"/a/x;v=b/Items(c,d)/y%3Bz", []string{"get: /a/x;v=b/Items(c,d)/y%3Bz"}},
		"a GET that changes":       {"/a/7/delete\n/a?logout=1\n/deleted-items", []string{"!get: /a/{id}/delete, values: {id: 1..12}", "!get: /a, query: {logout: 1..1000}", "get: /deleted-items"}},
		"the busiest origin":       {"http://a.test/x\nhttp://b.test/y\nhttps://b.test:443/z", []string{"get: /y", "get: /z"}},
		"the target when recorded": {"http://a.test/x\nhttp://a.test/y\n" + target + "/z", []string{"get: /z"}},
		"an image with parameters": {"/a.png?v=3\n/b.png?w=300", []string{"get: /b.png, query: {w: 1..3000}"}},
		"curl for cmd.exe":         {"curl ^\"http://a.test/x?sort=a^&n=1^\" ^\n  -H ^\"x-tenant: b^\"", []string{"get: /x, query: {sort: a, n: 1..1000}, headers: {X-Tenant: b}"}},
		"a password like a route": {
			`curl a.test/password -d password=password -d again=password`,
			[]string{"!post: /password, form: {password: ${TARGET_PASSWORD:-}, again: ${TARGET_PASSWORD:-}}"},
		},
		"fragments of other operations": {
			`curl a.test/q --json '{"operationName": "B", "query": "query A {...E} query B {...F} ` +
				`fragment E on Q {e(first: 5)} fragment F on Q {...G} fragment G on Q {g(last: 5) ...F}"}'`,
			[]string{"name: B, post: /q, graphql: {query: query B ($last: Int!) { ... F } " +
				"fragment F on Q { ... G } fragment G on Q { g(last: $last) ... F }, variables: {last: 1..1000}}"},
		},
		"a dollar before a slot": {`curl "a.test/x?price=\$$HOME"`, []string{"get: /x, values: {sign: $}, query: {price: {sign}{HOME}}"}},
	} {
		t.Run(name, func(t *testing.T) { wantEntries(t, importText(t, c.source), c.want...) })
	}
}

func TestManyNamesAreOneParameter(t *testing.T) {
	var list strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&list, "/users/%c%c%c/posts\n", 'a'+i%26, 'e'+i/26%20, 'q'+i/520)
		if i%10 == 0 {
			list.WriteString("/users/search\n/users/delete\n")
		}
	}
	r := importText(t, list.String())
	got := strings.Join(entries(t, r), "\n")
	if reads, _ := r.Endpoints(); reads != 2 || r.Sources[0].Imported != 3600 ||
		!strings.Contains(got, "get: /users/{user}/posts") || !strings.Contains(got, "\nget: /users/search\n!get: /users/delete") {
		t.Errorf("imported %d as\n%s", r.Sources[0].Imported, got)
	}
}

func TestARecordingEnrichesADescription(t *testing.T) {
	description := `{"openapi": "3.1.0", "paths": {"/a/{key}": {"get": {"parameters": [
		{"name": "key", "in": "path", "schema": {"type": "integer", "exclusiveMinimum": 0, "exclusiveMaximum": 10}},
		{"name": "q", "in": "query", "schema": {"type": ["null", "string"], "maxLength": 9}}]}}}}`
	wantEntries(t, importText(t, description, "/a/3?q=hat\n/b"), "get: /a/{key}, values: {key: 1..9}, query: {q: [hat, {$string: 0..9}]}", "get: /b")
}

func TestDeclaredLinks(t *testing.T) {
	description := `{"openapi": "3.0.0", "paths": {
		"/jobs": {"post": {"responses": {"202": {"links": {"x": {"operationId": "poll", "parameters": {"handle": "$response.body#/job/ref"}}}}}}},
		"/status/{handle}": {"get": {"operationId": "poll"}}}}`
	wantEntries(t, importText(t, description), "!post: /jobs, save: {new_status: $.job.ref}", "get: /status/{new_status}")
}

func archive(entries ...[3]string) string {
	var all []string
	for _, e := range entries {
		all = append(all, fmt.Sprintf(`{"request": {"method": "GET", "url": "http://app.test%s"},
			"response": {"status": 200, "content": {"mimeType": %q, "text": %q}}}`, e[0], e[1], e[2]))
	}
	return `{"log": {"entries": [` + strings.Join(all, ",") + `]}}`
}

func TestIDsAreLinkedOnlyToRecordsOfTheirKind(t *testing.T) {
	wantEntries(t, importText(t, archive(
		[3]string{"/posts", "application/json", `[{"id": 1}]`},
		[3]string{"/tags", "application/json", `[{"id": 1}]`},
		[3]string{"/", "text/html", `<a href="/rooms/5">`},
		[3]string{"/posts/1"}, [3]string{"/users/1"}, [3]string{"/rooms/5"},
	)), "get: /posts, save: {post: $[*].id}", "get: /tags",
		`get: /, save: {room: {css: a[href^=/rooms/], attr: href, regex: /rooms/([^/?#]*\d[^/?#]*)}}`,
		"get: /posts/{post}", "get: /users/{id}, values: {id: 1..6}", "get: /rooms/{room}")
}

func TestARequestDoesNotWaitForItself(t *testing.T) {
	const cursor = "a1b2c3d4e5f6a7b8"
	r := importText(t, archive([3]string{"/feed", "application/json", `{"next": "` + cursor + `"}`}, [3]string{"/feed?after=" + cursor}))
	wantEntries(t, r, "get: /feed, query: {after: "+cursor+"}")
}

func TestRecordedJSONKeepsItsTypes(t *testing.T) {
	const body = `{"task": 5, "op": "7"}`
	r := importText(t, `curl a.test/x --json '`+body+`'`)
	if got, want := string(r.Campaign("x")), `json: {task: 5, op: "7"}`; !strings.Contains(got, want) {
		t.Errorf("no %s in\n%s", want, got)
	}
}

func TestCurlCommandsMeanWhatCurlWouldSend(t *testing.T) {
	for script, want := range map[string]string{
		`curl -G 'a.test/x#top' -d sort=new`:                            "get: /x, query: {sort: new}",
		`curl a.test/x --json {} -H 'Content-Type: application/a+json'`: "!post: /x, headers: {Content-Type: application/a+json}, json: {}",
		`curl a.test/x --data-urlencode sort@order.txt`:                 "!post: /x, form: {sort: a&b}",
		`curl a.test/x -F 'sort=<order.txt;type=text/plain'`:            "!post: /x, multipart: {sort: a&b}",
		`curl a.test/x --form-string 'sort=<order.txt'`:                 "!post: /x, multipart: {sort: <order.txt}",
		`curl a.test/x --url-query sort=a@b`:                            "get: /x, query: {sort: a@b}",
		"ID=1\nID=$(date)\ncurl a.test/x/$ID":                           "get: /x/{ID}",
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"script.sh": script, "order.txt": "a&b"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		r, err := importer.Import(t.Context(), []string{"script.sh"}, options(target, dir))
		if err != nil {
			t.Fatal(err)
		}
		wantEntries(t, r, want)
	}
}

func TestAPasswordIsHiddenWhereverElseItStands(t *testing.T) {
	const description = `{"openapi": "3.1.0", "paths": {"/a": {"get": {"parameters": [{"name": "hint", "in": "query", "example": "SECRET-1"}]}}}}`
	for _, seen := range []string{"-u ann:SECRET-1 a.test/in", "ann:SECRET-1@a.test/in", "a.test/in -d password=SECRET-1"} {
		got := string(importText(t, description, "curl a.test/b?note=SECRET-1\ncurl "+seen).Campaign("x"))
		if strings.Contains(got, "SECRET-1") || !strings.Contains(got, `note: "${TARGET_PASSWORD:-}"`) {
			t.Errorf("after %s:\n%s", seen, got)
		}
	}
}
