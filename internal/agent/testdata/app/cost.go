package main

import (
	"fmt"
	"net/http"
	"time"
)

// cost answers with the nanoseconds that n plain calls took, and n instrumented ones.
// A request of a few calls has them all timed; in a long one they prove tiny and hot.
func cost(w http.ResponseWriter, n int) {
	probed(0)
	start := time.Now()
	empty := time.Now()
	for i := range n {
		plain(i)
	}
	middle := time.Now()
	for i := range n {
		probed(i)
	}
	end := time.Now()
	clock := empty.Sub(start)
	fmt.Fprintln(w, int64(middle.Sub(empty)-clock), int64(end.Sub(middle)-clock))
}

//go:noinline
func leaf(i int) int { return i + 1 }

// The agent leaves a nosplit function alone.
//
//go:noinline
//go:nosplit
func plain(i int) int { return leaf(i) }

//go:noinline
func probed(i int) int { return leaf(i) }

func costOfBranches(w http.ResponseWriter, n int) {
	start := time.Now()
	for i := range n {
		plainBranches(i)
	}
	middle := time.Now()
	for i := range n {
		probedBranches(i)
	}
	fmt.Fprintln(w, int64(middle.Sub(start)), int64(time.Since(middle)))
}

//go:noinline
//go:nosplit
func plainBranches(i int) int {
	if i < 0 {
		return 0
	}
	if i&1 == 0 {
		i = leaf(i)
	}
	return leaf(i)
}

//go:noinline
func probedBranches(i int) int {
	if i < 0 {
		return 0
	}
	if i&1 == 0 {
		i = leaf(i)
	}
	return leaf(i)
}

func costOfLoop(w http.ResponseWriter, n int) {
	values := make([]int32, n)
	plainLoop(values)
	start := time.Now()
	plainLoop(values)
	middle := time.Now()
	probedLoop(values)
	fmt.Fprintln(w, int64(middle.Sub(start)), int64(time.Since(middle)))
}

//go:noinline
//go:nosplit
func plainLoop(values []int32) (found int) {
	for i, v := range values {
		if int(v) == i {
			found++
		}
	}
	return found
}

//go:noinline
func probedLoop(values []int32) (found int) {
	for i, v := range values {
		if int(v) == i {
			found++
		}
	}
	return found
}
