package confirm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// newNote makes a note about one of a reproducer's samples. cause may name a method where the suspect has none.
func (p *Prover) newNote(w *reproducer, kind, text string, s experiment.Sample, cause mining.Cause) *result.Note {
	// A delay of chance is shown as it was met, since more samples would not have it.
	samples := experiment.Samples{s}
	if kind != result.Uncontrolled {
		samples = p.steady(w.Runner, w.arm, s)
	}
	if samples == nil || !s.WasSent() {
		return nil
	}
	note := p.noteOf(kind, text, s, samples, cmp.Or(w.suspect.Method, cause.Method))
	note.Recipe.Reset = w.arm.Reset
	if w.suspect.Method != nil {
		within, _ := s.Within(w.suspect.Method)
		note.MS = min(note.MS, result.MS(min(within, experiment.Meter(w.meter).Of(s))))
		note.SQL = p.slowestStatements(s.Under(w.suspect.Method))
		fitStatements(note.SQL, result.MS(s.Time), *note.Slow)
	}
	return &note
}

func (p *Prover) noteOf(kind, text string, traced experiment.Sample, samples experiment.Samples, method *traces.Method) result.Note {
	slow := side(experiment.Samples{traced}, samples, nil, p.Target)
	note := result.Note{
		ID: result.Identity(p.Campaign, kind, slow.Endpoint, nameOf(method)), Kind: kind, Endpoint: slow.Endpoint, Method: method,
		MS: slow.MedianMS, Text: text, Slow: &slow, SQL: p.slowestStatements(traced.SQL), Curl: slow.Curl, Recipe: recipeOf(traced),
	}
	fitStatements(note.SQL, result.MS(traced.Time), slow)
	return note
}

// noteAlwaysSlow gets its text in Notes, once it is known how much was tried.
func (p *Prover) noteAlwaysSlow(w *reproducer) *result.Note {
	return p.newNote(w, result.AlwaysSlow, "", w.slow.Sample, p.profileAlone(w))
}

func (p *Prover) noteRandom(w *reproducer, cause mining.Cause) *result.Note {
	return p.newNote(w, result.Uncontrolled, "a delay that varies by chance, even for one and the same request", w.slow.Sample, cause)
}

// withoutTwin is the verdict on a reproducer that no single change makes fast.
func (p *Prover) withoutTwin(w *reproducer) verdict {
	samples := append(slices.Clone(w.replays), w.slow.Sample)
	if !w.isCostly(w.slow) && !w.isLong(w.slow.Sequence) {
		samples = append(samples, w.Interleave(2, w.arm.With(w.slow.Sequence))[0]...)
	}
	times, cause := samples.Times(w.meter), p.profileAlone(w)
	// Another statement of the same method may yet have a twin, and so may a far slower request whose method is not known.
	statement, ceiling := w.c.SQL, 2*max(w.slow.cost, w.reference)
	v := verdict{ruling: noTwin, covers: func(c mining.Case) bool {
		return c.SQL == statement && (w.suspect.Method != nil || c.Cost < ceiling)
	}}
	// The time of a request that is seen to compute, and always does, varies only with the machine.
	computes := w.suspect.Site != "" || (w.slow.Trace != nil && 2*experiment.Waited(w.slow.Measurement) < w.slow.cost)
	isWorking := computes && times.Least() >= p.Threshold.Gap
	switch {
	case times.Spread() > p.policy.RandomSpread && !isWorking:
		v.note = p.noteRandom(w, cause)
	case p.hasDrifted(w.suspect):
		v.note, v.covers = p.noteDrift(w)
	case hasOftenFallen(w.suspect):
		v.note = p.noteRandom(w, cause)
	default:
		v.note = p.newNote(w, result.NoTwin, fmt.Sprintf("slow, and no twin was found in %s", phrase.Count(len(w.readings), "request")), w.slow.Sample, cause)
	}
	return v
}

// hasOftenFallen reports whether several of a suspect's cases were no stalls, and yet fast when sent again. A few slow samples are then luck.
func hasOftenFallen(s *suspect) bool {
	return len(slices.DeleteFunc(s.notRepeated(), func(c mining.Case) bool { return !c.Counted })) >= leastRecurring
}

