package judging

import (
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
)

// Limits has every threshold of the gate and of replay. Start from DefaultLimits.
// Each ratio lies about halfway, on a log scale, between no change and the change that must be caught.
type Limits struct {
	// GapMS and Ratio are the campaign's threshold.
	GapMS, Ratio float64

	// FindingShare is how much of its gap to the twin a finding may add. It must not double.
	FindingShare float64
	// LeastFindingRatio holds for a finding that is a small part of its request, where that share would be within the noise.
	LeastFindingRatio float64
	// RequestRatio holds for any request that has also lost the campaign's gap. It must not take three times as long.
	RequestRatio float64
	// InsideGapMS and LatencyGapMS take the place of that gap where all of an endpoint's requests have
	// become slower together. Smaller differences come from caches and sleeping processors.
	InsideGapMS, LatencyGapMS float64

	// CountedShare is the part of a limit that the time must rise by when counts have passed the whole limit.
	// Counts alone prove nothing, since a fix can move work from a library into counted code.
	CountedShare float64
	// LeastCount is the least rise in statements that means anything, and LeastWork that in calls or allocations.
	// Caches, maps and random choices move them a little.
	LeastCount, LeastWork float64
	// NearShare is the part of a limit from which more samples are due, since few may have been lucky.
	NearShare float64
	// RandomRatio is how many times its low time the median of a delay of random length is at least. A uniform one has 5.
	RandomRatio float64

	// SliceMS is about a scheduler's time slice. Shorter work often slips through a busy machine undisturbed.
	SliceMS float64
	// BusyLoad is the load from which a machine counts as busy. An idle one stays under 1.1.
	BusyLoad float64
	// BusyCPU is how much more CPU time the same work can take on a busy machine, which shares its caches and cores.
	BusyCPU float64
	// SharingSlack is the difference in the sharing of the cores that is left to the ratios above, as ordinary noise.
	// Calm cores differ by about as much, and a doubled finding that it hides is still past its limit.
	SharingSlack float64
	// SpreadMargin allows for long work varying less than the calibration does under the same load.
	SpreadMargin float64

	// EnvelopeBytes is what a response may hold besides its rows. Growth within it is no growth of the data.
	EnvelopeBytes float64
	// ShrunkRatio is how many times smaller a response must be to count as another one, such as a maintenance page.
	ShrunkRatio float64

	// FixedShare is what may remain of a fixed finding's gap. A finding is shrunk until it is just
	// past the threshold, so falling under that is no fix by itself.
	FixedShare float64
	// WorstShare is what may remain of the gap of its worst request, which is larger than the twin and so stays slower.
	WorstShare float64
	// LongMS is a time that is never called fixed, and never put down to chance.
	LongMS float64
	// ImprovedRatio is how many times as fast a request must have become to count as improved.
	ImprovedRatio float64

	// StallRatio is how many times its usual time a sample must take to be a stall.
	StallRatio float64
	// StallSlices is how many time slices a request can lose to each competing process: on its way in, in the app, and on its way back.
	StallSlices float64
	// StallLoad is the most load that excuses a stall. Beyond it the machine could explain
	// nearly any, so they are counted, and more of them leave the verdict open.
	StallLoad float64
	// StallP is the evidence that more stalls need. Each endpoint is tested in each gate run, so it is strict.
	StallP float64
	// StallShare is the share of requests from which stalls that are too few to prove anything still forbid a pass.
	StallShare float64
}

// DefaultLimits returns the limits for a campaign's threshold.
func DefaultLimits(threshold mining.Threshold) Limits {
	return Limits{
		GapMS: result.MS(threshold.Gap), Ratio: threshold.Ratio,
		FindingShare: 0.5, LeastFindingRatio: 1.3, InsideGapMS: 0.1, LatencyGapMS: 0.3, RequestRatio: 1.75,
		CountedShare: 1.0 / 3, LeastCount: 3, LeastWork: 200, NearShare: 0.3, RandomRatio: 2,
		SliceMS: 3, BusyLoad: 1.25, BusyCPU: 1.2, SharingSlack: 1.15, SpreadMargin: 2,
		EnvelopeBytes: 256, ShrunkRatio: 4,
		FixedShare: 0.5, WorstShare: 0.2, LongMS: 1000, ImprovedRatio: 1.5,
		StallRatio: 2, StallSlices: 4, StallLoad: 4, StallP: 0.001, StallShare: 0.15,
	}
}

// Limit is how much slower a request must be to count as worse: by the ratio, and by the gap.
type Limit struct{ Ratio, GapMS float64 }

// Above returns the time at which the limit lies above another.
func (l Limit) Above(ms float64) float64 { return max(l.Ratio*ms, ms+l.GapMS) }

func (l Limit) part(share float64) Limit { return Limit{1 + share*(l.Ratio-1), share * l.GapMS} }

// ForRequest is the limit of any one request.
func (l Limits) ForRequest() Limit { return Limit{l.RequestRatio, l.GapMS} }

// ForFinding is the limit of a finding's slow request. The twin is the zero Cost if it has none.
func (l Limits) ForFinding(slow, twin Cost) Limit {
	return Limit{max(l.LeastFindingRatio, 1+l.FindingShare*(1-twin.LowMS/slow.LowMS)), l.GapMS / 2}
}

// ForEndpoint is the limit of a request that has become slower together with the endpoint's others.
func (l Limits) ForEndpoint(pinned Cost) Limit {
	if pinned.Inside {
		return Limit{l.RequestRatio, l.InsideGapMS}
	}
	return Limit{l.RequestRatio, l.LatencyGapMS}
}
