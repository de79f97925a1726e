package campaign

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/workload"
)

func growing(t *testing.T) *Campaign {
	t.Helper()
	c, err := Parse("c.yaml", []byte(`target: http://127.0.0.1:1
exclude: [/admin/**]
allow: ["POST /drafts*", "DELETE /drafts/*"]
requests:
  - {get: /items, query: {sort: [name, age], action: [view, edit], size: [10, 20]}, save: {item: "$[*].id"}}
  - {post: /drafts, save: {draft: $.id}}
  - {delete: "/drafts/{draft}"}
  - {put: "/tags/{tag}", values: {tag: [a, b]}, existing: true}
`), Options{Env: map[string]string{"HOME_TOWN": "x"}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAdditionsThatCouldHarmOrLeakAreRefused(t *testing.T) {
	c := growing(t)
	for a, want := range map[workload.Addition]string{
		{Entry: "{get: /admin/users}"}:                                     "excluded",
		{Entry: "{post: /orders}"}:                                         "a write",
		{Entry: "{get: /logout}"}:                                          "under `allow`",
		{Entry: "{get: /posts, query: {action: [view, trash]}}"}:           "under `allow`",
		{Entry: "{delete: '/drafts/{item}'}"}:                              "no request saves",
		{Entry: "{delete: /drafts/7}"}:                                     "did not create",
		{Entry: "{delete: /drafts/7, existing: true}"}:                     "only the campaign's file",
		{Entry: "{get: '/a/${HOME_TOWN}'}"}:                                "variable",
		{Entry: "{get: /items}"}:                                           "has it already",
		{Endpoint: "GET /items", Name: "action", Value: "delete"}:          "harm",
		{Endpoint: "GET /items", Name: "sort", Value: "ann@mail.acme.org"}: "private",
		{Endpoint: "GET /items", Name: "sort", Value: "age"}:               "already",
		{Endpoint: "GET /items", Name: "size", Value: "NaN"}:               "only numbers",
		{Endpoint: "GET /items", Name: "page", Value: "2"}:                 "no list",
		{Endpoint: "PUT /tags/{tag}", Name: "tag", Value: "c"}:             "would change a record",
	} {
		if err := c.Grow(a); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", a, err, want)
		}
	}
	if len(c.Workload) != 4 || len(c.Added()) != 0 {
		t.Errorf("it took %v", c.Added())
	}
}

func TestAdditionsComeBackInOrderAndStayInTheirCopy(t *testing.T) {
	original := growing(t)
	c, err := original.With(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range []workload.Addition{
		{Entry: "{get: '/items/{item}', save: {part: $.part}}"}, {Entry: "{get: '/parts/{part}'}"}, {Entry: "{post: /drafts-copy}"},
		{Endpoint: "GET /items", Name: "sort", Value: "rank"}, {Endpoint: "GET /items", Name: "sort", Value: "date"},
	} {
		if err := c.Grow(a); err != nil {
			t.Fatal(err)
		}
	}
	restored, err := original.With(c.Added())
	if err != nil {
		t.Fatal(err)
	}
	const spelt = "sort.choice=date&sort.given=1"
	values, err := c.Workload[0].Parse(spelt)
	if err != nil || restored.Workload[0].Spell(values) != spelt || restored.Workload[5].Name != "GET /parts/{part}" {
		t.Errorf("got %v, %v", values, err)
	}
	if _, err := original.Workload[0].Parse(spelt); err == nil || len(original.Workload) != 4 {
		t.Error("the original has grown too")
	}
}
