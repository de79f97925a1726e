package result

// Machine is how long gaprof's own machine took for a fixed sum while something was measured.
// It is recorded only for an app on the same machine, and says nothing of any other.
type Machine struct {
	// IdleMS is the time without the waits for a processor, and so shows the processor's speed. It is 0 if it is not known.
	IdleMS float64 `json:"idle_ms"`
	// LowMS is the time that a tenth of the readings stayed under.
	LowMS    float64 `json:"low_ms"`
	MedianMS float64 `json:"median_ms"`
}

// Load is how many times as long work took because other processes wanted the processors. It is 1 if that is not known.
func (m *Machine) Load() float64 {
	if m == nil || m.IdleMS == 0 {
		return 1
	}
	return max(1, m.MedianMS/m.IdleMS)
}
