package result

// What a finding's Code is.
const (
	// CodeLoop is the innermost loop that holds most of the extra time.
	CodeLoop = "loop"
	// CodeCall is the call that leads to most of it.
	CodeCall = "call"
	// CodeStatement runs the finding's SQL statement or outgoing call.
	CodeStatement = "statement"
	// CodeFunction is the start of a function, in which no single line was seen to hold the time.
	CodeFunction = "function"
)

// Code is the line of the app at which a fix starts. Its Source is empty where the app's agent could not read it.
type Code struct {
	Role string `json:"role"`
	Spot
	// Excerpt has the lines around it, without their common indentation.
	Excerpt []SourceLine `json:"excerpt,omitempty"`
	// Loop is there if that is its role.
	Loop *LoopCounts `json:"loop,omitempty"`
}

// SourceLine is a line of source code, with any secret in it masked.
type SourceLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// LoopCounts are exact, and are those of one slow request.
type LoopCounts struct {
	// Starts is how often the loop began, and Iterations their sum over those.
	Starts         int64 `json:"starts"`
	Iterations     int64 `json:"iterations"`
	TwinIterations int64 `json:"twin_iterations"`
	// Depth is 1 for a loop that is within no other loop of its function.
	Depth int `json:"depth"`
	// IsLookup says that an iteration does nothing unless a test for equality holds. Hits counts those in which it did.
	IsLookup bool  `json:"lookup,omitempty"`
	Hits     int64 `json:"hits,omitempty"`
}

// IsInSQL reports whether a finding is about its statements: its run blamed them, or the first of them is repeated
// or holds half of the time over any twin's.
func (f Finding) IsInSQL() bool {
	if len(f.SQL) == 0 {
		return false
	}
	isRepeated := f.Kind == RepeatedCalls || f.Kind == RepeatedStatement
	return f.Recipe.InSQL || isRepeated || 2*f.SQL[0].MS >= f.ExtraMS()
}

// ExtraMS is how much longer the slow request takes than its twin. Without a twin, it is all of its time.
func (f Finding) ExtraMS() float64 { return f.Slow.MedianMS - f.Fast.MedianMS }

// MinorPartMS returns the extra time of the finding's method or, where that is not measured, the time of the statements that it
// is about, if that is under half of the request's extra time. It is 0 otherwise.
func (f Finding) MinorPartMS() float64 {
	own := f.Slow.MethodMS - f.Fast.MethodMS
	if f.Slow.MethodMS == 0 && f.IsInSQL() {
		for _, s := range f.SQL {
			own += s.MS
		}
	}
	if own <= 0 || 2*own >= f.ExtraMS() {
		return 0
	}
	return own
}
