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
			if node.Line == 0 {
				node.Line = decoratedLine(profile, i, lineOf)
			}
		}
	}
	return profile
}

// decoratedLine is for a call that a decorator's closure receives. The app's source names the function
// that the closure wraps. It returns 0 if the app calls several through that closure, on different lines.
func decoratedLine(profile *traces.Trace, call int, lineOf func(caller, callee *traces.Method) int) (found int) {
	if profile.Nodes[call].Method.Within == "" {
		return 0
	}
	caller, isClosure := profile.Nodes[profile.Nodes[call].Parent].Method, map[int]bool{call: true}
	for i := call + 1; i < len(profile.Nodes); i++ {
		node := profile.Nodes[i]
		if !isClosure[int(node.Parent)] || !node.Method.Library {
			continue
		}
		isClosure[i] = node.Method.Within != ""
		line := lineOf(caller, node.Method)
		if line != 0 && found != 0 && line != found {
			return 0
		}
		found = max(found, line)
	}
	return found
}
