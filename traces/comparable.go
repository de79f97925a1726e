package traces

// Comparable reports whether a request did the job that another did, so that their times can be
// compared. An error or an empty response is quick for no merit, and a time-out has no time.
func (m Measurement) Comparable(other Measurement) bool {
	switch m.Outcome {
	case Useful:
		return true
	case Empty:
		return other.Outcome != Useful
	case Failed:
		return other.Outcome == Failed && m.Status == other.Status
	}
	return false
}
