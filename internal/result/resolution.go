package result

import "time"

// Resolution says that a finding or a note has been accepted or fixed. It is read from the store, and is no part of a stored run.
type Resolution struct {
	// State is Accepted or Fixed.
	State string    `json:"state"`
	Since time.Time `json:"since,omitzero"`
	// Why is the reason with which it was accepted.
	Why string `json:"why,omitempty"`
	// MS is the time that it took when it was shown to be fixed. An older gaprof did not keep that, and left it 0.
	MS float64 `json:"ms,omitempty"`
}

// IsFixed is false for nil.
func (s *Resolution) IsFixed() bool { return s != nil && s.State == Fixed }
