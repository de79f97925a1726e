package measure

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/workload"
)

// Nobody knows when the others will take a lock. So a sequence is sent again and again among them,
// after pauses of a third of the time so far. That takes a dozen sendings for 50 ms, and two dozen for 2 s.
const (
	firstPause  = time.Millisecond
	maxSendings = 32
)

// recorder is a source that records execution traces.
type recorder interface {
	Record(ctx context.Context) (stop func() (goruntime.Execution, error), err error)
}

// Records reports whether the lab's source can record execution traces.
func (l *Lab) Records() bool {
	_, ok := l.source.(recorder)
	return ok
}

// Overlap is the sendings of a sequence while other users were being served.
type Overlap struct {
	Sendings []Sending
	Others   []Record
	// Unrecorded says why there is no execution trace. It is nil if there is one.
	Unrecorded error
}

// Sending is one of an Overlap.
type Sending struct {
	Record
	// Request is the last one in the execution trace, or nil.
	Request *goruntime.Request
}

// Overlap has other users send each of others once, as far as there are users. Meanwhile it sends
// seq until they are done, and at least so many times. It records an execution trace if it can.
func (l *Lab) Overlap(ctx context.Context, seq workload.Sequence, others []workload.Sequence, times int) (Overlap, error) {
	o := Overlap{Unrecorded: errors.ErrUnsupported}
	var stop func() (goruntime.Execution, error)
	if r, ok := l.source.(recorder); ok {
		stop, o.Unrecorded = r.Record(ctx)
	}
	err := l.overlap(ctx, &o, seq, others[:min(len(others), len(l.users)-1)], times)
	if o.Unrecorded != nil {
		return o, err
	}
	var execution goruntime.Execution
	execution, o.Unrecorded = stop()
	for i := range o.Sendings {
		// Of a request and its redirects, the slowest stands for the step.
		for _, id := range o.Sendings[i].Tags {
			_, tag := l.source.Tag(id)
			if r, known := execution[tag], o.Sendings[i].Request; r != nil && (known == nil || r.Time() > known.Time()) {
				o.Sendings[i].Request = r
			}
		}
	}
	return o, err
}

func (l *Lab) overlap(ctx context.Context, o *Overlap, seq workload.Sequence, others []workload.Sequence, times int) (err error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	o.Others = make([]Record, len(others))
	errs, done, start := make([]error, len(others)), make(chan struct{}), time.Now()
	var group sync.WaitGroup
	for i, other := range others {
		group.Go(func() { o.Others[i], _, errs[i] = l.measure(ctx, l.users[1+i], other, sending{}) })
	}
	go func() { group.Wait(); close(done) }()
	for err == nil && len(o.Sendings) < maxSendings && (isPending(done, max(firstPause, time.Since(start)/3)) || len(o.Sendings) < times) {
		var record Record
		if record, err = l.Repeat(ctx, seq); err == nil {
			o.Sendings = append(o.Sendings, Sending{Record: record})
		}
	}
	<-done
	return cmp.Or(err, cmp.Or(errs...))
}

// isPending reports whether done stays open for a whole pause.
func isPending(done <-chan struct{}, pause time.Duration) bool {
	select {
	case <-done:
		return false
	case <-time.After(pause):
		return true
	}
}
