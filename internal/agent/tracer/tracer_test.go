package tracer

import (
	"strconv"
	"testing"
)

// call runs body as an instrumented function would.
func call(m *Method, body func()) {
	if n := Enter(m); n != nil {
		defer Exit(n)
	}
	body()
}

func work(ns int64) func() { return func() { simulatedNow += ns } }

// spawn is a go statement. The function that it returns runs code on the new goroutine.
func spawn() func(body func()) {
	child := new(binding)
	child.inherit(simulatedGoroutine)
	return func(body func()) {
		parent := simulatedGoroutine
		simulatedGoroutine = child
		body()
		simulatedGoroutine = parent
	}
}

func record(delayed []string, handler func()) *Trace {
	t := Begin(true, false, delayed, 1e6, nil)
	handler()
	End(t)
	return t
}

// paths returns the merged nodes by names such as "/a/b".
func paths(t *Trace) map[string]path {
	var m merger
	m.addTrace(t)
	names := make([]string, len(m.paths))
	byName := map[string]path{}
	for i, p := range m.paths {
		if i > 0 {
			names[i] = names[p.parent] + "/" + p.method.name
		}
		byName[names[i]] = p
	}
	return byName
}

// expect compares calls, recursions, time and wait.
func expect(t *testing.T, trace *Trace, want map[string][4]int64) {
	t.Helper()
	got := paths(trace)
	for name, p := range got {
		if have := [4]int64{p.calls, p.recursions, p.total, p.wait}; have != want[name] {
			t.Errorf("%q has %v, want %v", name, have, want[name])
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d paths, want %d", len(got), len(want))
	}
}

var (
	a, b, c    = &Method{name: "a"}, &Method{name: "b"}, &Method{name: "c"}
	ping, pong = &Method{name: "ping", recursive: true}, &Method{name: "pong", recursive: true}
)

func TestDispatcherLeavesCalleesWithTheHandler(t *testing.T) {
	trace := record(nil, func() {
		call(a, func() {
			call(b, func() {
				work(1000)()
				call(a, func() { work(20)(); call(c, work(50000)) })
			})
		})
	})
	expect(t, trace, map[string][4]int64{"": {1, 0, 51020}, "/a": {1, 1, 51020}, "/a/b": {1, 0, 51000}, "/a/b/c": {1, 0, 50000}})
}

func TestRecursionFoldsToTheOutermostCall(t *testing.T) {
	var descend func(depth int)
	descend = func(depth int) {
		call(ping, func() {
			call(c, work(1000))
			if depth > 0 {
				call(pong, func() { work(10000)(); descend(depth - 1) })
			}
		})
	}
	expect(t, record(nil, func() { descend(3) }), map[string][4]int64{
		"": {1, 0, 34000}, "/ping": {1, 3, 34000}, "/ping/c": {4, 0, 4000}, "/ping/pong": {1, 2, 30000},
	})
}

func TestRecursionAcrossGoroutines(t *testing.T) {
	var fork func(depth int)
	fork = func(depth int) {
		call(ping, func() {
			if depth == 0 {
				work(1000)()
				call(c, func() {})
				return
			}
			spawn()(func() { fork(depth - 1) })
			spawn()(func() { fork(depth - 1) })
		})
	}
	// Simulated goroutines run while their parents wait, so each of the five levels spends the same 16 µs.
	expect(t, record(nil, func() { fork(4) }), map[string][4]int64{"": {1, 0, 16000}, "/ping": {1, 30, 5 * 16000}, "/ping/c": {16}})
}

func TestGoroutinesInTurnShareAThread(t *testing.T) {
	trace := record(nil, func() {
		call(a, func() {
			for range 2 * maxNodes {
				spawn()(func() { call(b, func() {}) })
			}
		})
	})
	expect(t, trace, map[string][4]int64{"": {1}, "/a": {1}, "/a/b": {2 * maxNodes}})
}

func TestGoroutineIsDetachedWhenTheHandlerReturns(t *testing.T) {
	var background func(func())
	var open *Node
	trace := record(nil, func() {
		background = spawn()
		background(func() { open = Enter(a) })
		work(1000)()
	})
	background(func() { call(b, work(5000)); Exit(open) })
	expect(t, trace, map[string][4]int64{"": {1, 0, 1000}, "/a": {1, 0, 1000}})
}

func TestTinyCallsLeaveTheirTimeWithTheCaller(t *testing.T) {
	got := paths(record(nil, func() {
		call(a, func() {
			for range 10000 {
				call(b, work(10))
			}
		})
	}))
	if caller, tiny := got["/a"], got["/a/b"]; caller.total != 100000 || tiny.calls != 10000 || tiny.total == 0 || tiny.total > 5000 {
		t.Errorf("the caller has %+v, the tiny function %+v", caller, tiny)
	}
}

func TestSlowCallsDoNotHideAmongTinyOnes(t *testing.T) {
	for name, c := range map[string]struct {
		slow  func()
		least int64
	}{
		"one that outlasts a tick": {func() { call(b, func() { work(2e7)(); ticks++ }) }, 2e7},
		"one that blocks":          {func() { call(b, func() { hostSleep(1e5) }) }, 1e5},
		"one that runs a statement": {func() {
			call(b, func() {
				defer CloseStatement(OpenStatement("SELECT ?"))
				work(1e5)()
			})
		}, 1e5},
		"many short ones": {func() {
			for range 1000 {
				call(b, work(1e4))
			}
		}, (1000 - tinySkip) * 1e4},
	} {
		got := paths(record(nil, func() {
			for range 1000 {
				call(b, work(10))
			}
			c.slow()
		}))
		if got["/b"].total < c.least {
			t.Errorf("%s: got %d ns, want at least %d", name, got["/b"].total, c.least)
		}
	}
}

func TestDelayIsOnceForARequest(t *testing.T) {
	trace := record([]string{"b"}, func() {
		call(b, func() {})
		call(b, func() {})
		call(a, func() { spawn()(func() { call(b, func() {}) }) })
	})
	expect(t, trace, map[string][4]int64{"": {1, 0, 1e6}, "/b": {2, 0, 1e6, 1e6}, "/a": {1}, "/a/b": {1}})
}

func TestFullTraceKeepsItsTime(t *testing.T) {
	methods := make([]Method, 600)
	trace := record(nil, func() {
		for i := range 300 {
			call(&methods[i], func() {
				for j := range 300 {
					call(&methods[300+j], work(1000))
				}
			})
		}
	})
	var m merger
	m.addTrace(trace)
	if len(m.paths) > maxNodes+maxChunk || m.paths[0].total != 300*300*1000 {
		t.Errorf("got %d paths and %d ns", len(m.paths), m.paths[0].total)
	}
}

func TestStatementsAreBounded(t *testing.T) {
	trace := record(nil, func() {
		for i := range maxStatements + 10 {
			CloseStatement(OpenStatement(strconv.Itoa(i)))
		}
	})
	var m merger
	m.addTrace(trace)
	if rest := m.queries[0]; len(m.queries) != maxStatements+1 || rest.first.text != otherStatements || rest.calls != 10 {
		t.Errorf("got %d statements, first %+v", len(m.queries), rest)
	}
}

func TestStacksOfAStatementAreBounded(t *testing.T) {
	defer func() { simulatedStack = nil }()
	trace := record(nil, func() {
		for depth := range 3 * maxStacks {
			simulatedStack = append(simulatedStack, uintptr(depth+1))
			CloseStatement(OpenStatement("SELECT ?"))
		}
	})
	var m merger
	m.addTrace(trace)
	var calls int64
	for _, q := range m.queries {
		calls += q.calls
	}
	if len(m.queries) != maxStacks || calls != 3*maxStacks {
		t.Errorf("got %d calls from %d stacks", calls, len(m.queries))
	}
}
