package openapi_test

import (
	"strings"
	"testing"
)

// shorthand keeps the descriptions below short.
var shorthand = strings.NewReplacer(
	"GIVES(", `responses: {"200": {content: {application/json: {schema: `, ")GIVES", "}}}}",
	"LIST(", "{type: array, items: {properties: {", ")LIST", "}}}",
	"TEXT", "{type: string}", "UUID", "{type: string, format: uuid}",
)

func TestADescriptionLinksWhatOneResponseGivesToWhatAnotherRequestTakes(t *testing.T) {
	const (
		create = "/notes: {post: {GIVES({properties: {id: TEXT}})GIVES}, get: {GIVES(LIST(id: TEXT)LIST)GIVES}}\n"
		patch  = "patch: {parameters: [{name: If-Match, in: header, required: true}]}"
	)
	for name, c := range map[string]struct {
		paths      string
		want, lack []string
	}{
		"a resource's name loses its collection": {
			paths: "/notes: {get: {GIVES(LIST(name: TEXT)LIST)GIVES}}\n/notes/{note}: {get: {}}",
			want:  []string{`note: {json: "$[*].name", after: notes}`},
		},
		"a name in one parameter is spelled out": {
			paths: "'/v1/{name=users/*/books/*}': {get: {}}\n/v2/{parent}/books: {get: {parameters: [{name: parent, in: path, schema: {pattern: 'users/[^/]+'}}]}}",
			want:  []string{"/v1/users/{user}/books/{book}", "/v2/users/{user}/books"},
		},
		"a star is completed by the format of the name": {
			paths: "/site/{site}/*: {get: {GIVES({properties: {name: {description: 'Format: site/keys/{key}'}}})GIVES}}",
			want:  []string{"get: /site/keys/{key}"},
		},
		"a nested list supplies a shallow route": {
			paths: "/teams/{team}/projects: {get: {GIVES(LIST(id: TEXT)LIST)GIVES}}\n/projects/{id}: {get: {}}",
			want:  []string{`project: "$[*].id"`, "/projects/{project}"},
		},
		"a list of several kinds of record comes before a write": {
			paths: "/teams/{team}/rooms: {post: {GIVES({properties: {id: TEXT}})GIVES}, get: {GIVES({items: {oneOf: [{properties: {id: TEXT}}]}})GIVES}}\n/rooms/{id}: {get: {}}",
			want:  []string{`room: "$[*].id"`, "/rooms/{room}"},
		},
		"but not one under another parent": {
			paths: "/teams/{team}/projects: {get: {GIVES(LIST(id: TEXT)LIST)GIVES}}\n/orgs/{org}/projects/{id}: {get: {}}",
			lack:  []string{"save:"},
		},
		"related records and foreign keys supply routes without a list": {
			paths: "/posts: {get: {GIVES(LIST(blog_id: TEXT, meta: {properties: {author: {properties: {slug: TEXT}}}})LIST)GIVES}}\n" +
				"/authors/{slug}: {get: {}}\n/blogs/{id}: {get: {}}",
			want: []string{`author: {json: "$[*].meta.author.slug", optional: true}`, `blog: {json: "$[*].blog_id", optional: true}`},
		},
		"the user who is logged in is one of the users": {
			paths: "/users: {get: {GIVES(LIST(id: TEXT)LIST)GIVES}}\n/users/{id}/inbox: {get: {}}\n/me: {get: {GIVES({properties: {user: {properties: {id: TEXT}}}})GIVES}}",
			want:  []string{`user: "$[*].id"`, `user: {json: $.user.id, optional: true}`},
		},
		"two ids come from one record": {
			paths: "/user/repos: {get: {GIVES(LIST(name: TEXT, owner: {properties: {login: TEXT}})LIST)GIVES}}\n/repos/{owner}/{repo}: {get: {}}",
			want:  []string{`"$[*].name"`, `"$[*].owner.login"`, "/repos/{owner}/{repo}"},
		},
		"a list that is not described is searched for the usual keys": {
			paths: "/teams: {get: {}}\n/teams/{team_slug}: {get: {}}",
			want:  []string{"key: [team_slug, slug, id, uuid, _id, name]"},
		},
		"Location may lead to another collection": {
			paths: "/exports: {post: {responses: {'202': {headers: {Location: {}}}}}}\n/jobs/{id}: {get: {}}",
			want:  []string{`header: Location, regex: 'jobs/(`, "/jobs/{new_job}"},
		},
		"a created record is read for its ETag": {
			paths: create + "/notes/{id}: {get: {}, " + patch + "}",
			want:  []string{"get: /notes/{new_note}", "etag: {header: ETag", `If-Match: "{etag}"`},
		},
		"a made-up uuid is marked": {
			paths: "/invoices/{id}: {get: {parameters: [{name: id, in: path, schema: UUID}]}}",
			want:  []string{"invoice_id: 00000000-0000-4000-8000-000000000001   # a guess"},
		},
		"only the forward cursor is sent": {
			paths: "/events: {get: {parameters: [{name: before, in: query, description: A cursor}, {name: after, in: query, description: A cursor}]}}",
			want:  []string{"after: {$next: auto}"}, lack: []string{"before"},
		},
		"a time is no cursor": {
			paths: "/events: {get: {parameters: [{name: after, in: query, description: 'A day, as YYYY-MM-DD'}]}}",
			want:  []string{`after: ["2000-01-01"`},
		},
		"prose gives values, but none that does harm": {
			paths: "/events: {get: {parameters: [{name: action, in: query, description: 'One of `list`, `delete` or `count`.'}]}}",
			want:  []string{"action: [list, count"},
		},
		"an optional id can be left out": {
			paths: "/issues: {post: {requestBody: {content: {application/json: {schema: {properties: {owner_id: UUID}}}}}}}",
			want:  []string{"owner_id: {$optional: 0000"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, _ := imported(t, "openapi: 3.0.3\npaths:\n  "+strings.ReplaceAll(shorthand.Replace(c.paths), "\n", "\n  "))
			for _, want := range c.want {
				if !strings.Contains(text, want) {
					t.Errorf("no %q in\n%s", want, text)
				}
			}
			for _, unwanted := range c.lack {
				if strings.Contains(text, unwanted) {
					t.Errorf("%q in\n%s", unwanted, text)
				}
			}
		})
	}
}
