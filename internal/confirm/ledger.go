package confirm

import (
	"cmp"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// find returns the index of the finding with an id, or -1.
func (p *Prover) find(id string) int {
	return slices.IndexFunc(p.Findings, func(f result.Finding) bool { return f.ID == id })
}

// knownAs returns the index of the finding that has a contrast's cause and shows it as well, or -1.
func (p *Prover) knownAs(c *contrast) int {
	f := p.draft(c)
	i := p.sameCause(f)
	switch {
	case i < 0:
		return p.oneOfMany(c, f)
	case p.supersedes(c, f, p.Findings[i]):
		return -1
	}
	return i
}

// supersedes reports whether a draft would show a known finding's cause better: it is small where that timed out, it has statements
// or a method where that has none, or it is a caller short of the handler with a good share of its own.
func (p *Prover) supersedes(c *contrast, draft, old result.Finding) bool {
	switch {
	case isAtLoop(old, draft) && !old.Recipe.InSQL, old.Kind == result.Timeout && !c.isExpensive(c.slow):
		return true
	case nameOf(draft.Method) == nameOf(old.Method), p.shareStatement(draft, old), shareLibraryCall(draft, old):
		return false
	case c.method() == nil:
		return old.Method == nil
	case p.isPartOf(old, draft):
		return len(draft.Path) > 1 && (c.cause.RoundTrips || 3*c.slow.cost >= c.slow.Trace.Within(c.cause.Method))
	}
	return len(old.Path) == 1
}

const (
	// manyChoices that take about the same time most likely miss the same fast path. Two are two causes.
	manyChoices = 3
	// Times within alikeShare of each other are about the same.
	alikeShare = 0.2
)

// oneOfMany returns the index of the finding about another value of a draft's choice, if many of its values are as slow, or -1.
func (p *Prover) oneOfMany(c *contrast, f result.Finding) int {
	if f.Recipe.InSQL || c.twin.Earlier {
		return -1
	}
	isAlike := func(ms float64) bool { return math.Abs(ms-result.MS(c.slow.Time)) <= alikeShare*ms }
	choices := map[string]bool{}
	for _, other := range c.suspect.Cases {
		if isAlike(result.MS(other.Time)) {
			choices[p.Workload[c.suspect.Endpoint].Choice(other.Request(), f.Recipe.Key)] = true
		}
	}
	delete(choices, "")
	return slices.IndexFunc(p.Findings, func(other result.Finding) bool {
		isSibling := other.Endpoint == f.Endpoint && nameOf(other.Method) == nameOf(f.Method) && isOtherChoice(f, other)
		return isSibling && len(choices) >= manyChoices && isAlike(other.Slow.MedianMS)
	})
}

// addTo lists a contrast under a known finding, if it comes by another endpoint or input.
func (p *Prover) addTo(i int, c *contrast) verdict {
	f, seq := &p.Findings[i], c.slow.Sequence
	isListed := slices.ContainsFunc(append([]workload.Sequence{f.Recipe.Slow}, f.Recipe.Also...), func(listed workload.Sequence) bool {
		return listed.Last().Endpoint == seq.Last().Endpoint && p.Workload[seq.Last().Endpoint].Resembles(listed.Last(), seq.Last(), c.keys)
	})
	// The finding's own input is no other one just because it comes with a larger size.
	own, last := f.Recipe.Slow.Last(), seq.Last()
	if own.Endpoint == last.Endpoint && slices.Contains(c.keys, f.Recipe.Key) {
		isListed = isListed || p.Workload[last.Endpoint].Resembles(last, own, f.Parameters)
	}
	// A request that its twin leaves slow has another cause too, which must not count for this one.
	isWorst := isMostly(c.twin.reading.total, c.slow.total, c.suspect.usual) && result.MS(c.slow.Time) >= worstRise*f.WorstSide().MedianMS
	if !isListed || isWorst {
		samples := p.steady(c.Runner, c.arm, c.slow.Sample)
		if isWorst {
			p.raiseWorst(f, samples)
		}
		if !isListed && samples.Times(experiment.Latency).Least() >= c.twin.reading.Time+p.Threshold.Gap/2 {
			f.Also, f.Recipe.Also = append(f.Also, side(experiment.Samples{c.slow.Sample}, samples, nil, p.Target)), append(f.Recipe.Also, seq)
		}
	}
	if len(c.keys) > 0 {
		p.otherInputs = append(p.otherInputs, input{last, c.keys})
	}
	return verdict{ruling: known, finding: *f, covers: p.coveredLike(c, p.draft(c))}
}

// raiseWorst makes samples a finding's worst case, if they are slower than the one that it has.
func (p *Prover) raiseWorst(f *result.Finding, samples experiment.Samples) {
	if result.MS(samples.Times(experiment.Latency).Median()) > f.WorstSide().MedianMS {
		f.Worst, f.Recipe.Worst = new(side(samples, samples, nil, p.Target)), samples[0].Sequence
	}
}

// enter adds a finding, in the place of a weaker one of the same cause if there is one, and returns it with its id.
func (p *Prover) enter(f result.Finding) result.Finding {
	same := p.sameCause(f)
	if f.ID == "" {
		f.ID = p.identify(f, same)
	}
	if same < 0 {
		p.Findings, same = append(p.Findings, f), len(p.Findings)
	} else {
		p.Findings[same] = inherit(f, p.Findings[same])
	}
	p.Proved(&p.Findings[same])
	return p.Findings[same]
}

// inherit gives a finding what the one that it replaces had seen.
func inherit(f, old result.Finding) result.Finding {
	f.FoundAt, f.Also, f.Recipe.Also = old.FoundAt, old.Also, old.Recipe.Also
	if f.Kind == result.Contention {
		return f
	}
	if old.Endpoint != f.Endpoint {
		f.Also, f.Recipe.Also = append(f.Also, old.Slow), append(f.Recipe.Also, old.Recipe.Slow)
	}
	if worst := old.WorstSide(); worst.MedianMS > f.WorstSide().MedianMS {
		f.Worst, f.Recipe.Worst = &worst, old.Recipe.Worst
		if f.Recipe.Worst == nil {
			f.Recipe.Worst = old.Recipe.Slow
		}
	}
	return f
}

// Ranked returns the findings with their ranks, the one with the slowest request first.
func (p *Prover) Ranked() []result.Finding {
	findings := append([]result.Finding{}, p.Findings...)
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return cmp.Compare(b.WorstSide().MedianMS, a.WorstSide().MedianMS) })
	for i := range findings {
		findings[i].Rank = i + 1
	}
	return findings
}
