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
