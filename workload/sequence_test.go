package workload

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the properties. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// The endpoints of carts.
const (
	listCarts = iota
	createCart
	addItem
	showCart
	deleteCart
)

func carts(t *testing.T) (Workload, func(...int) Sequence) {
	cart, save := path("/", Saved("cart")), saves(t, "cart", "$.id")
	w := compiled(t, Definition{Save: save}, Definition{Method: "POST", Save: save}, Definition{Method: "POST", Path: cart},
		Definition{Path: cart}, Definition{Method: "DELETE", Path: cart, Own: []string{"cart"}})
	return w, func(endpoints ...int) Sequence {
		seq := Sequence{}
		for _, e := range endpoints {
			seq = append(seq, request(w, e))
		}
		return seq
	}
}

func TestOwnIDsComeFromAWrite(t *testing.T) {
	w, seq := carts(t)
	equal(t, "valid after a read", w.Valid(seq(listCarts, deleteCart)), false)
	_, messages := walk(w, seq(createCart, listCarts, deleteCart, showCart), `{"id":"mine"}`, `{"id":"theirs"}`)
	equal(t, "URLs", []string{messages[2].URL, messages[3].URL}, []string{"/mine", "/theirs"})
	equal(t, "depths without the POST", Workload{w[listCarts], w[showCart], w[deleteCart]}.Depths(), []int{0, 1, -1})
}

func TestChain(t *testing.T) {
	w, seq := carts(t)
	equal(t, "own cart", w.Chain(seq(listCarts, addItem, createCart, addItem, showCart, addItem, showCart)), seq(createCart, addItem, addItem, showCart))
	equal(t, "no needs", w.Chain(seq(createCart, listCarts)), seq(listCarts))
	equal(t, "empty", w.Chain(nil), nil)
	other := request(w, addItem, 5)
	equal(t, "a write to another cart", w.Chain(Sequence{request(w, listCarts), other, request(w, showCart)}), seq(listCarts, showCart))
	equal(t, "aimed", w.Aim(other, request(w, showCart, 3)), request(w, addItem, 3))
}

func TestRepair(t *testing.T) {
	w, seq := carts(t)
	create := func(int, string) (Request, bool) { return request(w, createCart), true }
	equal(t, "supplied", w.Repair(seq(listCarts, deleteCart, showCart), create), seq(listCarts, createCart, deleteCart, showCart))
	equal(t, "dropped", w.Repair(seq(showCart, listCarts, deleteCart), nil), seq(listCarts))
}

func TestRepairGivesUpOnACircle(t *testing.T) {
	circle := Definition{Body: List{Saved("a"), Saved("b"), Saved("c")}, Save: saves(t, "a", "$", "b", "$", "c", "$")}
	w, calls := compiled(t, slices.Repeat([]Definition{circle}, maxSupplyDepth)...), 0
	repaired := w.Repair(Sequence{request(w, 0)}, func(int, string) (Request, bool) { calls++; return request(w, 1), true })
	equal(t, "requests and calls", []int{len(repaired), calls}, []int{0, maxSupplyDepth})
}

func drawRequest(t *rapid.T, w Workload) Request {
	r := request(w, rapid.IntRange(0, len(w)-1).Draw(t, "endpoint"))
	for i, p := range w[r.Endpoint].Parameters {
		r.Values[i] = rapid.Int64Range(p.Min, p.Max).Draw(t, "value")
	}
	return r
}

func TestRepairAndChainProperties(outer *testing.T) {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 3, rapid.ID)
	rapid.Check(outer, func(t *rapid.T) {
		definitions := make([]Definition, 6)
		for i := range definitions {
			d, body := &definitions[i], List{}
			for _, name := range names.Draw(t, "needs") {
				body = append(body, Saved(name))
				if rapid.IntRange(0, 4).Draw(t, "own") == 4 {
					d.Own = append(d.Own, name)
				}
			}
			for _, name := range names.Draw(t, "saves") {
				d.Save = append(d.Save, saves(outer, name, "$[*]")...)
			}
			d.Body, d.Method = body, rapid.SampledFrom([]string{"GET", "POST"}).Draw(t, "method")
		}
		w := compiled(outer, definitions...)
		seq := Sequence(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Request { return drawRequest(t, w) }), 1, 12).Draw(t, "sequence"))
		before := fmt.Sprint(seq)
		repaired := w.Repair(seq, func(int, string) (Request, bool) { return drawRequest(t, w), true })
		if !w.Valid(repaired) || !w.Holds(repaired) || fmt.Sprint(seq) != before || (w.Valid(seq) && fmt.Sprint(repaired) != before) {
			t.Fatalf("%s became %v, and was repaired to %v", before, seq, repaired)
		}
		visit, messages := walk(w, repaired, slices.Repeat([]string{"[1,2]"}, len(repaired))...)
		if len(visit.Transcript()) != len(repaired) {
			t.Fatalf("a step of a valid sequence was skipped: %v", messages)
		}
		for n := 1; n <= len(repaired); n++ {
			if chain := w.Chain(repaired[:n]); !w.Valid(chain) || !reflect.DeepEqual(chain[len(chain)-1], repaired[n-1]) {
				t.Fatalf("the chain of %v is %v", repaired[:n], chain)
			}
		}
	})
}

func drawValue(t *rapid.T, depth int) Value {
	inner := func() Value { return drawValue(t, depth+1) }
	word := rapid.String().Draw(t, "word")
	kinds := []func() Value{
		func() Value { return Const{word + "\xff"} },
		func() Value { return Range{Min: -500, Max: 500, Decimals: len(word) % 4} },
		func() Value { return String{Max: 20, Alphabet: word} },
		func() Value { return Choice{inner(), Const{}} },
		func() Value { return Text{inner(), Unique{inner()}} },
		func() Value { return List{inner(), File{Content: inner()}} },
		func() Value { return Array{Max: 4, Of: inner()} },
		func() Value { return Object{{Key: word, Value: inner(), Optional: true}, {Key: "k", Value: inner()}} },
	}
	if depth == 3 {
		kinds = kinds[:3]
	}
	return kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]()
}

func TestJSONBodiesAreValid(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		w := compiled(outer, Definition{Body: drawValue(t, 0)})
		visit, messages := walk(w, Sequence{drawRequest(t, w)})
		if body, shown := messages[0].Body, visit.Transcript()[0].Shown.Body; !json.Valid(body) || string(shown) != string(body) {
			t.Fatalf("sent %q, and shown %q", body, shown)
		}
	})
}
