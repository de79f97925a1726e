package subject

import (
	"math"
	"math/rand/v2"
	"time"
)

// Noise is how much a simulated machine disturbs times. It never touches answers or counts.
type Noise int

// The levels of noise.
const (
	// NoNoise gives the same times for the same work.
	NoNoise Noise = iota
	// Ordinary is a machine that is mostly left alone.
	Ordinary
	// Harsh is a machine shared with a busy neighbour.
	Harsh
)

type noiseLevel struct {
	// jitter is the deviation of the logarithm of CPU time, once for the request and again for each node.
	jitter float64
	// stallChance is for each request. A stall lasts from 2 ms to longestStall.
	stallChance  float64
	longestStall time.Duration
	// A slow period starts with periodChance at each request, and multiplies CPU time by slowdown for periodLength requests.
	periodChance, slowdown float64
	periodLength           int
}

var noiseLevels = map[Noise]noiseLevel{
	Ordinary: {jitter: 0.07, stallChance: 0.01, longestStall: 12 * time.Millisecond, periodChance: 0.001, slowdown: 1.5, periodLength: 60},
	Harsh:    {jitter: 0.2, stallChance: 0.05, longestStall: 40 * time.Millisecond, periodChance: 0.003, slowdown: 3, periodLength: 100},
}

// machine draws the disturbances of one simulation.
type machine struct {
	noiseLevel
	rng        *rand.Rand
	periodLeft int
}

// nextRequest returns the factor on all of a request's CPU time.
func (m *machine) nextRequest() float64 {
	if m.periodLeft == 0 && m.rng.Float64() < m.periodChance {
		m.periodLeft = m.periodLength
	}
	if m.periodLeft == 0 {
		return m.wobble()
	}
	m.periodLeft--
	return m.slowdown * m.wobble()
}

func (m *machine) wobble() float64 { return math.Exp(m.jitter * m.rng.NormFloat64()) }

// stall is zero for most requests.
func (m *machine) stall() time.Duration {
	const shortest = 2 * time.Millisecond
	if m.rng.Float64() >= m.stallChance {
		return 0
	}
	return shortest + time.Duration(m.rng.Int64N(int64(m.longestStall-shortest)))
}
