// Package stats has the statistics by which findings are proved and strategies compared.
// It knows only numbers: what they measure is its callers' business.
package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Median returns the middle of some values, or zero for none.
func Median[T ~int64 | ~float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// PGreater is the one-sided Mann-Whitney p for "a tends to be greater than b".
// It is exact up to 25 samples a side, and 1 if the samples cannot tell.
func PGreater(a, b []float64) float64 {
	result, err := moremath.MannWhitneyUTest(b, a, moremath.LocationLess)
	if err != nil {
		return 1
	}
	return min(result.P, 1)
}

// PPositive is the one-sided p for "the values lie above zero", and 1 for fewer than three. It is the lesser of Student's
// t-test and Yuen's, which leaves out a fifth at each end and so is not spoilt by a stall.
func PPositive(values []float64) float64 {
	sorted, p := slices.Sorted(slices.Values(values)), 1.0
	for _, trim := range []int{0, len(sorted) / 5} {
		kept := sorted[trim : len(sorted)-trim]
		if len(kept) < 3 {
			continue
		}
		winsorized := slices.Concat(slices.Repeat(kept[:1], trim), kept, slices.Repeat(kept[len(kept)-1:], trim))
		n, h := float64(len(sorted)), float64(len(kept))
		margin := math.Sqrt(stat.Variance(winsorized, nil) * (n - 1) / (h * (h - 1)))
		if mean := stat.Mean(kept, nil); mean > 0 {
			p = min(p, distuv.StudentsT{Sigma: 1, Nu: h - 1}.Survival(mean/max(margin, mean/1e6)))
		}
	}
	return p
}

// Superiority is Vargha and Delaney's effect size A: the chance that a sample of a exceeds one of b, ties counting half.
func Superiority(a, b []float64) float64 {
	result, err := moremath.MannWhitneyUTest(a, b, moremath.LocationLess)
	if err != nil {
		return 0.5
	}
	return result.U / float64(len(a)*len(b))
}

// Spread is the width of the middle four fifths of some positive values, over their median.
// Work of a fixed size stays under 0.5 on a noisy machine; a uniformly random delay has 1.6.
func Spread(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	trim := len(sorted) / 10
	return (sorted[len(sorted)-1-trim] - sorted[trim]) / Median(sorted)
}

// Growth is how a time grows with a size.
type Growth struct {
	// Law is "linear", "quadratic", "cubic", "exponential", "sublinear", "superlinear" or "polynomial".
	Law string
	// Exponent is k in time = c·size^k, and Low and High its 95% interval.
	Exponent, Low, High float64
}

// FitGrowth fits a power law to positive sizes and times. It fails with fewer than three different sizes.
func FitGrowth(sizes, times []float64) (Growth, bool) {
	if len(slices.Compact(slices.Sorted(slices.Values(sizes)))) < 3 {
		return Growth{}, false
	}
	x, y := make([]float64, len(sizes)), make([]float64, len(sizes))
	for i := range sizes {
		x[i], y[i] = math.Log(sizes[i]), math.Log(times[i])
	}
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	residual := 0.0
	for i := range x {
		miss := y[i] - intercept - slope*x[i]
		residual += miss * miss
	}
	n := float64(len(x))
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 2}.Quantile(0.975) * math.Sqrt(residual/(n-2)/(stat.Variance(x, nil)*(n-1)))
	g := Growth{Exponent: slope, Low: slope - margin, High: slope + margin}
	switch nearest := math.Round(slope); {
	case slope > 4.5 && stat.Correlation(sizes, y, nil) > 0.95:
		g.Law = "exponential"
	case slope > 3.35:
		g.Law = "polynomial"
	case nearest >= 1 && math.Abs(slope-nearest) <= 0.35:
		g.Law = [...]string{1: "linear", 2: "quadratic", 3: "cubic"}[int(nearest)]
	case slope < 1:
		g.Law = "sublinear"
	default:
		g.Law = "superlinear"
	}
	return g, !math.IsNaN(margin)
}
