// Package wire defines the protocol of the agent's side port. Package port serves it, inside
// a Go app or in gaprof exec, and internal/source/agent has the client and an Encoder.
//
// Every call is a POST with form values and the VersionHeader. A reply to
// PathCollect is binary. Numbers in it are unsigned varints, times are
// nanoseconds, and a string is its length followed by its bytes:
//
//	reply     = instance:string first count method... count record... sheet...
//	method    = name:string file:string line within flags package:string version:string looped:string
//	record    = position running cpu allocations count node... count statement... count statement...
//	node      = method distance calls recursions loops time wait
//	statement = text:string node calls cached rows time count frame... example:string
//	frame     = index [method line]
//	example   = text:string argument...
//	argument  = name:string kind value:string
//	sheet     = position name:string file:string sites:string cell... path... 0
//	cell      = count starts hits mostHits time whole working compared samePlaces sameResult watched repeats expensive varied
//	path      = count region+1 arms
//
// The methods of nodes are numbered in the order in which the process first reported
// them, and a reply lists those from first on. within is the length of the enclosing
// function's name, which is a prefix of a closure's. traces.Method explains the other fields.
//
// position is that of the id in the call; an id has as many records as requests carried it.
// cpu and allocations are 0 if they are not known. distance counts the nodes back to the parent,
// and is 0 at the root. A record without nodes has no call tree, and the node of its statements is 0.
// Its first list of statements is SQL, and its second the outgoing HTTP calls.
//
// A statement's frames are the app's, innermost first. Frames are numbered as they first
// appear in a reply, and described only then: by a whole method, and the line of the call.
// An example is empty unless the request's tag ended in ExampleSuffix.
//
// Sheets come only while probes are on: one for each node of a probed method, with a
// cell for each of its sites. Package sites describes those, and agent.Count the cells.
package wire

// Version changes whenever either end would misread the other.
const Version = "3"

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
	// PathStatus answers with a URL query, whose keys start with Status.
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

// Keys of the reply to PathStatus. Only the mode and the runtime are always there.
const (
	StatusMode = "mode"
	// StatusRuntime is go, ruby, python or node.
	StatusRuntime = "runtime"
	// StatusTree is present if records have call trees. Delays, probes and the calls under /runtime/ need those.
	StatusTree = "tree"
	// StatusLimits is present if a tag may have a LimitInfix.
	StatusLimits = "limits"
	// StatusFramework comes once for each framework or ORM that the app has loaded so far: rails,
	// django, sqlalchemy, sequelize, knex, prisma, typeorm, gorm, ent or bun. Other names get general advice.
	StatusFramework = "framework"
	// StatusSampler names the sampler behind PathSampleBegin, and StatusWindow is the Go duration
	// that it must watch to see anything. Without a sampler, StatusNoSampler may say why, for the user.
	StatusSampler   = "sampler"
	StatusWindow    = "window"
	StatusNoSampler = "nosampler"
)

// Flags of a method.
const (
	FlagHelper = 1 << iota
	FlagLibrary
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
