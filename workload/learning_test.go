package workload_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func defined(t *testing.T, path string, d workload.Definition) *workload.Endpoint {
	t.Helper()
	d.Name, d.Method, d.Path = path, "GET", append(workload.Text{workload.Const{Value: path}}, d.Path...)
	e, err := workload.Compile(d)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// after returns the visit of two requests whose first got a response, and the address of the second.
func after(w workload.Workload, seq workload.Sequence, body, header string) (*workload.Visit, string) {
	name, value, _ := strings.Cut(header, ": ")
	v := w.Visit(seq, nil)
	v.Message(0)
	v.Response(0, workload.Response{Status: 200, Body: []byte(body), Header: map[string][]string{name: {value}}})
	m, _ := v.Message(1)
	return v, m.URL
}

func listAndRecord(t *testing.T, rule workload.Rule) workload.Workload {
	t.Helper()
	from, err := workload.NewExtractor(rule)
	if err != nil {
		t.Fatal(err)
	}
	return workload.Workload{
		defined(t, "/notes", workload.Definition{Save: []workload.Save{{Name: "note", From: from}}}),
		defined(t, "/notes/", workload.Definition{Path: workload.Text{workload.Saved("note")}}),
	}
}

func TestPicksStartWithTheHeaviestRecordAndALightOne(t *testing.T) {
	const body = `[{"id": 1, "comments": 3, "tags": [1], "created_ts": 5}, {"id": 2, "comments": 150, "tags": []},
		{"id": 3, "comments": 0, "tags": []}, {"id": 4, "comments": 2, "tags": [1, 2, 3, 4, 5], "created_ts": 99999}]`
	w := listAndRecord(t, workload.Rule{JSONPath: "$[*].id"})
	first := w[1].Parameters[0].Min
	for pick, want := range map[int64]string{first: "/notes/2", first + 1: "/notes/3", first + 2: "/notes/4", 0: "/notes/1", 7: "/notes/4"} {
		if _, got := after(w, workload.Sequence{{}, {Endpoint: 1, Values: []int64{pick}}}, body, ""); got != want {
			t.Errorf("pick %d asked for %s, want %s", pick, got, want)
		}
	}
	heavy := workload.Request{Endpoint: 1, Values: []int64{first}}
	if twin := w[1].Others(heavy)[0].Apply(heavy); twin.Values[0] != first+1 || w[1].Least()[0] != 0 {
		t.Errorf("the twin picks %v, and the least request %v", twin.Values, w[1].Least())
	}
}

func TestARecordIsFoundInAResponseOfUnknownForm(t *testing.T) {
	w := listAndRecord(t, workload.Rule{Key: "id name", After: "notes", Optional: true})
	for _, c := range [][3]string{
		{`{"data": {"rows": [{"id": 7, "by": {"id": 1}}]}}`, "", "/notes/7"},
		{`{"notes": [{"name": "users/a/notes/k3"}]}`, "", "/notes/k3"},
		{`[{"name": "fix/typo"}]`, "", "/notes/fix%2Ftypo"},
		{``, "Location: http://app/notes/a%20b/status?x=1", "/notes/a%20b"},
		{``, "Location: /note/9/", "/notes/9"},
	} {
		if _, got := after(w, workload.Sequence{{}, {Endpoint: 1, Values: []int64{0}}}, c[0], c[1]); got != c[2] {
			t.Errorf("after %s%s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	if got := w.Visit(workload.Sequence{{}}, nil).Response(0, workload.Response{Status: 200, Body: []byte(`{"ok": 1}`)}); got != traces.Useful {
		t.Errorf("without its optional value the response is %v", got)
	}
}

func TestACursorComesFromThePageBefore(t *testing.T) {
	w := workload.Workload{defined(t, "/a", workload.Definition{Query: workload.Object{{Key: "after", Value: workload.Cursor{}, Optional: true}}})}
	next := workload.Request{Values: []int64{1}}
	seq := w.Repair(workload.Sequence{next}, func(int, string) (workload.Request, bool) { return workload.Request{}, false })
	if len(seq) != 2 || len(w.Chain(seq)) != 2 {
		t.Fatalf("the request for a next page became %v", seq)
	}
	for _, c := range [][3]string{
		{`{"cursor": "old", "meta": {"next_cursor": "c2"}}`, "", "/a?after=c2"},
		{`{"data": {"pageInfo": {"endCursor": "c2"}}}`, "", "/a?after=c2"},
		{`{"next": "http://app/a?n=5&after=c%3D2"}`, "", "/a?after=c%3D2"},
		{`{"_links": {"next": {"href": "/a?after=c2"}}}`, "", "/a?after=c2"},
		{`[]`, `Link: </a?after=c0>; rel="prev", </a?after=c2&n=1>; rel="next"`, "/a?after=c2"},
		{`[]`, "X-Next-Cursor: c2", "/a?after=c2"},
		{`{"data": [{"id": 1}, {"id": 2}]}`, "", "/a?after=2"},
		{`{"nextPageToken": ""}`, "", "/a"},
	} {
		v, got := after(w, seq, c[0], c[1])
		if got != c[2] {
			t.Errorf("after %s%s: got %s, want %s", c[0], c[1], got, c[2])
		}
		if lines := v.Transcript(); got != "/a" && (len(lines[0].Captures) != 1 || !strings.Contains(lines[1].Script.URL, "${cursor")) {
			t.Errorf("after %s%s: the script holds a cursor that may expire: %+v", c[0], c[1], lines)
		}
	}
}

func TestALearntValueTakesThePlaceOfMadeUpTextAndChangesNoOtherRequest(t *testing.T) {
	e := defined(t, "/a", workload.Definition{Query: workload.Object{{Key: "sort", Value: workload.String{Min: 3, Max: 9}}}})
	address := func(values []int64) string {
		m, _ := workload.Workload{e}.Visit(workload.Sequence{{Values: values}}, nil).Message(0)
		return m.URL
	}
	old, before := e.Least(), address(e.Least())
	if err := e.Learn("sort", "rank"); err != nil {
		t.Fatal(err)
	}
	learnt, err := e.Parse("sort.choice=rank")
	if err != nil || address(learnt) != "/a?sort=rank" || address(old) != before {
		t.Fatalf("got %v, %v", learnt, err)
	}
	if p := e.Parameters[1]; p.Format(p.FirstAccepted()) != "rank" {
		t.Errorf("experiments start at %s", p.Format(p.FirstAccepted()))
	}
	r := workload.Request{Values: learnt}
	if !slices.Equal(e.Describe(r), []string{"sort=rank"}) || e.Choice(r, "sort") != "rank" || e.Sizes(r) != nil {
		t.Errorf("it is described as %v, with the sizes %v", e.Describe(r), e.Sizes(r))
	}
}
