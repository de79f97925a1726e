package influence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/traces"
)

const (
	// A point is sent leastSendings times, and up to mostSendings until its two quickest agree within agreement.
	leastSendings, mostSendings = 3, 8
	agreement                   = 0.05
	// On a machine whose speed swings, points that take some time are sent up to swingSendings times.
	swingSendings = 32
	// A new point is sent a second time at once if it takes under cheapShare of what is affordable, and a third under its square.
	cheapShare = 0.25
	// A point that takes stallFactor times what is affordable is not sent again to rule out a stall: none is that long.
	stallFactor = 3
)

// lab is what the experiments need of a measure.Lab.
type lab interface {
	experiment.Lab
	Configure(ctx context.Context, setting []int) error
}

// observation is what one point has cost.
type observation struct {
	point point
	row   row
	// samples are quickest first.
	samples []sample
	// overran says that it timed out or was given up, and isUseless that its response is not comparable to the slow request's.
	overran, isUseless bool
	// expectedMS, if not 0, is what a model had predicted. A point that is slower is sent the most often before it is believed.
	expectedMS float64
}

func (o *observation) isValid() bool { return len(o.samples) > 0 && !o.overran && !o.isUseless }

func (o *observation) wasSent() bool { return len(o.samples) > 0 || o.overran || o.isUseless }

func (o *observation) ms() float64 { return o.samples[0].ms }

func (o *observation) isSettled() bool {
	n := len(o.samples)
	tolerance := agreement * max(o.ms(), floorMS)
	agrees := n >= leastSendings && o.samples[1].ms-o.ms() <= tolerance
	isAsExpected := o.expectedMS == 0 || o.ms()-o.expectedMS <= 2*tolerance
	return n >= mostSendings || (agrees && isAsExpected)
}

// bench measures points. Once the time is up, or after an error, it sends nothing more.
type bench struct {
	*space
	runner *experiment.Runner
	// lab is the runner's, and configure starts its app with other options.
	lab       *experiment.Impatient
	configure func(ctx context.Context, setting []int) error
	// arm says how to send, and like how the slow request ended.
	arm  experiment.Arm
	like traces.Measurement
	// until ends the present phase. affordableMS is what one sending should take at most.
	until        time.Time
	affordableMS float64

	tree tree
	// setting is that of the last sending.
	setting []int
	seen    []*observation
	index   map[string]*observation
	err     error
}

func (b *bench) isOpen() bool { return b.err == nil && time.Now().Before(b.until) }

// find returns the observation of a point, or nil.
func (b *bench) find(p point) *observation { return b.index[b.identity(p)] }

// try returns the observation of a point, which it measures if it is new.
func (b *bench) try(p point) *observation {
	if o := b.find(p); o != nil {
		return o
	}
	o := b.observe(p)
	if o.wasSent() {
		b.index[b.identity(p)], b.seen = o, append(b.seen, o)
	}
	return o
}

// observe measures a point afresh, and more often the cheaper it is.
func (b *bench) observe(p point) *observation {
	o := &observation{point: p, row: b.row(p)}
	b.send(o)
	for _, share := range []float64{cheapShare, cheapShare * cheapShare} {
		if o.isValid() && o.ms() < share*b.affordableMS {
			b.send(o)
		}
	}
	return o
}

// exceeds reports whether a point takes longer than some time. One that seems to is sent again, since a stall could be the cause.
func (b *bench) exceeds(o *observation, ms float64) bool {
	if o.ms() > ms && len(o.samples) == 1 && o.ms() < stallFactor*b.affordableMS {
		b.send(o)
	}
	return o.ms() > ms
}

// settle sends observations again, in rounds, so that a busy moment does not spoil all sendings of one.
func (b *bench) settle(all []*observation) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(x, y *observation) int { return b.compareSettings(x.point, y.point) })
	for round := 1; round < mostSendings; round++ {
		for _, o := range all {
			if o.isValid() && len(o.samples) <= round && !o.isSettled() {
				b.send(o)
			}
		}
		slices.Reverse(all)
	}
}

// outlast sends observations yet again if the machine's speed swings, as a shared core's does by half. A few sendings
// can then agree in a slow spell, and the least of many finds a quick one. It leaves out the restarts of the app.
func (b *bench) outlast(all []*observation) {
	all = slices.DeleteFunc(slices.Clone(all), func(o *observation) bool {
		return !o.isValid() || o.ms() < floorMS || !slices.Equal(b.treatment(o.point).setting, b.setting)
	})
	if !b.swings() {
		return
	}
	for round := 1; round < swingSendings; round++ {
		for _, o := range all {
			if o.isValid() && len(o.samples) <= round {
				b.send(o)
			}
		}
	}
}

// swings reports whether the sendings of a point are on average far above its quickest.
func (b *bench) swings() bool {
	var over, n float64
	for _, o := range b.seen {
		if o.isValid() && o.ms() >= floorMS {
			for _, s := range o.samples[1:] {
				over, n = over+s.ms/o.ms()-1, n+1
			}
		}
	}
	return over > 2*agreement*n
}

// compareSettings orders points so that few restarts lie between them.
func (b *bench) compareSettings(p, q point) int {
	return slices.Compare(b.treatment(p).setting, b.treatment(q).setting)
}

func (b *bench) send(o *observation) {
	if !b.isOpen() {
		return
	}
	t := b.treatment(o.point)
	if !slices.Equal(t.setting, b.setting) {
		b.setting = t.setting
		b.runner.Do(func(ctx context.Context) error { return b.configure(ctx, t.setting) })
		b.runner.Send(experiment.Arm{Sequence: b.treatment(b.twin).seq}) // warms the app that has just started
	}
	switch s := b.runner.Send(b.arm.With(t.seq)); {
	case b.runner.Err() != nil:
		b.err = fmt.Errorf("at %v: %w", b.values(o.point), b.runner.Err())
	case s.Outcome == traces.TimedOut:
		o.overran = true
	case !s.Comparable(b.like):
		o.isUseless = len(o.samples) == 0
	case b.tree.accepts(s.Measurement):
		o.samples = append(o.samples, b.tree.sample(s.Measurement))
		slices.SortStableFunc(o.samples, func(x, y sample) int { return cmp.Compare(x.ms, y.ms) })
	}
}
