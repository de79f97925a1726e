package measure

import (
	"cmp"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/source"
)

// Trace has the lab take evidence from sources: at most one that follows tagged requests, and at most one sampler.
// One source may be both. Profiles come from Profile, and from Measure too if the sampler needs no window.
func (l *Lab) Trace(sources ...source.Source) {
	l.source, l.sampler = nil, nil
	for _, s := range sources {
		sampler, canSample := s.(source.Sampler)
		about := s.About()
		if canSample && about.Sampled {
			l.sampler = sampler
		}
		if !canSample || about.Counts || about.SQL {
			l.source = s
		}
	}
}

// About describes what the lab's sources give together. It is the zero value for a black box.
func (l *Lab) About() (about source.About) {
	if l.source != nil {
		about = l.source.About()
		about.Sampled = false
	}
	if l.sampler == nil {
		return about
	}
	sampler := l.sampler.About()
	if about.Name != "" && about.Name != sampler.Name {
		about.Sampler = sampler.Name
	}
	about.Name, about.Hint = cmp.Or(about.Name, sampler.Name), cmp.Or(about.Hint, sampler.Hint)
	about.Sampled, about.Window, about.JIT = true, sampler.Window, about.JIT || sampler.JIT
	about.Waits, about.Lines = about.Waits || sampler.Waits, about.Lines || sampler.Lines
	return about
}

// Sampling reports whether Profile can give anything, and the least time for which it must then watch.
// That changes if the sampler fails during a run.
func (l *Lab) Sampling() (window time.Duration, ok bool) {
	if l.sampler == nil {
		return 0, false
	}
	return l.sampler.About().Window, true
}

// isExact reports whether every measured request should have exact evidence.
func (l *Lab) isExact() bool { return l.source != nil }

// dropSource makes the lab a black box if an error says that its source has died. No request may be in flight.
func (l *Lab) dropSource(err error) error {
	if errors.Is(err, ErrUntraced) {
		l.Trace()
	}
	return err
}
