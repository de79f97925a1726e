// Package allocations finds the lines at which a slow sequence allocates more than its twin, and
// those whose objects the app never lets go of (after AllocRay). The agent samples the heap.
package allocations

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

const (
	// samplesPerSending keeps sampling to a few milliseconds, and gives a line with a tenth of the bytes an error of 7%.
	samplesPerSending = 2000
	// comparedSendings of each side are averaged, if there is time.
	comparedSendings = 8
	// maxReplays outlast the usual sizes of caches. A sequence that writes leaves data behind, and is sent less often.
	maxReplays = 2500
	maxWrites  = 300
	maxIdle    = time.Second
)

// Explain is a subject.Analysis.
func Explain(ctx context.Context, s *subject.Subject, e *result.Explanation) error {
	switch {
	case s.Agent == nil:
		return errors.New("it takes samples of the heap at a rate that only the Go agent can set")
	case s.Finding.Kind == result.Timeout:
		return errors.New("the slow request times out, and so cannot be replayed often enough")
	case s.Finding.Kind == result.ColdCache:
		return errors.New("the request is slow only when it is new, so replays would show its twin")
	}
	x := &experiment{ctx: ctx, Subject: s, lines: lines{}}
	x.chooseRate()
	slow, twin := x.cost(s.Finding.Recipe.Slow), x.cost(s.Finding.Recipe.Fast)
	idle := x.idle(slow.time)
	var replays, twins series
	x.session(func() { replays, twins = x.follow() })
	x.reset()
	if x.err != nil {
		return x.err
	}
	a := &result.Allocations{SampleBytes: x.rate}
	x.lines.compare(a, slow, twin, idle)
	x.lines.picture(a, replays, twins)
	a.Summary = summary(a, x.writes())
	e.Allocations = a
	return nil
}

// experiment sends nothing more after its first error.
type experiment struct {
	*subject.Subject
	ctx   context.Context
	err   error
	rate  int
	lines lines
	// heap is valid within a session.
	heap func() (goruntime.Heap, error)
}

// session has the app sample its heap while do runs. A reset may restart the app, and so lies outside.
func (x *experiment) session(do func()) {
	x.reset()
	if x.err == nil {
		x.err = x.Agent.SampleHeap(x.ctx, x.rate, func(look func() (goruntime.Heap, error)) error {
			x.heap = look
			do()
			return x.err
		})
	}
}

func (x *experiment) reset() {
	if x.Finding.Recipe.Reset && x.err == nil {
		x.err = x.Lab.Reset(x.ctx)
	}
}

func (x *experiment) look(replays int) moment {
	var heap goruntime.Heap
	if x.err == nil {
		heap, x.err = x.heap()
	}
	return x.lines.moment(heap, x.rate, replays)
}

// send sends seq at least once and at most so many times, but not past a deadline. It returns how often.
func (x *experiment) send(seq workload.Sequence, times int, until time.Time) (sent int) {
	for ; x.err == nil && sent < times && (sent == 0 || time.Now().Before(until)); sent++ {
		_, x.err = x.Lab.Repeat(x.ctx, seq)
	}
	return sent
}

// chooseRate reads from the runtime's totals how much one sending allocates. That also warms the app.
func (x *experiment) chooseRate() {
	x.session(func() {
		before := x.look(0)
		x.send(x.Finding.Recipe.Slow, 1, x.Until)
		total := x.look(0).total.Since(before.total)
		x.rate = 1
		if total.Objects > samplesPerSending {
			x.rate = max(2, int(total.Bytes/samplesPerSending))
		}
	})
}

// cost measures what a sequence allocates, in a tenth of the time left.
func (x *experiment) cost(seq workload.Sequence) (u usage) {
	times := comparedSendings
	if x.Finding.Recipe.Reset {
		times = 1
	}
	x.session(func() {
		before, start := x.look(0), time.Now()
		sent := x.send(seq, times, start.Add(time.Until(x.Until)/10))
		u = usage{before, x.look(sent), time.Since(start)}
	})
	return u
}

// idle measures what the app allocates with no request.
func (x *experiment) idle(d time.Duration) (u usage) {
	x.session(func() {
		before, start := x.look(0), time.Now()
		_ = clock.Sleep(x.ctx, min(d, maxIdle)) // the next look notices a context that has ended
		u = usage{before, x.look(1), time.Since(start)}
	})
	return u
}

// follow replays the slow sequence for as long as some line keeps growing. If one grows to the end, the
// twin is sent too: being quick, it may fill or turn over a cache that the replays had no time to.
// That is seldom, and guards against a false leak, so it may overrun the time by a third.
func (x *experiment) follow() (replays, twins series) {
	isSettled := func(s series) bool { return s.replays() >= leastReplays && len(s.growing()) == 0 }
	overrun := x.Until.Add(time.Until(x.Until) / 3)
	replays = x.replay(x.Finding.Recipe.Slow, x.Until, isSettled)
	if suspects := replays.growing(); x.err == nil && len(suspects) > 0 {
		twins = x.replay(x.Finding.Recipe.Fast, overrun, func(s series) bool {
			return s.replays() >= leastReplays && !slices.ContainsFunc(suspects, func(line string) bool { return s.grows(line) })
		})
	}
	return replays, twins
}

// replay looks at the heap after every few sendings, a quarter more each time, so that long series stay cheap.
func (x *experiment) replay(seq workload.Sequence, until time.Time, isSettled func(series) bool) series {
	requests, _ := x.Lab.Left()
	most := min(maxReplays, requests/2/len(seq))
	if x.writes() {
		most = min(most, maxWrites)
	}
	s := series{x.look(0)}
	for x.err == nil && s.replays() < most && s.swelling() < maxSwelling && !isSettled(s) && (len(s) == 1 || time.Now().Before(until)) {
		batch := min(1+s.replays()/4, most-s.replays())
		s = append(s, x.look(s.replays()+x.send(seq, batch, until)))
	}
	return s
}

func (x *experiment) writes() bool {
	return slices.ContainsFunc(x.Finding.Recipe.Slow, func(r workload.Request) bool { return x.Campaign.Workload[r.Endpoint].Write })
}
