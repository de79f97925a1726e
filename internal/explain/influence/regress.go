package influence

import "gonum.org/v1/gonum/floats"

// basis is a weighted least-squares fit to which columns are added one by one,
// by Gram-Schmidt. That prices a further column without fitting again.
type basis struct {
	weights []float64
	// units are orthonormal. Column j is the sum of shares[j][i]·units[i], and y that of parts[i]·units[i] and the residual.
	units, shares [][]float64
	parts         []float64
	residual      []float64
	scratch       []float64
}

// dependent is the share of a column's squared length below which it is taken for a sum of others.
const dependent = 1e-9

func newBasis(y, weights []float64) *basis {
	return &basis{weights: weights, residual: floats.MulTo(make([]float64, len(y)), y, weights), scratch: make([]float64, len(y))}
}

// add takes in a column, unless it is a sum of those before it.
func (b *basis) add(column []float64) bool {
	unit := floats.MulTo(make([]float64, len(column)), column, b.weights)
	whole := floats.Dot(unit, unit)
	var shares []float64
	for _, earlier := range b.units {
		shares = append(shares, floats.Dot(unit, earlier))
		floats.AddScaled(unit, -shares[len(shares)-1], earlier)
	}
	length := floats.Norm(unit, 2)
	if length*length <= dependent*whole {
		return false
	}
	floats.Scale(1/length, unit)
	part := floats.Dot(unit, b.residual)
	floats.AddScaled(b.residual, -part, unit)
	b.units, b.shares, b.parts = append(b.units, unit), append(b.shares, append(shares, length)), append(b.parts, part)
	return true
}

// squares is the sum of the squared residuals.
func (b *basis) squares() float64 { return floats.Dot(b.residual, b.residual) }

// gain is how much a column would lessen the squares, or 0 if its coefficient would be negative.
func (b *basis) gain(column []float64) float64 {
	weighted := floats.MulTo(b.scratch, column, b.weights)
	along := floats.Dot(weighted, b.residual)
	if along <= 0 {
		return 0
	}
	whole := floats.Dot(weighted, weighted)
	left := whole
	for _, unit := range b.units {
		share := floats.Dot(weighted, unit)
		left -= share * share
	}
	if left <= dependent*whole {
		return 0
	}
	return along * along / left
}

// coefficients has one for each column that was taken in.
func (b *basis) coefficients() []float64 {
	all := make([]float64, len(b.parts))
	for i := len(all) - 1; i >= 0; i-- {
		left := b.parts[i]
		for j := i + 1; j < len(all); j++ {
			left -= b.shares[j][i] * all[j]
		}
		all[i] = left / b.shares[i][i]
	}
	return all
}
