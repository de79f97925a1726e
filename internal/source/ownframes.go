package source

import "github.com/gaprof/gaprof/traces"

// OwnFrames returns the app's frames of a stack, outermost first, and then the library function that
// the last of them called. Servers and proxies reach one method by many ways, which would
// split its time. It returns nil if the app has no frame in the stack.
func OwnFrames(stack []*traces.Method) (own []*traces.Method) {
	next := len(stack)
	for i, m := range stack {
		if !m.Library {
			own, next = append(own, m), i+1
		}
	}
	if next < len(stack) {
		own = append(own, stack[next])
	}
	return own
}
