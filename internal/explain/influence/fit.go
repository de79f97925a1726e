package influence

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxTerms and maxFactors keep one method's model readable.
	maxTerms   = 8
	maxFactors = 4
	// factorPrice is what a factor must gain in twice the log-likelihood. It is the best of some twenty
	// candidates, hence 2·ln 20 (Foster and George, 1994). One that exact counts vouch for needs next to nothing.
	factorPrice, vouchedPrice, constantPrice = 6, 0.25, 3
	// leastNoise is the relative error below which a closer fit earns nothing. The least of several times is seldom off by more than mostNoise.
	leastNoise, mostNoise = 0.03, 0.3
	// leastRows is the weight of a table with fewer rows, whose rows have each been measured several times.
	leastRows = 12
)

// term is a positive coefficient times factors of different variables, in the order of those.
type term struct {
	coefficient float64
	factors     []factor
}

// model is a sum of terms.
type model []term

func (t term) at(vars []variable, r row) float64 {
	value := t.coefficient
	for _, f := range t.factors {
		value *= f.at(vars, r)
	}
	return value
}

func (m model) at(vars []variable, r row) (sum float64) {
	for _, t := range m {
		sum += t.at(vars, r)
	}
	return sum
}

// variables lists those that a model depends on, ascending.
func (m model) variables() (all []int) {
	for _, t := range m {
		for _, f := range t.factors {
			all = append(all, f.variable)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// table is the rows that models are fitted to.
type table struct {
	vars []variable
	rows []row
	// seen has the different values of each variable, ascending, and basics its basic factors.
	seen    [][]float64
	basics  [][]factor
	columns map[factor][]float64
	scratch []float64
}

func newTable(vars []variable, rows []row) *table {
	t := &table{vars: vars, rows: rows, columns: map[factor][]float64{}, scratch: make([]float64, len(rows))}
	for i := range vars {
		var seen []float64
		for _, r := range rows {
			if !math.IsNaN(r[i]) {
				seen = append(seen, r[i])
			}
		}
		slices.Sort(seen)
		seen = slices.Compact(seen)
		basics := slices.DeleteFunc(basicFactors(i, &vars[i], seen), func(f factor) bool { return !f.fitsLaw(&vars[i]) })
		t.seen, t.basics = append(t.seen, seen), append(t.basics, basics)
	}
	return t
}

// column returns the product of some factors in each row. It is valid until the next call.
func (t *table) column(factors []factor) []float64 {
	for i := range t.scratch {
		t.scratch[i] = 1
	}
	for _, f := range factors {
		values := t.columns[f]
		if values == nil {
			for _, r := range t.rows {
				values = append(values, f.at(t.vars, r))
			}
			t.columns[f] = values
		}
		floats.Mul(t.scratch, values)
	}
	return t.scratch
}

// problem is one quantity to explain.
type problem struct {
	*table
	// weights make the errors relative, and noise is such an error between two measurements of a row.
	y, weights []float64
	noise      float64
	// vouched is a model of the same code's counts, if it has any, and counted its variables. doubt raises the price of the others by that share.
	vouched model
	counted []int
	doubt   float64
}

// fit searches for the model of least score. It adds a term at a time, and then revises the others.
func (p *problem) fit() model {
	best, least := p.prune(append(model{{}}, p.vouched...))
	offer := func(m model) {
		if m, score := p.prune(m); score < least-0.1 {
			best, least = m, score
		}
	}
	for round, before := 0, unbounded; round < 2*maxTerms && least < before; round++ {
		before = least
		for i := 1; i < len(best); i++ {
			others := slices.Delete(slices.Clone(best), i, i+1)
			offer(append(others, term{factors: p.improve(p.basis(others, p.weights), best[i].factors)}))
		}
		known := slices.Clip(best)
		b := p.basis(known, p.weights)
		if len(known) > maxTerms+len(p.vouched) || p.misfit(b.squares())-p.misfit(0) < factorPrice {
			continue
		}
		// Under relative errors half of an interaction gains nothing, as it spoils the fast rows. So terms also grow under milder weights.
		for _, strength := range []float64{1, 0.5, 0} {
			milder := make([]float64, len(p.weights))
			for i, w := range p.weights {
				milder[i] = math.Pow(w, strength)
			}
			offer(append(known, term{factors: p.improve(b, p.grow(p.basis(known, milder)))}))
		}
	}
	return best
}

func (p *problem) basis(m model, weights []float64) *basis {
	b := newBasis(p.y, weights)
	for _, t := range m {
		b.add(p.column(t.factors))
	}
	return b
}

func (p *problem) misfit(squares float64) float64 {
	noise := min(max(p.noise, leastNoise), mostNoise)
	return float64(max(len(p.y), leastRows)) * math.Log(max(squares, 0)/float64(len(p.y))+noise*noise)
}

func (p *problem) price(factors []factor) (sum float64) {
	if slices.ContainsFunc(p.vouched, func(t term) bool { return slices.Equal(t.factors, factors) }) {
		return vouchedPrice * float64(len(factors))
	}
	for _, f := range factors {
		price := factorPrice + constantPrice*float64(f.constants(&p.vars[f.variable]))
		if !slices.Contains(p.counted, f.variable) {
			price *= 1 + p.doubt
		}
		sum += price
	}
	return sum
}

// solve gives a model, whose first term is the constant, its coefficients and its score. It drops terms that would be negative.
func (p *problem) solve(m model) (model, float64) {
	m = slices.Clone(m)
	for {
		b := newBasis(p.y, p.weights)
		m = slices.DeleteFunc(m, func(t term) bool { return !b.add(p.column(t.factors)) })
		score, negative := p.misfit(b.squares()), -1
		for i, coefficient := range b.coefficients() {
			m[i].coefficient, score = coefficient, score+p.price(m[i].factors)
			if coefficient < 0 {
				negative = i
			}
		}
		switch {
		case negative >= 0:
			m = slices.Delete(m, negative, negative+1)
		case len(m) == 0 || len(m[0].factors) > 0:
			return append(model{{}}, m...), score
		default:
			return m, score
		}
	}
}

// prune solves a model without the terms that do not earn their price.
func (p *problem) prune(m model) (model, float64) {
	m, least := p.solve(m)
	for i := len(m) - 1; i > 0; i = min(i, len(m)) - 1 {
		if fewer, score := p.solve(slices.Delete(slices.Clone(m), i, i+1)); score <= least {
			m, least = fewer, score
		}
	}
	return m, least
}

// grow multiplies in the best factor for as long as one explains a fiftieth more of the residual.
func (p *problem) grow(b *basis) (factors []factor) {
	for gained := 0.0; ; {
		best, most := factors, gained+b.squares()/50
		p.neighbours(factors, func(other []factor) {
			if gain := b.gain(p.column(other)); gain > most {
				best, most = slices.Clone(other), gain
			}
		})
		if slices.Equal(best, factors) {
			return factors
		}
		factors, gained = best, most
	}
}

// improve changes a term's factors one at a time, for as long as that lowers the score.
func (p *problem) improve(b *basis, factors []factor) []factor {
	squares := b.squares()
	score := func(factors []factor) float64 { return p.misfit(squares-b.gain(p.column(factors))) + p.price(factors) }
	for least := score(factors); ; {
		best := factors
		p.neighbours(factors, func(other []factor) {
			if score := score(other); score < least-0.01 && len(other) > 0 {
				best, least = slices.Clone(other), score
			}
		})
		if slices.Equal(best, factors) {
			return factors
		}
		factors = best
	}
}

// neighbours visits the terms with one factor less, changed or more. The visitor must not keep the slice.
func (p *problem) neighbours(factors []factor, visit func([]factor)) {
	for v := range p.vars {
		i, isUsed := slices.BinarySearchFunc(factors, v, func(f factor, v int) int { return cmp.Compare(f.variable, v) })
		other, candidates := slices.Clone(factors), p.basics[v]
		switch {
		case isUsed:
			visit(slices.Delete(slices.Clone(factors), i, i+1))
			candidates = slices.Concat(candidates, factors[i].variants(&p.vars[v], p.seen[v]))
		case len(factors) < maxFactors:
			other = slices.Insert(other, i, factor{})
		default:
			continue
		}
		for _, other[i] = range candidates {
			if other[i].fitsLaw(&p.vars[v]) {
				visit(other)
			}
		}
	}
}
