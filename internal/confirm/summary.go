package confirm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Notes returns what is slow but no finding, slowest first. A method that is so on several endpoints is named once.
func (p *Prover) Notes() []result.Note {
	notes := []result.Note{}
	if p.Builds != nil {
		return notes // they would describe a difference as if it were a cost
	}
	for _, s := range p.suspects {
		note := s.note()
		switch {
		case note == nil || note.Kind == result.Unproved || s.hasFinding():
		case note.Kind == result.AlwaysSlow:
			if text, ok := p.alwaysSlow(s); ok {
				notes = append(notes, *note)
				notes[len(notes)-1].Text = text
			}
		case !p.isNamed(s.Method):
			notes = append(notes, *note)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.loops)) {
		if note := p.loops[id]; !p.showsStatement(note.SQL[0]) {
			notes = append(notes, note)
		}
	}
	return merge(notes)
}

// leastInputs must all have been slow before an endpoint that takes any is called always slow. Fewer say nothing of the others.
const leastInputs = 5

// alwaysSlow gives the evidence that no input makes a suspect fast, if there is enough.
func (p *Prover) alwaysSlow(s *suspect) (text string, ok bool) {
	rows, inputs := p.table.Rows(s.Endpoint), map[uint64]bool{}
	for _, row := range rows {
		inputs[p.Workload.Hash(workload.Sequence{row.Request()})] = true
	}
	if len(p.Workload[s.Endpoint].Parameters) == 0 {
		return fmt.Sprintf("slow in %s, and has no input to vary", phrase.Count(len(rows), "request")), true
	}
	// An endpoint with few choices has had them all once it has had many requests for each.
	isEnough := len(inputs) >= leastInputs || len(rows) >= leastInputs*len(inputs)
	return fmt.Sprintf("no input made it fast, in %s with %s", phrase.Count(len(rows), "request"), phrase.Count(len(inputs), "different input")), isEnough
}

// Unconfirmed returns the candidates of an analysis that the budget did not suffice to examine, slowest first.
func (p *Prover) Unconfirmed(a mining.Analysis) []result.Note {
	notes := []result.Note{}
	for _, s := range p.update(a) {
		if note := s.note(); note != nil && note.Kind == result.Unproved && !s.hasFinding() && !p.isNamed(note.Method) {
			notes = append(notes, result.Note{Kind: note.Kind, Endpoint: note.Endpoint, Method: note.Method, MS: note.MS, Text: note.Text, Curl: note.Curl})
		}
		cases := p.unexamined(s)
		if len(cases) == 0 {
			continue
		}
		c := slices.MaxFunc(cases, func(a, b mining.Case) int { return cmp.Compare(a.Cost, b.Cost) })
		what := "slow"
		if c.Outcome == traces.TimedOut {
			what, cases = "timed out", slices.DeleteFunc(cases, func(c mining.Case) bool { return c.Outcome != traces.TimedOut })
		}
		notes = append(notes, result.Note{
			Kind: result.Unproved, Endpoint: p.Workload[s.Endpoint].Name, Method: s.Method, MS: result.MS(c.Spent),
			Text: fmt.Sprintf("%s in %d of the search's requests", what, len(cases)), Values: p.Workload[s.Endpoint].Describe(c.Request()),
		})
	}
	return merge(notes)
}

// unexamined returns the cases of a suspect that no verdict has spoken for. Those of a second or more are always among them.
// Without exact evidence, one suspect holds all the causes of its endpoint, and so a verdict does not speak for cases with other values.
func (p *Prover) unexamined(s *suspect) []mining.Case {
	// A third of the other requests with one of a case's values must have been slow too. support squares that.
	const leastSupport = 1.0 / (3 * 3)
	if s.Constant {
		return nil
	}
	open := p.open(s)
	isUntried := s.settled()+s.misses() == 0 && !p.isNamed(s.Method)
	mayHoldMore := !p.isExact(s) && s.settled() > 0
	support := p.support(s, open)
	open = slices.DeleteFunc(open, func(c mining.Case) bool {
		isMinor := c.Time < p.policy.Expensive || p.isMinorPart(c)
		// One line can run several statements, and a verdict speaks only for its own.
		isNewStatement := s.Site != "" && s.hasFinding() && s.count(func(v verdict) bool { return v.c.SQL == c.SQL }) == 0
		isTrifle := isMinor && !isUntried && !isNewStatement && (!mayHoldMore || support(c) < leastSupport)
		return isTrifle || (c.Outcome != traces.TimedOut && p.repeatsFinding(s, c))
	})
	// A finding does not say that its cause can hang the app, unless its worst case shows that.
	return append(open, slices.DeleteFunc(p.worse(s), func(c mining.Case) bool { return c.Outcome != traces.TimedOut })...)
}

// repeatsFinding reports whether a case shows nothing that the findings do not: it has the method or the statement of one,
// or it has the input of one and no method of its own outside that one's path.
func (p *Prover) repeatsFinding(s *suspect, c mining.Case) bool {
	if s.hadOtherCause(c) {
		return false
	}
	isOnPath := slices.ContainsFunc(p.Findings, func(f result.Finding) bool { return passes(f, s.Method) })
	isPart := (s.Method == nil || c.Loops || isOnPath) && p.hasKnownInput(c.Request())
	return isPart || slices.ContainsFunc(p.Findings, func(f result.Finding) bool { return names(f, s, c) })
}

func merge(notes []result.Note) []result.Note {
	slices.SortStableFunc(notes, func(a, b result.Note) int { return cmp.Compare(b.MS, a.MS) })
	type key struct{ method, kind string }
	merged, places, endpoints := notes[:0], map[key]int{}, map[int]map[string]bool{}
	for _, note := range notes {
		k := key{nameOf(note.Method), note.Kind}
		if note.Method == nil || note.Kind == result.RepeatedStatement {
			k.method = note.ID + note.Endpoint
		}
		if _, ok := places[k]; !ok {
			places[k], endpoints[len(merged)] = len(merged), map[string]bool{}
			merged = append(merged, note)
		}
		endpoints[places[k]][note.Endpoint] = true
	}
	for i := range merged {
		if len(endpoints[i]) > 1 {
			merged[i].Text += fmt.Sprintf(" (on %d endpoints)", len(endpoints[i]))
		}
	}
	return merged
}
