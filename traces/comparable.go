package traces

// Comparable reports whether a request did the job that another did, so that their times can be
// compared. An error, an empty response or a redirect in the place of a page is quick for no merit, and a time-out has no time.
func (m Measurement) Comparable(other Measurement) bool {
	switch m.Outcome {
	case Useful:
		return !IsRedirect(m.Status) || IsRedirect(other.Status) || other.Status == 0
	case Empty:
		return other.Outcome != Useful
	case Failed:
		return other.Outcome == Failed && m.Status == other.Status
	}
	return false
}

// IsRedirect reports whether a status sends the client elsewhere, or to its cache.
func IsRedirect(status int) bool { return status/100 == 3 }
