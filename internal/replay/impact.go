package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// drawsPerEndpoint are tried for the ordinary traffic, and about maxDraws in all.
	drawsPerEndpoint = 6
	maxDraws         = 300
	// tailSamples put more than one request past the 99th percentile.
	tailSamples = 200
)

// turns says in which parts of the load the finding is mixed in. A steady drift falls on both sides alike.
var turns = []bool{false, true, true, false}

// Traffic is the load that a finding is mixed into.
type Traffic struct {
	// Rate is in ordinary requests a second. The finding's sequence is added at Share of that.
	Rate, Share float64
	// Time is that of the whole load.
	Time time.Duration
}

// Impact loads a finding's app with ordinary reads, with and without the finding mixed in. It needs no agent.
func Impact(ctx context.Context, f result.Finding, setup store.Setup, load Traffic, warn func(string)) (*result.Impact, error) {
	if len(f.Recipe.Slow) == 0 {
		return nil, fault.Input("%s comes from recorded traces, and has no requests to send", f.ID)
	}
	c, err := engine.Restore(setup, nil)
	if err != nil {
		return nil, err
	}
	part := load.Time / time.Duration(len(turns))
	slowEach := max(1, int(math.Round(load.Rate*load.Share*part.Seconds())))
	slowRate := float64(slowEach) / part.Seconds()
	total := load.Rate + slowRate*float64(len(f.Recipe.Slow)+len(slices.Concat(f.Recipe.Beside...)))
	if c.Rate > 0 && total > c.Rate {
		return nil, fault.Input("with the finding's requests that makes %.1f a second, but the run's campaign has `rate: %v`; lower --rate or --share", total, c.Rate)
	}
	// Redirects count too, and the last requests of each part may take their time-out.
	c.Requests, c.Time, c.Traces = maxRequests+int(3*total*load.Time.Seconds()), maxTime+load.Time, campaign.Traces{}
	app, err := engine.Connect(ctx, c, engine.Connection{Picked: setup.Picked, Warn: warn})
	if err != nil {
		return nil, err
	}
	defer app.Close()
	if !c.Workload.Holds(f.Recipe.Slow) || !c.Workload.Holds(slices.Concat(f.Recipe.Beside...)) {
		return nil, errMisfit
	}
	pool, err := ordinary(ctx, app, c)
	if err != nil {
		return nil, err
	}
	impact := &result.Impact{Format: result.Format, Finding: f, Rate: load.Rate, SlowRate: result.Round(slowRate), Seconds: load.Time.Seconds()}
	for _, seq := range pool {
		impact.Endpoints = append(impact.Endpoints, c.Workload[seq[len(seq)-1].Endpoint].Name)
	}
	impact.Endpoints = slices.Compact(impact.Endpoints)
	if err := mix(ctx, app, impact, spread(pool, load.Rate, part), slowArrivals(c.Workload, f, slowEach, part)); err != nil {
		return nil, err
	}
	impact.Warnings = app.Warnings()
	return impact, nil
}

// ordinary returns reads of random values, endpoint after endpoint, that the app serves usefully and as quickly as their like.
func ordinary(ctx context.Context, app *engine.App, c *campaign.Campaign) (pool []workload.Sequence, err error) {
	w := c.Workload
	supply := func(consumer int, name string) (workload.Request, bool) {
		i := slices.IndexFunc(w, func(e *workload.Endpoint) bool { return !e.Write && e != w[consumer] && e.Supplies(w[consumer], name) })
		return workload.Request{Endpoint: i, Values: w[max(0, i)].Least()}, i >= 0
	}
	for i, e := range w {
		var drawn []workload.Sequence
		var times []time.Duration
		for n := 0; !e.Write && n < min(drawsPerEndpoint, 1+maxDraws/len(w)); n++ {
			seq := w.Repair(workload.Sequence{{Endpoint: i, Values: draw(e, n)}}, supply)
			if len(seq) == 0 {
				break
			}
			record, err := app.Repeat(ctx, seq)
			if err != nil {
				return nil, err
			}
			if record.Last().Outcome == traces.Useful {
				drawn, times = append(drawn, seq), append(times, record.Last().Time)
			}
		}
		for j, seq := range drawn {
			if times[j] < slices.Min(times)+c.Threshold.Gap/2 {
				pool = append(pool, seq)
			}
		}
	}
	if pool == nil {
		return nil, errors.New("no read of the campaign gets a useful response, so there is no ordinary traffic; `gaprof check` says what to fix")
	}
	return pool, nil
}

