package engine

import (
	"slices"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/fault"
)

// Strategies returns the names that a user may choose from, the default first.
func Strategies() []string {
	return []string{string(ga.GA), string(ga.Classic), string(ga.Forepost), string(ga.Random)}
}

// ParseStrategy returns the strategy that a user has named.
func ParseStrategy(name string) (ga.Strategy, error) {
	if !slices.Contains(Strategies(), name) {
		return "", fault.Input("unknown strategy %q; choose ga, classic, forepost or random", name)
	}
	return ga.Strategy(name), nil
}
