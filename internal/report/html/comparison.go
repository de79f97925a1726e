package html

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// test returns the test of the first strategy against another, or nil.
func test(c *result.Comparison, other, measure string) *result.Test {
	if i := slices.IndexFunc(c.Tests, func(t result.Test) bool { return t.B == other && t.Measure == measure }); i >= 0 {
		return &c.Tests[i]
	}
	return nil
}

// extent returns the least and the greatest of some values.
func extent(values []float64) struct{ Min, Max float64 } {
	return struct{ Min, Max float64 }{slices.Min(values), slices.Max(values)}
}

// strategyMeaning says in a few words what a strategy is.
func strategyMeaning(name string) string {
	return map[string]string{
		"ga":       "gaprof's own search",
		"classic":  "the GA-Prof paper's search",
		"forepost": "a search by learnt rules",
		"random":   "inputs picked by chance",
	}[name]
}
