package confirm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const alwaysSlow = "takes this long whatever is sent"

// note closes the cases that something other than a finding accounts for.
func (t *trial) note(kind, text string, explains func(mining.Case) bool) {
	if f := t.file; t.err == nil {
		// Of several verdicts, the file keeps the note of the dearest.
		if f.verdicts == 0 || f.note == nil || f.note.MS < result.MS(cmp.Or(t.slow.cost, t.c.Cost)) {
			t.remark(kind, text)
		}
		f.verdicts, f.explains = f.verdicts+1, append(f.explains, explains)
	}
}

// remark gives the file a note, and leaves its cases open.
func (t *trial) remark(kind, text string) {
	f := t.file
	f.note = &result.Note{Kind: kind, Endpoint: t.Workload[f.endpoint].Name, Method: cmp.Or(f.Method, t.seen.Method), MS: result.MS(cmp.Or(t.slow.cost, t.c.Cost)), Text: text}
	if kind == result.AlwaysSlow {
		f.note.MS = result.MS(f.Baseline)
	}
}

func (t *trial) noteNoTwin() {
	for range 2 {
		if !t.isDear() && len(t.slow.seq) < longSequence {
			t.history = append(t.history, float64(t.measure(t.slow.seq).cost))
		}
	}
	// Another statement of the same method may yet have a twin, and so may a far dearer request whose method is not known.
	statement, ceiling := t.c.SQL, 2*max(t.slow.cost, t.reference)
	isAlike := func(c mining.Case) bool { return c.SQL == statement && (t.file.Method != nil || c.Cost < ceiling) }
	switch {
	case stats.Spread(t.history) > maxSpread && !t.isWorking():
		t.noteRandom(isAlike)
	case !t.noteDrift():
		t.note(result.NoTwin, "slow, but no nearly equal request is fast", isAlike)
	}
}

// isWorking reports whether the slow request is seen to compute rather than wait. If it always does, its time varies only with the machine.
func (t *trial) isWorking() bool {
	return t.slow.Trace != nil && 2*t.slow.waited() < t.slow.cost && slices.Min(t.history) >= float64(t.Threshold.Gap)
}

func (t *trial) noteRandom(explains func(mining.Case) bool) {
	t.note(result.Uncontrolled, "a delay that varies by chance, even for one and the same request", explains)
}

// noteUnrepeatable notes a delay that does not come again. It stays open, since a later case may show its cause.
func (t *trial) noteUnrepeatable() {
	if !t.noteDrift() && t.file.note == nil {
		t.remark(result.Uncontrolled, "slow now and then, but not when sent again")
	}
}

// noteDrift notes a cost that rose during the run, if this one did: early requests were fast and most late ones slow.
func (t *trial) noteDrift() bool {
	rows := t.table.Rows(t.file.endpoint)
	slowIn := func(part []*mining.Row) (count int) {
		for _, c := range t.file.cases {
			if slices.Contains(part, c.Row) {
				count++
			}
		}
		return count
	}
	n := min(len(rows)/5, 20)
	if n < 2 || slowIn(rows[:n]) > n/4 || slowIn(rows[len(rows)-n:]) < n*3/4 || !slices.ContainsFunc(t.Workload, func(e *workload.Endpoint) bool { return e.Write }) {
		return false
	}
	text := fmt.Sprintf("rose from %.1f ms during the run, as writes piled up", result.MS(t.file.Baseline))
	if !t.CanReset {
		text += "; set `reset` to examine it"
	}
	t.note(result.Drift, text, func(c mining.Case) bool { return c.Cost < 4*max(t.slow.cost, t.c.Cost) })
	return true
}

// Notes returns what is slow but no finding, dearest first. A method that is so on several endpoints is named once.
func (p *Prover) Notes() []result.Note {
	notes := []result.Note{}
	for _, f := range p.order {
		if f.note != nil && !p.hasFinding(f) && (f.note.Kind == result.AlwaysSlow || !p.isKnown(f)) {
			notes = append(notes, *f.note)
		}
	}
	return merge(notes)
}

// Unconfirmed returns the candidates of an analysis that the budget did not suffice to examine, dearest first.
func (p *Prover) Unconfirmed(a mining.Analysis) []result.Note {
	notes := []result.Note{}
	for _, f := range p.update(a) {
		cases := p.unexamined(f)
		if len(cases) == 0 || f.Constant || (p.isKnown(f) && !f.timedOut) {
			continue
		}
		c := slices.MaxFunc(cases, func(a, b mining.Case) int { return cmp.Compare(a.Cost, b.Cost) })
		note := result.Note{
			Kind: result.Unproved, Endpoint: p.Workload[f.endpoint].Name, Method: f.Method, MS: result.MS(c.Cost),
			Text: fmt.Sprintf("slow in %d of the search's requests", len(cases)), Values: p.values(c.Request()),
		}
		if c.Outcome == traces.TimedOut {
			note.Text = fmt.Sprintf("timed out in %d of the search's requests", len(cases))
		}
		notes = append(notes, note)
	}
	return merge(notes)
}

// unexamined returns the open cases of a file that no trial has spoken for. Without exact traces, one
// file holds all the causes of its endpoint, and so a trial does not speak for cases with other values.
func (p *Prover) unexamined(f *file) []mining.Case {
	// A third of the other requests with one of a case's values must have been slow too.
	const leastSupport = 1.0 / (3 * 3)
	cases := p.open(f)
	switch {
	case f.verdicts == 0 && f.tries == 0:
		return cases
	case p.table.Traced() || f.verdicts == 0:
		return nil
	}
	support := p.support(f.endpoint, cases)
	return slices.DeleteFunc(cases, func(c mining.Case) bool { return support(c) < leastSupport })
}

// isKnown reports whether a file's method has a finding, on whatever endpoint.
func (p *Prover) isKnown(f *file) bool {
	return f.Method != nil && slices.ContainsFunc(p.Findings, func(other result.Finding) bool { return nameOf(other.Method) == f.method })
}

func (p *Prover) values(r workload.Request) (values []string) {
	e := p.Workload[r.Endpoint]
	for i, parameter := range e.Parameters {
		if e.Active(r.Values, i) && parameter.Kind != workload.Presence && parameter.Kind != workload.Pick {
			values = append(values, parameter.Name+"="+parameter.Format(r.Values[i]))
		}
	}
	return values
}

func merge(notes []result.Note) []result.Note {
	slices.SortStableFunc(notes, func(a, b result.Note) int { return cmp.Compare(b.MS, a.MS) })
	merged, others := notes[:0], map[int]int{}
	for _, note := range notes {
		if i := slices.IndexFunc(merged, func(m result.Note) bool {
			return m.Method != nil && nameOf(m.Method) == nameOf(note.Method) && m.Kind == note.Kind
		}); i >= 0 {
			others[i]++
		} else {
			merged = append(merged, note)
		}
	}
	for i, count := range others {
		merged[i].Text += fmt.Sprintf(" (on %d endpoints)", count+1)
	}
	return merged
}
