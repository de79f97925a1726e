// Package ica separates mixed signals into independent sources with symmetric
// FastICA (Hyvärinen, "Fast and robust fixed-point algorithms for independent
// component analysis", 1999). It is plain linear algebra: what the rows and
// columns mean is the business of package mining.
package ica

import (
	"cmp"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"
)

var errNoComponents = errors.New("ica: the input varies too little to hold a component")

// Options tune Fit. The zero value finds all components with LogCosh.
type Options struct {
	// Components is the most to find. 0 means all.
	Components int
	// MinEigenvalue makes whitening drop the eigenvalues of the covariance at
	// or below it. Those that are mere rounding error are always dropped.
	MinEigenvalue float64
	// Contrast measures how far a component is from Gaussian.
	Contrast Contrast
	// Seed picks the starting point. The same input and options give the same model.
	Seed uint64
	// Tolerance ends the search once every component's direction is this close
	// to its previous one, measured as 1 - |cos|. 0 means 1e-6: at 1e-4, an
	// unlucky start can pass for converged while it lingers near a saddle point.
	Tolerance float64
	// MaxIterations ends the search regardless. 0 means 200.
	MaxIterations int
}

// Model holds k components, in no particular order. With x a row of the input
// and s the same row of Sources, Mixing·s is the part of x, less each channel's
// mean, that the components explain.
type Model struct {
	// Mixing is channels × k.
	Mixing *mat.Dense
	// Sources is samples × k. Its columns are uncorrelated, have zero mean and
	// unit variance, and are signed so that their skew is not negative.
	Sources *mat.Dense
	// Converged is false if Tolerance was not met. The model is then the last iterate.
	Converged bool

	iterations int
}

// Fit finds the independent components of x, which is samples × channels and
// is left unchanged. Constant and collinear channels yield fewer components.
// It fails if x has under two rows, or no eigenvalue above Options.MinEigenvalue.
//
// An iteration costs about samples × k² operations. If most cells hold their
// column's usual value, it costs only k for each cell that does not.
func Fit(x *mat.Dense, o Options) (*Model, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if x == nil || x.RawMatrix().Rows < 2 {
		return nil, errNoComponents
	}
	white, err := whiten(x, o)
	if err != nil {
		return nil, err
	}
	k, _ := white.forward.Dims()
	rotation := randomRotation(k, o.Seed)
	data := newExpecter(x, white)

	m := &Model{Mixing: &mat.Dense{}, Sources: &mat.Dense{}}
	for m.iterations < cmp.Or(o.MaxIterations, 200) && !m.Converged {
		turn, ok := rotation.step(data, o.Contrast)
		if !ok {
			break
		}
		m.iterations++
		m.Converged = turn < cmp.Or(o.Tolerance, 1e-6)
	}
	m.Mixing.Mul(white.backward, rotation.w.T())
	m.Sources.Mul(white.samples, rotation.w.T())
	m.flipToPositiveSkew()
	return m, nil
}

func (o Options) validate() error {
	switch {
	case o.Components < 0:
		return fmt.Errorf("ica: Components is %d; it must be at least 0", o.Components)
	case o.MaxIterations < 0:
		return fmt.Errorf("ica: MaxIterations is %d; it must be at least 0", o.MaxIterations)
	case !(o.MinEigenvalue >= 0):
		return fmt.Errorf("ica: MinEigenvalue is %g; it must be at least 0", o.MinEigenvalue)
	case !(o.Tolerance >= 0):
		return fmt.Errorf("ica: Tolerance is %g; it must be at least 0", o.Tolerance)
	case o.Contrast != LogCosh && o.Contrast != Cube:
		return fmt.Errorf("ica: Contrast is %d; it must be LogCosh or Cube", o.Contrast)
	}
	return nil
}

// flipToPositiveSkew settles the sign that ICA leaves open, so that a source's rare large values are positive.
func (m *Model) flipToPositiveSkew() {
	n, k := m.Sources.Dims()
	skew := make([]float64, k)
	for i := range n {
		for j, s := range m.Sources.RawRowView(i) {
			skew[j] += s * s * s
		}
	}
	negate := func(v mat.Vector) {
		view := v.(*mat.VecDense)
		view.ScaleVec(-1, view)
	}
	for j := range k {
		if skew[j] < 0 {
			negate(m.Sources.ColView(j))
			negate(m.Mixing.ColView(j))
		}
	}
}
