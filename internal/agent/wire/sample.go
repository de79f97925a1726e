package wire

import "time"

// Calls that sample the whole app. Each takes window, a name that the caller chooses.
// One window is open at a time: a new one discards the last.
const (
	// PathSampleBegin answers once the sampler is watching.
	PathSampleBegin = "/sample/begin"
	// PathSampleEnd answers with what was seen, in the encoding of PathCollect:
	//
	//	reply  = sample...
	//	sample = time waiting count frame...
	//
	// The frames of a sample are outermost first. waiting is 1 if the stack was blocked.
	PathSampleEnd = "/sample/end"
)

// MaxWindow is how long a sampler goes on for a caller that was killed.
const MaxWindow = 5 * time.Minute
