// Package source has what the trace sources share. Each of its subpackages is one traces.Source.
package source

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Config is what a campaign says of its source.
type Config struct {
	// Address is a URL, or for a receiver the address to listen on. It is empty if PID is not zero.
	Address string
	PID     int
	Token   string
	Frames  Frames
	// Warn is told of doubts that do not stop a run. It is never nil.
	Warn func(string)
}

// Source is a traces.Source that can tell its user about itself.
type Source interface {
	traces.Source
	About() About
}

// About describes a source.
type About struct {
	result.Source
	// Hint says what to try if the source is reached, but no trace comes.
	Hint string
	// Window is the least time that a Sampler must watch to see anything. If it is zero, every
	// request is sampled. Otherwise only finalists are, each repeated for about this long.
	Window time.Duration
	// JIT says that the app must be warmed before its times mean anything.
	JIT bool
}

// Sampler is a Source that watches a whole process, and so cannot see tags. The trace of an
// id is what the process did between Begin and End. Only one id is open at a time, and
// Collect is given only ids that have ended. Their traces have no counts, and are never Running.
type Sampler interface {
	Source
	// Begin returns once the sampler is watching.
	Begin(ctx context.Context, id uint64) error
	// End is called after every Begin that succeeded.
	End(ctx context.Context, id uint64) error
}

// Windows gives a Sampler its Tag and Collect. The zero value is empty, and is safe for concurrent use.
type Windows struct{ ended sync.Map }

// Tag returns no header.
func (*Windows) Tag(uint64) (header, value string) { return "", "" }

// Keep holds the trace of a window that has ended, until it is collected.
func (w *Windows) Keep(id uint64, trace *traces.Trace) { w.ended.Store(id, trace) }

// Collect hands over the profiles that were kept.
func (w *Windows) Collect(_ context.Context, ids []uint64) ([]*traces.Evidence, error) {
	found := make([]*traces.Evidence, len(ids))
	for i, id := range ids {
		if trace, ok := w.ended.LoadAndDelete(id); ok && trace.(*traces.Trace) != nil {
			found[i] = &traces.Evidence{Profile: trace.(*traces.Trace)}
		}
	}
	return found, nil
}

// Frames is the user's word on which methods are the app's own. Each entry is a part of a name or of a file.
type Frames struct {
	App, Library []string
}

// IsLibrary corrects a source's guess. The longest entry that matches decides. If App has entries, all that they do not match is a library.
func (f Frames) IsLibrary(name, file string, guess bool) bool {
	longest := func(parts []string) (length int) {
		for _, part := range parts {
			if strings.Contains(name, part) || strings.Contains(file, part) {
				length = max(length, len(part))
			}
		}
		return length
	}
	if app, library := longest(f.App), longest(f.Library); app+library > 0 {
		return library >= app
	}
	return guess || len(f.App) > 0
}
