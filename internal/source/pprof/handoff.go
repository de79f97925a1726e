package pprof

import (
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// joinHandoffs puts the goroutines that a handler has started and waits for in the place of that wait.
// Otherwise the two would each hold the time, and chance would decide which is blamed.
func (c *code) joinHandoffs(samples []sample) []sample {
	isJoin := func(s sample) bool {
		return s.waiting && isServed(s) && (has(s.stack, "sync.(*WaitGroup).Wait") || has(s.stack, "runtime.chanrecv") || has(s.stack, "runtime.selectgo"))
	}
	var join []*profile.Function
	waited := map[string]time.Duration{}
	for _, s := range samples {
		if isJoin(s) {
			waited[key(s.stack)] += s.time
			if waited[key(s.stack)] > waited[key(join)] {
				join = s.stack
			}
		}
	}
	var joined []sample
	var handedOff time.Duration
	for _, s := range samples {
		if isJoin(s) && key(s.stack) == key(join) {
			continue
		}
		if !isServed(s) && c.isStartedBy(s.stack, join) {
			s.stack, handedOff = slices.Concat(s.stack, join), handedOff+s.time
		}
		joined = append(joined, s)
	}
	// A busy machine stretches a wait severalfold, but not a profile of CPU time.
	if 4*handedOff < waited[key(join)] {
		return samples
	}
	return joined
}

func isServed(s sample) bool { return has(s.stack, "net/http.serverHandler.") }

// isStartedBy reports whether a stack runs a closure of one of the app's functions in another.
func (c *code) isStartedBy(stack, starter []*profile.Function) bool {
	return slices.ContainsFunc(starter, func(f *profile.Function) bool { return !c.method(f).Library && has(stack, f.Name+".") })
}

// key tells stacks apart by their names, across profiles.
func key(stack []*profile.Function) string {
	var names strings.Builder
	for _, f := range stack {
		names.WriteString(f.Name + "\n")
	}
	return names.String()
}
