// Package goruntime reads what the Go runtime records of a process: execution traces, with the
// critical path of each request, and samples of the heap. It sends nothing. The agent's client
// fetches the data, and the waits and allocations analyses and the proof of contention judge it.
package goruntime

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Dirs has the directories of the app's own packages as the runtime spells them, each with its name in traces.
type Dirs map[string]string

// Frame describes a call as traces do, which never shows where the app was built.
func (d Dirs) Frame(name, file string, line int) traces.Method {
	dir, isOwn := d[path.Dir(file)]
	if !isOwn {
		folder := folderEnd(name)
		last, _, _ := strings.Cut(name[folder:], ".")
		dir = name[:folder] + last
	}
	return traces.Method{Name: name, File: path.Join(dir, path.Base(file)), Line: line, Library: !isOwn}
}

// Stack is the open calls of a goroutine, innermost first.
type Stack []traces.Method

// own returns the index of the app's innermost frame, or -1.
func (s Stack) own() int {
	return slices.IndexFunc(s, func(m traces.Method) bool { return !m.Library })
}

// IsApps reports whether the app's code led to the innermost call, and not the agent's.
func (s Stack) IsApps() bool {
	own := s.own()
	return own >= 0 && !slices.ContainsFunc(s[:own+1], func(m traces.Method) bool { return strings.Contains(m.Name, "gaprof_") })
}

// line returns the frame that is charged: the app's innermost, or else the one that the goroutine began with.
func (s Stack) line() traces.Method {
	switch own := s.own(); {
	case own >= 0:
		return s[own]
	case len(s) > 0:
		return s[len(s)-1]
	}
	return traces.Method{}
}

// Site returns the line that is charged.
func (s Stack) Site() result.CodeSite {
	line := s.line()
	return result.CodeSite{Name: line.Name, File: line.File, Line: line.Line, Stack: append([]traces.Method{}, s...)}
}

// Line identifies the stack's Site.
func (s Stack) Line() string {
	line := s.line()
	return fmt.Sprintf("%s:%d", line.File, line.Line)
}

// Context identifies the app's calls that led to the Site.
func (s Stack) Context() string {
	var context strings.Builder
	for _, m := range s {
		if !m.Library {
			fmt.Fprintf(&context, "%s:%d ", m.File, m.Line)
		}
	}
	return context.String()
}

// passes reports whether a traced method is on the stack. The compiler may name a closure otherwise than the agent does.
func (s Stack) passes(m *traces.Method) bool {
	return slices.ContainsFunc(s, func(frame traces.Method) bool {
		return frame.Name == m.Name || (m.Within != "" && frame.File == m.File && strings.Contains(frame.Name, ".func"))
	})
}

// within cuts off the calls that s has made since it parted from other, unless the app has no function in both.
func (s Stack) within(other Stack) Stack {
	shared := 0
	for shared < min(len(s), len(other)) && s[len(s)-1-shared].Name == other[len(other)-1-shared].Name {
		shared++
	}
	if cut := s[len(s)-shared:]; cut.own() >= 0 && s.own() < len(s)-shared {
		return cut
	}
	return s
}

// Place names a site in a sentence.
func Place(site result.CodeSite) string {
	return fmt.Sprintf("%s (%s:%d)", site.Name[folderEnd(site.Name):], path.Base(site.File), site.Line)
}

// folderEnd returns the length of the directories that a function's name starts with.
func folderEnd(name string) int {
	head, _, _ := strings.Cut(name, "[")
	return strings.LastIndexByte(head, '/') + 1
}
