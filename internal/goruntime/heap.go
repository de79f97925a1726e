package goruntime

import "math"

// Heap is the heap of a process after a full collection.
type Heap struct {
	// Live is the bytes in use. Total is all that was ever allocated.
	Live  float64
	Total Amount
	// Samples count from the start of the process, so only the difference of two heaps means anything.
	Samples []HeapSample
}

// HeapSample counts the sampled objects of one size and stack.
type HeapSample struct {
	Stack                  Stack
	Size, Allocated, Freed int64
}

// Amount is an estimate of memory.
type Amount struct {
	Bytes, Objects float64
	// Variance is that of Bytes, from sampling.
	Variance float64
}

// Estimate scales a count of sampled objects. The runtime samples bytes as a Poisson process with
// a mean distance of rate, and at a rate of 1 takes every object.
func Estimate(count, size int64, rate int) Amount {
	chance := 1.0
	if rate > 1 {
		chance = -math.Expm1(-float64(max(size, 1)) / float64(rate))
	}
	each := float64(size) / chance
	return Amount{Bytes: float64(count) * each, Objects: float64(count) / chance, Variance: float64(count) * each * each * (1 - chance)}
}

// Plus returns a + factor·b, where b counts other samples than a.
func (a Amount) Plus(factor float64, b Amount) Amount {
	return Amount{a.Bytes + factor*b.Bytes, a.Objects + factor*b.Objects, a.Variance + factor*factor*b.Variance}
}

// Since returns what a running total has gained.
func (a Amount) Since(earlier Amount) Amount {
	return Amount{a.Bytes - earlier.Bytes, a.Objects - earlier.Objects, math.Abs(a.Variance - earlier.Variance)}
}
