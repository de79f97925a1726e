package confirm_test

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

const paged = "requests: [{get: /a, query: {n: 1..100}}]"

// rows makes a listing whose time follows a function of its size.
func rows(ms func(n float64) float64) func(*exchange) []call {
	return func(x *exchange) []call {
		x.bytes = 100 + 200*int(x.size())
		return []call{{name: "render", ms: 0.2 + ms(x.size())}}
	}
}

func step(at, ms, perRow float64) func(*exchange) []call {
	return rows(func(n float64) float64 {
		if n > at {
			return ms + perRow*n
		}
		return perRow * n
	})
}

func TestOutputExcusesOnlyLinearCost(t *testing.T) {
	for _, test := range []struct {
		name, yaml string
		handle     func(*exchange) []call
		isFinding  bool
	}{
		{"a step in the middle", paged, step(50, 20, 0), true},
		{"a step near the start", paged, step(3, 20, 0), true},
		{"a step near the end", paged, step(96, 20, 0), true},
		{"a step just over the threshold", paged, step(40, 10, 0), true},
		{"a step on top of a linear cost", paged, step(50, 20, 0.2), true},
		{"a step between two choices", "requests: [{get: /a, query: {n: [10, 25, 50, 100]}}]", step(50, 20, 0), true},
		{"a step in a wide gap between choices", "requests: [{get: /a, query: {n: [10, 1000]}, required: [n]}]", step(50, 400, 0.01), true},
		{"quadratic", paged, rows(func(n float64) float64 { return n * n / 100 }), true},
		{"linear, but over a second", paged, step(0, 0, 15), true},
		{"linear", paged, step(0, 0, 0.5), false},
		{"linear, and just under a second", paged, step(0, 0, 8), false},
		{"linear until the rows run out", "requests: [{get: /a, query: {n: 1..1000}}]", func(x *exchange) []call {
			n := min(x.size(), 60)
			x.bytes = 100 + 200*int(n)
			return []call{{name: "render", ms: n / 2}}
		}, false},
	} {
		for _, source := range []string{"", traced} {
			run := search(t, source+test.yaml, test.handle)
			if got := summary(run); (len(run.Findings) == 1) != test.isFinding || strings.Contains(got, result.Proportional) == test.isFinding {
				t.Errorf("%s, traced %v: got %q", test.name, source != "", got)
			}
		}
	}
}

func TestProportionalNoteShowsTheLargestSize(t *testing.T) {
	note := search(t, paged, step(0, 0, 2)).Notes[0]
	if note.Slow.Requests[0].URL != "/a?n=100" || note.MS < 200 || !strings.Contains(note.Text, "whole range of n") {
		t.Errorf("got %+v for %+v", note, note.Slow)
	}
}

func TestSecondCauseBesideLinearOutput(t *testing.T) {
	run := search(t, sized, func(x *exchange) []call {
		calls := listing(x)
		if x.is("mode", "z") {
			calls[0].ms *= 6
		}
		return calls
	})
	if len(run.Findings) != 1 || run.Findings[0].Recipe.Choice != "z" {
		t.Errorf("got %q", summary(run))
	}
}
