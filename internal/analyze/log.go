package analyze

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxMethods is several times those of a large Java app, and maxName a long signature's class and name.
	maxMethods = 250_000
	maxName    = 500
	// maxOpen bounds the calls and call paths of all unfinished traces, at about 100 bytes each.
	// From half of it on, new paths are no longer told apart.
	maxOpen = 800_000
	// threadWeight is what an unfinished trace counts for besides.
	threadWeight = 8
)

var separator = []byte("_|_")

// logReader reads GA-Prof's logs, which have one event to a line, and the threads interleaved:
//
//	MTDENT_|_exec-7_|_131011218033882_|_shop/model/Story_|_getItems()Ljava/util/Set;_||_
type logReader struct {
	frames source.Frames
	sample *sample
	// methods are by class and name as the log writes them. Overloads are one method.
	methods map[string]*traces.Method
	// outermost has the methods that a whole trace has begun with.
	outermost map[*traces.Method]bool

	// threads has those in the middle of a trace, and open what they hold.
	threads map[string]*thread
	open    int
	spare   *thread
}

type event struct {
	returns bool
	// thread is part of the line.
	thread []byte
	at     time.Duration
	method *traces.Method
	line   int
}

func newLogReader(frames source.Frames, s *sample) *logReader {
	return &logReader{frames: frames, sample: s, methods: map[string]*traces.Method{}, outermost: map[*traces.Method]bool{}, threads: map[string]*thread{}}
}

func (r *logReader) read(ctx context.Context, f *file) error {
	err := f.lines(ctx, func(number int, line []byte) error {
		e, ok := r.parse(number, line)
		if !ok {
			f.drop(1, number, "it is no event of the form MTDENT_|_THREAD_|_NANOSECONDS_|_CLASS_|_METHOD_||_")
			return nil
		}
		f.events++
		return r.apply(f, e)
	})
	if err == nil {
		err = r.recover(ctx, f)
	}
	for _, name := range slices.Sorted(maps.Keys(r.threads)) {
		r.finish(f, r.threads[name])
	}
	return err
}

// recover reads a thread again if its outermost call lost its return, and so has swallowed the
// later traces. Only the end of the file tells that from a recursion. The calls that never returned are left out.
func (r *logReader) recover(ctx context.Context, f *file) error {
	from, unreturned := map[string]int{}, map[int]bool{}
	for name, t := range r.threads {
		if t.hasSwallowed(r.outermost) {
			from[name] = t.stack[0].line
			for _, c := range t.stack {
				unreturned[c.line] = true
			}
		}
	}
	if len(from) == 0 {
		return nil
	}
	canReread := f.rewind()
	for name := range from {
		if t := r.threads[name]; !canReread {
			f.drop(t.events, t.stack[0].line, "a call never returns, and a pipe cannot be read again to find the traces after it")
		}
		r.remove(r.threads[name])
	}
	if !canReread {
		return nil
	}
	return f.lines(ctx, func(number int, line []byte) error {
		e, ok := r.parse(number, line)
		switch start := from[string(e.thread)]; {
		case !ok || start == 0 || number < start:
		case unreturned[number]:
			f.drop(1, number, noReturn)
		default:
			return r.apply(f, e)
		}
		return nil
	})
}

func (r *logReader) parse(number int, line []byte) (e event, ok bool) {
	kind, rest, _ := bytes.Cut(line, separator)
	e.thread, rest, _ = bytes.Cut(rest, separator)
	stamp, rest, _ := bytes.Cut(rest, separator)
	nanoseconds, err := strconv.ParseInt(string(stamp), 10, 64)
	kind = kind[max(0, len(kind)-len("MTDENT")):] // a logger may have put its own prefix first
	e.returns, e.at, e.line = bytes.EqualFold(kind, []byte("MTDRET")), time.Duration(nanoseconds), number
	if err != nil || (!e.returns && !bytes.EqualFold(kind, []byte("MTDENT"))) {
		return e, false
	}
	name, _, ok := bytes.Cut(rest, []byte("("))
	if !ok {
		name, _, ok = bytes.Cut(rest, []byte("_||_"))
	}
	if ok {
		e.method = r.method(name)
	}
	return e, e.method != nil
}

// method returns nil if the text is no class and name.
func (r *logReader) method(text []byte) *traces.Method {
	if m := r.methods[string(text)]; m != nil || len(text) > maxName {
		return m
	}
	class, name, _ := strings.Cut(string(text), string(separator))
	if class == "" || name == "" {
		return nil
	}
	outer, _, _ := strings.Cut(class, "$")
	m := &traces.Method{Name: strings.ReplaceAll(class, "/", ".") + "." + name, File: strings.ReplaceAll(outer, ".", "/") + ".java"}
	m.Library = r.frames.IsLibrary(m.Name, m.File, false)
	r.methods[string(text)] = m
	return m
}

func (r *logReader) apply(f *file, e event) error {
	t := r.threads[string(e.thread)]
	switch {
	case t == nil && e.returns:
		f.drop(1, e.line, noEntry)
		return nil
	case t == nil:
		t, r.spare = r.spare.reset(string(e.thread)), nil
		r.threads[t.name], r.open = t, r.open+t.weight()
	}
	r.open -= t.weight()
	t.apply(e, r.open > maxOpen/2)
	r.open += t.weight()
	if len(t.stack) == 0 {
		r.outermost[e.method] = true
		r.finish(f, t)
	}
	if r.open > maxOpen || len(r.methods) > maxMethods {
		return fmt.Errorf("analyze takes up to %d methods, and %d calls that have not returned; see that the log has its MTDRET lines, or give it fewer threads", maxMethods, maxOpen/2)
	}
	return nil
}

// finish hands over a thread's trace, whole or as far as it goes.
func (r *logReader) finish(f *file, t *thread) {
	r.remove(t)
	outcome := traces.Useful
	if len(t.stack) > 0 {
		outcome = traces.TimedOut // at least as slow as it shows
	}
	trace := t.trace()
	f.add(tally{dropped: t.dropped, line: t.line, reason: t.reason})
	if t.dropped < t.events {
		r.sample.add(trace.Nodes[1].Method.Name, traces.Evidence{Trace: trace}, outcome)
	}
	r.spare = t
}

func (r *logReader) remove(t *thread) {
	delete(r.threads, t.name)
	r.open -= t.weight()
}
