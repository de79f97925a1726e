package predicates

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

const (
	// maxP is the chance with which an unrelated branch may look like a predictor.
	maxP = 0.005
	// A predictor is worth naming if leastShare of the runs where it is true are slow, and it is true in leastShare of the slow ones.
	leastShare = 0.6
	// It is strong at strongShare, which leaves room for runs that noise has put on the wrong side.
	strongShare = 0.9
)

// evidence is runs with the same probes, each known to be slow or fast.
type evidence struct {
	// methods are nearest to the finding's first.
	methods []string
	runs    []probing.Run
	slow    []bool
	all     result.Tally
}

// predictor says that some pass through a region takes all of these arms.
type predictor struct {
	sheet                *agent.Sheet
	arms                 []int
	holds, reached       result.Tally
	increase, importance float64
}

func newEvidence(methods []string, runs []probing.Run, isSlow func(probing.Run) bool) *evidence {
	e := &evidence{methods: methods, runs: runs}
	for _, run := range runs {
		e.slow = append(e.slow, isSlow(run))
	}
	e.all = e.tally(func(int) bool { return true })
	return e
}

func (e *evidence) tally(counts func(run int) bool) (t result.Tally) {
	for i, slow := range e.slow {
		switch {
		case !counts(i):
		case slow:
			t.Slow++
		default:
			t.Fast++
		}
	}
	return t
}

func (e *evidence) isEnough() bool { return min(e.all.Slow, e.all.Fast) >= leastRuns }

func (e *evidence) isStrong(p predictor) bool { return e.fits(p, strongShare) }

// isNeeded reports whether every slow run takes a predictor. That may not suffice, as where a size must be large too.
func (e *evidence) isNeeded(p predictor) bool { return p.holds.Slow == e.all.Slow }

func (e *evidence) fits(p predictor, share float64) bool {
	return slowShare(p.holds) >= share && float64(p.holds.Slow) >= share*float64(e.all.Slow)
}

// rank returns the predictors that are no matter of chance, and that no other improves on, by Importance.
// Those that the runs cannot tell apart go by whether they steer the program, and then by nearness.
func (e *evidence) rank() []predictor {
	var found []predictor
	for _, method := range e.methods {
		found = append(found, e.candidates(method)...)
	}
	found = slices.DeleteFunc(found, func(p predictor) bool {
		return (!e.fits(p, leastShare) && !e.isNeeded(p)) || chance(p.holds, p.reached) > maxP
	})
	kept := slices.DeleteFunc(slices.Clone(found), func(p predictor) bool {
		return slices.ContainsFunc(found, func(q predictor) bool { return mistakes(q, e.all)+1 < mistakes(p, e.all) })
	})
	steers := func(p predictor) sites.Trait { return p.sheet.Sites[p.arms[len(p.arms)-1]].Traits & sites.Steers }
	slices.SortStableFunc(kept, func(p, q predictor) int {
		return cmp.Or(cmp.Compare(q.importance, p.importance), cmp.Compare(steers(q), steers(p)))
	})
	return kept
}

// mistakes counts the runs that p predicts wrongly.
func mistakes(p predictor, all result.Tally) int { return p.holds.Fast + all.Slow - p.holds.Slow }

// candidates returns a method's arms, and what matters of each path that the slow request takes there.
func (e *evidence) candidates(method string) (found []predictor) {
	sheet := e.runs[0].Counters[method]
	if sheet == nil {
		return nil
	}
	for i, site := range sheet.Sites {
		if site.IsArm() && sheet.Counts[i].Count > 0 {
			found = append(found, e.score(sheet, []int{i}, func(run probing.Run) bool { return run.Count(method, i).Count > 0 }))
		}
	}
	essences := map[agent.Path]bool{}
	for path := range sheet.Paths {
		essences[e.essence(method, path)] = true
	}
	for _, path := range slices.SortedFunc(maps.Keys(essences), func(x, y agent.Path) int {
		return cmp.Or(cmp.Compare(x.Region, y.Region), cmp.Compare(x.Arms, y.Arms))
	}) {
		if arms := sheet.Arms(path); len(arms) > 1 {
			found = append(found, e.score(sheet, arms, func(run probing.Run) bool { return takes(run, method, path) }))
		}
	}
	return found
}

// essence drops each arm of a path that does not rule out at least two fast runs.
func (e *evidence) essence(method string, path agent.Path) agent.Path {
	fastRuns := func(path agent.Path) int {
		return e.tally(func(i int) bool { return takes(e.runs[i], method, path) }).Fast
	}
	whole := fastRuns(path)
	for bit := range sites.PathArms {
		if shorter := (agent.Path{Region: path.Region, Arms: path.Arms &^ (1 << bit)}); shorter != path && fastRuns(shorter) <= whole+1 {
			path = shorter
		}
	}
	return path
}

// takes reports whether one pass of a run took all the arms of a path, and perhaps others.
func takes(run probing.Run, method string, path agent.Path) bool {
	sheet := run.Counters[method]
	if sheet == nil {
		return false
	}
	if path.Arms&(path.Arms-1) == 0 { // The agent counts no path that short.
		return !slices.ContainsFunc(sheet.Arms(path), func(arm int) bool { return sheet.Counts[arm].Count == 0 })
	}
	for taken := range sheet.Paths {
		if taken.Region == path.Region && taken.Arms&path.Arms == path.Arms {
			return true
		}
	}
	return false
}

// reaches reports whether a run took any arm of the branch that an arm belongs to.
func reaches(run probing.Run, sheet *agent.Sheet, arm int) bool {
	for i, site := range sheet.Sites {
		if site.IsArm() && site.Head == sheet.Sites[arm].Head && run.Count(sheet.Method, i).Count > 0 {
			return true
		}
	}
	return false
}

// score follows Liblit and others, "Scalable statistical bug isolation", PLDI 2005. A path is reached where its first branch is.
func (e *evidence) score(sheet *agent.Sheet, arms []int, holds func(probing.Run) bool) predictor {
	p := predictor{sheet: sheet, arms: arms}
	p.holds = e.tally(func(i int) bool { return holds(e.runs[i]) })
	p.reached = e.tally(func(i int) bool { return reaches(e.runs[i], sheet, arms[0]) })
	p.increase = slowShare(p.holds) - slowShare(p.reached)
	if p.increase > 0 && p.holds.Slow > 1 {
		p.importance = 2 / (1/p.increase + math.Log(float64(e.all.Slow))/math.Log(float64(p.holds.Slow)))
	}
	return p
}

func slowShare(t result.Tally) float64 { return float64(t.Slow) / float64(max(1, t.Slow+t.Fast)) }

// chance is Fisher's one-sided p: that so many of the runs where a predicate holds would be slow if it had nothing to do with it.
func chance(holds, reached result.Tally) (p float64) {
	ways := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	drawn := holds.Slow + holds.Fast
	if holds.Slow > reached.Slow || holds.Fast > reached.Fast {
		return 1 // The counters of a running request are not read at one moment.
	}
	for slow := holds.Slow; slow <= min(drawn, reached.Slow); slow++ {
		p += math.Exp(ways(reached.Slow, slow) + ways(reached.Fast, drawn-slow) - ways(reached.Slow+reached.Fast, drawn))
	}
	return p
}
