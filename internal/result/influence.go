package result

import "github.com/gaprof/gaprof/traces"

// What an Influence models.
const (
	// AppTime is the time inside the app, which is free of the network's jitter.
	AppTime = "app"
	Latency = "latency"
)

// Influence is a model of what each parameter costs. Its terms are the sums of those of the hotspots.
type Influence struct {
	// Sentence says which inputs matter.
	Sentence string `json:"sentence"`
	// Measure is AppTime or Latency.
	Measure string `json:"measure"`
	Model
	// SlowMS and TwinMS are what the model gives for the finding's two sides.
	SlowMS float64 `json:"slow_ms"`
	TwinMS float64 `json:"twin_ms"`
	// Parameters are all that were varied, slowest first.
	Parameters []Effect `json:"parameters"`
	// Interactions lists the sets of parameters that cost more together than apart, slowest first.
	Interactions [][]string `json:"interactions"`
	// Error is nil if there was no time for fresh points.
	Error *ModelError `json:"error,omitempty"`
	// Experiments counts the different combinations of values that were sent, the fresh ones too.
	Experiments int `json:"experiments"`
	// Limits are sentences on the inputs of which the model says nothing.
	Limits []string `json:"limits"`
}

// Model is a time in milliseconds, as a sum of terms.
type Model struct {
	// Formula is the sum as text, such as "2 + 0.4·limit + 38·[expand=tags]·[sort=date]".
	Formula string `json:"formula"`
	// Terms has the constant first, and then the slowest first.
	Terms []Term `json:"terms"`
}

// Term is a coefficient times some factors.
type Term struct {
	// Text is the term as the formula has it.
	Text        string  `json:"text"`
	Coefficient float64 `json:"coefficient"`
	// Factors are such as "limit^2", or a condition in brackets that is 1 or 0. The constant has none.
	Factors    []string `json:"factors"`
	Parameters []string `json:"parameters"`
	// Powers has the exponent of each size among them, by its parameter.
	Powers map[string]float64 `json:"powers,omitempty"`
	// MaxMS is the most that the term added in any experiment.
	MaxMS float64 `json:"max_ms"`
}

// Effect is what one parameter costs.
type Effect struct {
	Name string `json:"name"`
	// Values describes those that were tried.
	Values string `json:"values"`
	// MaxMS is the most that its terms added in any experiment, and 0 if it is in none.
	MaxMS float64 `json:"max_ms"`
}

// ModelError is how far a model is off at points that were measured after it was fixed.
type ModelError struct {
	// Percent is the mean of |predicted - measured| / max(measured, 1 ms), and PlainPercent the same without that floor.
	Percent      float64 `json:"percent"`
	PlainPercent float64 `json:"plain_percent"`
	// NoisePercent is Percent with each point's second quickest sending for the prediction.
	NoisePercent float64      `json:"noise_percent"`
	Points       []FreshPoint `json:"points"`
}

// FreshPoint is one test of a model.
type FreshPoint struct {
	// Values are such as "limit=9".
	Values      []string `json:"values"`
	PredictedMS float64  `json:"predicted_ms"`
	MeasuredMS  float64  `json:"measured_ms"`
	// Seen says that the fit had earlier measurements of these values, as it must where there are few combinations.
	Seen bool `json:"seen,omitempty"`
}

// Hotspot is the model of one method's time, with that of its callees unless they are hotspots too.
type Hotspot struct {
	// Method is nil for the last hotspot, which is the rest of the request.
	Method *traces.Method `json:"method,omitempty"`
	Model
	// Parameters are those of its terms.
	Parameters []string `json:"parameters"`
	// MaxMS is the most that the model gives in any experiment.
	MaxMS float64 `json:"max_ms"`
}

// Chain is how a finding's parameters reach its method.
type Chain struct {
	// Sentence says how they get there.
	Sentence string `json:"sentence"`
	// Paths are those that differ between the slow request and its twin: those to the finding's method, and then the others, each slowest first.
	Paths []CallPath `json:"paths"`
	// Trails has one for each parameter, or none if the source could not be read.
	Trails []Trail `json:"trails"`
}

// CallPath is a path from the handler down. Its times and calls are those of its last method, callees included.
type CallPath struct {
	Methods []*traces.Method `json:"methods"`
	// Fork is the index of the method from which on the slow request makes more calls than its twin, or -1.
	Fork      int     `json:"fork"`
	SlowMS    float64 `json:"slow_ms"`
	FastMS    float64 `json:"fast_ms"`
	SlowCalls int64   `json:"slow_calls,omitempty"`
	FastCalls int64   `json:"fast_calls,omitempty"`
}

// EndsIn reports whether a path leads to a method, which may be nil.
func (p CallPath) EndsIn(m *traces.Method) bool {
	return m != nil && len(p.Methods) > 0 && p.Methods[len(p.Methods)-1].Name == m.Name
}

// Trail is the source lines through which one parameter goes.
type Trail struct {
	Parameter string      `json:"parameter"`
	Steps     []TrailStep `json:"steps"`
	// Lost says why the steps end short of the finding's method. It is empty if they get there.
	Lost string `json:"lost,omitempty"`
}

// The roles of a step.
const (
	// StepRead takes the parameter from the request.
	StepRead = "read"
	// StepFlow computes with it, stores it or passes it on.
	StepFlow = "flow"
	// StepLibrary gives it to code that was not read, and is taken to shape what that code returns or fills in.
	StepLibrary = "library"
	StepBranch  = "branch"
	StepLoop    = "loop"
	// StepCall is a call that the step before it decides.
	StepCall = "call"
)

// TrailStep is one line of a trail.
type TrailStep struct {
	Role   string `json:"role"`
	Method string `json:"method"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Text   string `json:"text"`
}
