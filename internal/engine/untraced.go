package engine

import (
	"context"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/workload"
)

// tracingLab is a Lab that can also send without tracing.
type tracingLab interface {
	IsTracing() bool
	RepeatUntraced(ctx context.Context, seq workload.Sequence) (measure.Record, error)
}

// untracedLab sends a run's requests without tracing, and counts them in its coverage.
type untracedLab struct {
	*countingLab
	app tracingLab
}

// untraced returns nil unless the lab is one app whose requests are traced.
func (l *countingLab) untraced() experiment.Lab {
	if app, ok := l.Lab.(tracingLab); ok && app.IsTracing() {
		return untracedLab{l, app}
	}
	return nil
}

func (l untracedLab) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	record, err := l.app.RepeatUntraced(ctx, seq)
	l.count(seq, record.Steps)
	l.counted()
	return record, err
}
