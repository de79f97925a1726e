package explain

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// Merge returns the explanation to keep after only some analyses have been made again: these, with the others of
// an earlier one. That may be nil, and counts only if it still describes the finding. No names mean all analyses.
func Merge(earlier, fresh *result.Explanation, names []string) *result.Explanation {
	if len(names) == 0 || earlier == nil || !earlier.Describes(fresh.Finding) {
		return fresh
	}
	merged := *fresh
	merged.Missing = slices.Clone(fresh.Missing)
	for _, a := range analyses {
		if slices.Contains(names, a.name) {
			continue
		}
		a.copy(&merged, earlier)
		for _, m := range earlier.Missing {
			if m.Analysis == a.name || m.Analysis == a.detail {
				merged.Missing = append(merged.Missing, m)
			}
		}
	}
	reconcile(&merged)
	merged.Summary = summary(&merged)
	return &merged
}
