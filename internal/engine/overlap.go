package engine

import (
	"context"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/workload"
)

// countingCrowd counts the requests of an app's overlaps.
type countingCrowd struct {
	app *App
	lab *countingLab
}

// crowd returns nil unless the lab is one app that records execution traces.
func (l *countingLab) crowd() experiment.Crowd {
	if app, ok := l.Lab.(*App); ok && app.Records() {
		return countingCrowd{app, l}
	}
	return nil
}

func (c countingCrowd) Overlap(ctx context.Context, seq workload.Sequence, others []workload.Sequence, times int) (measure.Overlap, error) {
	o, err := c.app.Overlap(ctx, seq, others, times)
	for _, sending := range o.Sendings {
		c.lab.count(seq, sending.Steps)
	}
	for i, record := range o.Others {
		c.lab.count(others[i], record.Steps)
	}
	c.lab.counted()
	if o.Unrecorded != nil && err == nil {
		c.app.Warn("contention cannot be proved without an execution trace: " + o.Unrecorded.Error())
	}
	return o, err
}
