package workload

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func edited(t *testing.T) (e *Endpoint, full Request) {
	t.Helper()
	number := func(n string) Value { return Const{json.Number(n)} }
	e, err := Compile(Definition{Method: "GET", Path: Text{Const{"/"}}, Query: Object{
		{Key: "limit", Value: Range{Min: 1, Max: 100}, Optional: true},
		{Key: "sort", Value: Choice{Const{"id"}, Const{"title"}}},
		{Key: "per", Value: Choice{number("50"), number("500"), number("5")}},
		{Key: "q", Value: String{Max: 100}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return e, Request{Values: e.Least()}.With(0, 1).With(1, 80).With(2, 1).With(3, 1).With(4, 90)
}

func texts(edits []Edit) string {
	var all []string
	for _, d := range edits {
		all = append(all, d.Text)
	}
	return strings.Join(all, "; ")
}

func TestEdits(t *testing.T) {
	e, full := edited(t)
	if got := texts(e.Simpler(full)); got != "without limit; with limit=1; with sort=id; with per=50; with q=<length 0>" {
		t.Errorf("simpler: %s", got)
	}
	bare := e.Simpler(full)[0].Apply(full).With(1, 3)
	back := e.Toward(bare, full)
	if got := texts(back); got != "with limit=80" || e.Distance(back[0].Apply(bare), full) != 0 || bare.Values[0] != 0 {
		t.Errorf("toward: %s", got)
	}
	if got := fmt.Sprint(e.Choice(full, "sort"), ",", e.Choice(full, "per"), ",", e.Choice(full, "q")); got != "title,," {
		t.Errorf("choices: %s", got)
	}
}

func TestAddedConstantIsToldByItsKey(t *testing.T) {
	e, err := Compile(Definition{Method: "GET", Path: Text{Const{"/"}}, Query: Object{{Key: "mine", Value: Const{"yes"}, Optional: true}}})
	if err != nil {
		t.Fatal(err)
	}
	bare := Request{Values: e.Least()}
	if got := texts(e.Toward(bare, bare.With(0, 1))); got != "with mine" {
		t.Errorf("got %q", got)
	}
}

func TestSizesRiseWithWhatIsSent(t *testing.T) {
	e, full := edited(t)
	var got []string
	for _, size := range e.Sizes(full) {
		got = append(got, fmt.Sprint(size.Name, " ", size.Amount(size.Min), " ", size.Amount(size.Now), " ", e.Describe(size.At(full, size.Min))))
	}
	for i, want := range []string{"limit 1 80 [limit=1 sort=title per=500", "per 5 500 [limit=80 sort=title per=5 ", "length of q 0 90 [limit=80"} {
		if len(got) != 3 || !strings.HasPrefix(got[i], want) {
			t.Fatalf("got %q", got)
		}
	}
}

func TestResemblesOtherShapesUnlessItNeedsItsOwn(t *testing.T) {
	e, full := edited(t)
	const shape = 5
	if !e.Resembles(full.With(shape, 2), full, []string{"q"}) || e.Resembles(full.With(shape, 2), full.With(shape, 1), []string{"q"}) {
		t.Error("the shape counts only if the model has a particular one")
	}
	if !e.Resembles(full.With(1, 30), full, []string{"limit"}) || e.Resembles(full.With(1, 10), full, []string{"limit"}) {
		t.Error("a size resembles another from a quarter of it")
	}
}
