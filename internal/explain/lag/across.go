package lag

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// leastLikeness is the share of their extra time that two findings must have in common to be similar.
const leastLikeness = 0.3

// Across sums the landmarks of a campaign's runs, which are newest first. A run adds only those that it
// kept. The tree is the newest run's, and each finding is compared as it was last seen. It is nil if no run has lag.
func Across(runs []*result.Run) *result.Lag {
	var sum *result.Lag
	var findings []result.Finding
	places := map[key]int{}
	for _, run := range runs {
		for _, f := range run.Findings {
			if !slices.ContainsFunc(findings, func(other result.Finding) bool { return other.ID == f.ID }) {
				findings = append(findings, f)
			}
		}
		if run.Lag == nil {
			continue
		}
		sum = cmp.Or(sum, &result.Lag{Tree: run.Lag.Tree})
		sum.Requests += run.Lag.Requests
		for _, l := range run.Lag.Landmarks {
			k := key{l.Kind, l.Name}
			if _, ok := places[k]; !ok {
				places[k], sum.Landmarks = len(sum.Landmarks), append(sum.Landmarks, result.Landmark{Kind: l.Kind, Name: l.Name, Method: l.Method})
			}
			into := &sum.Landmarks[places[k]]
			into.Calls += l.Calls
			for i, d := range distributions(&l) {
				distributions(into)[i].Merge(*d)
			}
		}
	}
	if sum != nil {
		sum.Landmarks, sum.Similar = slowest(sum.Landmarks), similar(findings)
	}
	return sum
}

// similar returns the pairs of findings whose trees spend their extra time alike.
func similar(findings []result.Finding) []result.Likeness {
	pairs := []result.Likeness{}
	shares := make([]map[string]float64, len(findings))
	for i, f := range findings {
		shares[i] = extraShares(f.Tree)
		for j := range i {
			common := 0.0
			for name, share := range shares[i] {
				common += min(share, shares[j][name])
			}
			if common >= leastLikeness {
				pairs = append(pairs, result.Likeness{A: findings[j].ID, B: f.ID, Share: result.Round(common)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b result.Likeness) int { return cmp.Compare(b.Share, a.Share) })
	return pairs
}

// extraShares returns each method's own share of what a slow tree has over its twin. With callees counted, all that share a router would be alike.
func extraShares(tree []result.Frame) map[string]float64 {
	own := make([]float64, len(tree))
	for i, frame := range tree {
		own[i] += frame.SlowMS - frame.FastMS
		if frame.Parent >= 0 {
			own[frame.Parent] -= frame.SlowMS - frame.FastMS
		}
	}
	sum, shares := 0.0, map[string]float64{}
	for _, ms := range own {
		sum += max(0, ms)
	}
	for i, ms := range own {
		if ms > 0 && i > 0 {
			shares[tree[i].Method.Name] += ms / sum
		}
	}
	return shares
}