// hasDrifted reports whether a cost rose during a run that writes: of the first fifth of its requests few were slow, and of the last fifth most.
func (p *Prover) hasDrifted(s *suspect) bool {
	const mostCompared = 20
	rows := p.table.Rows(s.Endpoint)
	slowIn := func(part []*mining.Row) int {
		return len(slices.DeleteFunc(slices.Clone(s.Cases), func(c mining.Case) bool { return !slices.Contains(part, c.Row) }))
	}
	n := min(len(rows)/5, mostCompared)
	writes := slices.ContainsFunc(p.Workload, func(e *workload.Endpoint) bool { return e.Write })
	return writes && n >= 2 && slowIn(rows[:n]) <= n/4 && slowIn(rows[len(rows)-n:]) >= n*3/4
}

// noteDrift covers the cases up to four times as slow, since the cost goes on rising.
func (p *Prover) noteDrift(w *reproducer) (*result.Note, func(mining.Case) bool) {
	text := fmt.Sprintf("rose from %.1f ms during the run, as writes piled up", result.MS(w.suspect.Baseline))
	if !p.CanReset {
		text += "; set `reset` to examine it"
	}
	ceiling := 4 * max(w.slow.cost, w.c.Cost)
	return p.newNote(w, result.Drift, text, w.slow.Sample, mining.Cause{}), func(c mining.Case) bool { return c.Cost < ceiling }
}

// noteUnrepeatable is about a delay that the search met, and that does not come when its request is sent again. Its time is the search's.
func (p *Prover) noteUnrepeatable(r *experiment.Runner, s *suspect, c mining.Case) verdict {
	w := p.newReproducer(r, s, c)
	w.slow = w.measure(p.Workload.Chain(c.Prefix))
	v := verdict{check: stateCheck, ruling: notRepeated, c: c}
	if p.hasDrifted(s) {
		v.note, v.covers = p.noteDrift(w)
	} else {
		text := fmt.Sprintf("slow in %d of %s, but not when sent again", len(s.Cases), phrase.Count(len(p.table.Rows(s.Endpoint)), "request"))
		v.note = p.newNote(w, result.Uncontrolled, text, w.slow.Sample, mining.Cause{})
	}
	if v.note != nil {
		v.note.MS = result.MS(c.Spent)
	}
	return v
}

// noteLoops notes the statements that an endpoint repeats from one line whatever it is sent: an N+1 that has no twin.
func (p *Prover) noteLoops(r *experiment.Runner) {
	for endpoint := 0; endpoint < len(p.Workload) && p.Builds == nil; endpoint++ {
		for _, loop := range p.table.Loops(endpoint) {
			var method *traces.Method
			if len(loop.Callers) > 0 {
				method = loop.Callers[0].Method
			}
			id, seq := result.Identity(p.Campaign, result.RepeatedStatement, nameOf(method), loop.Text), p.Workload.Chain(loop.Row.Prefix)
			shown := statements([]traces.Statement{loop.Statement})
			like := experiment.Sample{Measurement: traces.Measurement{Time: loop.Row.Served}, Sequence: seq}
			if _, ok := p.loops[id]; ok || p.showsStatement(shown[0]) || p.isOver() || !r.Affords(1, like, slowestShare) {
				continue
			}
			s := r.Send(experiment.Arm{Sequence: seq, Lab: p.Untraced})
			if !s.WasSent() {
				continue
			}
			text := fmt.Sprintf("runs one statement %d times or more from one line, in most of its requests", loop.Calls)
			note := p.noteOf(result.RepeatedStatement, text, s, experiment.Samples{s}, method)
			note.ID, note.SQL = id, shown
			fitStatements(note.SQL, result.MS(loop.Row.Time), *note.Slow)
			note.MS = note.SQL[0].MS
			p.loops[id] = note
		}
	}
}

// showsStatement reports whether a finding lists a statement, as run from the same line.
func (p *Prover) showsStatement(loop result.Statement) bool {
	return slices.ContainsFunc(p.Findings, func(f result.Finding) bool {
		return slices.ContainsFunc(f.SQL, func(s result.Statement) bool {
			isElsewhere := s.Site != nil && loop.Site != nil && *s.Site != *loop.Site
			return s.Statement == loop.Statement && !isElsewhere
		})
	})
}
