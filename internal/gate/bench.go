package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

const (
	// batchRounds are the fewest whose samples can prove a finding apart from its twin, with a p under 0.005.
	batchRounds = 5
	// expensiveRounds are all that a request of a second or more gets in one batch.
	expensiveRounds = 2
	// maxWait is several times the longest spell of shared cores that was seen on a cloud machine.
	maxWait = 30 * time.Second
)

// bench measures probes on an app, and enters all that it sends in the log. After the first error it sends nothing more.
type bench struct {
	*experiment.Runner
	lab  experiment.Lab
	seen *log
	rng  *rand.Rand
}

// newBench returns a bench that may spend a share of the lab's time on waiting for calm cores.
func newBench(ctx context.Context, lab experiment.Lab, seen *log, seed int64, waitShare float64) *bench {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	runner := experiment.New(ctx, lab, experiment.DefaultPolicy(seen.campaign.Threshold), rng)
	_, left := lab.Left()
	runner.Cores, runner.Patience = seen.calibrator.Cores(), min(maxWait, time.Duration(waitShare*float64(left)))
	return &bench{runner, lab, seen, rng}
}

// fault returns the bench's error. A spent budget is none: what it cut short says so itself.
func (b *bench) fault() error {
	if errors.Is(b.Err(), measure.ErrSpent) {
		return nil
	}
	return b.Err()
}

// send measures a sequence once, and reports whether the bench still works.
func (b *bench) send(seq workload.Sequence, resets bool) (experiment.Sample, bool) {
	if b.seen.off[b.seen.campaign.Workload[seq.Last().Endpoint].Name] {
		return experiment.Sample{}, b.Err() == nil
	}
	if b.Err() == nil {
		b.seen.calibrator.Tick(calibrateInRounds)
	}
	s := b.Send(experiment.Arm{Sequence: seq, Reset: resets})
	b.seen.addBeside(s.Sharing, seq, s.Record.Steps)
	return s, b.Err() == nil
}

// sample measures a probe once.
func (b *bench) sample(p *probe) {
	if p.unfit != nil {
		return
	}
	take := func() {
		if s, ok := b.send(p.seq, p.resets); ok {
			p.take(s, b.seen)
		}
	}
	if p.hasCalmSamples(b.Cores) {
		b.withoutWaiting(take)
	} else {
		take()
	}
}

// withoutWaiting makes some measurements at whatever state the cores are in.
func (b *bench) withoutWaiting(measure func()) {
	patience := b.Patience
	b.Patience = 0
	measure()
	b.Patience = patience
}

// batch sends the probes in rounds, each in a new order, so that a change in the machine's speed falls on all alike.
// After the first round, it stops before one that would take it past a share of what was left of the budget.
func (b *bench) batch(probes []*probe, rounds int, share float64) {
	due := slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return p.unfit != nil })
	requests, left := b.lab.Left()
	keptRequests, keptMS := (1-share)*float64(requests), (1-share)*result.MS(left)
	for round := 0; round < rounds && len(due) > 0 && b.Err() == nil; round++ {
		b.rng.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
		for _, p := range due {
			b.sample(p)
			if round == 0 && b.Err() == nil {
				p.batches++
			}
		}
		due = slices.DeleteFunc(due, func(p *probe) bool {
			return p.timesOut() || (round+1 >= expensiveRounds && p.latencyMS() >= result.MS(b.Policy.Expensive))
		})
		requests, left = b.lab.Left()
		nextRequests, nextMS := 0, 0.0
		for _, p := range due {
			nextRequests, nextMS = nextRequests+len(p.seq), nextMS+p.latencyMS()
		}
		if float64(requests-nextRequests) < keptRequests || result.MS(left)-nextMS < keptMS {
			return
		}
	}
}

// remeasure gives a case of a cold cache or of contention one batch of the samples that its kind needs.
func (b *bench) remeasure(c *watchedCase) {
	slow, twin := c.probes[0], c.probes[1]
	if slow.unfit != nil || twin.unfit != nil {
		return
	}
	f := c.Finding(slow.seq, twin.seq)
	f.Slow.MedianMS, f.Recipe.Beside = slow.Cost.MedianMS, c.beside
	b.seen.calibrator.Tick(calibrateInRounds)
	slowSamples, twinSamples := b.Remeasure(b.seen.campaign.Workload, f, nil)
	b.seen.calibrator.Tick(calibrateInRounds)
	for p, samples := range map[*probe]experiment.Samples{slow: slowSamples, twin: twinSamples} {
		for _, s := range samples {
			p.take(s, b.seen)
		}
		if len(p.readings) > 1 { // new values may well find nothing
			p.misses, p.batches = 0, p.batches+1
		}
	}
}
