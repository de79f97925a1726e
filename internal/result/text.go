package result

// Text is the pattern of a finding's slow text.
type Text struct {
	// Parameter is the field that holds the text.
	Parameter string `json:"parameter"`
	// Pattern is written for people, as in "a" + " " × 1,300 + "!". Length is that of its text, in bytes.
	Pattern string `json:"pattern"`
	Length  int    `json:"length"`
	// Cached says that the app serves a text quickly once it has seen it, so that each sending differs a little.
	Cached bool `json:"cached,omitempty"`
	// Projection is set if the field takes a longer text, which would have been too slow to send.
	Projection *Projection `json:"projection,omitempty"`
}

// Projection is the time that a growth law gives for a size that was not sent.
type Projection struct {
	Repeats int     `json:"repeats"`
	Length  int     `json:"length"`
	MS      float64 `json:"ms"`
}
