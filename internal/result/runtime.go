package result

import "github.com/gaprof/gaprof/traces"

// CodeSite is a line of the app. What happens in a library is charged to the app's line that led
// there. Where the app has none, as in a library's own goroutine, it is the library's.
type CodeSite struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Stack starts with the innermost call, libraries included. Each line is that of the call.
	Stack []traces.Method `json:"stack"`
}

// Waits is what a slow request waited for, from execution traces of the app.
type Waits struct {
	Summary string `json:"summary"`
	// N slow requests were traced, each while Beside other users were served.
	N      int `json:"n"`
	Beside int `json:"beside"`
	// MS is the time of the median slow request, whose CriticalPath is shown, and TwinMS that of the median twin.
	MS     float64 `json:"ms"`
	TwinMS float64 `json:"twin_ms"`
	// CriticalPath is a tree, with each step before its parts. The steps of depth 0 add up to
	// MS, and the parts of a step to its own time, but for those that are too brief to show.
	CriticalPath []PathStep `json:"critical_path"`
	// Sites are where the request was blocked, longest first.
	Sites      []WaitSite       `json:"sites"`
	Improbable []ImprobableWait `json:"improbable"`
}

// The states of a PathStep. Those from OnLock on are also the kinds of wait.
const (
	OnCPU = "running"
	// ForCPU is ready to run, with no processor free.
	ForCPU = "runnable"
	// Waking is a part of a wait: the goroutine that ended it. Its site is where it did so, and its parts are what it did until then.
	Waking      = "waker"
	OnLock      = "lock"
	OnChannel   = "channel"
	OnCondition = "condition"
	OnGroup     = "wait-group"
	OnTimer     = "timer"
	OnNetwork   = "network"
	OnSyscall   = "syscall"
	// OnRuntime is mostly the garbage collector.
	OnRuntime = "runtime"
	// OnUnseen is a wait that began before the trace did.
	OnUnseen = "unseen"
)

// Whose goroutine a step or a waker is.
const (
	ThisRequest  = "request"
	OtherRequest = "other-request"
	Background   = "background"
)

var stateWords = map[string]string{
	OnCPU: "runs", ForCPU: "waits for a processor", OnLock: "waits for a lock", OnChannel: "waits on a channel",
	OnCondition: "waits on a condition", OnGroup: "waits for a group of goroutines", OnTimer: "sleeps", OnNetwork: "waits for the network",
	OnSyscall: "is in a system call", OnRuntime: "waits for the runtime", OnUnseen: "is in a wait that began before the trace",
}

// StateInWords says what a goroutine does in any state but Waking.
func StateInWords(state string) string { return stateWords[state] }

// WhoInWords says whose goroutine a waker is.
func WhoInWords(who string) string {
	return map[string]string{ThisRequest: "a goroutine of its own", OtherRequest: "another request", Background: "a background goroutine"}[who]
}

// PathStep is one step of a critical path, summed over the Count times that it was taken.
type PathStep struct {
	Depth int    `json:"depth"`
	State string `json:"state"`
	Who   string `json:"who"`
	// StartMS is when it was first taken, since the request began.
	StartMS float64 `json:"start_ms"`
	MS      float64 `json:"ms"`
	Count   int     `json:"count"`
	// Site is nil for OnCPU and ForCPU.
	Site *CodeSite `json:"site,omitempty"`
}

// WaitSite is a line at which requests were blocked. Its figures are means for one request.
type WaitSite struct {
	CodeSite
	Kind   string  `json:"kind"`
	MS     float64 `json:"ms"`
	TwinMS float64 `json:"twin_ms"`
	Count  float64 `json:"count"`
	// IdleWakeups counts those, mostly by timers, after which the wait went on. They are not on the critical path.
	IdleWakeups float64 `json:"idle_wakeups,omitempty"`
	// Holder held the lock for most of the wait, and released it at its line. Other kinds of wait have a Waker, if a goroutine ended them.
	Holder *Waker `json:"holder,omitempty"`
	Waker  *Waker `json:"waker,omitempty"`
}

// Waker is a method that a wait was for. MS is its part of the wait.
type Waker struct {
	CodeSite
	Who string  `json:"who"`
	MS  float64 `json:"ms"`
}

// ImprobableWait is a site at which slow requests waited far longer than its other waits predict.
type ImprobableWait struct {
	CodeSite
	Kind string `json:"kind"`
	// MS is the median of the improbable waits, which came in so many of the slow Requests.
	MS       float64 `json:"ms"`
	Requests int     `json:"requests"`
	// UsualMS is the median of a log-normal model, fitted to N waits. P is its chance of a wait of MS or more.
	UsualMS float64 `json:"usual_ms"`
	N       int     `json:"n"`
	P       float64 `json:"p"`
}

// Allocations is what a slow sequence allocates, and what the app keeps of it.
type Allocations struct {
	Summary string `json:"summary"`
	// SampleBytes is the mean distance between two sampled allocations. At 1 the figures are exact, and else estimates.
	SampleBytes int `json:"sample_bytes"`
	// Slow and Twin are the sums over all sites, for one sending.
	Slow Allocated `json:"slow"`
	Twin Allocated `json:"twin"`
	// Sites are those at which the slow sequence allocates clearly more than its twin, by extra bytes.
	Sites []AllocationSite `json:"sites"`
	// Leaks are largest first.
	Leaks []Leak `json:"leaks"`
	Heap  Heap   `json:"heap"`
}

// Allocated is an amount of memory.
type Allocated struct {
	Bytes   int64 `json:"bytes"`
	Objects int64 `json:"objects"`
}

// AllocationSite is what one line allocates in one sending.
type AllocationSite struct {
	CodeSite
	Slow Allocated `json:"slow"`
	Twin Allocated `json:"twin"`
}

// Leak is a line whose objects survived collection, and went on piling up to the last replay.
type Leak struct {
	CodeSite
	BytesPerReplay int64 `json:"bytes_per_replay"`
	Replays        int   `json:"replays"`
}

// Heap is the app's heap over replays of the slow sequence.
type Heap struct {
	// Marks are the lines that hold or allocate the most.
	Marks []HeapMark `json:"marks"`
	// Moments are in order of time, each after a full collection. The first is before any replay, and they are not evenly spaced.
	Moments []HeapMoment `json:"moments"`
}

// The fates of a mark's objects.
const (
	// Collected objects are garbage after their request.
	Collected = "collected"
	// Bounded ones are kept, but their amount levels off, or they replace older ones.
	Bounded = "bounded"
	// Growing ones pile up, but the replays do not suffice to call it a leak.
	Growing = "growing"
	Leaked  = "leak"
)

// HeapMark is one line in the picture of the heap.
type HeapMark struct {
	CodeSite
	Fate string `json:"fate"`
}

// HeapMoment is the heap after so many Replays.
type HeapMoment struct {
	Replays int `json:"replays"`
	// HeapBytes is all that is live in the app, whoever allocated it and when.
	HeapBytes int64 `json:"heap_bytes"`
	// Live and Allocated have an entry for each mark. Both count from the first moment.
	Live      []Allocated `json:"live"`
	Allocated []Allocated `json:"allocated"`
}
