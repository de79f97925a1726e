package workload

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"
)

// A decoded document takes some fifty times the memory of its text, and a request keeps only
// the first matches. So a path walks the text, and decodes no more than it returns or filters.

// maxJSONDepth is how far ".." descends. Each level reads its part of the text once more.
const maxJSONDepth = 100

// match is a value that a path selected. It is valid until the next is taken.
type match struct {
	node gjson.Result
	at   spec.NormalizedPath
	// parent is the object or the array that holds it.
	parent gjson.Result
}

// item copies the match, so that it does not keep the document alive.
func (m match) item(isWeighed bool) item {
	at := append(spec.NormalizedPath{}, m.at...)
	for i, step := range at {
		if name, ok := step.(spec.Name); ok {
			at[i] = spec.Name(strings.Clone(string(name)))
		}
	}
	found := item{value: decodeJSON(m.node.Raw), at: at}
	if isWeighed {
		found.weights = weigh(m.parent)
	}
	return found
}

func (m match) isHollow() bool {
	if m.node.Type != gjson.JSON {
		return false
	}
	return strings.TrimSpace(m.node.Raw[1:len(m.node.Raw)-1]) == ""
}

// decodeJSON keeps all the digits of a number. The text must be valid.
func decodeJSON(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// selectJSON yields what a path selects in a valid document, apart from nulls. The members of
// an object come in the order of their names, so that a request picks the same one on every send.
func selectJSON(path *jsonpath.Path, document string) iter.Seq[match] {
	return func(yield func(match) bool) {
		w := &jsonWalk{segments: path.Query().Segments(), yield: yield}
		if strings.Contains(path.String()[1:], "$") { // a filter refers to the root
			w.root = decodeJSON(document)
		}
		w.visit(match{node: gjson.Parse(document)}, []int{0})
	}
}

type jsonWalk struct {
	segments []*spec.Segment
	root     any
	yield    func(match) bool
}

// visit walks a node at which each of the segments in open applies next. It reports whether to go on.
func (w *jsonWalk) visit(m match, open []int) bool {
	node, at := m.node, m.at
	if open[len(open)-1] == len(w.segments) {
		if node.Type != gjson.Null && !w.yield(m) {
			return false
		}
		open = open[:len(open)-1]
	}
	if len(open) == 0 || node.Type != gjson.JSON || len(at) == maxJSONDepth {
		return true
	}
	length := 0
	if node.IsArray() {
		length = int(node.Get("#").Int())
	}
	var next []int
	for step, child := range children(node) {
		next = next[:0]
		for _, i := range open {
			if w.segments[i].IsDescendant() {
				next = append(next, i)
			}
			if slices.ContainsFunc(w.segments[i].Selectors(), func(s spec.Selector) bool { return w.selects(s, step, length, child) }) {
				next = append(next, i+1)
			}
		}
		if len(next) > 0 && !w.visit(match{child, append(at, step), node}, slices.Compact(next)) {
			return false
		}
	}
	return true
}

// selects reports whether a selector takes a child. length is that of its array.
func (w *jsonWalk) selects(selector spec.Selector, step spec.NormalSelector, length int, child gjson.Result) bool {
	index, inArray := step.(spec.Index)
	switch s := selector.(type) {
	case spec.Name:
		return step == s
	case spec.Index:
		return inArray && (index == s || index == s+spec.Index(length))
	case spec.SliceSelector:
		return inArray && isInSlice(s, int(index), length)
	case *spec.FilterSelector:
		return s.Eval(decodeJSON(child.Raw), w.root)
	}
	return true // a wildcard
}

func isInSlice(s spec.SliceSelector, i, length int) bool {
	lower, upper := s.Bounds(length)
	if s.Step() < 0 {
		return lower < i && i <= upper && (upper-i)%s.Step() == 0
	}
	return lower <= i && i < upper && (i-lower)%s.Step() == 0
}

// children yields an array's elements in order, or an object's members by name.
func children(node gjson.Result) iter.Seq2[spec.NormalSelector, gjson.Result] {
	return func(yield func(spec.NormalSelector, gjson.Result) bool) {
		if node.IsArray() {
			node.ForEach(func(i, element gjson.Result) bool { return yield(spec.Index(i.Int()), element) })
			return
		}
		var members [][2]string
		node.ForEach(func(name, value gjson.Result) bool {
			members = append(members, [2]string{name.Str, value.Raw})
			return true
		})
		slices.SortStableFunc(members, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
		for _, member := range members {
			if !yield(spec.Name(member[0]), gjson.Parse(member[1])) {
				return
			}
		}
	}
}
