package workload

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func textWorkload(t *testing.T, value Value) (Workload, *TextField) {
	t.Helper()
	e, err := Compile(Definition{
		Name: "POST /", Method: "POST", Path: Text{Const{"/"}},
		Body: Object{{Key: "page", Value: Range{Min: 1, Max: 9}}, {Key: "body", Value: value, Optional: true}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return Workload{e}, e.Texts()[0]
}

func sentText(t *testing.T, w Workload, r Request) string {
	t.Helper()
	m, _ := w.Visit(Sequence{r}, nil).Message(0)
	var body struct{ Body string }
	if err := json.Unmarshal(m.Body, &body); err != nil {
		t.Fatal(err)
	}
	return body.Body
}

func TestPatternIsWrittenAndDescribed(t *testing.T) {
	p := Pattern{Prefix: "é\n", A: "<k" + Counter + ">", Middle: "|", B: Letter, Suffix: "!"}
	if got := p.Text(3); got != "é\n<k0><k1><k2>|一丁丂!" {
		t.Errorf("text: %q", got)
	}
	for _, n := range []int{0, 1, 10, 11, 100, 101, 1234} {
		if length := len(p.Text(n)); p.Length(n) != length || p.Repeats(length) != n || p.Repeats(length+1) != n {
			t.Errorf("%d repeats have %d bytes; Length says %d, and Repeats %d", n, length, p.Length(n), p.Repeats(length))
		}
	}
	if got := (Pattern{A: "a <!--"}).Describe(1300); got != `"a <!--" × 1,300` {
		t.Errorf("description: %s", got)
	}
}

func TestRequestCarriesItsPattern(t *testing.T) {
	w, field := textWorkload(t, Choice{Const{"one"}, Text{Const{"{"}, Const{"two}"}}, Secret{"KEY", "hidden"}, String{Min: 1, Max: 100}})
	if got := field.Examples(); !slices.Equal(got, []string{"one", "{two}"}) {
		t.Errorf("examples: %q", got)
	}
	e, p := w[0], Pattern{Prefix: "&=>{", A: "ab\n", Suffix: `"`}
	r := field.With(Request{Values: e.Least()}, p, 5)
	if got := sentText(t, w, r); got != p.Text(5) || !w.Holds(Sequence{r}) {
		t.Fatalf("sent %q", got)
	}
	if got := sentText(t, w, r.With(0, 7)); got != p.Text(5) {
		t.Errorf("an edit of another value left %q", got)
	}
	parsed, err := e.Parse(e.Spell(r.Values))
	if err != nil || !slices.Equal(parsed, r.Values) {
		t.Errorf("spelt as %s, and read as %v, %v", e.Spell(r.Values), parsed, err)
	}
	other := field.With(r, Pattern{Prefix: "&=>{", A: "ba\n", Suffix: `"`}, 5)
	if w.Hash(Sequence{r}) == w.Hash(Sequence{other}) || e.Distance(r, other) != 1 {
		t.Error("two patterns of one length pass for the same request")
	}
	// Another shape makes it the request that an earlier release would have stored.
	madeUp := r.With(field.shape, 0)
	old := Request{Values: madeUp.Values[:len(e.Parameters)]}
	if sentText(t, w, madeUp) != sentText(t, w, old) || w.Hash(Sequence{madeUp}) != w.Hash(Sequence{old}) {
		t.Error("a pattern that is not sent still has an effect")
	}
	if w.Holds(Sequence{{Values: r.Values[:len(r.Values)-1]}}) {
		t.Error("a damaged pattern is held")
	}
}

func TestPatternKeepsToLengthAndAlphabet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	w, field := textWorkload(t, String{Min: 20, Max: 90, Alphabet: "ab(é"})
	for range 300 {
		p := Pattern{Prefix: "é", A: strings.Repeat("(a", 1+rng.IntN(5)), Varies: rng.IntN(2) == 0}
		got := sentText(t, w, field.With(Request{Values: w[0].Least()}, p, rng.IntN(100)))
		if n := utf8.RuneCountInString(got); n < 20 || n > 90 || strings.Trim(got, "ab(é") != "" {
			t.Fatalf("%+v gave %q", p, got)
		}
	}
	for _, unit := range []string{")", Counter, Letter} {
		if field.Allows(Pattern{A: unit}) {
			t.Errorf("%q is allowed", unit)
		}
	}
	spelt := w[0].Spell(field.With(Request{Values: w[0].Least()}, Pattern{A: "("}, 30).Values)
	narrower, _ := textWorkload(t, String{Min: 20, Max: 90, Alphabet: "ab"})
	if _, err := narrower[0].Parse(spelt); err == nil {
		t.Error("a stored pattern is read although the alphabet no longer has it")
	}
	e, _ := Compile(Definition{Method: "GET", Header: Object{{Key: "Agent", Value: String{Max: 50}}}})
	if header := e.Texts()[0]; header.Allows(Pattern{A: "\n"}) || !header.Allows(Pattern{A: "; "}) {
		t.Error("a header must take all but control characters")
	}
}

func TestVaryingPatternIsNewOnEverySend(t *testing.T) {
	w, field := textWorkload(t, String{Min: 1, Max: 5000})
	for _, n := range []int{10, 5000} {
		r, seen := field.With(Request{Values: w[0].Least()}, Pattern{A: " ", Varies: true}, n), map[string]bool{}
		for range 20 {
			got := sentText(t, w, r)
			if seen[got] || strings.Count(got, " ") < n*95/100 || len(got) > 5000 {
				t.Fatalf("with %d repeats, it sent %d bytes; seen before: %v", n, len(got), seen[got])
			}
			seen[got] = true
		}
	}
}
