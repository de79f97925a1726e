package experiment

import (
	"maps"
	"slices"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Axis is a size along which a sequence can be measured: one of its values, or the repeats of a request.
type Axis struct {
	Name string
	// Its steps run from Min to Max.
	Min, Max int64
	// At returns the sequence at a step.
	At func(step int64) workload.Sequence
	// Amount is the number that a step really sends, and Format writes it for people.
	Amount func(step int64) float64
	Format func(step int64) string
}

// Curve is the measurements of a sequence along an axis.
type Curve struct {
	Axis
	runner *Runner
	arm    Arm
	// like is a slow sample. Only those that did the same job are points of the curve.
	like   traces.Measurement
	points map[int64]Samples
}

// Curve returns one without points. arm says how to send.
func (r *Runner) Curve(axis Axis, arm Arm, like traces.Measurement) *Curve {
	return &Curve{Axis: axis, runner: r, arm: arm, like: like, points: map[int64]Samples{}}
}

// Add gives the curve samples that were taken at a step.
func (c *Curve) Add(step int64, samples ...Sample) {
	for _, s := range samples {
		if s.Outcome == traces.TimedOut || s.Comparable(c.like) {
			c.points[step] = append(c.points[step], s)
		}
	}
}

// measure sends one step, and reports whether that is a point of the curve.
func (c *Curve) measure(step int64) bool {
	c.Add(step, c.runner.Send(c.arm.With(c.At(step))))
	return c.points[step] != nil
}

// steps returns those that have samples, in rising order.
func (c *Curve) steps() []int64 { return slices.Sorted(maps.Keys(c.points)) }

// Slowest returns the samples of the slowest point.
func (c *Curve) Slowest() (slowest Samples) {
	for _, step := range c.steps() {
		if c.points[step].Times(Latency).Least() > slowest.Times(Latency).Least() {
			slowest = c.points[step]
		}
	}
	return slowest
}
