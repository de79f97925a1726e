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
