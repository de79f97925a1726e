package result

// Machine is how long gaprof's own machine took for a fixed sum while something was measured.
// It is recorded only for an app on the same machine, and says nothing of any other.
type Machine struct {
	// IdleMS is the time without the waits for a processor, and so shows the processor's speed. It is 0 if it is not known.
	IdleMS float64 `json:"idle_ms"`
	// LowMS is the time that a tenth of the readings stayed under.
	LowMS    float64 `json:"low_ms"`
	MedianMS float64 `json:"median_ms"`
	// WideLowMS and WideMS are the times that a tenth and three quarters of the readings of a second sum stayed under. That one
	// keeps a core full, and so shows a neighbour on the same physical core, which no clock inside a virtual machine does.
	WideLowMS float64 `json:"wide_low_ms,omitempty"`
	WideMS    float64 `json:"wide_ms,omitempty"`
}

// Crowding is how many times as much CPU time work may take as at best on an earlier occasion, because its core is shared. It is 0 if that is not known.
func (m *Machine) Crowding(then *Machine) float64 {
	if m == nil || then == nil || then.WideLowMS == 0 {
		return 0
	}
	return m.WideMS / then.WideLowMS
}

// Load is how many times as long work took because other processes wanted the processors. It is 1 if that is not known.
func (m *Machine) Load() float64 {
	if m == nil || m.IdleMS == 0 {
		return 1
	}
	return max(1, m.MedianMS/m.IdleMS)
}
