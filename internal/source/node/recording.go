package node

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// micros is a time on the app's clock.
type micros int64

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }

// frame is a function as V8 describes it. Lines and columns count from 0.
type frame struct {
	FunctionName, URL        string
	LineNumber, ColumnNumber int
}

// recording is what the profiler and the hooks saw between two cuts.
type recording struct {
	Profile struct {
		Nodes []struct {
			ID        int
			CallFrame frame
			Children  []int
		}
		StartTime, EndTime micros
		Samples            []int
		TimeDeltas         []micros
	}
	// Waits have their stacks outermost first, and no End if they are still pending.
	Waits []struct {
		Start, End micros
		Stack      []frame
	}
	// Now is the time just before the profile's end.
	Now   micros
	epoch time.Time
}

func (r *recording) clock(t time.Time) micros { return micros(t.Sub(r.epoch).Microseconds()) }

// timeline names the recording's frames, and puts its samples and waits in order. A frame whose method is nil is left out.
func (r *recording) timeline(method func(frame) *traces.Method) *timeline {
	t := &timeline{samples: r.samples(method)}
	for _, w := range r.Waits {
		var stack []*traces.Method
		for _, f := range w.Stack {
			if m := method(f); m != nil && !m.Library {
				stack = append(stack, m)
			}
		}
		if stack != nil {
			t.waits = append(t.waits, wait{w.Start, cmp.Or(w.End, math.MaxInt64), stack})
		}
	}
	slices.SortStableFunc(t.waits, func(a, b wait) int { return cmp.Compare(a.start, b.start) })
	return t
}

func (r *recording) samples(method func(frame) *traces.Method) []sample {
	at := r.Profile.StartTime
	// The profiler's clock is that of process.hrtime, except on a Mac that has slept.
	if skew := r.Profile.EndTime - r.Now; skew.duration().Abs() > callTimeout {
		at -= skew
	}
	doing := r.activities(method)
	var samples []sample
	for i, id := range r.Profile.Samples[:min(len(r.Profile.Samples), len(r.Profile.TimeDeltas))] {
		at += r.Profile.TimeDeltas[i]
		samples = append(samples, sample{at, doing[id]})
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(samples); i++ {
		if samples[i].state == collecting { // garbage is the cost of whoever was allocating
			samples[i].activity = samples[i-1].activity
		}
	}
	return samples
}

// activities says what each node of the profile stands for. V8 lists parents before their children.
func (r *recording) activities(method func(frame) *traces.Method) map[int]activity {
	doing := make(map[int]activity, len(r.Profile.Nodes))
	for _, node := range r.Profile.Nodes {
		a := doing[node.ID]
		switch f := node.CallFrame; {
		case a.state == hooked || f.URL == hookURL:
			a = activity{state: hooked}
		case f.FunctionName == "(root)" || method(f) == nil:
		case f.FunctionName == "(idle)" || f.FunctionName == "(program)":
			a.state = idle
		case f.FunctionName == "(garbage collector)":
			a.state = collecting
		default:
			a.stack = push(a.stack, method(f))
		}
		doing[node.ID] = a
		for _, child := range node.Children {
			doing[child] = a
		}
	}
	return doing
}

// push returns a copy of a stack with one more frame. Library frames above one of the app's are left
// out: they differ with the way that the event loop got there, and would split one path into many.
func push(stack []*traces.Method, m *traces.Method) []*traces.Method {
	for !m.Library && len(stack) > 0 && stack[len(stack)-1].Library {
		stack = stack[:len(stack)-1]
	}
	return append(slices.Clip(stack), m)
}
