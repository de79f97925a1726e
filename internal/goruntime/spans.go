package goruntime

import (
	"slices"
	"sort"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
)

// maxInterlude is how many spans may lie between two parts of one wait: enough to check a flag under a lock, and write a heartbeat.
const maxInterlude = 12

func (s span) length() time.Duration { return s.to - s.from }

func (s span) isWait() bool { return s.state != result.OnCPU && s.state != result.ForCPU }

// overlapping returns the spans that reach into a window.
func (g *goroutine) overlapping(from, to time.Duration) []span {
	first := sort.Search(len(g.spans), func(i int) bool { return g.spans[i].to > from })
	end := sort.Search(len(g.spans), func(i int) bool { return g.spans[i].from >= to })
	return g.spans[first:max(first, end)]
}

// during returns the spans of a window, cut to it. A wait that was woken in vain is one span, up to the wake-up that ended it.
func (g *goroutine) during(from, to time.Duration) (spans []span) {
	for _, s := range g.overlapping(from, to) {
		if s.to > to {
			s.to, s.waker = to, nil
		}
		s.from = max(s.from, from)
		for i := resumes(spans, s); i >= 0; i = resumes(spans, s) {
			s.from, s.idle, spans = spans[i].from, s.idle+spans[i].idle+1, spans[:i]
		}
		spans = append(spans, s)
	}
	return spans
}

// resumes returns the index of the wait that last is the rest of, or -1. That is a wait at the
// same place, ended by a clock, after which the goroutine did little before it waited again.
func resumes(before []span, last span) int {
	if last.waker == nil || last.state == result.OnLock {
		return -1
	}
	var busy time.Duration
	for i := len(before) - 1; i >= max(0, len(before)-1-maxInterlude); i-- {
		switch s := before[i]; {
		case s.isWait() && slices.Equal(s.stack, last.stack):
			if 2*busy <= s.length() && s.isEndedByClock(last.waker) {
				return i
			}
			return -1
		case s.state != result.ForCPU:
			busy += s.length()
		}
	}
	return -1
}

// isEndedByClock reports whether a timer ended the wait, by itself or through a goroutine that only keeps time.
func (s span) isEndedByClock(final *goroutine) bool {
	if s.waker == nil || s.waker.byTimer {
		return s.state != result.OnNetwork && s.state != result.OnSyscall
	}
	if s.waker == final {
		return false
	}
	for _, earlier := range slices.Backward(s.waker.overlapping(0, s.to)) {
		if earlier.isWait() && earlier.state != result.OnLock {
			return earlier.state == result.OnTimer
		}
	}
	return false
}

// stall returns how much of the end of a wait fell into a time when the whole process was held up.
func (r *Request) stall(wait span) (longest time.Duration) {
	if r.pulse == nil {
		return 0
	}
	// The pulse wakes at about the same moment as the wait that was held up with it, before or after.
	for _, beat := range r.pulse.overlapping(wait.to-2*wire.PulseTime, wait.to) {
		longest = max(longest, min(beat.to, wait.to)-max(beat.from, wait.from)-2*wire.PulseTime)
	}
	return longest
}
