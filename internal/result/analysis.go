package result

// Analysis is a run whose requests were recorded elsewhere. Nothing can be sent again, so it has no findings.
type Analysis struct {
	Run
	Input Input `json:"input"`
}

// Input is what an analysis read.
type Input struct {
	Files  []string `json:"files"`
	Traces int      `json:"traces"`
	// Events are the spans, or a log's entries and returns. Dropped counts those that are in
	// no trace, and each line or document that could not be read as one more.
	Events  int `json:"events"`
	Dropped int `json:"dropped"`
}
