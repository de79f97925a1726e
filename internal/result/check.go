package result

// The verdicts on a checked endpoint.
const (
	Working = "ok"
	// Doubtful endpoints answer, but perhaps not with what the search should measure.
	Doubtful = "doubtful"
	Broken   = "broken"
	// Blocked endpoints were not sent, for lack of a value that a broken one should save.
	Blocked = "blocked"
)

// Check is what a check found. Its lists are never null.
type Check struct {
	Format   int    `json:"format"`
	Campaign string `json:"campaign"`
	Target   string `json:"target"`
	// OK says that no endpoint is broken or blocked, and that traces came if the campaign has a source.
	OK bool `json:"ok"`
	// Traced says that the campaign has a source of traces.
	Traced    bool      `json:"traced"`
	Source    *Source   `json:"source,omitempty"`
	Requests  int       `json:"requests"`
	Endpoints []Checked `json:"endpoints"`
	Off       []Off     `json:"off"`
	// Advice is about the campaign as a whole.
	Advice []string `json:"advice"`
	Budget Budget   `json:"budget"`
}

// Checked is how one endpoint answered.
type Checked struct {
	Endpoint string `json:"endpoint"`
	Verdict  string `json:"verdict"`
	// Status is 0 if none arrived.
	Status   int     `json:"status"`
	MS       float64 `json:"ms"`
	TimedOut bool    `json:"timed_out"`
	Trace    bool    `json:"trace"`
	// Tries counts the different requests that were sent.
	Tries int `json:"tries"`
	// Problem and Fix are empty if the verdict is Working.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// URL and Excerpt show a request that was refused, and the start of its response, both without secrets.
	URL     string `json:"url,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
}

// Budget sets what a run of the campaign will need beside what it has.
type Budget struct {
	// Searched counts the endpoints that have parameters.
	Searched int `json:"endpoints_with_parameters"`
	// Least is enough for most bottlenecks, and Ample for those that take a rare input.
	Least Amount `json:"least"`
	Ample Amount `json:"ample"`
	Has   Amount `json:"has"`
	// Enough says that Has covers Least.
	Enough bool `json:"enough"`
}

// Amount is a number of requests, and a time. An estimated time is that of plain requests: slow ones add to it.
type Amount struct {
	Requests int     `json:"requests"`
	Seconds  float64 `json:"seconds"`
}
