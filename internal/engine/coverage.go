package engine

import (
	"context"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxUntried is how many values that were never sent are listed for an endpoint.
const maxUntried = 20

// countingLab keeps a run's coverage of all that passes through it.
type countingLab struct {
	Lab
	workload workload.Workload
	coverage []result.Coverage // the run's own
	tried    []map[setting]bool
	slowest  time.Duration
	// responded says that some response was not an error.
	responded bool
	counted   func()
	learner   *learner
	measured  func(workload.Sequence, []traces.Measurement) // may be nil
	// Of the search's own requests, fruitful got a useful response, and the last drought did not.
	searched, fruitful, drought int
}

type setting struct {
	parameter int
	value     int64
}

func newCountingLab(lab Lab, w workload.Workload, run *result.Run, counted func()) *countingLab {
	if len(run.Coverage) != len(w) {
		run.Coverage = nil
	}
	l := &countingLab{Lab: lab, counted: counted, slowest: time.Duration(run.SlowestMS * float64(time.Millisecond))}
	l.learner = newLearner(l)
	l.grow(w, run)
	return l
}

// grow makes room for the endpoints that the run's coverage lacks.
func (l *countingLab) grow(w workload.Workload, run *result.Run) {
	for _, e := range w[len(run.Coverage):] {
		run.Coverage = append(run.Coverage, result.Coverage{Endpoint: e.Name, Statuses: map[int]int{}})
	}
	for len(l.tried) < len(w) {
		l.tried = append(l.tried, map[setting]bool{})
	}
	l.workload, l.coverage = w, run.Coverage
}

func (l *countingLab) Measure(ctx context.Context, seqs []workload.Sequence) ([]measure.Record, error) {
	records, err := l.Lab.Measure(ctx, seqs)
	for i, record := range records {
		l.count(seqs[i], record.Steps)
		l.noteDrought(record.Steps)
		l.learner.read(seqs[i], record)
	}
	l.counted()
	return records, err
}

func (l *countingLab) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	record, err := l.Lab.Repeat(ctx, seq)
	l.count(seq, record.Steps)
	l.counted()
	return record, err
}

func (l *countingLab) count(seq workload.Sequence, steps []traces.Measurement) {
	if l.measured != nil {
		l.measured(seq, steps)
	}
	l.noteTried(seq, steps)
	for i, m := range steps {
		if c := &l.coverage[seq[i].Endpoint]; m.Outcome != traces.Skipped {
			c.Statuses[m.Status]++
			c.SlowestMS, l.slowest = max(c.SlowestMS, result.MS(m.Time)), max(l.slowest, m.Time)
			c.Sent++
			if m.Outcome == traces.Useful {
				c.Useful, c.Why = c.Useful+1, ""
			}
		}
	}
}

// reached counts the endpoints that have responded usefully.
func (l *countingLab) reached() (count int) {
	for i := range l.coverage {
		count += min(1, l.coverage[i].Useful)
	}
	return count
}

func (l *countingLab) noteTried(seq workload.Sequence, steps []traces.Measurement) {
	for i, m := range steps {
		r := seq[i]
		l.responded = l.responded || m.Outcome == traces.Useful || m.Outcome == traces.Empty
		for j, p := range l.workload[r.Endpoint].Parameters {
			if v := r.Values[j]; m.Outcome != traces.Skipped && p.IsNotable(v) && l.workload[r.Endpoint].Active(r.Values, j) {
				l.tried[r.Endpoint][setting{j, v}] = true
			}
		}
	}
}

func (l *countingLab) noteUntried() {
	for i, e := range l.workload {
		var untried []string
		for j, p := range e.Parameters {
			for v := range p.Notable() {
				if len(untried) < maxUntried && !l.tried[i][setting{j, v}] {
					untried = append(untried, p.Name+"="+p.Format(v))
				}
			}
		}
		l.coverage[i].Untried = untried
	}
}
