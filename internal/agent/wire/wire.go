// Package wire defines the protocol of the agent's side port. Both ends use it:
// package port, inside the app, and the client in internal/source/agent.
//
// Every call is a POST with form values and the VersionHeader. A reply to
// PathCollect is binary. Numbers in it are unsigned varints, times are
// nanoseconds, and a string is its length followed by its bytes:
//
//	reply     = instance:string first count method... count record... sheet...
//	method    = name:string file:string line within helper
//	record    = position running cpu count node... count statement...
//	node      = method distance calls recursions loops time wait
//	statement = text:string node calls time
//	sheet     = position name:string file:string sites:string cell... path... 0
//	cell      = count starts hits mostHits time whole working compared samePlaces sameResult watched repeats dear varied
//	path      = count region+1 arms
//
// Methods are numbered in the order in which the process first reported them,
// and a reply lists those from first on. within is the length of the enclosing
// function's name, which is a prefix of a closure's. helper is 1 for a function
// that the source shows to be shared. position is that of the id in the call;
// an id has as many records as requests carried it. cpu is what the whole process
// used meanwhile, or 0 if that is not known. distance counts the nodes back to the parent, and is 0 at the root.
//
// Sheets come only while probes are on: one for each node of a probed method, with a
// cell for each of its sites. Package sites describes those, and agent.Count the cells.
package wire

// Version changes whenever either end would misread the other.
const Version = "2"

// Headers.
const (
	// TraceHeader, on a request to the app, holds the hexadecimal id to trace it under.
	TraceHeader = "Gaprof-Trace"
	// VersionHeader holds Version on every call and reply of the side port.
	// A web page cannot send it without a preflight, which the port refuses.
	VersionHeader = "Gaprof-Agent"
)

// Calls of the side port, with their form values.
const (
	// PathStatus answers with the current mode.
	PathStatus = "/status"
	// PathMode takes mode.
	PathMode = "/mode"
	// PathDelay takes each and ttl as Go durations, and any number of method.
	PathDelay = "/delay"
	// PathProbes takes ttl, any number of method, and values=1 to compare values too.
	PathProbes = "/probes/set"
	// PathCollect takes ids, hexadecimal and separated by dots, and what the
	// caller has seen so far: the instance, and the number of methods known.
	PathCollect = "/collect"
)

// Modes of the agent.
const (
	ModeOff    = "off"
	ModeCounts = "counts"
	ModeTimes  = "times"
)

// Limits of one call.
const (
	MaxIDs     = 256
	MaxDelayed = 1024
	MaxProbed  = 256
)
