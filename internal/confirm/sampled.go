package confirm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// leastWindow gives a hundred samples or more, at any sampler's rate.
	leastWindow = 600 * time.Millisecond
	// One window has at most maxRepeats requests, and at most one in windowShare of those left.
	maxRepeats, windowShare = 60, 8
	// A window that only looks for a hotspot has at most one in hotspotShare.
	hotspotShare = 500
	// The survey takes one in surveyShare of the time left at most, and naming a note's method noteProfileShare.
	surveyShare, noteProfileShare = 30, 0.02
	// Where statements are seen, they name most causes, and the survey gets one in exactSurveyShare.
	exactSurveyShare = 300
)

// Sampling is how findings get a method or a hotspot from a sampler. Samples are too rough to prove anything, so they only name.
type Sampling struct {
	// Profile is that of measure.Lab.
	Profile func(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error)
	// Window is the least time that it must watch.
	Window time.Duration
	// surveyed says that the table has seen each endpoint.
	surveyed bool
}

// repeats returns how often a request of this latency must be sent to fill a window, as far as the budget allows.
func (p *Prover) repeats(latency time.Duration) int {
	requests, _ := p.Lab.Left()
	return max(1, min(int(max(p.Sampling.Window, leastWindow)/max(latency, 1)), maxRepeats, requests/windowShare))
}

// profile returns the mean profile of an arm's requests from one of them on, or nil if nothing was sampled.
func (p *Prover) profile(r *experiment.Runner, arm experiment.Arm, from int) (trace *traces.Trace) {
	if arm.Reset {
		r.Do(p.Lab.Reset)
	}
	r.Do(func(ctx context.Context) (err error) {
		trace, err = p.Sampling.Profile(ctx, arm.Sequence, from)
		return err
	})
	if trace != nil {
		p.table.Survey(trace)
	}
	return trace
}

// profileLast profiles the last request of an arm, sent so many times over.
func (p *Prover) profileLast(r *experiment.Runner, arm experiment.Arm, repeats int) *traces.Trace {
	earlier, last := arm.Sequence.Earlier(), workload.Sequence{arm.Sequence.Last()}
	return p.profile(r, arm.With(slices.Concat(earlier, slices.Repeat(last, repeats))), len(earlier))
}

// survey profiles the slowest read of each endpoint, once, if nothing else shows which functions are shared.
// Otherwise a helper would be blamed for the first finding that goes through it.
func (p *Prover) survey(r *experiment.Runner) {
	if p.Sampling.surveyed || p.Sampling.Window == 0 || p.table.Traced() {
		return
	}
	p.Sampling.surveyed = true
	requests, left := p.Lab.Left()
	allowed := left / surveyShare
	if p.table.Exact() {
		allowed = left / exactSurveyShare
	}
	var seq workload.Sequence
	var total time.Duration
	for endpoint := range p.Workload {
		var slowest workload.Sequence
		var most time.Duration
		for _, row := range p.table.Rows(endpoint) {
			if row.Outcome != traces.Useful || row.Time <= most || row.Time > allowed/time.Duration(len(p.Workload)) {
				continue
			}
			if chain := p.Workload.Chain(row.Prefix); !p.Workload.Writes(chain) {
				slowest, most = chain, row.Time
			}
		}
		seq, total = append(seq, slowest...), total+most
	}
	if len(seq) > 0 && len(seq) <= requests/windowShare {
		// A short request falls between two samples, so they are repeated to fill the window.
		p.profile(r, experiment.Arm{Sequence: slices.Repeat(seq, min(p.repeats(total), requests/windowShare/len(seq)))}, 0)
	}
}

