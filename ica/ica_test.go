package ica

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

var contrasts = map[string]Contrast{"logcosh": LogCosh, "cube": Cube}

func fill(rows, columns int, value func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(i, j int, _ float64) float64 { return value(i, j) }, m)
	return m
}

// mixed returns a sine, a sawtooth, uniform noise and exponential noise, and their mixture in six channels.
func mixed(seed uint64) (sources, x *mat.Dense) {
	rng := rand.New(rand.NewPCG(seed, 1))
	sources = fill(3000, 4, func(i, j int) float64 {
		return [...]float64{math.Sin(float64(i) / 7), float64(i % 37), rng.Float64(), rng.ExpFloat64()}[j]
	})
	x = &mat.Dense{}
	x.Mul(sources, fill(4, 6, func(_, _ int) float64 { return rng.NormFloat64() }))
	return sources, x
}

// spikes returns k sources that are nearly always zero, each showing in its own few channels.
func spikes(n, channels, k int) (sources, x *mat.Dense) {
	rng := rand.New(rand.NewPCG(1, 2))
	sources = fill(n, k, func(_, _ int) float64 {
		if rng.IntN(100) > 0 {
			return 0
		}
		return 1 + rng.Float64()
	})
	return sources, fill(n, channels, func(i, j int) float64 { return 3 + sources.At(i, j%k)*float64(1+j%3) })
}

func mustFit(t testing.TB, x *mat.Dense, o Options) *Model {
	t.Helper()
	m, err := Fit(x, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func checkRecovered(t *testing.T, sources *mat.Dense, m *Model) {
	t.Helper()
	_, k := sources.Dims()
	if _, got := m.Sources.Dims(); got != k || !m.Converged {
		t.Fatalf("%d components, converged %t; want %d, converged", got, m.Converged, k)
	}
	for i := range k {
		best := 0.0
		for j := range k {
			best = max(best, math.Abs(stat.Correlation(mat.Col(nil, i, sources), mat.Col(nil, j, m.Sources), nil)))
		}
		if best < 0.99 {
			t.Errorf("source %d: the best correlation is %.3f", i, best)
		}
	}
}

func TestRecoversSources(t *testing.T) {
	for name, c := range contrasts {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(name, "/seed", seed), func(t *testing.T) {
				sources, x := mixed(seed)
				checkRecovered(t, sources, mustFit(t, x, Options{Contrast: c, Seed: seed}))
			})
		}
		t.Run(name+"/spikes", func(t *testing.T) {
			sources, x := spikes(4000, 24, 8)
			checkRecovered(t, sources, mustFit(t, x, Options{Contrast: c}))
		})
	}
}

func TestModelIsConsistentEvenWithoutConvergence(t *testing.T) {
	_, x := mixed(1)
	original := mat.DenseCopyOf(x)
	m := mustFit(t, x, Options{MaxIterations: 1})
	if m.Converged || m.iterations != 1 {
		t.Errorf("converged %t after %d iterations; want false after 1", m.Converged, m.iterations)
	}
	if !mat.Equal(x, original) {
		t.Error("the input changed")
	}
	means := fill(1, 6, func(_, j int) float64 { return stat.Mean(mat.Col(nil, j, x), nil) })
	centred := fill(3000, 6, func(i, j int) float64 { return x.At(i, j) - means.At(0, j) })
	var remixed mat.Dense
	remixed.Mul(m.Sources, m.Mixing.T())
	if !mat.EqualApprox(&remixed, centred, 1e-6) {
		t.Error("Mixing does not map Sources back to the input")
	}
	for j := range 4 {
		source := mat.Col(nil, j, m.Sources)
		if variance, skew := stat.PopVariance(source, nil), stat.Skew(source, nil); math.Abs(variance-1) > 1e-6 || skew < 0 {
			t.Errorf("source %d has variance %g and skew %g", j, variance, skew)
		}
	}
	if again := mustFit(t, x, Options{MaxIterations: 1}); !mat.Equal(again.Sources, m.Sources) {
		t.Error("the same seed gave another model")
	}
}

