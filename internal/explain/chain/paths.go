package chain

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

const (
	maxPaths = 4
	// leastShare of the extra time makes a path worth showing.
	leastShare = 0.1
)

// differingPaths returns the paths that end in the finding's method, or in another that has extra time of its own.
func differingPaths(tree []result.Frame, hotspot *traces.Method) (paths []result.CallPath) {
	if hotspot == nil || len(tree) == 0 {
		return nil
	}
	// owner is the frame that is charged with a frame's time: the finding's method for its callees, and the app for a library.
	owner, own := make([]int, len(tree)), make([]float64, len(tree))
	for i, frame := range tree[1:] {
		above := owner[frame.Parent]
		owner[i+1] = i + 1
		if frame.Library || tree[above].Method.Name == hotspot.Name {
			owner[i+1] = above
		}
		own[owner[i+1]] += extra(frame)
		own[above] -= extra(frame)
	}
	most := slices.Max(own)
	for i, frame := range tree {
		if i > 0 && owner[i] == i && own[i] > 0 && (own[i] >= leastShare*most || frame.Method.Name == hotspot.Name) {
			path := result.CallPath{Fork: -1, SlowMS: frame.SlowMS, FastMS: frame.FastMS, SlowCalls: frame.SlowCalls, FastCalls: frame.FastCalls}
			addMethods(&path, tree, i)
			paths = append(paths, path)
		}
	}
	slices.SortStableFunc(paths, func(a, b result.CallPath) int { return cmp.Compare(b.SlowMS-b.FastMS, a.SlowMS-a.FastMS) })
	// The request may have another cause too, which may take longer. The finding's own paths come first all the same.
	isOwn := func(p result.CallPath) bool { return p.EndsIn(hotspot) }
	others := slices.DeleteFunc(slices.Clone(paths), isOwn)
	paths = append(slices.DeleteFunc(paths, func(p result.CallPath) bool { return !isOwn(p) }), others...)
	return paths[:min(len(paths), maxPaths)]
}

func extra(f result.Frame) float64 { return f.SlowMS - f.FastMS }

func addMethods(path *result.CallPath, tree []result.Frame, i int) {
	frame := tree[i]
	if frame.Parent < 0 {
		return
	}
	addMethods(path, tree, frame.Parent)
	if !frame.Library {
		if frame.SlowCalls <= frame.FastCalls {
			path.Fork = -1
		} else if path.Fork < 0 {
			path.Fork = len(path.Methods)
		}
		path.Methods = append(path.Methods, frame.Method)
	}
}
