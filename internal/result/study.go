package result

import (
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Comparison is several strategies, each run several times at equal budget.
type Comparison struct {
	Format   int       `json:"format"`
	ID       string    `json:"comparison"`
	Campaign string    `json:"campaign"`
	Started  time.Time `json:"started"`
	Status   string    `json:"status"`
	// Requests is the budget of each run.
	Requests   int        `json:"requests"`
	Strategies []Strategy `json:"strategies"`
	// Tests set the first strategy against each of the others.
	Tests []Test `json:"tests"`
	// Verdicts say the same in words.
	Verdicts []string `json:"verdicts"`
	Warnings []string `json:"warnings"`
}

// Strategy is one strategy's runs.
type Strategy struct {
	Name            string  `json:"name"`
	Runs            int     `json:"runs"`
	FindingsMedian  float64 `json:"findings_median"`
	SlowestMSMedian float64 `json:"slowest_ms_median"`
	// Findings, SlowestMS and Curves have an entry for each run.
	Findings  []float64 `json:"findings"`
	SlowestMS []float64 `json:"slowest_ms"`
	Curves    []Curve   `json:"curves"`
}

// Curve is how one run got on.
type Curve struct {
	Run    string `json:"run"`
	Points []Step `json:"points"`
}

// Step is where a run stood after so many requests.
type Step struct {
	Requests  int     `json:"requests"`
	Findings  int     `json:"findings"`
	SlowestMS float64 `json:"slowest_ms"`
}

// The measures that strategies are tested on.
const (
	MeasureFindings = "findings"
	MeasureSlowest  = "slowest_ms"
)

// Test is a two-sided Mann-Whitney test between two strategies.
type Test struct {
	A       string  `json:"a"`
	B       string  `json:"b"`
	Measure string  `json:"measure"`
	P       float64 `json:"p"`
	// Effect is Vargha and Delaney's A: the chance that a run of A beats one of B.
	Effect float64 `json:"effect"`
}

// Selfcheck is how many injected delays a search found.
type Selfcheck struct {
	Format   int    `json:"format"`
	Campaign string `json:"campaign"`
	// Baseline is the run without delays, and Run the one with.
	Baseline string  `json:"baseline"`
	Run      string  `json:"run"`
	DelayMS  float64 `json:"delay_ms"`
	Injected int     `json:"injected"`
	// Captured counts the injected methods among the ranking's first ten.
	Captured  int        `json:"captured"`
	MeanRank  float64    `json:"mean_rank"`
	Confirmed int        `json:"confirmed"`
	Methods   []Injected `json:"methods"`
	// Generations has the same figures after each generation of the search.
	Generations []Standing `json:"generations"`
	Warnings    []string   `json:"warnings"`
}

// Injected is a method that was delayed.
type Injected struct {
	Method *traces.Method `json:"method"`
	// Rank is 0 if the ranking lacks the method.
	Rank      int  `json:"rank"`
	Confirmed bool `json:"confirmed"`
}

// Standing is the ranks of the injected methods after one generation.
type Standing struct {
	Generation int     `json:"generation"`
	Requests   int     `json:"requests"`
	Captured   int     `json:"captured"`
	MeanRank   float64 `json:"mean_rank"`
	// Ranks are in the order of the methods.
	Ranks []int `json:"ranks"`
}
