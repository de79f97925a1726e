package mining

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gaprof/gaprof/ica"
)

// paperComponents is how many components are sought in each cluster.
const paperComponents = 10

// RankByDistance is the ranking as the papers of GA-Prof and FOREPOST describe
// it, and a baseline for Analyse. Requests above the mean time are slow. ICA runs
// on each cluster, and a method's score is the distance between its weights in the two.
func (t *Table) RankByDistance() []Ranked {
	if t.sampled != nil && !t.exact {
		return t.sampled.RankByDistance()
	}
	rows := slices.Concat(t.rows...)
	totals, mean := map[*method]float64{}, 0.0
	for _, row := range rows {
		mean += milliseconds(row.Time) / float64(len(rows))
		for _, c := range row.cells {
			totals[t.graph.contexts[c.context].method] += float64(c.ms)
		}
	}
	var methods []*method
	for m := range totals {
		if !m.Library {
			methods = append(methods, m)
		}
	}
	slices.SortFunc(methods, func(a, b *method) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a.Name, b.Name)) })
	methods = methods[:min(len(methods), maxColumns)]
	isSlow := func(row *Row) bool { return milliseconds(row.Time) > mean }
	slow := t.weights(methods, slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool { return !isSlow(row) }))
	fast := t.weights(methods, slices.DeleteFunc(rows, isSlow))
	ranking := make([]Ranked, len(methods))
	for j, m := range methods {
		squares := 0.0
		for k := range paperComponents {
			squares += (slow[j][k] - fast[j][k]) * (slow[j][k] - fast[j][k])
		}
		ranking[j] = Ranked{Method: m.Method, Score: math.Sqrt(squares)}
	}
	slices.SortStableFunc(ranking, func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) })
	return ranking
}

// weights returns each method's weight in each component of a cluster, in milliseconds.
func (t *Table) weights(methods []*method, cluster []*Row) [][paperComponents]float64 {
	weights := make([][paperComponents]float64, len(methods))
	if len(methods) == 0 || len(cluster) == 0 {
		return weights
	}
	x := mat.NewDense(len(cluster), len(methods), nil)
	for i, row := range cluster {
		for _, c := range row.cells {
			if j := slices.Index(methods, t.graph.contexts[c.context].method); j >= 0 {
				x.Set(i, j, x.At(i, j)+float64(c.ms))
			}
		}
	}
	if model, err := ica.Fit(x, ica.Options{Components: paperComponents, Seed: 1, Tolerance: 1e-4}); err == nil {
		for j := range methods {
			copy(weights[j][:], model.Mixing.RawRowView(j))
		}
	}
	return weights
}
