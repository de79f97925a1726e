package wire

import "time"

// Calls that ask the Go runtime. Each takes lease, a random name that the caller chooses.
// A process grants one lease at a time. When it ends, the runtime is as it was before.
const (
	// PathLease starts a lease. With trace it records an execution trace, and with rate it samples
	// an allocation every so many bytes. The reply is a URL query: for the directory of each
	// selected package, as stacks spell it, the name that it has in traces.
	PathLease = "/runtime/lease"
	// PathRenew extends the lease to LeaseTime from now.
	PathRenew = "/runtime/renew"
	// PathRelease ends the lease, and answers with the execution trace, if any.
	PathRelease = "/runtime/release"
	// PathHeap collects all garbage, and answers in the encoding of PathCollect:
	//
	//	reply = live bytes objects site...
	//	site  = size allocated freed count frame...
	//	frame = index [name:string file:string line]
	//
	// The first three are the runtime's totals. Sites come only under a lease with a rate, and
	// count sampled objects. Frames are numbered as they first appear, and described only then.
	PathHeap = "/runtime/heap"
)

// LeaseTime is how long a lease outlives a caller that was killed.
const LeaseTime = 5 * time.Second

// MaxExecutionBytes is the longest execution trace that an agent keeps.
const MaxExecutionBytes = 64 << 20

// Categories of the log events that the agent adds to an execution trace.
const (
	// MarkBegin and MarkEnd bracket every handler. The message of MarkBegin is the request's TraceHeader, if any.
	MarkBegin = "gaprof begin"
	MarkEnd   = "gaprof end"
	// MarkPulse is logged by a goroutine that only sleeps, for PulseTime at a time. If it oversleeps, the whole process was held up.
	MarkPulse = "gaprof pulse"
)

// PulseTime is that of the goroutine that logs MarkPulse.
const PulseTime = time.Millisecond
