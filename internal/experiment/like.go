package experiment

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Like returns how a stored finding's slow request ended, for Measurement.Comparable.
func Like(f result.Finding) traces.Measurement {
	if f.Recipe.Useful {
		return traces.Measurement{Outcome: traces.Useful, Status: f.Slow.Status}
	}
	return traces.Measurement{Outcome: traces.Failed, Status: f.Slow.Status}
}

// Impatient is a lab that gives a sending up before the campaign's time-out. Its last request then counts as timed out.
type Impatient struct {
	Lab
	Patience time.Duration
}

var errImpatient = errors.New("the request took too long")

// Repeat sends a sequence. The patience grows to twice what earlier requests and late traces take, since that is no fault of the last request.
func (l *Impatient) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.Patience, errImpatient)
	defer cancel()
	started := time.Now()
	record, err := l.Lab.Repeat(ctx, seq)
	if err != nil && errors.Is(context.Cause(ctx), errImpatient) {
		record.Steps = make([]traces.Measurement, len(seq))
		record.Steps[len(seq)-1] = traces.Measurement{Outcome: traces.TimedOut, Time: l.Patience}
		return record, nil
	}
	if err == nil && record.Last().Outcome != traces.TimedOut {
		l.Patience = max(l.Patience, 2*(time.Since(started)-record.Last().Time))
	}
	return record, err
}
