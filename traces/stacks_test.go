package traces

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStacksFoldRecursion(t *testing.T) {
	// Methods in upper case are a library's.
	for stack, want := range map[string]string{
		"a b a b a c": "request a b c", // b and c both hang under a
		"F a F b":     "request F a F b",
		"a F G F G b": "request a F G b",
	} {
		var methods []*Method
		for name := range strings.FieldsSeq(stack) {
			methods = append(methods, &Method{Name: name, Library: name == strings.ToUpper(name)})
		}
		var sum Stacks
		sum.Add(methods, time.Second, true)
		nodes, names := sum.Trace().Nodes, []string{}
		for _, node := range nodes {
			names = append(names, node.Method.Name)
		}
		if last := nodes[len(nodes)-1]; strings.Join(names, " ") != want || last.Time != time.Second || last.Wait != time.Second || nodes[0].Time != time.Second {
			t.Errorf("%s: got %v, ending in %+v", stack, names, last)
		}
	}
}

func TestPathsKeepTheLinesOfCalls(t *testing.T) {
	stack := []Frame{{&Method{Name: "a"}, 3}, {&Method{Name: "b"}, 7}, {&Method{Name: "c"}, 0}}
	var sum Stacks
	sum.AddFrames(stack, time.Second, false)
	if got := sum.Trace().Paths()[3]; !slices.Equal(got, stack) {
		t.Errorf("got %v", got)
	}
}