// draw makes an endpoint's plainest request first, and then others with sizes from the lowest tenth of their range.
func draw(e *workload.Endpoint, n int) []int64 {
	values := e.Least()
	for i, p := range e.Parameters {
		span := p.Max - p.Min
		if p.Ordered() {
			span /= 10
		}
		if n > 0 {
			values[i] += rand.Int64N(span + 1)
		}
	}
	return values
}

// spread returns sequences of the pool that make a steady rate of requests for a time.
func spread(pool []workload.Sequence, rate float64, d time.Duration) (arrivals []measure.Arrival) {
	for sent := 0; float64(sent) < rate*d.Seconds(); {
		seq := pool[rand.IntN(len(pool))]
		arrivals = append(arrivals, measure.Arrival{At: time.Duration(float64(sent) / rate * float64(time.Second)), Sequence: seq})
		sent += len(seq)
	}
	return arrivals
}

// slowArrivals returns a function that spreads a finding's sequence n times over d.
func slowArrivals(w workload.Workload, f result.Finding, n int, d time.Duration) func() []measure.Arrival {
	next := func() workload.Sequence { return f.Recipe.Slow }
	if f.Kind == result.ColdCache {
		novelty := experiment.NewNovelty(w, f.Recipe.Slow, nil, rand.New(rand.NewPCG(rand.Uint64(), 0)))
		next = func() workload.Sequence {
			if fresh := novelty.Next(); fresh != nil {
				return fresh
			}
			return f.Recipe.Slow
		}
	}
	return func() (arrivals []measure.Arrival) {
		for i := range n {
			at := d / time.Duration(n) * time.Duration(i)
			for _, seq := range append([]workload.Sequence{next()}, f.Recipe.Beside...) {
				arrivals = append(arrivals, measure.Arrival{At: at, Sequence: seq})
			}
		}
		return arrivals
	}
}

// mix sends the same ordinary arrivals in each turn, and fills in the impact.
func mix(ctx context.Context, app *engine.App, impact *result.Impact, plain []measure.Arrival, slow func() []measure.Arrival) error {
	steps, own := map[bool][]traces.Measurement{}, []traces.Measurement(nil)
	for _, isMixed := range turns {
		arrivals := plain
		if isMixed {
			arrivals = slices.Concat(plain, slow())
		}
		measured, err := app.Load(ctx, arrivals)
		if err != nil {
			return err
		}
		steps[isMixed] = append(steps[isMixed], slices.Concat(measured[:len(plain)]...)...)
		for together := range slices.Chunk(measured[len(plain):], 1+len(impact.Finding.Recipe.Beside)) {
			own = append(own, together[0][len(together[0])-1])
		}
		if without, _ := fared(steps[false]); len(steps[true]) == 0 && 10*without.Errors > without.Requests {
			return fmt.Errorf("%d of %d ordinary requests failed even without the finding, so the load was stopped; lower --rate", without.Errors, without.Requests)
		}
	}
	var with, without []float64
	impact.Without, without = fared(steps[false])
	impact.With, with = fared(steps[true])
	impact.Slow, _ = fared(own)
	impact.P = stats.PGreater(with, without)
	warnOfImpact(app, impact)
	return nil
}

func warnOfImpact(app *engine.App, impact *result.Impact) {
	if impact.Without.Requests < tailSamples {
		app.Warn(fmt.Sprintf("with only %d requests a side, p99 is about the slowest one; raise --time", impact.Without.Requests))
	}
	if slow := impact.Slow; slow.Errors > 0 && impact.Finding.Kind != result.Timeout {
		app.Warn(fmt.Sprintf("%d of the finding's %d requests failed, so they may not have done their slow work", slow.Errors, slow.Requests))
	}
	if 10*impact.Without.Errors > impact.Without.Requests {
		app.Warn("ordinary requests went on failing after the finding's had ended; see that the app has recovered, and that the login still holds")
	}
}

// fared sums up some requests, and returns their milliseconds too.
func fared(steps []traces.Measurement) (t result.Traffic, times []float64) {
	for _, m := range steps {
		t.Requests++
		if m.Outcome != traces.Useful && m.Outcome != traces.Empty {
			t.Errors++
		}
		if m.Outcome != traces.Failed && m.Outcome != traces.Skipped {
			times = append(times, result.MS(m.Time))
		}
	}
	slices.Sort(times)
	if len(times) > 0 {
		t.P50, t.P99, t.Max = stat.Quantile(0.5, stat.Empirical, times, nil), stat.Quantile(0.99, stat.Empirical, times, nil), times[len(times)-1]
	}
	return t, times
}
