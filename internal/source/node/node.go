// Package node samples a Node process through the V8 inspector. One profile runs for a whole
// sequence and is cut into requests by time. Its idle samples go to whoever was awaiting something.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// staleAfter is the age at which a recording that holds no request is thrown away.
const staleAfter = 2 * time.Second

type sampler struct {
	source.Windows
	dial func(context.Context) (*inspector, error)
	// explain adds the remedy to an error of the session's start.
	explain func(error) error
	frames  source.Frames
	layout  source.Layout

	mu      sync.Mutex
	session *session
	names   *names
	// open has the windows of the current recording.
	open map[uint64]window
}

// window is the time of one request.
type window struct {
	begin, end time.Time
	// reading is the app's own clock, after the response to the last request and before this one was sent.
	reading micros
}

// Dial opens the source. Its errors name the one line that would enable it.
func Dial(ctx context.Context, config source.Config) (source.Sampler, error) {
	address, err := url.Parse(config.Address)
	if err != nil {
		return nil, err
	}
	s := &sampler{frames: config.Frames}
	s.dial = func(ctx context.Context) (*inspector, error) { return dialInspector(ctx, address) }
	s.explain = func(err error) error {
		return fmt.Errorf("cannot use the Node inspector at %s: %w\nStart the app with: node --inspect=127.0.0.1:%s APP.js",
			address.Redacted(), err, cmp.Or(address.Port(), "9229"))
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Attach is Dial for `gaprof exec`, whose hook lends the inspector over a connection. The sampler closes that.
func Attach(ctx context.Context, conn net.Conn, layout source.Layout) (source.Sampler, error) {
	s := &sampler{layout: layout}
	s.dial = func(context.Context) (*inspector, error) { return newInspector(newLineStream(conn)), nil }
	s.explain = func(err error) error { return fmt.Errorf("cannot use the Node inspector: %w", err) }
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sampler) connect(ctx context.Context) error {
	session, err := openSession(ctx, s.dial)
	if err != nil {
		return s.explain(err)
	}
	s.session, s.open, s.names = session, map[uint64]window{}, newNames(session.home, s.frames)
	s.names.layout = s.layout
	return nil
}

func (*sampler) About() source.About {
	return source.About{
		Source: result.Source{Name: "node", Sampled: true, Waits: true, Lines: true},
		Hint:   "give --inspect to the process that serves the requests, not to npm or to the primary of a cluster",
		JIT:    true,
	}
}

// Begin only reads the app's clock, unless the app has been restarted or the recording is stale.
func (s *sampler) Begin(ctx context.Context, id uint64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) == 0 && time.Since(s.session.since) > staleAfter {
		_, err = s.cut(ctx)
	}
	var reading micros
	if err == nil {
		reading, err = s.session.now(ctx)
	}
	if s.session.isGone() || errors.Is(err, errGone) {
		s.session.close()
		if err = s.connect(ctx); err == nil {
			reading, err = s.session.now(ctx)
		}
	}
	if err == nil {
		s.open[id] = window{begin: time.Now(), reading: reading}
	}
	return err
}

func (s *sampler) End(_ context.Context, id uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.open[id]
	w.end = time.Now()
	s.open[id] = w
	return nil
}

func (s *sampler) Collect(ctx context.Context, ids []uint64) ([]*traces.Evidence, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session.isGone() && len(s.open) == 0 {
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
	}
	if len(s.open) > 0 {
		if err := s.trace(ctx); err != nil {
			return nil, err
		}
	}
	return s.Windows.Collect(ctx, ids)
}

// trace turns the windows of the current recording into traces.
func (s *sampler) trace(ctx context.Context) error {
	defer clear(s.open)
	r, err := s.cut(ctx)
	if err != nil {
		return err
	}
	line := r.timeline(func(f frame) *traces.Method {
		if s.layout.IsHook(filePath(f.URL)) {
			return nil
		}
		return s.names.method(f, func(file string) (text string) {
			_ = s.session.ask(ctx, &text, "read", file) // without its text, a function is named by its place
			return text
		})
	})
	for id, w := range s.open {
		s.Keep(id, source.LocateCalls(line.trace(w.reading, r.clock(w.begin), r.clock(w.end)), s.names.callLine))
	}
	return nil
}

// cut ends a session that fails in the middle of a cut, since its profiler is then in an unknown state.
func (s *sampler) cut(ctx context.Context) (*recording, error) {
	r, err := s.session.cut(ctx)
	if err != nil {
		s.session.close()
	}
	return r, err
}

func (s *sampler) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session.close()
	return nil
}