// profileSides profiles the slow sequence and its twin. Both windows have as many requests, so that what else the process does cancels out.
func (p *Prover) profileSides(c *contrast) {
	p.survey(c.Runner)
	repeats := p.repeats(c.slow.Time)
	// Where a tree has named a method below the handler, samples add only a hotspot, which must not take the search's requests.
	if requests, _ := p.Lab.Left(); c.method() != nil && len(c.cause.Path) > 1 {
		repeats = min(repeats, requests/hotspotShare)
		if time.Duration(repeats)*c.slow.Time < leastWindow/4 {
			return
		}
	}
	c.slowProfile = p.profileLast(c.Runner, c.arm.With(c.slow.Sequence), repeats)
	c.fastProfile = p.profileLast(c.Runner, c.arm.With(c.fastSequence()), repeats)
	p.blameAgain(c, c.twin.reading)
}

// blameAgain lays the blame with a contrast's profiles too. The exact evidence keeps its word if the samples show too little.
func (p *Prover) blameAgain(c *contrast, twin reading) {
	if c.slowProfile == nil || c.fastProfile == nil {
		return
	}
	slow, fast := c.slow.Evidence, twin.Evidence
	slow.Profile, fast.Profile = c.slowProfile, c.fastProfile
	if cause := p.table.Blame(c.suspect.Suspect, slow, fast).Covering(c.slow.Time - twin.Time); cause.Method != nil || c.cause.Method == nil {
		c.cause = cause
	}
}

// profileAlone names the method of a reproducer that has no twin, if only samples can.
func (p *Prover) profileAlone(w *reproducer) mining.Cause {
	if p.Sampling == nil || w.suspect.Method != nil || w.slow.Outcome == traces.TimedOut {
		return mining.Cause{}
	}
	if note := w.suspect.note(); note != nil && note.Method != nil {
		return mining.Cause{Method: note.Method}
	}
	// Where statements are seen, every page has time outside them, and naming it all would take the run.
	if p.table.Exact() && !w.HasTime(max(p.Sampling.Window, w.slow.Time), noteProfileShare) {
		return mining.Cause{}
	}
	p.survey(w.Runner)
	trace := p.profileLast(w.Runner, w.arm.With(w.slow.Sequence), p.repeats(w.slow.Time))
	if trace == nil {
		return mining.Cause{}
	}
	return p.table.Blame(w.suspect.Suspect, traces.Evidence{Profile: trace}, traces.Evidence{}).Covering(w.slow.Time)
}

// ProfileSlowest profiles the slowest useful request that stays slow when sent again. It returns nil if the sampler saw nothing of it.
func (p *Prover) ProfileSlowest(ctx context.Context) (*result.Profile, error) {
	const tried = 5
	r := experiment.New(ctx, p.Lab, p.policy, p.rng)
	_, left := p.Lab.Left()
	var rows []*mining.Row
	for endpoint := range p.Workload {
		rows = append(rows, p.table.Rows(endpoint)...)
	}
	// Together they take a quarter of the time left at most.
	rows = slices.DeleteFunc(rows, func(row *mining.Row) bool { return row.Outcome != traces.Useful || 4*tried*row.Time >= left })
	slices.SortStableFunc(rows, func(a, b *mining.Row) int { return cmp.Compare(b.Time, a.Time) })
	var slowest experiment.Sample
	for _, row := range rows[:min(len(rows), tried)] {
		if slowest.Time >= row.Time {
			break
		}
		if s := r.Send(experiment.Arm{Sequence: p.Workload.Chain(row.Prefix)}); s.Time > slowest.Time {
			slowest = s
		}
	}
	if slowest.Sequence == nil {
		return nil, r.Err()
	}
	trace := p.profileLast(r, experiment.Arm{Sequence: slowest.Sequence}, p.repeats(slowest.Time))
	if trace == nil || len(trace.Nodes) == 1 {
		return nil, r.Err()
	}
	return &result.Profile{
		Endpoint: p.Workload[slowest.Sequence.Last().Endpoint].Name, Requests: slowest.Requests(),
		MS: result.MS(slowest.Time), Tree: profile.Tree(trace, nil), Methods: profile.Methods(trace),
	}, r.Err()
}
