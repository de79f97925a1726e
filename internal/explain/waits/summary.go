package waits

import (
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// summary follows the longest step of a critical path down to its cause, in one sentence.
func summary(path *goruntime.Step, w *result.Waits) string {
	if 4*blocked(path) <= path.Time {
		return fmt.Sprintf("It hardly waits: it is blocked for %s of its %s.", phrase.MS(result.MS(blocked(path))), phrase.MS(w.MS))
	}
	wait := longestWait(path)
	// Waiting for its own goroutine is only how a request waits for what that one does.
	for waker := longest(wait.Parts); waker != nil && waker.Who == result.ThisRequest && 2*blocked(waker) > wait.Time; waker = longest(wait.Parts) {
		wait = longestWait(waker)
	}
	sentence := fmt.Sprintf("For %s of its %s it %s", phrase.MS(result.MS(wait.Time)), phrase.MS(w.MS), doing(wait))
	if wait.Count > 1 {
		sentence += fmt.Sprintf(", %d times", wait.Count)
	}
	if waker := longest(wait.Parts); waker != nil && waker.Stack != nil {
		format := ", until %s wakes it from %s"
		if wait.State == result.OnLock {
			format = ", which %s holds in %s"
		}
		sentence += fmt.Sprintf(format, result.WhoInWords(waker.Who), goruntime.Place(waker.Stack.Site()))
		if 2*blocked(waker) > waker.Time {
			sentence += " while that " + doing(longestWait(waker))
		}
	}
	line := wait.Stack.Site()
	if i := slices.IndexFunc(w.Improbable, func(odd result.ImprobableWait) bool { return odd.File == line.File && odd.Line == line.Line }); i >= 0 {
		sentence += fmt.Sprintf("; a wait there usually takes %s", phrase.MS(w.Improbable[i].UsualMS))
	}
	return sentence + "."
}

func longest(steps []*goruntime.Step) *goruntime.Step {
	if len(steps) == 0 {
		return nil
	}
	return slices.MaxFunc(steps, byTime)
}

func longestWait(step *goruntime.Step) *goruntime.Step {
	return longest(slices.DeleteFunc(slices.Clone(step.Parts), func(s *goruntime.Step) bool { return s.Waits == nil }))
}

func doing(wait *goruntime.Step) string {
	text := result.StateInWords(wait.State)
	if wait.Stack != nil {
		text += " in " + goruntime.Place(wait.Stack.Site())
	}
	return text
}
