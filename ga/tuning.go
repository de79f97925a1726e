package ga

import "time"

type Tuning struct {
	Candidates, Polished, StridePatience, WaryPatience, UsefulSize, Burst, BurstsAtOnce, HeadStart, SessionMisses                        int
	LengthCap, LeastShare, MostShare, InTurn, Top, TopLength, SmallIfExpensive, Bottom, NearEnds, Low                                    float64
	FailurePenalty, StrideWorth, InsideWorth, MostCharged, WritesFirst, Reliable, PerRequest, CountStep, TimeStep                        float64
	RetireGaps, LeastWorth, PerHit, PerMiss, PerChild, Rarity, GrowingWorth, CostWorth, Near, FreeEvidence, ChanceEvidence, MissEvidence float64
	LeaveOut, JumpToTop, VaryValues, StepSize, DoubleWrites, VaryEarlier, CopyWrite, InsertRelated                                       float64
	Given                                                                                                                                []float64
	NewWorth                                                                                                                             [3]float64
	TimePrice, ExpensiveTime, TimeoutFactor, Risky                                                                                       time.Duration
	SessionBursts, Inherit                                                                                                               bool
}

func DefaultTuning() Tuning {
	return Tuning{
		Candidates: 10, Polished: 24, StridePatience: 8, WaryPatience: 1, UsefulSize: 2, Burst: 20, BurstsAtOnce: 3, HeadStart: 14, SessionMisses: 4,
		LengthCap: 30, LeastShare: 20, MostShare: 100, InTurn: 0.7, Top: 0.25, TopLength: 0.5, SmallIfExpensive: 0.5, Bottom: 0.07, NearEnds: 0.03, Low: 0.1,
		FailurePenalty: 3, StrideWorth: 1.5, InsideWorth: 0.3, MostCharged: 10, WritesFirst: 0.75, Reliable: 0.9, PerRequest: 0.25, CountStep: 1.2, TimeStep: 1.5,
		RetireGaps: 2.5, LeastWorth: 1e-4, PerHit: 0.93, PerMiss: 0.7, PerChild: 0.97, Rarity: 3, GrowingWorth: 0.5, CostWorth: 0.002, Near: 0.2, FreeEvidence: 2, ChanceEvidence: 1, MissEvidence: 1.5,
		LeaveOut: 0.25, JumpToTop: 1.0 / 6, VaryValues: 60, StepSize: 30, DoubleWrites: 200, VaryEarlier: 3, CopyWrite: 2, InsertRelated: 1,
		Given: []float64{1, 0.8, 0.5, 0.8, 0.25}, NewWorth: [3]float64{6, 1, 0.4},
		TimePrice: 100 * time.Millisecond, ExpensiveTime: 300 * time.Millisecond, TimeoutFactor: 10, Risky: 1, SessionBursts: true, Inherit: true,
	}
}
