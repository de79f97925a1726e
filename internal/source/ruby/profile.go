package ruby

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// rawVersion is the first line of rbspy's raw file. Its settings follow as JSON, and then the samples.
const rawVersion = "rbspy02\n"

type sample struct {
	// Trace has the innermost frame first.
	Trace []frame
	PID   int
	Time  struct {
		Seconds     int64 `json:"secs_since_epoch"`
		Nanoseconds int64 `json:"nanos_since_epoch"`
	}
}

// frame has no line for a function in C, and no absolute path for a template.
type frame struct {
	Absolute string `json:"absolute_path"`
	Relative string `json:"relative_path"`
	Line     int    `json:"lineno"`
}

func (f frame) file() string { return cmp.Or(f.Absolute, f.Relative) }

// sum makes a trace of the samples in which a process was serving a request. rbspy
// sees the thread that last held Ruby's global lock, so a wait may go unseen.
func sum(raw []byte, names *Names) (*traces.Trace, error) {
	file, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReader(file)
	if version, _ := lines.ReadString('\n'); version != rawVersion {
		return nil, fmt.Errorf("its format is %.20q, and gaprof knows %q", version, rawVersion)
	}
	var stacks traces.Stacks
	latest := map[int]time.Time{}
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var s sample
		if err := decoder.Decode(&s); err != nil {
			return nil, err
		}
		at, spent := time.Unix(s.Time.Seconds, s.Time.Nanoseconds), tick
		if before, ok := latest[s.PID]; ok {
			spent = min(max(at.Sub(before), 0), longestSample)
		}
		latest[s.PID] = at
		if stack := served(s.Trace, names); stack != nil {
			stacks.AddFrames(stack, spent, false)
		}
	}
	return stacks.Trace(), nil
}

// served returns the app's frames of a sample, outermost first, and the library's frames that the
// last of them called. It is nil outside the hook, which encloses every request.
func served(frames []frame, names *Names) (stack []traces.Frame) {
	own, isInside := 0, false
	for _, f := range slices.Backward(frames) {
		isHook := names.layout.IsHook(f.file())
		isInside = isInside || isHook
		if !isInside || isHook || f.Line == 0 {
			continue
		}
		m := names.At(f.file(), f.Line)
		if !m.Library {
			stack = stack[:own]
			own++
		}
		stack = append(stack, traces.Frame{Method: m, Line: f.Line})
	}
	return stack
}
