package tracer

import "sync/atomic"

// maxStatements bounds the pairs of node and text in a trace. Further ones are summed under otherStatements.
const (
	maxStatements   = 1024
	otherStatements = "(other statements)"
)

// Statement is one SQL text as run from one node. Any goroutine may read its rows.
type Statement struct {
	// since is the start of the driver call in progress, and 0 if there is none.
	since, total atomic.Int64
	calls        int64
	text         string
	owner        *Node
	next         *Statement
}

// Traced reports whether the calling goroutine may belong to a traced request.
func Traced() bool {
	b := hostBinding()
	return b.thread != nil || b.origin != nil
}

// OpenStatement counts a run of text from the current node.
// Unless it returns nil, the same goroutine must call CloseStatement.
func OpenStatement(text string) *Statement {
	th := hostBinding().attach()
	if th == nil {
		return nil
	}
	s := th.top.statementFor(text)
	s.calls++
	// The frame gives the node the statement's time even if the call was taken for tiny,
	// and keeps a goroutine that is in no instrumented function from losing its thread.
	th.top.skip = 0
	th.push(th.top)
	th.statement = s
	return s
}

// CloseStatement ends what OpenStatement began.
func CloseStatement(s *Statement) {
	s.owner.thread.statement = nil
	Exit(s.owner)
}

// CurrentStatement returns the statement that the calling goroutine has open, or nil.
func CurrentStatement() *Statement {
	if th := hostBinding().thread; th != nil {
		return th.statement
	}
	return nil
}

// StartWork notes that the driver begins to work on s, and returns the argument for StopWork.
func StartWork(s *Statement) int64 {
	if t := s.owner.thread.trace; !t.timed || t.ended.Load() != 0 {
		return 0
	}
	start := hostNow()
	s.since.Store(start)
	return start
}

// StopWork adds the time since StartWork to s.
func StopWork(s *Statement, start int64) {
	if start != 0 && s.owner.thread.trace.ended.Load() == 0 {
		s.since.Store(0)
		s.total.Add(hostNow() - start)
	}
}

func (n *Node) statementFor(text string) *Statement {
	for s := n.statements.Load(); s != nil; s = s.next {
		if s.text == text {
			return s
		}
	}
	t := n.thread.trace
	if t.statementCount.Load() >= maxStatements && text != otherStatements {
		return n.statementFor(otherStatements)
	}
	t.statementCount.Add(1)
	t.textBytes.Add(int32(len(text)))
	s := &Statement{text: text, owner: n, next: n.statements.Load()}
	n.statements.Store(s)
	return s
}
