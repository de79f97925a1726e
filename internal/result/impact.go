package result

// Impact is what a finding does to ordinary traffic: the same load, without the finding's requests and with them.
type Impact struct {
	Format  int     `json:"format"`
	Finding Finding `json:"finding"`
	// Rate is the ordinary requests a second, and SlowRate the finding's sequences a second that were added.
	Rate     float64 `json:"rate"`
	SlowRate float64 `json:"slow_rate"`
	// Seconds is the time under load, half of it with the finding.
	Seconds float64 `json:"seconds"`
	// Endpoints are those that the ordinary requests went to.
	Endpoints []string `json:"endpoints"`
	// Without and With are the ordinary requests. Slow is the finding's own.
	Without Traffic `json:"without"`
	With    Traffic `json:"with"`
	Slow    Traffic `json:"slow"`
	// P is the one-sided Mann-Whitney p that ordinary requests are slower with the finding.
	P        float64  `json:"p"`
	Warnings []string `json:"warnings"`
}

// Traffic is how some requests fared. A time-out is an error, and the only one whose time counts.
type Traffic struct {
	Requests int     `json:"requests"`
	Errors   int     `json:"errors"`
	P50      float64 `json:"p50_ms"`
	P99      float64 `json:"p99_ms"`
	Max      float64 `json:"max_ms"`
}
