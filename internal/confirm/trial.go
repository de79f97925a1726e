package confirm

import (
	"cmp"
	"context"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// dearRequest is the time from which a request is sent as seldom as the proof allows.
const dearRequest = time.Second

// bench measures sequences. After the lab's first error it returns empty
// samples, so that an experiment reads straight through; err is checked before anything is concluded.
type bench struct {
	ctx context.Context
	lab Lab
	// twins, if set, is the lab that the fast side of a proof is sent to.
	twins Lab
	// resets has the app reset before each measurement.
	resets bool
	err    error
}

// sample is one measurement of a sequence's last request.
type sample struct {
	traces.Measurement
	seq    workload.Sequence
	record measure.Record
	// cost is the time in the method in question, or for a black box the latency.
	cost time.Duration
	// stall is time that has been taken off as noise.
	stall time.Duration
}

// total is the request's whole time. Inside the app it is free of the network's jitter.
func (s sample) total() time.Duration {
	if s.Trace != nil {
		return s.Trace.Nodes[0].Time - s.stall
	}
	return s.Time - s.stall
}

// waited is the time for which a traced request was blocked.
func (s sample) waited() (total time.Duration) {
	for _, node := range s.Trace.Nodes {
		total += node.Wait
	}
	return total
}

// unstretched takes from a part of the request's time what cannot have been work or a wait: it stood in line for a processor.
func (s sample) unstretched(d time.Duration) time.Duration {
	if s.Trace == nil || s.Counts.CPU == 0 {
		return d
	}
	return min(d, s.Counts.CPU+s.waited())
}

func (b *bench) send(seq workload.Sequence) sample { return b.sendTo(b.lab, seq) }

func (b *bench) sendTwin(seq workload.Sequence) sample { return b.sendTo(cmp.Or(b.twins, b.lab), seq) }

func (b *bench) sendTo(lab Lab, seq workload.Sequence) sample {
	if b.resets && b.err == nil {
		b.err = lab.Reset(b.ctx)
	}
	if b.err != nil {
		return sample{}
	}
	record, err := lab.Repeat(b.ctx, seq)
	if b.err = err; err != nil {
		return sample{}
	}
	return sample{Measurement: record.Last(), seq: seq, record: record}
}

// trial is the examination of one case.
type trial struct {
	*Prover
	bench
	file *file
	c    mining.Case
	// slow is the smallest slow sequence so far, and reference its cost before its values were simplified.
	slow      sample
	reference time.Duration
	// history has the costs of the replays, for judging how steady they are.
	history []float64
	// seen is what samples have shown of the slow sequence.
	seen sighting
}

func (p *Prover) newTrial(ctx context.Context, f *file, c mining.Case) *trial {
	return &trial{Prover: p, bench: bench{ctx: ctx, lab: p.Lab}, file: f, c: c}
}

func (t *trial) measure(seq workload.Sequence) sample {
	s := t.send(seq)
	// A measurement that has lost its trace says nothing about a method.
	if s.Trace == nil && t.file.Method != nil {
		s.Outcome = traces.Skipped
	}
	if s.Outcome != traces.Skipped {
		s.cost = t.table.Cost(t.file.Suspect, s.Measurement)
	}
	return s
}

func (t *trial) isSlow(s sample) bool {
	if t.file.Constant {
		return 2*s.cost >= t.file.Baseline
	}
	return t.Threshold.Separates(s.cost, t.file.Baseline)
}

// isDear reports whether the time left is too short to simplify the slow sequence.
func (t *trial) isDear() bool {
	_, left := t.Lab.Left()
	return t.slow.Outcome == traces.TimedOut || t.slow.total() >= max(dearRequest, left/40)
}

// replay reports whether seq is slow twice running, or once if it is dear or long, and then makes it the trial's sequence.
func (t *trial) replay(seq workload.Sequence) bool {
	first := t.measure(seq)
	second := first
	if t.isSlow(first) && first.total() < dearRequest && len(seq) < longSequence && !t.file.Constant {
		second = t.measure(seq)
	}
	if t.err != nil {
		return false
	}
	if t.slow = first; second.cost < first.cost {
		t.slow = second
	}
	if t.JIT && t.isSlow(t.slow) {
		t.warm()
	}
	t.table.Repeat(t.c.Row, t.slow.Measurement)
	t.reference, t.history = t.slow.cost, []float64{float64(first.cost), float64(second.cost)}
	// A sequence that each sending makes dearer leaves its data behind.
	t.resets = t.resets || (t.CanReset && t.writes(seq) && second.cost > first.cost*3/2)
	return t.isSlow(t.slow)
}

func (t *trial) writes(seq workload.Sequence) bool {
	for _, r := range seq {
		if t.Workload[r.Endpoint].Write {
			return true
		}
	}
	return false
}

// keeps reports whether a smaller sequence is still as good a witness: it keeps
// a margin over the threshold and, unless it shortens a long one, half of the extra time.
func (t *trial) keeps(s sample) bool {
	extra := t.reference - t.file.Baseline
	isAsGood := s.Outcome == t.slow.Outcome || (s.Outcome == traces.Useful && t.slow.Outcome != traces.TimedOut)
	least := min(extra*4/5, 2*t.Threshold.Gap)
	if len(t.slow.seq) < longSequence || len(s.seq) == len(t.slow.seq) {
		least = max(least, extra/2)
	}
	return isAsGood && t.isSlow(s) && s.cost-t.file.Baseline >= least
}

// adopt makes seq the trial's sequence if it keeps the time, and returns what it measured.
func (t *trial) adopt(seq workload.Sequence) (sample, bool) {
	s := t.measure(seq)
	before := t.slow
	// A stall rarely falls into one method, but often into a whole request.
	if t.keeps(s) && s.Trace == nil && s.total() < dearRequest {
		s = t.measure(seq)
	}
	if !t.keeps(s) {
		return s, false
	}
	// Were a stall left in, the same request without one would pass for a twin.
	if t.slow = s; s.cost > t.reference {
		t.slow.stall, t.slow.cost = s.cost-t.reference, t.reference
	}
	if len(seq) < len(before.seq) {
		t.reference = t.slow.cost
	}
	return s, true
}

// isComparable reports whether a twin did the same job as the slow request: an error or an empty answer is quick for no merit.
func isComparable(slow, twin traces.Measurement) bool {
	switch twin.Outcome {
	case traces.Useful:
		return true
	case traces.Empty:
		return slow.Outcome != traces.Useful
	case traces.Failed:
		return slow.Outcome == traces.Failed && twin.Status == slow.Status
	}
	return false
}

// isTwin reports whether s is fast beside the slow sequence: in the method, and as a whole.
func (t *trial) isTwin(s sample) bool {
	return isComparable(t.slow.Measurement, s.Measurement) && t.Threshold.Separates(t.slow.cost, s.cost) &&
		t.slow.total()-s.total() >= max(t.Threshold.Gap/2, (t.slow.cost-s.cost)/4)
}

// wanted is the outcome that a twin had best have.
func (t *trial) wanted() traces.Outcome {
	for _, row := range t.table.Rows(t.file.endpoint) {
		if row.Outcome == traces.Useful {
			return traces.Useful
		}
	}
	return t.slow.Outcome
}
