package confirm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// fixedShare is what may remain of a finding's gap for it to count as fixed. A
// request that does real work stays somewhat dearer than a twin that skips it.
const fixedShare = 0.2

// Replay measures a finding and its twin again. It compares whole requests,
// since a fix may rename the method or move the cost elsewhere.
func Replay(ctx context.Context, lab Lab, w workload.Workload, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	if len(f.Recipe.Slow) == 0 || !w.Holds(slices.Concat(f.Recipe.Slow, f.Recipe.Fast, slices.Concat(f.Recipe.Beside...))) {
		return result.Replay{}, errors.New("the finding's values no longer fit its campaign; set the environment as it was for the run")
	}
	b, p := &bench{ctx: ctx, lab: lab, resets: f.Recipe.Reset}, &proof{}
	rng := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	switch f.Kind {
	case result.ColdCache:
		p.measureCold(b, w, f.Recipe.Slow, map[uint64]bool{}, rng.Int64N)
	case result.Contention:
		p.measureContention(b, f.Recipe, rng)
	default:
		p.prove(b, f.Recipe.Slow, f.Recipe.Fast, f.Slow.MedianMS >= result.MS(dearRequest), threshold, rng)
	}
	if b.err != nil {
		return result.Replay{}, b.err
	}
	if len(p.slow) == 0 || len(p.fast) == 0 {
		return result.Replay{}, errors.New("the finding's requests could not be sent: an earlier one saved nothing; check the app's data")
	}
	// A request that now fails, or finds nothing, is quick for no merit.
	if now := typical(p.slow); (now.Outcome == traces.Failed && now.Status != f.Slow.Status) || (now.Outcome == traces.Empty && f.Recipe.Useful) {
		return result.Replay{}, fmt.Errorf("the slow request now gets an error or an empty answer (status %d, was %d), so its time says nothing; check the app and its data", now.Status, f.Slow.Status)
	}
	r := result.Replay{Format: result.Format, Finding: f, Slow: p.side(p.slow), Fast: p.side(p.fast), P: p.p()}
	// What remains is judged by the slow side alone too: a twin that has become slow is no fix.
	remains := r.Slow.MedianMS - min(r.Fast.MedianMS, f.Fast.MedianMS)
	switch isApart := p.isApart(threshold); {
	case remains <= fixedShare*(f.Slow.MedianMS-f.Fast.MedianMS), !isApart && r.Slow.MedianMS < (f.Slow.MedianMS+f.Fast.MedianMS)/2:
		r.Verdict = result.Fixed
	case isApart && r.P > 10*maxP:
		return r, errors.New("the times vary too much to tell; try again when the machine is quiet")
	default:
		r.Verdict = result.StillSlow
	}
	return r, nil
}

// Refresh gives a finding of another run the samples, statements and lines of new measurements
// of its two sequences. It fails if they do not show its method, which may have been renamed.
func Refresh(f result.Finding, slow, fast []measure.Record, target curl.Target) (result.Finding, bool) {
	p := &proof{method: f.Method}
	for _, record := range slow {
		p.slow = p.add(p.slow, sample{Measurement: record.Last(), seq: f.Recipe.Slow, record: record})
	}
	for _, record := range fast {
		p.fast = p.add(p.fast, sample{Measurement: record.Last(), seq: f.Recipe.Fast, record: record})
	}
	if len(p.slow) == 0 || len(p.fast) == 0 || typical(p.slow).cost == 0 {
		return f, false
	}
	if trace := typical(p.slow).Trace; f.Method != nil {
		f.Method, f.Path, f.SQL = moved(f.Method, trace), slices.Clone(f.Path), recount(f.SQL, typical(p.slow).SQL)
		for i, m := range f.Path {
			f.Path[i] = moved(m, trace)
		}
	}
	t := &trial{Prover: &Prover{Config: Config{Target: target}}}
	return t.assemble(p, f, f.Difference), true
}

// moved returns a method with the file and line that it has in a trace.
func moved(m *traces.Method, trace *traces.Trace) *traces.Method {
	if i := slices.IndexFunc(trace.Nodes, func(n traces.Node) bool { return n.Method.Name == m.Name }); i >= 0 {
		return trace.Nodes[i].Method
	}
	return m
}

func recount(statements []result.Statement, seen []traces.Statement) []result.Statement {
	counted := make([]result.Statement, len(statements))
	for i, old := range statements {
		counted[i].Statement = old.Statement
		for _, s := range seen {
			if s.Text == old.Statement {
				counted[i].Calls, counted[i].MS = counted[i].Calls+s.Calls, result.Round(counted[i].MS+result.MS(s.Time))
			}
		}
	}
	return counted
}

// Freshener returns a function that gives a sequence's last request values that it has not had, while there are any.
func Freshener(w workload.Workload, seq workload.Sequence) func() workload.Sequence {
	sent := map[uint64]bool{}
	return func() workload.Sequence {
		if fresh, _ := freshen(w, seq, sent, rand.Int64N); fresh != nil {
			return fresh
		}
		return seq
	}
}
