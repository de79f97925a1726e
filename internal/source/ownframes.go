package source

import "github.com/gaprof/gaprof/traces"

// OwnFrames returns the app's frames of a stack, outermost first, then the function that the last of them called,
// and the frames of named libraries below that. Servers and proxies reach one method by many ways, which would
// split its time. It returns nil if the app has no frame in the stack.
func OwnFrames(stack []*traces.Method) (own []*traces.Method) {
	next := len(stack)
	for i, m := range stack {
		if !m.Library {
			own, next = append(own, m), i+1
		}
	}
	for i, m := range stack[next:] {
		if i == 0 || m.Package != "" {
			own = append(own, m)
		}
	}
	return own
}

// LocateCalls gives each call from the app into a library its line, which lineOf returns, or 0. It returns the same profile.
func LocateCalls(profile *traces.Trace, lineOf func(caller, callee *traces.Method) int) *traces.Trace {
	for i := 1; i < len(profile.Nodes); i++ {
		node := &profile.Nodes[i]
		if caller := profile.Nodes[node.Parent].Method; node.Method.Library && !caller.Library {
			node.Line = lineOf(caller, node.Method)
		}
	}
	return profile
}
