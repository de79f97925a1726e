package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	answered bool
	counted  func()
	// Of the search's own requests, fruitful got a useful answer, and the last drought did not.
	searched, fruitful, drought int
}

type setting struct {
	parameter int
	value     int64
}

func newCountingLab(lab Lab, w workload.Workload, run *result.Run, counted func()) *countingLab {
	if len(run.Coverage) != len(w) {
		run.Coverage = nil
		for _, e := range w {
			run.Coverage = append(run.Coverage, result.Coverage{Endpoint: e.Name, Statuses: map[int]int{}})
		}
	}
	l := &countingLab{Lab: lab, workload: w, coverage: run.Coverage, counted: counted, slowest: time.Duration(run.SlowestMS * float64(time.Millisecond))}
	for range w {
		l.tried = append(l.tried, map[setting]bool{})
	}
	return l
}

func (l *countingLab) Measure(ctx context.Context, seqs []workload.Sequence) ([]measure.Record, error) {
	records, err := l.Lab.Measure(ctx, seqs)
	for i, record := range records {
		l.count(seqs[i], record.Steps)
		l.noteDrought(record.Steps)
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
	l.noteTried(seq, steps)
	for i, m := range steps {
		if c := &l.coverage[seq[i].Endpoint]; m.Outcome != traces.Skipped {
			c.Statuses[m.Status]++
			c.SlowestMS, l.slowest = max(c.SlowestMS, result.MS(m.Time)), max(l.slowest, m.Time)
			if c.Sent++; m.Outcome == traces.Useful {
				c.Useful++
			}
		}
	}
}

func (l *countingLab) noteTried(seq workload.Sequence, steps []traces.Measurement) {
	for i, m := range steps {
		r := seq[i]
		l.answered = l.answered || m.Outcome == traces.Useful || m.Outcome == traces.Empty
		for j, p := range l.workload[r.Endpoint].Parameters {
			if v := r.Values[j]; m.Outcome != traces.Skipped && isListed(p, v) && l.workload[r.Endpoint].Active(r.Values, j) {
				l.tried[r.Endpoint][setting{j, v}] = true
			}
		}
	}
}

// isListed reports whether coverage accounts for a value: every choice, and the ends of each range.
func isListed(p workload.Parameter, value int64) bool {
	return p.Kind == workload.Option || (p.Ordered() && (value == p.Min || value == p.Max))
}

func (l *countingLab) noteUntried() {
	for i, e := range l.workload {
		var untried []string
		for j, p := range e.Parameters {
			step := int64(1)
			if p.Kind != workload.Option {
				step = max(1, p.Max-p.Min)
			}
			for v := p.Min; v <= p.Max && len(untried) < maxUntried; v += step {
				if isListed(p, v) && !l.tried[i][setting{j, v}] {
					untried = append(untried, p.Name+"="+p.Format(v))
				}
			}
		}
		l.coverage[i].Untried = untried
	}
}

func (l *countingLab) useful() (count int) {
	for _, c := range l.coverage {
		count += c.Useful
	}
	return count
}

// isHopeless reports whether every endpoint has had its chances, and all were errors.
func (l *countingLab) isHopeless() bool {
	return !l.answered && l.Spent().Requests >= max(hopeless, 10*len(l.workload))
}

func (l *countingLab) noteDrought(steps []traces.Measurement) {
	for _, m := range steps {
		if m.Outcome == traces.Useful {
			l.searched, l.fruitful, l.drought = l.searched+1, l.fruitful+1, 0
		} else if m.Outcome != traces.Skipped {
			l.searched, l.drought = l.searched+1, l.drought+1
		}
	}
}

// hasDriedUp reports whether useful answers have stayed away for far longer than their earlier rate explains, as behind a maintenance page.
func (l *countingLab) hasDriedUp() bool {
	const usualGaps = 50
	return l.fruitful >= usualGaps && l.drought >= max(2*hopeless, usualGaps*(l.searched-l.drought)/l.fruitful)
}

func (l *countingLab) nothingUseful() error {
	statuses := map[int]int{}
	for _, c := range l.coverage {
		for status, count := range c.Statuses {
			statuses[status] += count
		}
	}
	var counts []string
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		what := fmt.Sprint("status ", status)
		if status == 0 {
			what = "no answer"
		}
		counts = append(counts, fmt.Sprintf("%d with %s", statuses[status], what))
	}
	if counts == nil {
		return errors.New("the budget ended before any request of the campaign was sent; raise it")
	}
	return fmt.Errorf("nothing useful answered (%s); `gaprof check` says what to fix", strings.Join(counts, ", "))
}
