package gate

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// leastSamples make a median that one stall does not move.
	leastSamples = 3
	// dearProbe is the time from which a sequence gets only leastSamples in a sitting.
	dearProbe = time.Second
)

const unmeasured = "the budget ended before it was measured; raise it"

// probe is a pinned sequence, with tonight's measurements.
type probe struct {
	baseline.Probe
	seq workload.Sequence
	// unfit says why the campaign cannot send it.
	unfit   error
	resets  bool
	isDear  bool
	records []measure.Record
}

// fits reports whether a measurement did the job that the pinned one did. An error or an empty answer is quick for no merit.
func (p *probe) fits(m traces.Measurement) bool {
	if m.Outcome == traces.TimedOut {
		return true
	}
	isAlike := m.Outcome == p.Outcome && (m.Outcome != traces.Failed || m.Status == p.Status)
	return (isAlike || m.Outcome == traces.Useful) && (m.Trace != nil || !p.Cost.Inside)
}

// fitting returns the records that fit.
func (p *probe) fitting() []measure.Record {
	return slices.DeleteFunc(slices.Clone(p.records), func(r measure.Record) bool { return !p.fits(r.Last()) })
}

func (p *probe) samples() (samples experiment.Samples) {
	for _, record := range p.fitting() {
		samples = append(samples, experiment.SampleOf(p.seq, record))
	}
	return samples
}

// needs is how many samples the probe needs. A time-out is the same every time, and very dear.
func (p *probe) needs() int {
	if p.Outcome == traces.TimedOut {
		return 1
	}
	return leastSamples
}

// doubt says why tonight's times of the probe mean nothing, if that is so.
func (p *probe) doubt() string {
	if p.unfit != nil {
		return p.unfit.Error() + "; pin again"
	}
	fitting := len(p.fitting())
	odd := slices.IndexFunc(p.records, func(r measure.Record) bool { return !p.fits(r.Last()) })
	switch {
	case fitting >= p.needs() && 4*fitting >= 3*len(p.records):
		return ""
	case odd < 0:
		return unmeasured
	}
	often := fmt.Sprintf("%d of %d requests", len(p.records)-fitting, len(p.records))
	switch m := p.records[odd].Last(); {
	case m.Outcome == traces.Skipped:
		return often + " could not be sent: an earlier one saved nothing, or the campaign excludes it"
	case m.Outcome == traces.Failed && m.Status == 0:
		return often + " got no answer"
	case m.Outcome == traces.Failed && (p.Outcome != traces.Failed || m.Status != p.Status):
		return fmt.Sprintf("%s failed with status %d, where the baseline has %d", often, m.Status, p.Status)
	case m.Outcome == traces.Empty && p.Outcome != traces.Empty:
		return often + " got an empty answer; check the app's data"
	}
	return often + " came without a trace"
}

// tonight returns the probe as it would be pinned from its fitting records, of which it must have one.
func (p *probe) tonight(source *result.Source) baseline.Probe {
	var measurements []traces.Measurement
	for _, record := range p.fitting() {
		measurements = append(measurements, record.Last())
	}
	slices.SortFunc(measurements, func(a, b traces.Measurement) int { return int(a.Time - b.Time) })
	typical := measurements[len(measurements)/2]
	if 4*len(slices.DeleteFunc(slices.Clone(measurements), func(m traces.Measurement) bool { return m.Trace != nil })) < len(measurements) {
		measurements = slices.DeleteFunc(measurements, func(m traces.Measurement) bool { return m.Trace == nil })
	}
	return baseline.Probe{Requests: p.Requests, Outcome: typical.Outcome, Status: typical.Status, Cost: judging.Summarise(measurements, source)}
}

// bench measures probes on an app. After the first error it sends nothing more.
type bench struct {
	ctx      context.Context
	app      *engine.App
	campaign *campaign.Campaign
	// source is nil for a black box.
	source     *result.Source
	yardsticks []float64
	err        error
}

func newBench(ctx context.Context, c *campaign.Campaign, app *engine.App) *bench {
	b := &bench{ctx: ctx, app: app, campaign: c}
	if app.Source != nil {
		b.source = new(app.Source.About().Source)
	}
	return b
}

// fault returns the bench's error. A spent budget is none: the probes that it cut short say so themselves.
func (b *bench) fault() error {
	if errors.Is(b.err, measure.ErrSpent) {
		return nil
	}
	return b.err
}

func (b *bench) probe(pinned baseline.Probe) *probe {
	p := &probe{Probe: pinned}
	p.seq, p.unfit = pinned.Requests.Read(b.campaign.Workload)
	return p
}

// probes returns those of a case.
func (b *bench) probes(c baseline.Case) (probes []*probe) {
	for _, pinned := range c.Probes {
		p := b.probe(pinned)
		p.resets = c.Cause != nil && c.Cause.Reset
		probes = append(probes, p)
	}
	return probes
}

func (b *bench) send(p *probe) {
	if b.err != nil || p.unfit != nil {
		return
	}
	started := time.Now()
	if p.resets {
		if b.err = b.app.Reset(b.ctx); b.err != nil {
			return
		}
	}
	var record measure.Record
	if record, b.err = b.app.Repeat(b.ctx, p.seq); b.err == nil {
		p.isDear = time.Since(started) >= dearProbe && (p.isDear || len(p.records) == 0)
		p.records = append(p.records, record)
	}
}

// sit sends the probes in rounds, each in a new order, so that a change in the machine's speed falls on all alike.
// After leastSamples rounds it stops before one that would take it past a share of what was left of the budget.
func (b *bench) sit(probes []*probe, rounds int, share float64) {
	probes = slices.Clone(probes)
	requests, left := b.app.Left()
	start := b.app.Spent()
	for round := 0; round < rounds && b.err == nil; round++ {
		spent, growth := b.app.Spent(), float64(round+1)/float64(max(1, round))
		if round >= leastSamples && (growth*float64(spent.Requests-start.Requests) > share*float64(requests) || growth*float64(spent.Time-start.Time) > share*float64(left)) {
			return
		}
		b.yardsticks = append(b.yardsticks, yardstick())
		rand.Shuffle(len(probes), func(i, j int) { probes[i], probes[j] = probes[j], probes[i] })
		for _, p := range probes {
			if !p.isDear || round < p.needs() {
				b.send(p)
			}
		}
	}
}

func (b *bench) yardstickMS() float64 { return stats.Median(b.yardsticks) }

// yardstick returns the milliseconds that a fixed sum takes here, about 25 on an idle core. That is long enough
// to be stretched by other processes as the app's work is, if the two share a machine.
func yardstick() float64 {
	var block [4096]byte
	sum, started := fnv.New64a(), time.Now()
	for range 5000 {
		sum.Write(block[:])
	}
	return max(0.01, result.MS(time.Since(started)))
}
