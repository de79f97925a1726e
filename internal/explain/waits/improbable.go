package waits

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

const (
	// leastWaits are needed to fit a model.
	leastWaits = 5
	// leastSigma keeps a model of very steady waits from finding any small change improbable. At maxP it asks for three times the median.
	leastSigma = 0.3
	maxP       = 1e-4
	// leastRequests must each have an improbable wait at a site. One or two may have met a stall of whatever they waited for.
	leastRequests = 3
)

// fit returns a log-normal model of waits, in nanoseconds. Its median and the median deviation from it are not moved by a few outliers.
func fit(waits []time.Duration) distuv.LogNormal {
	logs := make([]float64, len(waits))
	for i, wait := range waits {
		logs[i] = math.Log(float64(max(wait, 1)))
	}
	mu := stats.Median(logs)
	for i := range logs {
		logs[i] = math.Abs(logs[i] - mu)
	}
	const normalScale = 1.4826
	return distuv.LogNormal{Mu: mu, Sigma: max(leastSigma, normalScale*stats.Median(logs))}
}

// callSite has the waits at one line, reached by one path: a helper may always wait long for one caller and briefly for another.
type callSite struct {
	step       *goruntime.Step
	slow, twin []time.Duration
	// longest has the Longest of each slow request, by its index.
	longest map[int]time.Duration
}

// improbable returns the sites at which slow requests wait too long for the site's model, and by more than gap.
func improbable(slow, twin []*goruntime.Step, gap time.Duration) []result.ImprobableWait {
	byContext := map[string]*callSite{}
	for i, path := range slices.Concat(slow, twin) {
		for wait := range ownWaits(path) {
			site := byContext[wait.Stack.Context()]
			if site == nil {
				site = &callSite{step: wait, longest: map[int]time.Duration{}}
				byContext[wait.Stack.Context()] = site
			}
			if i >= len(slow) {
				site.twin = append(site.twin, wait.Waits...)
				continue
			}
			site.slow, site.longest[i] = append(site.slow, wait.Waits...), max(site.longest[i], wait.Longest)
			if wait.Longest > site.step.Longest {
				site.step = wait
			}
		}
	}
	found := []result.ImprobableWait{}
	for _, context := range slices.Sorted(maps.Keys(byContext)) {
		if wait, ok := byContext[context].judge(gap); ok {
			found = append(found, wait)
		}
	}
	slices.SortStableFunc(found, func(a, b result.ImprobableWait) int {
		return cmp.Compare(b.MS*float64(b.Requests), a.MS*float64(a.Requests))
	})
	return found
}

// judge fits the model to the twin's waits or, if those are too few, to all.
func (s *callSite) judge(gap time.Duration) (result.ImprobableWait, bool) {
	usual := s.twin
	if len(usual) < leastWaits {
		usual = slices.Concat(s.slow, s.twin)
	}
	if len(usual) < leastWaits {
		return result.ImprobableWait{}, false
	}
	model := fit(usual)
	typical := time.Duration(model.Median())
	var outliers []time.Duration
	for _, longest := range s.longest {
		if longest-typical >= gap && model.Survival(float64(longest)) <= maxP {
			outliers = append(outliers, longest)
		}
	}
	long := stats.Median(outliers)
	return result.ImprobableWait{
		CodeSite: s.step.Stack.Site(), Kind: s.step.State, MS: result.MS(long), Requests: len(outliers),
		UsualMS: result.MS(typical), N: len(usual), P: model.Survival(float64(long)),
	}, len(outliers) >= leastRequests
}
