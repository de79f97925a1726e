package gate

import (
	"fmt"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/traces"
)

const unmeasured = "the budget ended before it was measured; raise it"

// probe is a pinned sequence, with this gate run's measurements of it.
type probe struct {
	baseline.Probe
	// series has the samples that did the pinned one's job. An error or an empty response is quick for no merit.
	series
	// due is the least response that does that job.
	due judging.Response
	// unfit says why the campaign cannot send it.
	unfit  error
	resets bool
	// samples are those of the series, where a report will show them.
	samples      experiment.Samples
	keepsSamples bool
	// misses counts the other samples, and miss describes the first.
	misses int
	miss   string
	// batches counts the separate occasions on which it was measured.
	batches int
}

func newProbe(pinned baseline.Probe, reader baseline.Reader) *probe {
	p := &probe{Probe: pinned, due: pinned.Response()}
	p.seq, p.unfit = reader.Read(pinned.Requests)
	return p
}

// take adds a sample.
func (p *probe) take(s experiment.Sample, seen *log) {
	reading, miss := judging.ReadSample(s), ""
	lacksTrace := p.Cost.Inside && s.Trace == nil && s.Outcome != traces.TimedOut
	if mismatch := seen.limits.Match(p.due, reading.Response); mismatch != judging.NoMismatch {
		miss = mismatch.Describe(p.due, reading.Response)
	} else if lacksTrace {
		miss = "came without a trace"
	}
	switch {
	case miss == "":
		p.add(reading, seen.calibrator.Mark())
		if p.keepsSamples {
			p.samples = append(p.samples, s)
		}
	case p.misses == 0:
		p.misses, p.miss = 1, miss
	default:
		p.misses++
	}
}

func (p *probe) sendings() int { return len(p.readings) + p.misses }

// hasCalmSamples reports whether enough samples met calm cores to give a sharp low time, even if the next one does not.
func (p *probe) hasCalmSamples(cores *experiment.Cores) bool {
	calm := 0
	for _, r := range p.readings {
		if cores.IsCalm(r.Sharing) {
			calm++
		}
	}
	return float64(calm) > judging.CalmShare*float64(len(p.readings)+1)
}

// doubt says why the probe's times mean nothing, if that is so. More than one miss in four leaves too few.
func (p *probe) doubt() string {
	switch {
	case p.unfit != nil:
		return p.unfit.Error() + "; pin again"
	case p.sendings() == 0:
		return unmeasured
	case 4*p.misses > p.sendings():
		return fmt.Sprintf("%d of %d requests %s", p.misses, p.sendings(), p.miss)
	}
	return ""
}

// latencyMS is about what one more sending will take.
func (p *probe) latencyMS() float64 {
	if len(p.readings) > 0 {
		return p.typical().LatencyMS
	}
	return max(p.Cost.LowMS, p.Cost.LatencyMS)
}

func (p *probe) timesOut() bool { return len(p.readings) > 0 && p.typical().Outcome == traces.TimedOut }
