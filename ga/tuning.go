package ga

import "time"

// Tuning has the weights of the GA strategy. Start from DefaultTuning. Their values come from the
// generated subjects with seeds below 1000, and tuning_test.go shows what is lost without each.
type Tuning struct {
	// How the sweep shares its requests among endpoints.

	// An endpoint's share is LeastShare, since earlier requests may make even one without parameters
	// slow, plus the requests that it takes to cover it, up to MostShare so that none starves the rest.
	LeastShare, MostShare float64
	// A slow request counts against its endpoint's share as up to MostCharged further ones.
	MostCharged float64

	// How the sweep draws a request.

	// Candidates are drawn to pick the most promising from. One alone would be random testing.
	Candidates int
	// Given is the chance of each optional field, for the candidates in turn. An app often matches nothing when given all at once.
	Given []float64
	// Top is the chance of a range's largest value, which passes every threshold. Bottom is that of its least, often a special case.
	Top, Bottom float64
	// SmallIfExpensive is the chance of a logarithmic draw where some inputs are expensive. A small size shows as much for less.
	SmallIfExpensive float64
	// StridePatience is how often the next even step through a range may be passed over before it is given up.
	StridePatience int

	// What a candidate is worth. Each pair and triple of values that is new counts 1.

	// SingleWorth is for a value that is new by itself. It outweighs a step through a range, so that every choice and end gets tried.
	SingleWorth float64
	// InsideWorth discounts a combination for each range in it that is not at its top.
	InsideWorth float64
	// StrideWorth is for one more even step through a range, which finds narrow bands.
	StrideWorth float64
	// FailurePenalty makes a combination that has only failed ever less worth another try.
	FailurePenalty float64
	// UsefulSize is the most parameters in a combination whose rate of failure discounts the whole request.
	UsefulSize int
	// TimePrice is the app's time that costs as much as one more request.
	TimePrice time.Duration
	// ExpensiveTime above an endpoint's usual time makes a request one not to repeat: it is a suspect already.
	ExpensiveTime time.Duration
	// TimeoutFactor is how many times its limit a time-out counts for. The app goes on working, and the run waits for it.
	TimeoutFactor int

	// How the sweep builds a sequence.

	// Burst is how often a write is repeated, to see what grows with it.
	Burst int
	// WritesFirst is the share of sequences that start with their writes, which may set up the visitor's session.
	WritesFirst float64
	// A supplier of saved values that is useful less often than Reliable is sent with its best known values, or its consumers would be skipped.
	Reliable float64

	// Which record is bred for.

	// HeadStart is how many requests the sweep has for each endpoint first. Until then every record looks rare.
	HeadStart int
	// A record is broken by the factor CountStep or TimeStep. Times are noisy, and counts are exact.
	CountStep, TimeStep float64
	// A request that is slower than usual by RetireGaps times the threshold is not bred from: proving it is next.
	RetireGaps float64
	// Rarity is the power by which the sweep's own matches lower a record's worth. The sweep looks behind such a record itself.
	Rarity float64
	// Breadth is the power by which few inputs lower it. Several conditions in a row take several inputs.
	Breadth float64
	// PerHit is what a child leaves of that worth if it matches the record and finds nothing new behind it.
	PerHit float64
	// CostWorth is for a count or a time, beside 1 for reaching a method. Most only follow a size, whose end the sweep tries anyway.
	CostWorth float64
	// GrowingWorth is for a count that has risen with repeated writes, or that may rise with the rows of a page, which only breeding takes further.
	GrowingWorth float64
	// PerChild is what each child leaves of its parent's worth, so that a dead end is given up. Each request of a child counts as PerRequest more.
	PerChild, PerRequest float64

	// How a child differs from its parent.

	// DoubleWrites is the chance that a child bred for a cost doubles an earlier write, where it has one.
	DoubleWrites float64
	// FreeEvidence is gained by a parameter that had another value in a request that matched the record.
	// In a range, another value is one that lies at least the share Near away, or it may pass the same threshold.
	FreeEvidence, Near float64
	// MissEvidence, that they are needed, is shared by the parameters that a child changed when it lost the record.
	MissEvidence float64
	// Inherit has a new record start with its parent's evidence, since it lies behind the same conditions.
	Inherit bool
	// LeaveOut lowers the chance that a child drops an optional field, which seldom leads to more code.
	LeaveOut float64
}

// DefaultTuning returns the weights that a run uses.
func DefaultTuning() Tuning {
	return Tuning{
		LeastShare: 20, MostShare: 100, MostCharged: 10,
		Candidates: 10, Given: []float64{1, 0.8, 0.5, 0.8, 0.25}, Top: 0.3, Bottom: 0.07, SmallIfExpensive: 0.5, StridePatience: 8,
		SingleWorth: 6, InsideWorth: 0.3, StrideWorth: 1.5, FailurePenalty: 3, UsefulSize: 2,
		TimePrice: 100 * time.Millisecond, ExpensiveTime: 300 * time.Millisecond, TimeoutFactor: 10,
		Burst: 20, WritesFirst: 0.75, Reliable: 0.9,
		HeadStart: 14, CountStep: 1.2, TimeStep: 1.5, RetireGaps: 2.5, Rarity: 3, Breadth: 2, PerHit: 0.93, CostWorth: 0.002, GrowingWorth: 0.5, PerChild: 0.97, PerRequest: 0.25,
		DoubleWrites: 0.7, FreeEvidence: 2, Near: 0.2, MissEvidence: 1.5, Inherit: true, LeaveOut: 0.25,
	}
}
