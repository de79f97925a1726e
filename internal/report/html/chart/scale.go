package chart

import (
	"math"
	"strconv"
)

// scale places values along one axis, whose ends are its first and last tick.
type scale struct {
	ticks []float64
	isLog bool
	label func(float64) string
}

// linear returns a scale that covers low to high in about five round steps, none smaller than least.
func linear(low, high, least float64, label func(float64) string) scale {
	rough := max(least, (high-low)/5)
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power >= rough {
			step = factor * power
		}
	}
	s, first := scale{label: label}, math.Floor(low/step)
	for n := range max(1, int(math.Ceil(high/step)-first)) + 1 {
		s.ticks = append(s.ticks, (first+float64(n))*step)
	}
	return s
}

// leastMS is the resolution of a result's times.
const leastMS = 0.01

// decades returns a logarithmic scale of milliseconds.
func decades(low, high float64) scale {
	s, first := scale{isLog: true, label: duration}, math.Floor(math.Log10(max(low, leastMS)))
	for n := range max(1, int(math.Ceil(math.Log10(max(high, leastMS)))-first)) + 1 {
		s.ticks = append(s.ticks, math.Pow(10, first+float64(n)))
	}
	return s
}

// at returns a value's place, from 0 to 100.
func (s scale) at(value float64) float64 {
	low, high := s.ticks[0], s.ticks[len(s.ticks)-1]
	value = min(max(value, low), high)
	if s.isLog {
		return 100 * math.Log(value/low) / math.Log(high/low)
	}
	return 100 * (value - low) / (high - low)
}

// number labels a tick.
func number(value float64) string {
	switch size := math.Abs(value); {
	case size >= 1e6:
		return strconv.FormatFloat(value/1e6, 'g', 6, 64) + "M"
	case size >= 1e4:
		return strconv.FormatFloat(value/1e3, 'g', 6, 64) + "k"
	}
	return strconv.FormatFloat(value, 'g', 6, 64)
}

// duration labels a tick of milliseconds.
func duration(ms float64) string {
	if ms >= 1000 {
		return number(ms/1000) + " s"
	}
	return number(ms) + " ms"
}
