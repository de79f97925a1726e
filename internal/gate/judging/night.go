package judging

import (
	"cmp"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/stats"
)

const (
	// longMS is about a scheduler's time slice. Longer requests cannot slip through between the work of other
	// processes, so a busy machine stretches all their samples, and not only some.
	longMS = 3
	// Peers take within a factor of peerRange as long as the request that they vouch for.
	peerRange = 3
	maxPeers  = 7
	// leastEndpoints must agree before a change is put down to the machine: a median of fewer may be a regression itself.
	leastEndpoints = 3
	// transportMS is a time so short that it says more of the network than of the processor.
	transportMS = 0.3
	// sameCounts is the ratio within which a reference must do the work that it did.
	sameCounts = 1.2
	// maxSlowdown is the most that one machine is taken to be slower than another.
	maxSlowdown = 3
	// steady is how near the median of a sleep is to its low quantile, however busy the machine.
	steady = 1.15
)

// Probe is one request, on both nights.
type Probe struct {
	Endpoint      string
	Before, After Cost
}

// Night is all the probes of one night, measured in turn.
type Night struct {
	Probes []Probe
	// Yardstick is how many times as long as before gaprof's own machine takes for a fixed sum.
	Yardstick float64
}

// speed is how many times as long as before work takes tonight: at the low quantile, at the median, and in waits.
type speed struct{ low, median, wait float64 }

// isReference reports whether other can show how fast the machine is, in judging p.
func (other Probe) isReference(p Probe) bool {
	before, after := other.Before, other.After
	return other.Endpoint != p.Endpoint && after.N > 0 && before.Inside == after.Inside && 4*before.WaitMS < before.LowMS &&
		!after.doesMore(before, sameCounts) && !before.doesMore(after, sameCounts) &&
		after.LowMS*2*maxSlowdown > before.LowMS && (p.Before.busyMS() < longMS || before.LowMS >= transportMS)
}

// References returns the indexes of the probes that p is judged against. If they are peers, they
// take about as long as p does, and so suffer from a busy machine as it does.
func (n Night) References(p Probe) (references []int, arePeers bool) {
	distance := func(i int) float64 { return math.Abs(math.Log(n.Probes[i].Before.busyMS() / p.Before.busyMS())) }
	for i, other := range n.Probes {
		if other.isReference(p) {
			references = append(references, i)
		}
	}
	slices.SortStableFunc(references, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	references = references[:min(len(references), maxPeers)]
	peers := slices.DeleteFunc(slices.Clone(references), func(i int) bool { return distance(i) > math.Log(peerRange) })
	if n.endpoints(peers) >= leastEndpoints {
		return peers, true
	}
	return references, false
}

func (n Night) endpoints(probes []int) int {
	names := map[string]bool{}
	for _, i := range probes {
		names[n.Probes[i].Endpoint] = true
	}
	return len(names)
}

// speeds returns the machine's likely speed for a probe, and the slowest that it may have had.
func (n Night) speeds(p Probe) (likely, slowest speed) {
	references, arePeers := n.References(p)
	likely, slowest = speed{low: 1, median: 1}, speed{low: 1, median: 1}
	if len(references) > 0 {
		var lows, medians []float64
		for _, i := range references {
			before, after := n.Probes[i].Before, n.Probes[i].After
			lows = append(lows, after.busyMS()/before.busyMS())
			medians = append(medians, max(after.busyMS(), after.MedianMS-after.WaitMS)/max(before.busyMS(), before.MedianMS-before.WaitMS))
		}
		slowest = speed{low: stats.Median(lows), median: stats.Median(medians)}
	}
	if n.endpoints(references) >= leastEndpoints {
		likely = slowest
	}
	// In a black box, the peers may be asleep while the probe works. Near a time slice, they may fit in one while it does not.
	if !arePeers || !p.Before.Waits || p.Before.busyMS() < peerRange*longMS {
		slowest.low, slowest.median = max(slowest.low, n.stretch(p)), max(slowest.median, n.stretch(p))
	}
	if p.After.MedianMS > steady*p.After.LowMS { // it may wait for another process of this machine
		slowest.wait = n.Yardstick
	}
	return likely, slowest
}

// stretch is what a busy machine may add to a probe.
func (n Night) stretch(p Probe) float64 {
	if p.Before.busyMS()*2 < longMS {
		return 1
	}
	return max(1, n.Yardstick)
}

// Limit is how much dearer a request must be to count as worse.
type Limit struct{ Ratio, GapMS float64 }

func (l Limit) part(share float64) Limit { return Limit{1 + share*(l.Ratio-1), share * l.GapMS} }

// exceeds reports whether c is past a limit above another cost. The median of a short request is mostly
// noise, and only has to show that its time is not one of chance. On a busy machine the low quantile of a
// long request is as much a matter of luck as its median, so there the two are averaged.
func (c Cost) exceeds(other Cost, limit Limit) bool {
	low, median := c.LowMS/other.LowMS, c.MedianMS/other.MedianMS
	ratio := low
	if other.busyMS() >= longMS {
		ratio = math.Sqrt(low * median)
	}
	return ratio >= limit.Ratio && min(low, median) >= math.Cbrt(limit.Ratio) && c.LowMS-other.LowMS >= limit.GapMS
}

// Verdict is the judgement on one probe.
type Verdict int

// The verdicts, in rising order.
const (
	// Same also covers a request that has become cheaper.
	Same Verdict = iota
	// Near is within the limit, but by so little that more samples are due.
	Near
	// Noisy is past the limit, but the machine's load on either night can explain that.
	Noisy
	// AllSlower is no slower than the other requests are, which is more than a machine explains.
	AllSlower
	// Slower is past the limit in time.
	Slower
	// MoreWork is past the limit in its counts, and takes longer too.
	MoreWork
)

// Judge returns the verdict on a probe, and what it would cost tonight if it were unchanged.
func (n Night) Judge(p Probe, limit Limit) (Verdict, Cost) {
	likely, slowest := n.speeds(p)
	expected := p.Before.at(likely)
	isPast := func(then Cost, share float64) bool { return p.After.exceeds(then, limit.part(share)) }
	switch doesMore := p.After.doesMore(p.Before, limit.Ratio); {
	case doesMore && isPast(expected, 1.0/3):
		return MoreWork, expected
	case isPast(expected, 1) && isPast(p.Before.at(slowest), 1):
		return Slower, expected
	case isPast(expected, 1) && (p.Before.Work == 0 || slowest.low > maxSlowdown*n.stretch(p)):
		return Noisy, expected
	case likely.low > maxSlowdown*n.stretch(p) && isPast(p.Before, 1):
		return AllSlower, expected
	case p.After.LowMS >= limit.Ratio*limit.Ratio*p.Before.at(slowest).LowMS && p.After.LowMS-expected.LowMS >= limit.GapMS:
		return Noisy, expected // only the medians object, and those of a noisy baseline hide a lot
	case doesMore || isPast(expected, 0.3):
		return Near, expected
	}
	return Same, expected
}

// Level returns a request's cost tonight as it would have been on the night of the baseline.
func (n Night) Level(endpoint string, tonight Cost) Cost {
	back := Night{Yardstick: 1 / n.Yardstick}
	for _, other := range n.Probes {
		if other.After.N > 0 {
			back.Probes = append(back.Probes, Probe{other.Endpoint, other.After, other.Before})
		}
	}
	likely, _ := back.speeds(Probe{Endpoint: endpoint, Before: tonight})
	return tonight.at(likely)
}
