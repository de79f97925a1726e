package mining

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gaprof/gaprof/ica"
	"github.com/gaprof/gaprof/traces"
)

// Limits on the matrix that FastICA is given.
const (
	maxColumns    = 200
	maxComponents = 50
	// leastEigenvalue drops the directions that hold little of any one column, each of which has variance near 1.
	leastEigenvalue = 0.2
	// With fewer than leastSlowRows, as when only findings were profiled, any rotation fits as well as the true one.
	leastSlowRows = 8
	// The methods of one cause are slow together in leastOverlap of their slow requests or more.
	leastOverlap = 0.5
	// leastFastRows give FastICA its origin even where the slow cluster is small.
	leastFastRows = 500
)

// Ranked is a method in the ranking.
type Ranked struct {
	Method *traces.Method
	// Score is about the milliseconds that the worst inputs add. The leader of a group has the group's sum.
	Score float64
	// Group numbers the independent component that the method shares with others. It is 0 if it stands alone.
	Group int
	// Slowest is the request with the method's largest excess. It is nil for a method of the profiles, and in RankByDistance.
	Slowest *Row
}

// Analysis is what a table says.
type Analysis struct {
	// Ranking has the methods by input-sensitive cost, the most expensive first.
	Ranking []Ranked
	// Suspects are in the order of the ranking.
	Suspects []*Suspect
	// Slow and Fast are the sizes of the two clusters.
	Slow, Fast int
	// Clusters has the same for each endpoint, with the requests' latencies.
	Clusters []Split
	// Components are those that some method has joined, the most expensive first.
	Components []Component
}

// Split is the latencies of an endpoint's slow and fast requests.
type Split struct {
	Slow, Fast []time.Duration
}

// Component is an independent component, with the methods that it explains best.
type Component struct {
	// Contrast is its peak activation above that of the fast cluster.
	Contrast float64
	// Members are the most expensive first. Their scores are those within the component.
	Members []Ranked
}

// signal is one method's excess, pooled over endpoints.
type signal struct {
	method *method
	// rows are indexes into the slow cluster.
	rows   []int
	excess []float64
	peak   float64
	// slowest is the row of the largest excess, most.
	slowest *Row
	most    float64
}

// Analyse clusters the requests and ranks the methods.
//
// The paper runs ICA on each cluster and subtracts the results; but components
// have arbitrary sign, order and scale. Here one ICA runs on both, and each
// component's activation is contrasted between them.
func (t *Table) Analyse() Analysis {
	a := t.analyseRows()
	if t.sampled != nil {
		a.merge(t.sampled.analyseRows())
	}
	return a
}

// merge adds the ranking of the profiles, apart from the methods that exact evidence has ranked.
func (a *Analysis) merge(sampled Analysis) {
	ranked, groups := map[string]bool{}, 0
	for _, r := range a.Ranking {
		ranked[r.Method.Name], groups = true, max(groups, r.Group)
	}
	for _, r := range sampled.Ranking {
		if r.Group > 0 {
			r.Group += groups
		}
		if !ranked[r.Method.Name] {
			r.Slowest = nil
			a.Ranking = append(a.Ranking, r)
		}
	}
	slices.SortStableFunc(a.Ranking, highestFirst)
	a.Components = append(a.Components, sampled.Components...)
}

func (t *Table) analyseRows() Analysis {
	t.graph.forget()
	var a Analysis
	var signals []*signal
	byMethod := map[*method]*signal{}
	for endpoint, rows := range t.rows {
		slow := map[int]int{} // index in the slow cluster, by row
		for _, col := range t.columns(endpoint) {
			if s := t.suspect(col); s != nil {
				a.Suspects = append(a.Suspects, s)
			}
			if t.dismissed[col.pair] {
				continue
			}
			for _, e := range t.excess(col) {
				if _, ok := slow[e.row]; !ok {
					slow[e.row] = a.Slow + len(slow)
				}
				m := cmp.Or(t.blamed[col.pair], col.method.holder, col.method)
				s := byMethod[m]
				if s == nil {
					s = &signal{method: m}
					byMethod[m], signals = s, append(signals, s)
				}
				s.rows, s.excess = append(s.rows, slow[e.row]), append(s.excess, e.least)
				if e.least > s.most {
					s.slowest, s.most = rows[e.row], e.least
				}
			}
		}
		a.Slow, a.Fast = a.Slow+len(slow), a.Fast+len(rows)-len(slow)
		a.Clusters = append(a.Clusters, split(rows, slow))
	}
	a.Suspects = t.withoutPauses(a.Suspects)
	signals = slices.DeleteFunc(signals, func(s *signal) bool { return s.method == t.graph.none })
	for _, s := range signals {
		s.peak = peak(s.excess)
	}
	slices.SortStableFunc(signals, func(a, b *signal) int { return cmp.Compare(b.peak, a.peak) })
	a.rank(signals[:min(len(signals), maxColumns)])
	return a
}

func split(rows []*Row, slow map[int]int) (s Split) {
	s.Fast = make([]time.Duration, 0, len(rows)-len(slow))
	for i, row := range rows {
		if _, isSlow := slow[i]; isSlow {
			s.Slow = append(s.Slow, row.Time)
		} else {
			s.Fast = append(s.Fast, row.Time)
		}
	}
	return s
}

