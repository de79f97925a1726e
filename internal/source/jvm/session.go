package jvm

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// callTimeout outlasts a long collection of garbage, and the first start of the flight recorder.
	callTimeout = 20 * time.Second
	// recordingWindow makes up for the tenth of a second that a flight recording takes to start and to read.
	recordingWindow = time.Second
	// maxEventBytes is several times the deepest stack that the sampler takes.
	maxEventBytes = 1 << 20
)

// session is a source.Sampler on one connection. The sampler ends when that closes.
type session struct {
	source.Windows
	conn io.ReadWriteCloser
	// turn holds a token while a command is unanswered.
	turn chan struct{}
	// answers has a trace for each 'e', and nil for other commands.
	answers chan *traces.Trace
	// gone is closed once err is set.
	gone chan struct{}
	err  error
	// virtual says that the app has been seen to use virtual threads.
	virtual atomic.Bool
}

func open(ctx context.Context, conn io.ReadWriteCloser, c source.Config) (source.Sampler, error) {
	s := &session{conn: conn, turn: make(chan struct{}, 1), answers: make(chan *traces.Trace, 1), gone: make(chan struct{})}
	go s.listen(newReader(c.Frames, c.Warn))
	// The greeting comes unasked. An empty window then shows what threads the app has.
	for _, command := range []string{"", "b", "e"} {
		if _, err := s.call(ctx, command); err != nil {
			_ = s.Close()
			return nil, fmt.Errorf("traces.jvm: %w", err)
		}
	}
	return s, nil
}

func (s *session) listen(r *reader) {
	defer close(s.gone)
	defer s.conn.Close()
	lines := bufio.NewScanner(s.conn)
	lines.Buffer(nil, maxEventBytes)
	for s.err == nil && lines.Scan() {
		var e event
		if s.err = json.Unmarshal(lines.Bytes(), &e); s.err == nil {
			s.err = r.read(e)
		}
		if e.Kind == "done" {
			s.virtual.Store(r.virtual)
			select {
			case s.answers <- r.take():
			default:
				s.err = errors.New("it answered unasked")
			}
		}
	}
	s.err = cmp.Or(s.err, lines.Err(), errors.New("the connection closed"))
}

// call sends a command. If ctx ends first, the response is still awaited, so that the next call gets its own.
func (s *session) call(ctx context.Context, command string) (*traces.Trace, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var trace *traces.Trace
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		_, _ = io.WriteString(s.conn, command) // listen sees a broken connection
		select {
		case trace = <-s.answers:
			done <- nil
		case <-s.gone:
			done <- fmt.Errorf("lost the JVM's sampler: %w", s.err)
		case <-time.After(callTimeout):
			_ = s.conn.Close()
			done <- fmt.Errorf("the JVM's sampler did not answer within %v", callTimeout)
		}
	}()
	select {
	case err := <-done:
		return trace, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *session) About() source.About {
	about := source.About{
		Source: result.Source{Name: "jvm", Sampled: true, Waits: true, Lines: true}, JIT: true,
		Hint: "check that `traces.jvm` is the JVM that serves the target, and name the app's packages in `traces.app`",
	}
	if s.virtual.Load() {
		about.Window = recordingWindow
	}
	return about
}

func (s *session) Begin(ctx context.Context, _ uint64) error {
	command := "b"
	if s.virtual.Load() {
		command = "r"
	}
	_, err := s.call(ctx, command)
	return err
}

func (s *session) End(ctx context.Context, id uint64) error {
	trace, err := s.call(ctx, "e")
	if trace != nil {
		s.Keep(id, trace)
	}
	return err
}

func (s *session) Close() error {
	_ = s.conn.Close()
	<-s.gone
	return nil
}
