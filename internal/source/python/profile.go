package python

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// thread is the samples of one thread, each outermost frame first.
type thread [][]*traces.Method

// parse reads a speedscope file.
func parse(profile []byte, n *namer) ([]thread, error) {
	var file struct {
		Profiles []struct{ Samples [][]int }
		Shared   struct{ Frames []frame }
	}
	if err := json.Unmarshal(profile, &file); err != nil {
		return nil, fmt.Errorf("cannot read py-spy's profile: %w", err)
	}
	threads := make([]thread, len(file.Profiles))
	for i, p := range file.Profiles {
		for _, sample := range p.Samples {
			var stack []*traces.Method
			for _, at := range sample {
				if at < 0 || at >= len(file.Shared.Frames) {
					return nil, fmt.Errorf("py-spy's profile names frame %d of %d", at, len(file.Shared.Frames))
				}
				// A frame without a file stands for a process.
				if f := file.Shared.Frames[at]; f.File != "" && !n.layout.IsHook(f.File) {
					stack = append(stack, n.method(f))
				}
			}
			threads[i] = append(threads[i], stack)
		}
	}
	return threads, nil
}

// rests returns the stack in which each thread of an app without requests spent most of its time.
func rests(threads []thread) (stacks [][]*traces.Method) {
	for _, t := range threads {
		for _, candidate := range t {
			others := slices.DeleteFunc(slices.Clone(t), func(stack []*traces.Method) bool { return slices.Equal(stack, candidate) })
			if 2*len(others) < len(t) {
				stacks = append(stacks, candidate)
				break
			}
		}
	}
	return stacks
}

// work returns a stack without the frames that a resting thread has too, which started the server.
func work(stack []*traces.Method, rests [][]*traces.Method) []*traces.Method {
	longest := 0
	for _, rest := range rests {
		shared := 0
		for shared < min(len(rest), len(stack)) && rest[shared] == stack[shared] {
			shared++
		}
		longest = max(longest, shared)
	}
	return stack[longest:]
}

// handOff matches where a thread waits for another.
var handOff = regexp.MustCompile(`^threading\..*(wait|join)`)

// sum makes a trace of the samples of all threads. Active has those in which a thread was running.
func sum(all, active []thread, rests [][]*traces.Method) *traces.Trace {
	var stacks traces.Stacks
	// Samples are counted by the app's innermost function.
	seen, running := map[*traces.Method]int{}, map[*traces.Method]int{}
	for _, stack := range slices.Concat(active...) {
		stack = work(stack, rests)
		if innermost(stack) != nil {
			running[innermost(stack)]++
		} else {
			stacks.Add(stack, tick, false)
		}
	}
	var workers, waiters thread
	for _, stack := range slices.Concat(all...) {
		stack = work(stack, rests)
		switch {
		case innermost(stack) == nil:
		case handOff.MatchString(stack[len(stack)-1].Name):
			waiters = append(waiters, stack)
		default:
			workers = append(workers, stack)
			seen[innermost(stack)]++
		}
	}
	for _, stack := range workers {
		m := innermost(stack)
		stacks.Add(source.OwnFrames(stack), tick, 2*running[m] < seen[m])
	}
	// Work that is handed to another of the app's functions counts once.
	if alone := len(waiters) - len(workers); alone > 0 {
		for _, stack := range waiters {
			stacks.Add(source.OwnFrames(stack), tick*time.Duration(alone)/time.Duration(len(waiters)), true)
		}
	}
	return stacks.Trace()
}

func innermost(stack []*traces.Method) *traces.Method {
	for _, m := range slices.Backward(stack) {
		if !m.Library {
			return m
		}
	}
	return nil
}
