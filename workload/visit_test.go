package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/traces"
)

const owners = `[{"o":{"p":{"id":"ann"}},"city":"oslo","pets":["a1","a2"]},{"o":{"p":{"id":"bob"}},"city":"rome","pets":[]},
	{"o":{"p":{"id":"cy"}},"city":"bern","pets":["c1"]}]`

// reachable lists all that the last of these endpoints is sent, over the first values of its parameters.
func reachable(w Workload, before Sequence, responses ...string) []string {
	seen, last := map[string]bool{}, len(w)-1
	for n := range 81 {
		r := request(w, last)
		for i, p := range w[last].Parameters {
			r.Values[i], n = min(p.Min+int64(n%3), p.Max), n/3
		}
		_, messages := walk(w, append(slices.Clone(before), r), responses...)
		seen[messages[len(before)].URL+string(messages[len(before)].Body)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestSavedValuesStayTogether(t *testing.T) {
	pair := Definition{Path: path("/", Saved("owner"), "/", Saved("pet"))}
	all := Definition{Save: saves(t, "owner", "$[*].o.p.id", "city", "$[*].city", "pet", "$[*].pets[*]")}
	list := Definition{Save: all.Save[:2]}
	pets := Definition{Path: path("/", Saved("owner")), Save: saves(t, "pet", "$[*]")}

	w := compiled(t, all, pair)
	equal(t, "from nested arrays", reachable(w, Sequence{request(w, 0)}, owners), []string{"/ann/a1", "/ann/a2", "/cy/c1"})

	w = compiled(t, list, pets, pair)
	equal(t, "from two requests", reachable(w, Sequence{request(w, 0), request(w, 1, 2)}, owners, `["c1","c2"]`), []string{"/cy/c1", "/cy/c2"})

	w = compiled(t, list, pets, Definition{Path: path("/", Saved("city"), "/", Saved("pet"))})
	equal(t, "with a name that the second request did not use", reachable(w, Sequence{request(w, 0), request(w, 1, 2)}, owners, `["c1"]`), []string{"/bern/c1"})

	owner := Named{Name: "owner", Value: Choice{Const{"ann"}, Const{"bob"}, Const{"cy"}}, Shared: true}
	w = compiled(t, Definition{Path: path("/", owner), Query: Object{{Key: "not", Value: owner}}, Save: pets.Save}, Definition{Path: path("/", owner, "/", Saved("pet"))})
	equal(t, "with the value that their request used", reachable(w, Sequence{request(w, 0, 1, 0)}, `["b1"]`), []string{"/bob/b1"})

	w = compiled(t, all, Definition{Path: path("/", Saved("owner")), Body: Array{Min: 4, Max: 4, Of: Saved("pet")}})
	for _, sent := range reachable(w, Sequence{request(w, 0)}, owners) {
		if (strings.HasPrefix(sent, "/ann") && strings.Contains(sent, "c1")) || (strings.HasPrefix(sent, "/cy") && strings.Contains(sent, `"a`)) {
			t.Errorf("an array has another owner's pets: %s", sent)
		}
	}
}

func TestSharedSizeVariesOnItsOwn(t *testing.T) {
	limit := Object{{Key: "n", Value: Named{Name: "n", Value: Range{Min: 1, Max: 2}, Shared: true}}}
	w := compiled(t, Definition{Query: limit, Save: saves(t, "id", "$")}, Definition{Path: path("/", Saved("id")), Query: limit})
	equal(t, "sent", reachable(w, Sequence{request(w, 0)}, "7"), []string{"/7?n=1", "/7?n=2"})
}

func TestStepWithoutItsValueIsSkipped(t *testing.T) {
	w := compiled(t, Definition{Save: saves(t, "id", "$[*]")}, Definition{Body: Saved("id")})
	equal(t, "after an empty list", reachable(w, Sequence{request(w, 0)}, "[]"), []string{""})
	equal(t, "without a response", reachable(w, Sequence{request(w, 0)}), []string{""})
	equal(t, "alone", reachable(w, nil), []string{""})
}

func TestExtractors(t *testing.T) {
	header := map[string][]string{"Location": {"/carts/42"}, "Set-Cookie": {"sid=old", "other=1", "sid=new; Path=/"}}
	const page = `<input name=csrf value="a&amp;b"><p> one </p><p>two</p>`
	for _, c := range []struct {
		rule Rule
		body string
		want []any
	}{
		{Rule{JSONPath: "$[*].id"}, "\ufeff" + `[{"id":9007199254740993},{"id":null},{"id":"x"}]`, []any{json.Number("9007199254740993"), "x"}},
		{Rule{JSONPath: "$[?@.n>1].id"}, `[{"n":1,"id":"a"},{"n":2,"id":"b"}]`, []any{"b"}},
		{Rule{JSONPath: "$.*"}, `{"f":"6","e":"5","d":"4","c":"3","b":"2","a":"1","g":"7","h":"8","i":"9"}`, []any{"1", "2", "3", "4", "5", "6", "7", "8", "9"}},
		{Rule{JSONPath: "$.id"}, page, nil},
		{Rule{Header: "location", Regex: `/(\d+)$`}, "", []any{"42"}},
		{Rule{Cookie: "sid"}, "", []any{"new"}},
		{Rule{CSS: "input[name=csrf]", Attr: "value"}, page, []any{"a&b"}},
		{Rule{CSS: "p"}, page, []any{"one", "two"}},
		{Rule{CSS: "p", Regex: "w(.)"}, page, []any{"o"}},
		{Rule{Regex: `\d+`}, "a 1 b 22", []any{"1", "22"}},
	} {
		w := compiled(t, Definition{Save: []Save{{Name: "v", From: extractor(t, c.rule)}}})
		visit := w.Visit(Sequence{request(w, 0)}, nil)
		visit.Response(0, Response{Status: 200, Header: header, Body: []byte(c.body)})
		equal(t, fmt.Sprint(c.rule), visit.Saved("v"), c.want)
	}
	for _, rule := range []Rule{{JSONPath: "$["}, {CSS: "p["}, {Regex: "("}} {
		if _, err := NewExtractor(rule); err == nil {
			t.Errorf("%+v was accepted", rule)
		}
	}
}

func TestLongListKeepsItsOrder(t *testing.T) {
	w := compiled(t, Definition{Save: saves(t, "id", "$[*]")}, Definition{Path: path("/", Saved("id"))})
	_, messages := walk(w, Sequence{request(w, 0), request(w, 1, 2)}, "[0,1,2,3,4,5,6,7,8,9,10,11]")
	equal(t, "the third", messages[1].URL, "/2")
}

func TestVerdicts(t *testing.T) {
	items := Definition{Expect: extractor(t, Rule{JSONPath: "$.items"})}
	status := func(n int, graphQL bool) Definition {
		return Definition{Expect: extractor(t, Rule{Status: n}), GraphQL: graphQL}
	}
	for i, c := range []struct {
		d      Definition
		status int
		body   string
		want   traces.Outcome
	}{
		{Definition{}, 200, "hi", traces.Useful}, {Definition{}, 200, " [] ", traces.Empty}, {Definition{}, 204, "", traces.Useful},
		{Definition{}, 404, "hi", traces.Failed}, {Definition{Method: "POST"}, 200, "", traces.Useful},
		{items, 200, `{"items":[1]}`, traces.Useful}, {items, 200, `{"items":[]}`, traces.Empty}, {items, 500, `{"items":[1]}`, traces.Failed},
		{Definition{Save: saves(t, "id", "$.id")}, 200, `{"n":1}`, traces.Empty},
		{status(404, false), 404, "", traces.Useful}, {status(404, false), 200, "hi", traces.Failed},
		{Definition{GraphQL: true}, 200, `{"data":{"a":1},"errors":[]}`, traces.Useful},
		{Definition{GraphQL: true}, 200, `{"data":{"a":1},"errors":[{}]}`, traces.Failed},
		{Definition{GraphQL: true}, 200, `<html>`, traces.Failed},
		{status(200, true), 200, `{"errors":[{}]}`, traces.Failed},
	} {
		w := compiled(t, c.d)
		equal(t, fmt.Sprint("case ", i), w.Visit(Sequence{request(w, 0)}, nil).Response(0, Response{Status: c.status, Body: []byte(c.body)}), c.want)
	}
	w := compiled(t, items)
	equal(t, "a cut answer", w.Visit(Sequence{request(w, 0)}, nil).Response(0, Response{Status: 200, Body: []byte(`{"it`), Cut: true}), traces.Useful)
}

func TestTranscriptHoldsNoSecret(t *testing.T) {
	key := Named{Name: "key", Value: Choice{Const{"public"}, Secret{"KEY", "typed-key"}}, Shared: true}
	form := Definition{Path: path("/", key), Save: saves(t, "csrf", "$.csrf")}
	form.Save[0].Secret = true
	w := compiled(t, form, Definition{
		Method: "POST", Path: path("/", key), Header: Object{{Key: "Authorization", Value: Text{Const{"Bearer "}, Login("token")}}},
		Body: Object{{Key: "csrf", Value: Saved("csrf")}, {Key: "pin", Value: Secret{"PIN", json.Number("4711")}}},
	})
	for first, want := range []string{"/public", "/${KEY}"} {
		visit, _ := walk(w, Sequence{request(w, 0, int64(first)), request(w, 1, int64(1-first))}, `{"csrf":"saved-csrf"}`)
		lines := visit.Transcript()
		for _, m := range []Message{lines[1].Shown, lines[1].Script} {
			equal(t, "message", []string{m.URL, m.Header["Authorization"][0], string(m.Body)}, []string{want, "Bearer ${TOKEN}", `{"csrf":"${CSRF}","pin":${PIN}}`})
		}
		equal(t, "captures", lines[0].Captures, []Capture{{Variable: "CSRF", Filter: ".csrf", Rule: Rule{JSONPath: "$.csrf"}}})
	}
}

func TestScriptCapturesWhatAWriteCreated(t *testing.T) {
	w := compiled(t, Definition{Method: "POST", Save: saves(t, "path", `$["a b"][0]`)}, Definition{Path: path("/", Saved("path"))})
	visit, _ := walk(w, Sequence{request(w, 0), request(w, 1)}, `{"a b":["x/y"]}`)
	lines := visit.Transcript()
	equal(t, "URLs", []string{lines[1].Shown.URL, lines[1].Script.URL}, []string{"/x%2Fy", "/${saved_path|uri}"})
	equal(t, "filter", lines[0].Captures[0].Filter, `.["a b"][0]`)
}
