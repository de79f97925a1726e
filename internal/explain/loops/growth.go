package loops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

// widestInterval is the doubt about an exponent at which it still names a law.
const widestInterval = 1.5

// sweep is runs at several values of one size, smallest first.
type sweep struct {
	name  string
	sizes []float64
	runs  []probing.Run
}

// sweepSizes sends each size at two, three and four fifths of the way to its slow value. Smaller ones would mostly show a loop's fixed part.
func sweepSizes(ctx context.Context, b *probing.Bench, until time.Time) (sweeps []sweep, err error) {
	for _, size := range b.Sizes() {
		s, last := sweep{name: size.Name}, size.Slow
		for fifths := 2.0; fifths < 5 && b.HasTime(until); fifths++ {
			value := size.Least + int64((float64(size.Slow)-float64(size.Least))*fifths/5)
			if value == last || value >= size.Slow {
				continue
			}
			run, err := b.Send(ctx, size.At(value))
			if err != nil {
				return nil, err
			}
			last = value
			if run.Trace != nil {
				s.sizes, s.runs = append(s.sizes, size.Shown(value)), append(s.runs, run)
			}
		}
		s.sizes, s.runs = append(s.sizes, size.Shown(size.Slow)), append(s.runs, b.Runs[0])
		sweeps = append(sweeps, s)
	}
	return sweeps, nil
}

// growthOf returns the size that a loop's iterations follow most steeply, or nil.
func growthOf(l *loop, sweeps []sweep) (steepest *result.Iterations) {
	for _, s := range sweeps {
		var points []result.IterationsAt
		for i, run := range s.runs {
			if !run.Running { // Its counts are only those so far.
				points = append(points, result.IterationsAt{Size: s.sizes[i], Iterations: run.Count(l.sheet.Method, l.site).Count})
			}
		}
		if g := fit(s.name, points); g != nil && (steepest == nil || g.Exponent > steepest.Exponent) {
			steepest = g
		}
	}
	return steepest
}

// fit returns nil unless the iterations rise with each step of the size, and by a fifth in all.
func fit(name string, points []result.IterationsAt) *result.Iterations {
	slices.SortFunc(points, func(x, y result.IterationsAt) int { return cmp.Compare(x.Size, y.Size) })
	if len(points) < 3 || 5*points[len(points)-1].Iterations < 6*points[0].Iterations {
		return nil
	}
	var sizes, counts []float64
	for i, p := range points {
		if i > 0 && p.Iterations <= points[i-1].Iterations {
			return nil
		}
		if p.Size > 0 && p.Iterations > 0 {
			sizes, counts = append(sizes, p.Size), append(counts, float64(p.Iterations))
		}
	}
	g := &result.Iterations{Parameter: name, Points: points}
	if law, ok := stats.FitGrowth(sizes, counts); ok && (law.High-law.Low <= widestInterval || law.Law == "exponential") {
		g.Law, g.Exponent = law.Law, result.Round(law.Exponent)
	}
	return g
}
