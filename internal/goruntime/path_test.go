package goruntime

import (
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

const ms = time.Millisecond

func at(name string) Stack { return Stack{{Name: name, File: name + ".go", Line: 1}} }

// serving returns a request of 100 ms, whose handler goes through the spans.
func serving(spans ...span) *Request {
	r := &Request{handler: &goroutine{spans: spans}, from: 1, to: 100 * ms}
	r.handler.requests = []*Request{r}
	return r
}

func behind(holder *Request, name string, until time.Duration) span {
	return span{state: result.OnLock, to: until, stack: at("waiter"), waker: holder.handler, wakerStack: at(name)}
}

func TestAQueueIsChargedToWhoeverHeldTheLock(t *testing.T) {
	writer := serving(span{state: result.OnTimer, to: 90 * ms, stack: at("writer")})
	reader := serving(behind(writer, "writer", 90*ms), span{state: result.OnCPU, from: 90 * ms, to: 91 * ms})
	path := serving(behind(reader, "reader", 91*ms)).Path()
	if holds := path.Holds(nil); len(holds) != 2 || holds[0].Stack[0].Name != "writer" || holds[1].Time != ms {
		t.Errorf("got %+v", holds)
	}
	if path.Held(&traces.Method{Name: "waiter"}) < 90*ms || path.Held(&traces.Method{Name: "other"}) != 0 {
		t.Error("the wait does not belong to the waiter alone")
	}
}

func TestTheHolderIsNamedWhereverItIsInterrupted(t *testing.T) {
	calls := func(names ...string) (stack Stack) {
		for _, name := range names {
			stack = append(stack, at(name)...)
		}
		return stack
	}
	release := calls("unlock", "holder", "router")
	sleep := span{state: result.OnTimer, to: 40 * ms, stack: calls("holder", "router")}
	brief := 40*ms + ms/10
	for name, spans := range map[string][]span{
		"never":                     {sleep, {state: result.OnCPU, from: 40 * ms, to: 50 * ms}},
		"in its work":               {{state: result.OnCPU, to: 40 * ms, stack: calls("work", "holder", "router")}, {state: result.OnCPU, from: 40 * ms, to: 50 * ms}},
		"after it has returned":     {sleep, {state: result.OnCPU, from: 40 * ms, to: 50 * ms, stack: calls("answer", "router")}},
		"as it hands the lock over": {sleep, {state: result.OnCPU, from: 40 * ms, to: 41*ms + 1, stack: release}},
		"on entering the helper":    {sleep, {state: result.OnCPU, from: 40 * ms, to: brief, stack: release}, {state: result.OnCPU, from: brief, to: 50 * ms}},
		"by the collector":          {sleep, {state: result.OnRuntime, from: 40 * ms, to: brief, stack: release}, {state: result.OnCPU, from: brief, to: 50 * ms}},
	} {
		wait := span{state: result.OnLock, to: 41 * ms, stack: at("waiter"), waker: serving(spans...).handler, wakerStack: release}
		if got := serving(wait).Path().Holds(nil)[0].Stack[0].Name; got != "holder" {
			t.Errorf("interrupted %s: the holder is %s", name, got)
		}
	}
}

func TestAHolderWithoutAProcessorIsNoContention(t *testing.T) {
	holder := serving(span{state: result.ForCPU, to: 50 * ms}, span{state: result.OnCPU, from: 50 * ms, to: 51 * ms})
	if held := serving(behind(holder, "holder", 51*ms)).Path().Held(nil); held != ms {
		t.Errorf("held up for %v", held)
	}
}

func TestAStallOfTheProcessIsTakenOffAWait(t *testing.T) {
	r := serving(span{state: result.OnCPU, to: ms}, span{state: result.OnTimer, from: ms, to: 60 * ms, stack: at("sleeper")})
	r.pulse = &goroutine{spans: []span{{state: result.OnTimer, to: 10 * ms}, {state: result.OnTimer, from: 10 * ms, to: 60 * ms}}}
	if step := r.Path().Parts[1]; step.Time != 59*ms || step.Longest != 11*ms {
		t.Errorf("the step takes %v, and its wait %v", step.Time, step.Longest)
	}
}

func TestGarbledExecution(t *testing.T) {
	for _, data := range []string{"", "go 1.99 trace\x00\x00\x00", "go 1.26 trace\x00\x00\x00\x01\x01\x01\x01\x7f"} {
		if e, err := ReadExecution([]byte(data), nil); err == nil {
			t.Errorf("%q gives %v", data, e)
		}
	}
}
