package ica

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// expecter makes the pass over the samples that takes nearly all of an iteration's time.
type expecter interface {
	// expect fills moments with E[g(y)·zᵀ] and slopes with E[g'(y)], where z is
	// a whitened sample and y = w·z. Both come in zeroed.
	expect(w *mat.Dense, c Contrast, moments *mat.Dense, slopes []float64)
}

// newExpecter picks the form of the samples that has fewer numbers to visit.
func newExpecter(x *mat.Dense, white *whitening) expecter {
	n, k := white.samples.Dims()
	if sparse := newSparseSamples(x, white, n*k/2); sparse != nil {
		return sparse
	}
	return newDenseSamples(white)
}

// denseSamples works on the whitened samples themselves.
type denseSamples struct {
	white, activations *mat.Dense
}

func newDenseSamples(white *whitening) *denseSamples {
	_, k := white.samples.Dims()
	return &denseSamples{white: white.samples, activations: mat.NewDense(blockRows, k, nil)}
}

func (d *denseSamples) expect(w *mat.Dense, c Contrast, moments *mat.Dense, slopes []float64) {
	n, k := d.white.Dims()
	for first := 0; first < n; first += blockRows {
		rows := min(blockRows, n-first)
		z := d.white.Slice(first, first+rows, 0, k).(*mat.Dense)
		y := d.activations.Slice(0, rows, 0, k).(*mat.Dense)
		y.Mul(z, w.T())
		for i := range rows {
			c.apply(y.RawRowView(i), slopes, 1/float64(n))
		}
		blas64.Gemm(blas.Trans, blas.NoTrans, 1, y.RawMatrix(), z.RawMatrix(), 1, moments.RawMatrix())
	}
}

// sparseSamples keeps only the cells that differ from their channel's usual
// value. Whitening would fill in the others, so it is applied to the sums
// instead. The gap from the mean to the usual values acts as one more channel,
// which is 1 in every row.
type sparseSamples struct {
	rows    [][]cell   // rows[0] stands for all the rows that are usual throughout
	weights []float64  // each row's share of the samples
	basis   *mat.Dense // (channels+1) × k: what a unit of each channel adds to z

	rotated, sums *mat.Dense
	activations   []float64
}

type cell struct {
	channel int
	value   float64
}

// newSparseSamples returns nil if that would take more than limit cells.
func newSparseSamples(x *mat.Dense, white *whitening, limit int) *sparseSamples {
	n, channels := x.Dims()
	offset := cell{channels, 1}
	s := &sparseSamples{rows: [][]cell{{offset}}, weights: []float64{0}}
	for i := range n {
		var row []cell
		for j, v := range x.RawRowView(i) {
			if v != white.usual[j] {
				row = append(row, cell{j, v - white.usual[j]})
			}
		}
		if row == nil {
			s.weights[0] += 1 / float64(n)
			continue
		}
		limit -= len(row) + 1
		if limit < 0 {
			return nil
		}
		s.rows, s.weights = append(s.rows, append(row, offset)), append(s.weights, 1/float64(n))
	}

	k, _ := white.forward.Dims()
	s.basis, s.rotated, s.sums = mat.NewDense(channels+1, k, nil), mat.NewDense(channels+1, k, nil), mat.NewDense(channels+1, k, nil)
	s.activations = make([]float64, k)
	s.basis.Copy(white.forward.T())
	for j := range channels {
		floats.AddScaled(s.basis.RawRowView(channels), white.usual[j]-white.mean[j], s.basis.RawRowView(j))
	}
	return s
}

func (s *sparseSamples) expect(w *mat.Dense, c Contrast, moments *mat.Dense, slopes []float64) {
	s.rotated.Mul(s.basis, w.T())
	s.sums.Zero()
	for i, row := range s.rows {
		clear(s.activations)
		for _, at := range row {
			floats.AddScaled(s.activations, at.value, s.rotated.RawRowView(at.channel))
		}
		c.apply(s.activations, slopes, s.weights[i])
		for _, at := range row {
			floats.AddScaled(s.sums.RawRowView(at.channel), at.value, s.activations)
		}
	}
	moments.Mul(s.sums.T(), s.basis)
}
