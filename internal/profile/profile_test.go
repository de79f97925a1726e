package profile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// sampled makes a trace of stacks and their milliseconds.
func sampled(stacks map[string]int) *traces.Trace {
	var sum traces.Stacks
	for stack, ms := range stacks {
		var methods []*traces.Method
		for name := range strings.FieldsSeq(stack) {
			methods = append(methods, &traces.Method{Name: name})
		}
		sum.Add(methods, time.Duration(ms)*time.Millisecond, false)
	}
	return sum.Trace()
}

func TestTreeIsBoundedAndKeepsItsSlowPaths(t *testing.T) {
	stacks := map[string]int{"h work": 400}
	for i := range 2 * maxFrames {
		stacks[fmt.Sprint("h f", i, " g")] = 10 + i%7
	}
	frames := Tree(sampled(stacks), sampled(map[string]int{"h work": 3}))
	found := false
	for i, f := range frames {
		if f.Parent >= i || (i > 0 && frames[f.Parent].SlowMS < f.SlowMS) {
			t.Fatalf("frame %d is %+v", i, f)
		}
		found = found || (f.Method.Name == "work" && f.SlowMS == 400 && f.FastMS == 3)
	}
	if !found || len(frames) > maxFrames {
		t.Errorf("got %d frames, and work: %v", len(frames), found)
	}
}
