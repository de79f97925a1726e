package waits

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// A step or a site is shown if it takes a shownShare-th of the request.
	shownShare = 50
	maxSites   = 10
)

// describe sums up the critical paths of slow requests and of their twins.
func describe(slow, twin []*goruntime.Step, beside int, gap time.Duration) *result.Waits {
	typical := median(telling(slow))
	w := &result.Waits{
		N: len(slow), Beside: beside, MS: result.MS(typical.Time), TwinMS: result.MS(median(twin).Time),
		CriticalPath: flatten([]result.PathStep{}, typical, 0, typical.Time/shownShare),
		Sites:        sites(slow, twin, typical.Time/shownShare),
		Improbable:   improbable(slow, twin, gap),
	}
	w.Summary = summary(typical, w)
	return w
}

func median(paths []*goruntime.Step) *goruntime.Step {
	return slices.SortedFunc(slices.Values(paths), byTime)[len(paths)/2]
}

// telling returns the paths that show who ended the request's longest wait, or all if none does. The others
// were awake for a timer when their response came, as most are where a busy machine fires its timers together.
func telling(paths []*goruntime.Step) []*goruntime.Step {
	wait := longestWait(median(paths))
	if wait == nil || wait.State != result.OnTimer {
		return paths
	}
	woken := slices.DeleteFunc(slices.Clone(paths), func(path *goruntime.Step) bool {
		other := longestWait(path)
		return other == nil || other.Idle == 0 || other.Stack.Line() != wait.Stack.Line()
	})
	if len(woken) == 0 {
		return paths
	}
	return woken
}

func byTime(a, b *goruntime.Step) int { return cmp.Compare(a.Time, b.Time) }

// blocked returns the time that a step's goroutine spent in waits.
func blocked(step *goruntime.Step) (total time.Duration) {
	for _, part := range step.Parts {
		if part.Waits != nil {
			total += part.Time
		}
	}
	return total
}

func flatten(steps []result.PathStep, parent *goruntime.Step, depth int, least time.Duration) []result.PathStep {
	for _, s := range parent.Parts {
		if s.Time < least {
			continue
		}
		step := result.PathStep{Depth: depth, State: s.State, Who: s.Who, StartMS: result.MS(s.Start), MS: result.MS(s.Time), Count: s.Count}
		if s.Stack != nil {
			step.Site = new(s.Stack.Site())
		}
		steps = flatten(append(steps, step), s, depth+1, least)
	}
	return steps
}

// ownWaits yields the waits on a critical path that the request's own goroutines made in the app's code.
func ownWaits(path *goruntime.Step) iter.Seq[*goruntime.Step] {
	return func(yield func(*goruntime.Step) bool) {
		for pending := slices.Clone(path.Parts); len(pending) > 0; pending = pending[1:] {
			s := pending[0]
			if s.Who != result.ThisRequest {
				continue
			}
			pending = append(pending, s.Parts...)
			if s.Waits != nil && s.State != result.OnRuntime && s.Stack.IsApps() && !yield(s) {
				return
			}
		}
	}
}

// site sums the waits of one kind at one line, over requests.
type site struct {
	waits      []*goruntime.Step
	slow, twin time.Duration
}

func sites(slow, twin []*goruntime.Step, least time.Duration) []result.WaitSite {
	var all []*site
	byLine := map[[2]string]*site{}
	for i, path := range slices.Concat(slow, twin) {
		for wait := range ownWaits(path) {
			key := [2]string{wait.State, wait.Stack.Line()}
			if wait.Stack[0].Name == "runtime.selectgo" {
				key[0] = result.OnChannel // It is one wait, whether a timer or a goroutine ends it.
			}
			if byLine[key] == nil {
				byLine[key] = &site{}
				all = append(all, byLine[key])
			}
			if s := byLine[key]; i < len(slow) {
				s.waits, s.slow = append(s.waits, wait), s.slow+wait.Time/time.Duration(len(slow))
			} else {
				s.twin += wait.Time / time.Duration(len(twin))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *site) int { return cmp.Compare(b.slow, a.slow) })
	described := []result.WaitSite{}
	for _, s := range all[:min(len(all), maxSites)] {
		if s.slow > least {
			described = append(described, s.describe(len(slow)))
		}
	}
	return described
}

func (s *site) describe(requests int) result.WaitSite {
	longest := slices.MaxFunc(s.waits, func(a, b *goruntime.Step) int {
		return cmp.Or(cmp.Compare(min(a.Idle, 1), min(b.Idle, 1)), byTime(a, b))
	})
	described := result.WaitSite{CodeSite: longest.Stack.Site(), Kind: longest.State, MS: result.MS(s.slow), TwinMS: result.MS(s.twin)}
	count, idle := 0, 0
	for _, wait := range s.waits {
		count, idle = count+wait.Count, idle+wait.Idle
	}
	described.Count, described.IdleWakeups = result.Round(float64(count)/float64(requests)), result.Round(float64(idle)/float64(requests))
	if described.Kind == result.OnLock {
		described.Holder = chiefWaker(s.waits, requests)
	} else {
		described.Waker = chiefWaker(s.waits, requests)
	}
	return described
}

// chiefWaker returns the line whose goroutines the waits were for the longest, or nil if none ended them.
func chiefWaker(waits []*goruntime.Step, requests int) (chief *result.Waker) {
	times, most := map[[2]string]time.Duration{}, time.Duration(0)
	for _, wait := range waits {
		for _, waker := range wait.Parts {
			key := [2]string{waker.Who, waker.Stack.Line()}
			times[key] += waker.Time
			if times[key] > most && waker.Stack != nil {
				most = times[key]
				chief = &result.Waker{CodeSite: waker.Stack.Site(), Who: waker.Who, MS: result.MS(most / time.Duration(requests))}
			}
		}
	}
	return chief
}
