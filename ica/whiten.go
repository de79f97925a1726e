package ica

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// roundingFloor is the share of the largest eigenvalue below which another is
// taken for rounding error: some thousands of times the precision of a float64.
const roundingFloor = 1e-12

// blockRows is how many samples are worked on at a time, so that they stay in the CPU's cache.
const blockRows = 256

// whitening maps the input to k uncorrelated channels of unit variance.
type whitening struct {
	// usual is each channel's majority value, or some value of it if there is no majority.
	usual, mean []float64
	forward     *mat.Dense // k × channels
	backward    *mat.Dense // channels × k
	samples     *mat.Dense // samples × k
}

func whiten(x *mat.Dense, o Options) (*whitening, error) {
	w := &whitening{usual: majority(x)}
	if err := w.findMean(x); err != nil {
		return nil, err
	}
	n, channels := x.Dims()
	covariance := mat.NewSymDense(channels, nil)
	w.centredBlocks(x, func(_ int, block *mat.Dense) {
		covariance.SymRankK(covariance, 1/float64(n), block.T())
	})
	var eigen mat.EigenSym
	if !finite(covariance.Trace()) || !eigen.Factorize(covariance, true) {
		return nil, errors.New("ica: the covariance cannot be computed; scale the input down")
	}
	if err := w.keepLargest(&eigen, o); err != nil {
		return nil, err
	}
	k, _ := w.forward.Dims()
	w.samples = mat.NewDense(n, k, nil)
	w.centredBlocks(x, func(first int, block *mat.Dense) {
		rows, _ := block.Dims()
		w.samples.Slice(first, first+rows, 0, k).(*mat.Dense).Mul(block, w.forward.T())
	})
	return w, nil
}

// majority runs a Boyer-Moore vote in each column.
func majority(x *mat.Dense) []float64 {
	n, channels := x.Dims()
	leader, lead := make([]float64, channels), make([]int, channels)
	for i := range n {
		for j, v := range x.RawRowView(i) {
			switch {
			case lead[j] == 0:
				leader[j], lead[j] = v, 1
			case v == leader[j]:
				lead[j]++
			default:
				lead[j]--
			}
		}
	}
	return leader
}

// findMean sums differences from the usual values, so that a constant channel centres to exactly zero.
func (w *whitening) findMean(x *mat.Dense) error {
	n, channels := x.Dims()
	w.mean = make([]float64, channels)
	for i := range n {
		for j, v := range x.RawRowView(i) {
			if !finite(v) {
				return fmt.Errorf("ica: row %d, column %d is %g; every value must be finite", i, j, v)
			}
			w.mean[j] += v - w.usual[j]
		}
	}
	floats.AddScaledTo(w.mean, w.usual, 1/float64(n), w.mean)
	return nil
}

// centredBlocks visits x less its mean, a block of rows at a time. The block is reused.
func (w *whitening) centredBlocks(x *mat.Dense, visit func(first int, block *mat.Dense)) {
	n, channels := x.Dims()
	buffer := mat.NewDense(min(n, blockRows), channels, nil)
	for first := 0; first < n; first += blockRows {
		rows := min(blockRows, n-first)
		for i := range rows {
			floats.SubTo(buffer.RawRowView(i), x.RawRowView(first+i), w.mean)
		}
		visit(first, buffer.Slice(0, rows, 0, channels).(*mat.Dense))
	}
}

// keepLargest builds both maps from the eigenvectors that the options let through.
func (w *whitening) keepLargest(eigen *mat.EigenSym, o Options) error {
	values := eigen.Values(nil) // ascending
	channels := len(values)
	floor := max(o.MinEigenvalue, roundingFloor*values[channels-1])
	k := floats.Count(func(v float64) bool { return v > floor }, values)
	if o.Components > 0 {
		k = min(k, o.Components)
	}
	if k == 0 {
		return errNoComponents
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	w.forward, w.backward = mat.NewDense(k, channels, nil), mat.NewDense(channels, k, nil)
	for i := range k {
		column := channels - 1 - i
		deviation := math.Sqrt(values[column])
		for j := range channels {
			w.forward.Set(i, j, vectors.At(j, column)/deviation)
			w.backward.Set(j, i, vectors.At(j, column)*deviation)
		}
	}
	return nil
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