func TestSparseAndDenseSamplesAgree(t *testing.T) {
	_, x := spikes(1000, 24, 8)
	white, err := whiten(x, Options{})
	if err != nil {
		t.Fatal(err)
	}
	sparse, ok := newExpecter(x, white).(*sparseSamples)
	if !ok {
		t.Fatal("spikes were not taken for sparse")
	}
	for name, c := range contrasts {
		a, b := randomRotation(8, 1), randomRotation(8, 1)
		a.step(sparse, c)
		b.step(newDenseSamples(white), c)
		if !mat.EqualApprox(a.w, b.w, 1e-8) {
			t.Errorf("%s: the steps differ", name)
		}
	}
}

func TestNumberOfComponents(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	scaled := fill(2000, 3, func(_, j int) float64 { return rng.NormFloat64() * [...]float64{10, 1, 0.1}[j] })
	for name, test := range map[string]struct {
		x    *mat.Dense
		o    Options
		want int
	}{
		"all":           {scaled, Options{Components: 9}, 3},
		"capped":        {scaled, Options{Components: 1}, 1},
		"small dropped": {scaled, Options{MinEigenvalue: 0.2}, 2},
		"constant":      {fill(50, 2, func(i, j int) float64 { return 0.1 + float64(i*j) }), Options{}, 1},
		"collinear":     {fill(50, 3, func(i, j int) float64 { return float64(i * (j + 1)) }), Options{}, 1},
		"two rows":      {fill(2, 9, func(_, _ int) float64 { return rng.Float64() }), Options{Contrast: Cube}, 1},
	} {
		m := mustFit(t, test.x, test.o)
		if _, k := m.Sources.Dims(); k != test.want || !finite(mat.Sum(m.Sources)) {
			t.Errorf("%s: %d components that sum to %g, want %d", name, k, mat.Sum(m.Sources), test.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	constant := fill(30, 3, func(_, _ int) float64 { return 0.1 })
	for i, x := range []*mat.Dense{nil, {}, mat.NewDense(1, 2, []float64{1, 2}), constant} {
		if _, err := Fit(x, Options{}); !errors.Is(err, errNoComponents) {
			t.Errorf("input %d: got %v, want errNoComponents", i, err)
		}
	}
	for _, v := range []float64{math.NaN(), math.Inf(-1), 1e300} {
		if _, err := Fit(mat.NewDense(3, 2, []float64{1, 2, v, 4, 5, 7}), Options{}); err == nil {
			t.Errorf("the value %g was accepted", v)
		}
	}
	_, x := mixed(1)
	for _, o := range []Options{{Components: -1}, {MaxIterations: -1}, {Tolerance: math.NaN()}, {MinEigenvalue: -1}, {Contrast: 7}} {
		if _, err := Fit(x, o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	sources, sparse := spikes(20000, 200, 50)
	rng := rand.New(rand.NewPCG(5, 6))
	var dense mat.Dense
	dense.Mul(sources, fill(50, 200, func(_, _ int) float64 { return rng.NormFloat64() }))
	noise := fill(20000, 200, func(_, _ int) float64 { return rng.NormFloat64() })
	run := func(name string, x *mat.Dense, tolerance float64) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m := mustFit(b, x, Options{Components: 50, Contrast: Cube, Tolerance: tolerance})
				b.ReportMetric(float64(m.iterations), "iterations")
			}
		})
	}
	run("sparse", sparse, 0)
	run("dense", &dense, 0)
	// Gaussian noise has no components to converge on.
	run("noise", noise, 0)
	run("sparse-noise", fill(20000, 200, func(i, j int) float64 {
		if i%4 > 0 || (i/4+j)%20 > 0 {
			return 0
		}
		return noise.At(i, j)
	}), 1e-300)
}
