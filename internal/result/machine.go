package result

// Machine is how long gaprof's own machine took for a fixed sum while something was measured.
// It is recorded only for an app on the same machine, and says nothing of any other.
type Machine struct {
	// IdleMS is the time without the waits for a processor, and so shows the processor's speed. It is 0 if it is not known.
	IdleMS float64 `json:"idle_ms"`
	// LowMS is the time that a tenth of the readings stayed under.
	LowMS    float64 `json:"low_ms"`
	MedianMS float64 `json:"median_ms"`
	// Sharing is what a tenth of the readings of the cores stayed under, and three quarters.
	Sharing Sharing `json:"sharing,omitzero"`
	// WideLowMS and WideMS are in older runs only. Nothing judges by them, since their sum took another time in each build of gaprof.
	WideLowMS float64 `json:"wide_low_ms,omitempty"`
	WideMS    float64 `json:"wide_ms,omitempty"`
}

// Sharing bounds how far a neighbour on the same physical core slowed some work down. Such a neighbour can double CPU times,
// on one processor and not the next, and no clock inside a virtual machine shows it. Only the ratio of two values means anything.
// The zero value is unknown.
type Sharing struct {
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
}

// IsKnown reports whether the cores were read.
func (s Sharing) IsKnown() bool { return s.Least > 0 && s.Most > 0 }

// Load is how many times as long work took because other processes wanted the processors. It is 1 if that is not known.
func (m *Machine) Load() float64 {
	if m == nil || m.IdleMS == 0 {
		return 1
	}
	return max(1, m.MedianMS/m.IdleMS)
}
