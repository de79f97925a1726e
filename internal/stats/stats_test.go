package stats

import (
	"math"
	"testing"
)

func TestStatistics(t *testing.T) {
	high, low := []float64{7, 8, 9, 10, 11, 12}, []float64{1, 2, 3, 4, 5, 6}
	for _, test := range []struct {
		name      string
		got, want float64
	}{
		{"six apart", PGreater(high, low), 1.0 / 924},
		{"the wrong way round", PGreater(low, high), 1},
		{"three against nine, tied", PGreater(high[:3], make([]float64, 9)), 1.0 / 220},
		{"all equal", PGreater([]float64{1, 1}, []float64{1, 1}), 1},
		{"no samples", PGreater(nil, low), 1},
		{"superiority", Superiority([]float64{2, 4}, []float64{1, 4}), 0.625},
		{"median", Median(low), 3.5},
	} {
		if math.Abs(test.got-test.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", test.name, test.got, test.want)
		}
	}
}

func TestFitGrowth(t *testing.T) {
	sizes := []float64{10, 12, 14, 17, 20}
	for law, cost := range map[string]func(float64) float64{
		"linear": func(n float64) float64 { return 3 * n }, "cubic": func(n float64) float64 { return n * n * n },
		"superlinear": func(n float64) float64 { return math.Pow(n, 1.5) }, "exponential": math.Exp2, "sublinear": math.Sqrt,
	} {
		var times []float64
		for i, n := range sizes {
			times = append(times, cost(n)*(1+0.01*float64(i%2)))
		}
		if g, ok := FitGrowth(sizes, times); !ok || g.Law != law || g.Low >= g.Exponent || g.High <= g.Exponent {
			t.Errorf("%s: got %+v", law, g)
		}
	}
	if _, ok := FitGrowth([]float64{1, 1, 2}, []float64{1, 1, 2}); ok {
		t.Error("fitted a law to two sizes")
	}
}

func TestPPositive(t *testing.T) {
	// The mean of the first is 3.46 standard errors above zero, for which two degrees of freedom give 0.0371.
	if p := PPositive([]float64{1, 2, 3}); p < 0.0370 || p > 0.0372 {
		t.Errorf("got %v", p)
	}
	if p := PPositive([]float64{10, 10.2, 9.9, 10.1, -40, 10, 9.8}); p > 1e-5 {
		t.Errorf("one stall gives %v", p)
	}
	if p := PPositive([]float64{5, 5}); p != 1 {
		t.Errorf("two values give %v", p)
	}
}
