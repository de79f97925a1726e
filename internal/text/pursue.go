package text

import (
	"strings"

	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// twinShare is the most of a slow text's extra time that ordinary text may take. With more, it is the length
// that costs and not the pattern, which the rest of the search finds and shrinks better.
const twinShare = 0.34

// pursue takes a pattern whose cost rises too fast to a finding, unless it stays cheap or its cause is known.
func (f *field) pursue(c candidate, from reading) {
	f.isNumberSlow = f.isNumberSlow || c.isNumber
	if from.Outcome == traces.TimedOut {
		f.noteCause(c.Pattern, true)
	}
	c, slow, ok := f.settle(c, from)
	if !ok {
		return
	}
	found, isSteep := c.Pattern, slow.repeats < steepBelow && !c.isNumber
	// The pattern as it was found stands for the cause until a simpler one does.
	defer func() { f.noteCause(found, isSteep) }()
	if _, _, ok := f.twin(slow); !ok {
		return
	}
	blame := f.prover.BlameText(f.runner, f.Key, slow.Sample, slow.length)
	if f.prover.KnowsText(blame) {
		return
	}
	if simple, r := f.shrink(c, slow); simple.Pattern != c.Pattern {
		if from.Outcome != traces.TimedOut && f.isKnown(simple.Pattern) {
			return
		}
		simple, r, ok = f.settle(simple, r)
		if ok {
			c, slow, found = simple, r, simple.Pattern
			blame = f.prover.BlameText(f.runner, f.Key, slow.Sample, slow.length)
		}
	}
	if f.prove(c, slow, blame) {
		f.findings++
	}
}

// settle grows a pattern, and reports whether it is then slow twice running. One that is slow only the first time
// may have been cached, and gets another chance with a text that varies.
func (f *field) settle(c candidate, from reading) (_ candidate, slow reading, ok bool) {
	isSlow := func(r reading) bool {
		return r.Outcome != traces.TimedOut && r.WasSent() && r.extra >= confirm.TextGaps*f.prover.Threshold.Gap && f.prover.Threshold.Separates(r.cost, r.cost-r.extra)
	}
	first := f.grow(c, from)
	if !isSlow(first) && !c.Varies && from.extra >= f.prover.Threshold.Gap {
		c.Varies = true // it has come back to a size that was sent before
		first = f.sendUntraced(c.Pattern, first.repeats)
	}
	if !isSlow(first) {
		return c, first, false
	}
	again := f.sendUntraced(c.Pattern, first.repeats)
	if isCached := 4*again.extra < first.extra; isCached && !c.Varies {
		c.Varies = true
		again = f.sendUntraced(c.Pattern, first.repeats)
	}
	return c, again, isSlow(again)
}

// twin returns a sample of ordinary text that does the slow text's job in far less time, and says what that text is.
// It is as long as the slow text, unless the app refuses all such text.
func (f *field) twin(slow reading) (_ experiment.Sample, what string, ok bool) {
	const sameLength = "ordinary text of the same length"
	example, unit := f.examples[0], f.ordinary()
	plain := workload.Pattern{A: unit, Suffix: clip(unit, slow.length%len(unit))}
	send := func(p workload.Pattern, n int) reading {
		arm := experiment.Arm{Sequence: f.context.WithLast(f.WithOrdinary(f.context.Last(), p, n)), Lab: f.prover.Untraced}
		r := f.read(arm, p, n)
		if r.Outcome != traces.TimedOut && !isFast(r, slow) {
			r = f.read(arm, p, n) // it may have met a stall
		}
		return r
	}
	r := send(plain, plain.Repeats(slow.length))
	if !isFast(r, slow) {
		return r.Sample, "", false
	}
	if r.Outcome == traces.Useful {
		return r.Sample, sameLength, true
	}
	for _, p := range []workload.Pattern{{A: example + " "}, {A: example}} {
		n := p.Repeats(slow.length)
		if n < 2 || !f.maySend(candidate{Pattern: p}) || slow.repeats < steepBelow {
			continue
		}
		if repeated := send(p, n); repeated.Outcome == traces.Useful && isFast(repeated, slow) {
			return repeated.Sample, sameLength, true
		}
	}
	if r.Comparable(slow.Measurement) {
		return r.Sample, sameLength, true
	}
	r = send(workload.Pattern{Prefix: example}, 0)
	return r.Sample, "an ordinary value", r.Comparable(slow.Measurement) && isFast(r, slow)
}

func isFast(twin, slow reading) bool {
	return twin.WasSent() && float64(twin.extra) <= twinShare*float64(slow.extra)
}

// prove measures a slow pattern's law and its twin, and hands all to the prover. It reports whether that made a finding.
func (f *field) prove(c candidate, slow reading, blame confirm.TextBlame) bool {
	twin, what, ok := f.twin(slow)
	if !ok || f.prover.KnowsText(blame) {
		return false
	}
	t := confirm.Text{
		Blame: blame, Slow: slow.Sample, Fast: twin, Unit: strings.Join(repeatedMarks(c.Pattern), ""),
		Difference: "with " + what,
		Text:       result.Text{Parameter: f.Name, Pattern: c.Describe(slow.repeats), Length: slow.length, Cached: c.Varies},
	}
	if l, ok := f.measureLaw(c, slow); ok {
		// A cost that proves to be in proportion to the length was lifted by noise when it seemed to rise.
		if l.Exponent < experiment.Superlinear {
			return false
		}
		t.Growth = l.describe(f.Name)
		t.Worst, t.Text.Projection = f.worst(c, l, slow)
	}
	if !c.isNumber { // made-up text has no numbers in the right places
		f.noteRunaway(&t.Text)
	}
	return f.prover.ProveText(f.runner, t)
}
