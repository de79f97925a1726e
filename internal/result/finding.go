package result

import (
	"strings"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// The kinds of finding.
const (
	Cliff          = "cliff"
	Superlinear    = "superlinear"
	RepeatedCalls  = "repeated-calls"
	HiddenWork     = "hidden-work"
	Amplified      = "amplified"
	StateDependent = "state-dependent"
	ColdCache      = "cold-cache"
	Wait           = "wait"
	Contention     = "contention"
	Timeout        = "timeout"
	Regression     = "regression"
)

// FindingKinds lists them, as against the kinds of a note or of a gate's other cases.
var FindingKinds = []string{Cliff, Superlinear, RepeatedCalls, HiddenWork, Amplified, StateDependent, ColdCache, Wait, Contention, Timeout, Regression}

// Finding is one confirmed cause.
type Finding struct {
	ID       string `json:"id"`
	Rank     int    `json:"rank"`
	Kind     string `json:"kind"`
	Endpoint string `json:"endpoint"`
	// Method is nil for a black box. Unnamed then says why no method could be named.
	Method  *traces.Method `json:"method,omitempty"`
	Unnamed string         `json:"unnamed,omitempty"`
	// Hotspot is the deepest function that spends the extra time, in a library or not.
	Hotspot *traces.Method `json:"hotspot,omitempty"`
	// Site is the app's line that calls the hotspot, or runs the statement.
	Site *Site `json:"site,omitempty"`
	// Code is the loop, call or statement to look at first, with its source text.
	Code       *Code            `json:"code,omitempty"`
	Path       []*traces.Method `json:"path"`
	Parameters []string         `json:"parameters"`
	// Slow is the smallest slow sequence, and Fast its twin.
	Slow Side `json:"slow"`
	Fast Side `json:"fast"`
	// Worst is the slowest request that showed this cause. Runs of the first release have none.
	Worst *Side `json:"worst,omitempty"`
	// Also has one request for each other endpoint or choice with the same cause.
	Also []Side `json:"also,omitempty"`
	// Difference says how the twin differs, such as "with limit=9".
	Difference string `json:"difference"`
	// P is the one-sided Mann-Whitney p of the samples.
	P float64 `json:"p"`
	// Counted says that exact counts carry the proof, so that it needed fewer samples than a small P would.
	Counted bool        `json:"counted,omitempty"`
	SQL     []Statement `json:"sql"`
	// Advice says what to do, where the evidence supports any.
	Advice string  `json:"advice,omitempty"`
	Growth *Growth `json:"growth,omitempty"`
	// Text is set if the slow request is slow for a pattern in one of its texts.
	Text *Text `json:"text,omitempty"`
	// Tree is the call tree of a typical slow request beside its twin's. A black box has none.
	Tree []Frame `json:"tree,omitempty"`
	// Curl is a shell line that sends the slow sequence.
	Curl string `json:"curl"`
	// FoundAt is how many requests the run had sent when the finding was proved.
	FoundAt int `json:"found_at"`
	// Machine is the state of the machine when the finding was proved, if the app ran on gaprof's.
	Machine *Machine `json:"machine,omitempty"`
	// Resolution is nil unless it has been accepted or fixed.
	Resolution *Resolution `json:"resolution,omitempty"`
	// Recipe is stored, but is not part of the JSON.
	Recipe Recipe `json:"-"`
}

// WorstSide returns the slowest request that showed the finding's cause.
func (f Finding) WorstSide() Side {
	if f.Worst != nil {
		return *f.Worst
	}
	return f.Slow
}

// HasTwin is false for a note or a slowest request that stands in for a finding.
func (f Finding) HasTwin() bool { return f.Fast.N > 0 }

// Site is a line of the app.
type Site struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Recipe is what it takes to measure a finding again, given its run's campaign.
type Recipe struct {
	Slow workload.Sequence `json:"slow"`
	Fast workload.Sequence `json:"fast"`
	// Worst and Also are the sequences of the finding's sides of those names. Worst is empty if it is Slow.
	Worst workload.Sequence   `json:"worst,omitempty"`
	Also  []workload.Sequence `json:"also,omitempty"`
	// Reset says that the app is reset before each measurement.
	Reset bool `json:"reset,omitempty"`
	// Useful says that the slow request got a useful response.
	Useful bool `json:"useful,omitempty"`
	// Key is the parameter that the twin changes, and Choice its slow value if it is a plain choice.
	Key    string `json:"key,omitempty"`
	Choice string `json:"choice,omitempty"`
	// InSQL says that the time went to the finding's statements.
	InSQL bool `json:"in_sql,omitempty"`
	// Against is the address of the earlier build, in a regression.
	Against string `json:"against,omitempty"`
	// Beside has the sequences that other users send at the same time as Slow, in a finding of contention.
	Beside []workload.Sequence `json:"beside,omitempty"`
}

// Side is a sequence with its measurements, such as a finding's slow one or its twin. Times are those of the last request.
type Side struct {
	Endpoint string    `json:"endpoint,omitempty"`
	Requests []Request `json:"requests"`
	MedianMS float64   `json:"median_ms"`
	N        int       `json:"n"`
	// SamplesMS are the latencies, in the order measured.
	SamplesMS []float64 `json:"samples_ms"`
	// MethodMS is the median time in the finding's method and its callees.
	MethodMS float64 `json:"method_ms,omitempty"`
	// Work is the calls and loop iterations of the method and its callees, where they are counted.
	Work int64 `json:"work,omitempty"`
	// CPUMS, Allocations and Statements are those of the whole request, where they are known.
	CPUMS       float64 `json:"cpu_ms,omitempty"`
	Allocations int64   `json:"allocations,omitempty"`
	Statements  int64   `json:"statements,omitempty"`
	// TimedOut says that the request was given up, and so takes at least this long.
	TimedOut bool  `json:"timed_out,omitempty"`
	Status   int   `json:"status"`
	Bytes    int64 `json:"bytes"`
	// Content is the sort of body that it got.
	Content traces.Content `json:"content,omitempty"`
	// Curl is a shell line that sends the sequence. A finding has that of its Slow side itself.
	Curl string `json:"curl,omitempty"`
}

// Request is a request as it was sent, with each secret as ${NAME}.
type Request struct {
	Method string `json:"method"`
	// URL is the path and query, relative to the target.
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// Statement is SQL without its values, as one slow request ran it.
type Statement struct {
	Statement string  `json:"statement"`
	Calls     int64   `json:"calls"`
	MS        float64 `json:"ms"`
	// Cached counts further calls that a query cache absorbed, and Rows those that all calls returned.
	Cached int64 `json:"cached,omitempty"`
	Rows   int64 `json:"rows,omitempty"`
	// Site is the app's line that ran it, and Source the text there, if the app's agent could read that.
	Site   *Site  `json:"site,omitempty"`
	Source string `json:"source,omitempty"`
	// Planned is empty unless the campaign names the app's database, and the statement is among the slowest.
	Planned
}

// Growth is how a finding's time follows a size.
type Growth struct {
	// Parameter is the size, or "repeats of" a write.
	Parameter string `json:"parameter"`
	// Law is "cliff", or one of stats.Growth.
	Law string `json:"law"`
	// Exponent and its 95% Interval are those of a power law.
	Exponent float64   `json:"exponent,omitempty"`
	Interval []float64 `json:"interval,omitempty"`
	// Counted says that the times were too noisy to name the law, and that it is that of the calls and loops. It then has no Interval.
	Counted bool `json:"counted,omitempty"`
	// Threshold is a cliff's first slow value.
	Threshold string  `json:"threshold,omitempty"`
	Points    []Point `json:"points"`
}

// IsPowerOf reports whether the growth, which may be nil, is a power law of a size: a key, or the length of one.
func (g *Growth) IsPowerOf(size string) bool {
	isPower := g != nil && g.Exponent > 0 && g.Law != "exponential"
	return isPower && (g.Parameter == size || strings.HasSuffix(g.Parameter, " of "+size))
}

// Point is the method's time at one size.
type Point struct {
	Size float64 `json:"size"`
	MS   float64 `json:"ms"`
}