// Reorder takes another ranking, and puts the suspects in its order. Those that it lacks come last, the most expensive first.
func (a *Analysis) Reorder(ranking []Ranked) {
	a.Ranking = ranking
	place := map[*traces.Method]int{}
	for i, r := range ranking {
		place[r.Method] = i - len(ranking)
	}
	slowest := map[*Suspect]Case{}
	for _, s := range a.Suspects {
		slowest[s] = slices.MaxFunc(s.Cases, func(a, b Case) int { return cmp.Compare(a.Cost, b.Cost) })
	}
	slices.SortStableFunc(a.Suspects, func(x, y *Suspect) int {
		return cmp.Or(cmp.Compare(place[x.Method], place[y.Method]), cmp.Compare(slowest[y].Cost, slowest[x].Cost))
	})
}

// rank scores signals, which are sorted by peak, through their independent components.
func (a *Analysis) rank(signals []*signal) {
	ranking := make([]Ranked, len(signals))
	for j, s := range signals {
		ranking[j] = Ranked{Method: s.method.Method, Score: s.peak, Slowest: s.slowest}
	}
	if model := fit(signals, a.Slow, a.Fast); model != nil {
		members := componentScores(signals, model, a.Slow)
		a.Components = components(signals, members)
		group(signals, ranking, members)
	}
	slices.SortStableFunc(ranking, highestFirst)
	a.Reorder(ranking)
}

func highestFirst(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) }

func components(signals []*signal, members []membership) (all []Component) {
	places := map[int]int{}
	for j, m := range members {
		if !m.explains(signals[j]) {
			continue
		}
		if _, ok := places[m.component]; !ok {
			places[m.component], all = len(all), append(all, Component{Contrast: m.contrast})
		}
		c := &all[places[m.component]]
		c.Members = append(c.Members, Ranked{Method: signals[j].method.Method, Score: m.score})
	}
	for _, c := range all {
		slices.SortStableFunc(c.Members, highestFirst)
	}
	slices.SortStableFunc(all, func(a, b Component) int { return highestFirst(a.Members[0], b.Members[0]) })
	return all
}

// fit runs FastICA on the slow rows, followed by fast ones, which are all zero.
// As many of those as of the slow tell it as much as all would.
func fit(signals []*signal, slow, fast int) *ica.Model {
	if len(signals) < 2 || slow < leastSlowRows {
		return nil
	}
	rows := slow + max(1, min(fast, max(slow, leastFastRows)))
	x := mat.NewDense(rows, len(signals), nil)
	for j, s := range signals {
		squares := 0.0
		for _, ms := range s.excess {
			squares += ms * ms
		}
		// Scaled by its root mean square, a rare cause weighs as much as a common one.
		rms := math.Sqrt(squares / float64(rows))
		for k, row := range s.rows {
			x.Set(row, j, x.At(row, j)+s.excess[k]/rms)
		}
	}
	model, err := ica.Fit(x, ica.Options{
		Components: maxComponents, MinEigenvalue: leastEigenvalue, Contrast: ica.Cube, Seed: 1, Tolerance: 1e-4, MaxIterations: 50,
	})
	if err != nil {
		return nil // no component: every method stands alone
	}
	return model
}

type membership struct {
	component       int
	score, contrast float64
}

// explains reports whether the component accounts for half of a method's peak.
func (m membership) explains(s *signal) bool { return m.component > 0 && m.score >= s.peak/2 }

// componentScores gives each signal its best component. The score is the
// component's contrast (its peak activation minus that of the fast cluster)
// times the covariance of its activation with the method's excess.
func componentScores(signals []*signal, model *ica.Model, slow int) []membership {
	rows, components := model.Sources.Dims()
	best := make([]membership, len(signals))
	activation := make([]float64, rows)
	for k := range components {
		mat.Col(activation, k, model.Sources)
		inFast := activation[slow]
		above := make([]float64, 0, slow)
		for _, value := range activation[:slow] {
			above = append(above, value-inFast)
		}
		contrast := peak(above)
		for j, s := range signals {
			covariance := 0.0 // activations have mean zero
			for i, row := range s.rows {
				covariance += activation[row] * s.excess[i] / float64(rows)
			}
			if score := contrast * covariance; score > best[j].score {
				best[j] = membership{k + 1, score, contrast}
			}
		}
	}
	return best
}

// group joins the methods of one cause. The highest score of a component leads
// it. Another method stands alone, scored by its peak, if it is too small for
// the component to explain, or is slow on other requests than the leader.
func group(signals []*signal, ranking []Ranked, members []membership) {
	leaders := map[int]int{}
	for j, m := range members {
		if leader, ok := leaders[m.component]; m.explains(signals[j]) && (!ok || m.score > members[leader].score) {
			leaders[m.component] = j
		}
	}
	for _, leader := range leaders {
		ranking[leader].Score = members[leader].score
	}
	groups := 0
	for j, m := range members {
		leader := leaders[m.component]
		if !m.explains(signals[j]) || leader == j || jaccard(signals[j].rows, signals[leader].rows) < leastOverlap {
			continue
		}
		if ranking[leader].Group == 0 {
			groups++
			ranking[leader].Group = groups
		}
		ranking[j].Score, ranking[j].Group = m.score, ranking[leader].Group
		ranking[leader].Score += m.score
	}
}

func jaccard(a, b []int) float64 {
	inA := make(map[int]bool, len(a))
	for _, row := range a {
		inA[row] = true
	}
	both := 0
	for _, row := range b {
		if inA[row] {
			both++
		}
	}
	return float64(both) / float64(len(a)+len(b)-both)
}
