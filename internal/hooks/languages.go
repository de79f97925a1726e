package hooks

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/source/node"
	"github.com/gaprof/gaprof/internal/source/python"
	"github.com/gaprof/gaprof/internal/source/ruby"
	"github.com/gaprof/gaprof/traces"
)

const (
	// nodeWindow is long beside the start of V8's profiler, after which the app's code is compiled anew.
	nodeWindow = time.Second
	// inspectorTimeout is how long a Node process may take to get round to a request for its inspector.
	inspectorTimeout = 10 * time.Second
)

// language is what differs between the runtimes, on this side of the socket.
type language struct {
	// namer gives a statement's frames the names that the sampler gives to its own.
	namer func(source.Layout) func(frame) *traces.Method
	// sampler is its name, and window the time that it must watch to see anything.
	sampler string
	window  time.Duration
	// isExternal says that the sampler is a program. It may be missing or lack the right to read a process, and it follows that process's children.
	isExternal bool
	attach     func(context.Context, target) (source.Sampler, error)
}

// runtimes has the languages, by the names that their hooks give.
var runtimes = map[string]*language{
	"ruby": {
		namer: rubyNamer, sampler: "rbspy", window: ruby.Window, isExternal: true,
		attach: func(ctx context.Context, t target) (source.Sampler, error) { return ruby.Attach(ctx, t.pid, t.layout) },
	},
	"python": {
		namer: pythonNamer, sampler: "py-spy", window: python.Window, isExternal: true,
		attach: func(ctx context.Context, t target) (source.Sampler, error) {
			return python.Attach(ctx, t.pid, t.layout)
		},
	},
	"node": {namer: nodeNamer, sampler: "node", window: nodeWindow, attach: attachNode},
}

func rubyNamer(layout source.Layout) func(frame) *traces.Method {
	names := ruby.NewNames(layout)
	return func(f frame) *traces.Method { return names.At(f.File, f.Line) }
}

func pythonNamer(layout source.Layout) func(frame) *traces.Method {
	name := python.Names(layout)
	return func(f frame) *traces.Method {
		if f.Member == "" {
			return name(f.Function, f.File, f.First)
		}
		// Line 0 is in no class, so the member's own class is not named twice.
		member := *name(f.Member, f.File, 0)
		member.Line = f.First
		return &member
	}
}

func nodeNamer(layout source.Layout) func(frame) *traces.Method {
	name := node.Names(layout)
	return func(f frame) *traces.Method { return name(f.Function, f.File, f.First, f.Column) }
}

func attachNode(ctx context.Context, t target) (source.Sampler, error) {
	select {
	case conn := <-t.borrowInspector():
		return node.Attach(ctx, conn, t.layout)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(inspectorTimeout):
		return nil, errors.New("a Node process of the app is too busy to start its profiler")
	}
}
