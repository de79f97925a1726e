// Package experiment sends sequences again, and says what they cost. It is the one place
// that resends, interleaves and compares: confirm, the gate, replay and explain ask it
// their questions, and get measurements and verdicts as data. It knows nothing of
// suspects, baselines or reports. Package measure does the sending.
package experiment

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/workload"
)

// Lab is where experiments are made.
type Lab interface {
	// Repeat sends one whole sequence with nothing else in flight.
	Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error)
	// Reset puts the app's data back, if the campaign says how.
	Reset(ctx context.Context) error
	// Left returns what remains of the budget.
	Left() (requests int, d time.Duration)
}

// Arm is one of the things that an experiment compares.
type Arm struct {
	Sequence workload.Sequence
	// Lab, if not nil, is used instead of the runner's: another build, or the same app untraced.
	Lab Lab
	// Reset has the app reset before each sending.
	Reset bool
	// PerRound is how often it is sent in a round of Interleave. Zero means once.
	PerRound int
}

// With returns the same arm for another sequence.
func (a Arm) With(seq workload.Sequence) Arm {
	a.Sequence = seq
	return a
}

// Runner makes the sendings of one experiment. After the lab's first error it sends nothing more and returns
// empty samples, so that an experiment reads straight through. Check Err before concluding anything.
type Runner struct {
	Policy Policy
	// Sent, if not nil, is given each sending.
	Sent func(Arm, Sample)
	// Cores, if not nil, are read beside each sending. Patience is how much longer, in all, the runner may wait for them to be calm.
	Cores    *Cores
	Patience time.Duration

	ctx context.Context
	lab Lab
	rng *rand.Rand
	err error
}

// New returns a runner that works until ctx ends. rng decides the order of sendings.
func New(ctx context.Context, lab Lab, policy Policy, rng *rand.Rand) *Runner {
	return &Runner{Policy: policy, ctx: ctx, lab: lab, rng: rng}
}

// Err returns the error that stopped the runner. measure.ErrSpent is one.
func (r *Runner) Err() error { return r.err }

// Do makes a step other than a sending, unless the runner has stopped. An error stops it.
func (r *Runner) Do(step func(context.Context) error) {
	if r.err == nil {
		r.err = step(r.ctx)
	}
}

// Send measures an arm once.
func (r *Runner) Send(arm Arm) (s Sample) {
	lab := cmp.Or(arm.Lab, r.lab)
	if arm.Reset {
		r.Do(lab.Reset)
	}
	sharing := r.watched(func(ctx context.Context) error {
		record, err := lab.Repeat(ctx, arm.Sequence)
		if err == nil {
			s = SampleOf(arm.Sequence, record)
		}
		return err
	})
	s.Sharing = sharing
	if r.Sent != nil {
		r.Sent(arm, s)
	}
	return s
}

// Interleave sends the arms in rounds, each in a new random order, so that a change in the
// machine's speed falls on all alike. It returns the samples of each arm, in the order measured.
func (r *Runner) Interleave(rounds int, arms ...Arm) []Samples {
	var turns []int
	for i, arm := range arms {
		turns = append(turns, slices.Repeat([]int{i}, max(1, arm.PerRound))...)
	}
	samples := make([]Samples, len(arms))
	for round := 0; round < rounds && r.err == nil; round++ {
		r.rng.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		for _, i := range turns {
			samples[i] = samples[i].With(r.Send(arms[i]))
		}
	}
	return samples
}

// Affords reports whether so many sendings like a sample take no more than a share of what is left of the budget.
func (r *Runner) Affords(sendings int, like Sample, share float64) bool {
	requests, _ := r.lab.Left()
	return float64(sendings*len(like.Sequence)) <= share*float64(requests) && r.HasTime(time.Duration(sendings)*like.Occupied(), share)
}

// HasTime reports whether d is no more than a share of the time left.
func (r *Runner) HasTime(d time.Duration, share float64) bool {
	_, left := r.lab.Left()
	return float64(d) <= share*float64(left)
}
