package ica

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// rotation is the orthogonal matrix that turns whitened samples into sources,
// with the buffers that improving it needs.
type rotation struct {
	w, next     *mat.Dense
	slopes      []float64
	svd         mat.SVD
	left, right mat.Dense
}

func randomRotation(k int, seed uint64) *rotation {
	r := &rotation{w: mat.NewDense(k, k, nil), next: mat.NewDense(k, k, nil), slopes: make([]float64, k)}
	rng := rand.New(rand.NewPCG(seed, 0))
	r.next.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, r.next)
	var qr mat.QR
	qr.Factorize(r.next)
	qr.QTo(r.w)
	return r
}

// step moves every row w to E[z·g(w·z)] - E[g'(w·z)]·w and makes the rows
// orthonormal again. It returns the largest turn of a row as 1 - |cos|, or
// false, with the rotation unchanged, if the arithmetic broke down.
func (r *rotation) step(data expecter, c Contrast) (turn float64, ok bool) {
	r.next.Zero()
	clear(r.slopes)
	data.expect(r.w, c, r.next, r.slopes)
	for i, slope := range r.slopes {
		floats.AddScaled(r.next.RawRowView(i), -slope, r.w.RawRowView(i))
	}
	// The nearest orthogonal matrix, (WWᵀ)^-½·W, is UVᵀ. That form also holds when W is singular.
	if !finite(mat.Sum(r.next)) || !r.svd.Factorize(r.next, mat.SVDThin) {
		return 0, false
	}
	r.svd.UTo(&r.left)
	r.svd.VTo(&r.right)
	r.next.Mul(&r.left, r.right.T())
	for i := range r.slopes {
		turn = max(turn, 1-math.Abs(floats.Dot(r.next.RawRowView(i), r.w.RawRowView(i))))
	}
	r.w, r.next = r.next, r.w
	return turn, true
}
