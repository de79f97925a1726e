package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const description = `
openapi: 3.0.3
info: {title: blog, version: "1"}
paths:
  /posts:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50}}
        - {name: page, in: query, schema: {type: integer, minimum: 1, maximum: 9}}
      responses: {"200": {description: ok}}
  /posts/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer, minimum: 1, maximum: 40}}]
    get: {responses: {"200": {description: ok}}}
    delete: {responses: {"200": {description: ok}}}
  /comments:
    post: {responses: {"200": {description: ok}}}
  /admin/users:
    get: {responses: {"200": {description: ok}}}
`

func TestImport(t *testing.T) {
	imported := func(text string) *Campaign {
		return load(t, target+"import: import.yaml\n"+text, "import.yaml", description)
	}
	equal(t, "reads alone", names(imported("").Workload), []string{"GET /posts", "GET /posts/{id}", "GET /admin/users"})

	c := imported("allow: ['POST /comments', 'DELETE /posts/*']\nexclude: /admin/**")
	equal(t, "allowed", names(c.Workload), []string{"GET /posts", "GET /posts/{id}", "POST /comments"})
	equal(t, "off", strings.Contains(fmt.Sprint(c.Off), "excluded} {DELETE /posts/{id} changes records that the run did not create"), true)
	equal(t, "excluded when sent", []bool{c.Excludes("GET", "/a/../admin/x"), c.Excludes("GET", "/administer")}, []bool{true, false})

	c = imported("requests: [{get: /posts, query: {limit: 1..7}}, {delete: '/posts/{post}', existing: true}]")
	equal(t, "overridden", []string{sent(c.Workload, 0), sent(c.Workload, 1)}, []string{"/posts?limit=7&page=9", "/posts/40"})
}

func TestAnOverrideKeepsWhatTheUserWrote(t *testing.T) {
	const source = `
curl 'app.test/posts?limit=20&tag_id=3'
curl app.test/posts/7
curl 'app.test/odata?$top=5&sort=new'
curl app.test/notes --json '{"kind": "a"}'
curl "app.test/owners/$Owner"`
	for text, want := range map[string]string{
		`requests: [{get: "/posts/{id}"}]`:                                    "/posts/12",
		"values: {id: [900]}\nrequests: [{get: '/posts/{id}'}]":               "/posts/900",
		`requests: [{post: /new, save: {id: $.id}}, {get: "/posts/{id}"}]`:    "/posts/7",
		"values: {POST: [900]}\nrequests: [{get: '/posts/{post}'}]":           "/posts/12",
		"values: {id: [900]}\nrequests: [{get: '/posts/{post}'}]":             "/posts/12",
		`requests: [{get: "/posts?limit=1..7"}]`:                              "/posts?limit=7&tag_id=8",
		`requests: [{get: "/posts?tag_id=2"}]`:                                "/posts?tag_id=2&limit=1000",
		`requests: [{get: "http://127.0.0.1:8090/posts", query: {limit: 7}}]`: "/posts?limit=7&tag_id=8",
		`requests: [{get: /odata, query: {$top: 7}}]`:                         "/odata?%24top=7&sort=new",
		"values: {note: {text: b}}\nrequests: [{post: /notes, json: {note}}]": `/notes {"text":"b"}`,
		`requests: [{post: /notes, json: {$const: {text: b}}}]`:               `/notes {"text":"b"}`,
		`requests: [{get: /me, save: {owner: $.id}}, {get: "/me/{owner}"}]`:   "/me/7",
	} {
		t.Run(text, func(t *testing.T) {
			c := load(t, target+"import: import.sh\n"+text, "import.sh", source)
			equal(t, "the last entry", sent(c.Workload, strings.Count(text, "get:")+strings.Count(text, "post:")-1), want)
		})
	}
}

func TestOwnLoginReplacesTheRecordedOne(t *testing.T) {
	samples, err := filepath.Glob("../importer/testdata/library.*")
	must(t, err)
	for _, sample := range samples {
		if !strings.HasSuffix(sample, ".har") && !strings.HasSuffix(sample, ".postman.json") {
			continue
		}
		recording, err := os.ReadFile(sample)
		must(t, err)
		for auth, want := range map[string]string{
			"{basic: {user: a, password: b}}":                                               "Authorization:[Basic YTpi]",
			"{login: {post: /in, save: {token: $.t}}, headers: {Authorization: '{token}'}}": "Authorization:[T]",
		} {
			c := load(t, target+"import: import.json\nauth: "+auth, "import.json", string(recording))
			if got := sent(c.Workload, 0); !strings.Contains(got, want) {
				t.Errorf("%s with %s sends %s", sample, auth, got)
			}
		}
	}
}

func TestWhatIsOffNeedsNoVariables(t *testing.T) {
	c := load(t, target+"values: {key: '${GAPROF_TEST_NOT_SET}'}\nrequests: [{get: /}]\nwrites: [{post: '/{key}'}]")
	equal(t, "endpoints", names(c.Workload), []string{"GET /"})
}

func TestOnly(t *testing.T) {
	const text = target + `requests:
  - {get: /posts, save: {post: $.id}}
  - {get: "/posts/{post}"}
  - {get: "http://127.0.0.1:8090/tags"}
  - {get: /tags, name: feed}`
	for only, want := range map[string]string{
		"/posts/*": "[GET /posts GET /posts/{post}]", "get /tags": "[GET /tags feed]", "fe*": "[feed]", "fede": `did you mean "feed"?`,
	} {
		c, err := Parse("c.yaml", []byte(text), Options{Only: []string{only}})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(names(c.Workload))
		}
		equal(t, only+" gives "+got, strings.HasSuffix(got, want), true)
	}
}

func TestWriteGuard(t *testing.T) {
	const start = target + "values: {n: 1..9}\nrequests:\n  - {get: /, save: {seen: $.id}}\n  - {post: /, save: {mine: $.id}}\n  - "
	for _, entry := range []string{
		`{delete: "/a/{seen}"}`, `{put: "/a/{n}"}`, `{delete: /a/7}`, `{delete: "/a/${N}/b"}`, `{patch: "/{mine}/b/{n}"}`,
		`{delete: /a/3f2b8c1e-0d4a-4b7e-9c55-1a2b3c4d5e6f}`, `{delete: "/a?id=7"}`, `{delete: /a, query: {post_id: [1, 2]}}`,
		`{put: /a, json: {post: {id: "{n}"}}}`, `{put: /a, json: [{id: 7}]}`, `{delete: /a, json: {$array: 1..5, $of: 1..9}}`,
		`{delete: /a, json: {post: "{seen}"}}`,
	} {
		refused(t, start+entry, "c.yaml:6: requests[2]: ", "existing: true")
		equal(t, entry+" with existing", len(load(t, start+"{existing: true, "+entry[1:]).Workload), 3)
	}
	for _, entry := range []string{
		`{delete: "/a/{mine}"}`, `{patch: "/{n}/b/{mine}"}`, `{delete: /a, json: {ids: ["{mine}"]}}`,
		`{put: /api/2/prefs, json: {tenant_id: 1, size: "{n}", tags: [a]}}`, `{put: /prefs, body: text}`,
	} {
		equal(t, entry, len(load(t, start+entry).Workload), 3)
	}
}

func TestGraphQLWrites(t *testing.T) {
	for query, want := range map[string]bool{
		`mutation { a }`: true, `# note\nfragment F on A { b } mutation M { a }`: true, `{ a(b: \"} mutation\") }`: false,
	} {
		equal(t, query, load(t, target+`requests: [{post: /, graphql: {query: "`+query+`"}}]`).Workload[0].Write, want)
	}
}
