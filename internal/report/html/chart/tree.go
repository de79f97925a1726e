package chart

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// A method that gives passedOn of its time to one callee is only on the way to it.
const passedOn = 0.97

// Extra returns the time that each frame itself, without its callees, takes longer than in the twin.
func Extra(tree []result.Frame) []float64 {
	extra := make([]float64, len(tree))
	for i, f := range tree {
		extra[i] += f.SlowMS - f.FastMS
		if f.Parent >= 0 {
			extra[f.Parent] -= f.SlowMS - f.FastMS
		}
	}
	return extra
}

// callees returns each frame's children that took any time, slowest first.
func callees(tree []result.Frame) [][]int {
	all := make([][]int, len(tree))
	for i, frame := range tree {
		if frame.Parent >= 0 && frame.SlowMS > 0 {
			all[frame.Parent] = append(all[frame.Parent], i)
		}
	}
	for _, children := range all {
		slices.SortStableFunc(children, func(a, b int) int { return cmp.Compare(tree[b].SlowMS, tree[a].SlowMS) })
	}
	return all
}

// total sums the times of some frames. Callees that ran side by side can add up to more than their caller.
func total(tree []result.Frame, frames []int) (ms float64) {
	for _, i := range frames {
		ms += tree[i].SlowMS
	}
	return ms
}
