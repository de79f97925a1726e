package tracer

import "sync/atomic"

const (
	// maxStatements bounds the statements and outgoing calls of a trace. Further ones are summed under otherStatements.
	maxStatements   = 1024
	otherStatements = "(other statements)"
	// maxStackDepth is how far out the callers of a statement are followed. An ORM takes up to half of it.
	maxStackDepth = 64
	// maxStacks bounds the stacks that are told apart for one node and text. Recursion would make one for each depth.
	maxStacks = 8
	// maxExampleBytes bounds the examples of a trace, together with its texts.
	maxExampleBytes = 16 << 20
)

// Statement is one SQL text or outgoing call, as run from one node and stack. Any goroutine may read its rows.
type Statement struct {
	// since is the start of the driver call in progress, and 0 if there is none.
	since, total, rows atomic.Int64
	calls              int64
	text               string
	outgoing           bool
	stack              []uintptr
	stackHash          uint64
	example            atomic.Pointer[encodedExample]
	owner              *Node
	next               *Statement
}

type encodedExample struct{ data []byte }

// Traced reports whether the calling goroutine may belong to a traced request.
func Traced() bool {
	b := hostBinding()
	return b.thread != nil || b.origin != nil
}

// OpenStatement counts a run of text from the current node.
// Unless it returns nil, the same goroutine must call CloseStatement.
func OpenStatement(text string) *Statement {
	s := countStatement(text, false)
	if s != nil {
		s.owner.thread.statement = s
	}
	return s
}

// CloseStatement ends what OpenStatement began.
func CloseStatement(s *Statement) {
	s.owner.thread.statement = nil
	Exit(s.owner)
}

// OpenCall counts an outgoing call from the current node, and starts to time it. The same goroutine must call CloseCall.
func OpenCall(method, host string) *Statement {
	s := countStatement(method+" "+host, true)
	if s != nil {
		StartWork(s)
	}
	return s
}

// CloseCall ends what OpenCall began. s may be nil.
func CloseCall(s *Statement) {
	if s != nil {
		StopWork(s, s.since.Load())
		Exit(s.owner)
	}
}

func countStatement(text string, outgoing bool) *Statement {
	th := hostBinding().attach()
	if th == nil {
		return nil
	}
	var stack [maxStackDepth]uintptr
	s := th.top.statementFor(text, outgoing, stack[:hostCallers(stack[:])])
	s.calls++
	// The frame gives the node the statement's time even if the call was taken for tiny,
	// and keeps a goroutine that is in no instrumented function from losing its thread.
	th.top.skip = 0
	th.push(th.top)
	return s
}

// CurrentStatement returns the statement that the calling goroutine has open, or nil.
func CurrentStatement() *Statement {
	if th := hostBinding().thread; th != nil {
		return th.statement
	}
	return nil
}

// StartWork notes that the driver begins to work on s, and returns the argument for StopWork.
// Work within other work on s is not timed again.
func StartWork(s *Statement) int64 {
	if t := s.owner.thread.trace; !t.timed || t.ended.Load() != 0 {
		return 0
	}
	start := hostNow()
	if !s.since.CompareAndSwap(0, start) {
		return 0
	}
	return start
}

// StopWork adds the time since StartWork to s.
func StopWork(s *Statement, start int64) {
	if start != 0 && s.owner.thread.trace.ended.Load() == 0 {
		s.since.Store(0)
		s.total.Add(hostNow() - start)
	}
}

// CountRows adds to the rows that s has returned. s may be nil.
func CountRows(s *Statement, rows int64) {
	if s != nil {
		s.rows.Add(rows)
	}
}

// NeedsExample reports whether the request asked for examples, and this is the first run of s.
func NeedsExample(s *Statement) bool {
	t := s.owner.thread.trace
	return t.wantsExamples && s.calls == 1 && s.text != otherStatements && t.textBytes.Load() < maxExampleBytes
}

// SetExample gives s an example, in the format of package wire.
func SetExample(s *Statement, data []byte) {
	s.owner.thread.trace.textBytes.Add(int32(len(data)))
	s.example.Store(&encodedExample{data})
}

func (s *Statement) isLike(other *Statement) bool {
	return s.stackHash == other.stackHash && s.outgoing == other.outgoing && s.text == other.text
}

func (n *Node) statementFor(text string, outgoing bool, stack []uintptr) *Statement {
	var hash uint64
	for _, pc := range stack {
		hash = blend(hash, uint64(pc))
	}
	stacks := 0
	for s := n.statements.Load(); s != nil; s = s.next {
		if s.text != text || s.outgoing != outgoing {
			continue
		}
		stacks++
		if s.stackHash == hash || stacks == maxStacks {
			return s
		}
	}
	t := n.thread.trace
	if t.statementCount.Load() >= maxStatements && text != otherStatements {
		return n.statementFor(otherStatements, outgoing, nil)
	}
	t.statementCount.Add(1)
	t.textBytes.Add(int32(len(text) + 8*len(stack)))
	s := &Statement{text: text, outgoing: outgoing, stack: make([]uintptr, len(stack)), stackHash: hash, owner: n, next: n.statements.Load()}
	copy(s.stack, stack)
	n.statements.Store(s)
	return s
}
