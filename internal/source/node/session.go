package node

import (
	"context"
	_ "embed"
	"encoding/json"
	"time"
)

//go:embed hook.js
var hookScript string

const (
	// hookURL is the sourceURL of hook.js.
	hookURL = "gaprof:hook"
	// sampleEvery gives 16 samples to the least gap that makes a finding by default.
	sampleEvery = 500 * time.Microsecond
	// renewEvery is well within the lease of the hooks.
	renewEvery = time.Second
	// pings are how often the app's clock is read, at the start and at each cut.
	pings = 4
	// stopTimeout bounds the removal of the hooks, which else lapse by themselves.
	stopTimeout = 2 * time.Second
)

// session is a running profiler in one process, with the hooks that note its waits.
type session struct {
	*inspector
	hook string
	// home is the folder of the package that was started.
	home  string
	clock appClock
	// since is when the current recording began.
	since time.Time
	// renewed is closed when renewals have ended.
	renewed chan struct{}
}

func openSession(ctx context.Context, dial func(context.Context) (*inspector, error)) (*session, error) {
	i, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{inspector: i, renewed: make(chan struct{})}
	if err := s.start(ctx); err != nil {
		i.close()
		return nil, err
	}
	go s.renew()
	return s, nil
}

func (s *session) start(ctx context.Context) error {
	hook, err := s.run(ctx, "Runtime.evaluate", params{"expression": hookScript, "includeCommandLineAPI": true})
	if err != nil {
		return err
	}
	s.hook, s.since = hook.ObjectID, time.Now()
	if err := s.ping(ctx); err != nil {
		return err
	}
	for _, step := range []struct {
		method string
		params params
	}{
		{"NodeRuntime.notifyWhenWaitingForDisconnect", params{"enabled": true}},
		{"Profiler.enable", nil},
		{"Profiler.setSamplingInterval", params{"interval": sampleEvery.Microseconds()}},
		{"Profiler.start", nil},
		// The profiler cannot name some code that was optimised before it started, and charges the
		// caller. Turning coverage on and off again makes V8 discard that code and compile it anew.
		{"Profiler.startPreciseCoverage", nil},
		{"Profiler.stopPreciseCoverage", nil},
	} {
		if err := s.call(ctx, step.method, step.params, nil); err != nil {
			return err
		}
	}
	if err := s.ask(ctx, &s.home, "home"); err != nil {
		return err
	}
	return s.ask(ctx, nil, "renew")
}

// ask calls a function of hook.js. Its value comes as JSON text, which is far quicker than the protocol's own encoding.
func (s *session) ask(ctx context.Context, result any, function string, args ...string) error {
	answer, err := s.run(ctx, "Runtime.callFunctionOn", params{
		"objectId":            s.hook,
		"functionDeclaration": "function (name, args) { return JSON.stringify(this[name](...args)) }",
		"arguments":           []params{{"value": function}, {"value": append([]string{}, args...)}},
	})
	if err != nil || result == nil {
		return err
	}
	var text string
	if err := json.Unmarshal(answer.Value, &text); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), result)
}

// renew keeps the hooks in the app for as long as the session lasts.
func (s *session) renew() {
	defer close(s.renewed)
	for {
		select {
		case <-s.gone:
			return
		case <-time.After(renewEvery):
			if s.ask(context.Background(), nil, "renew") != nil {
				s.inspector.close()
			}
		}
	}
}

// cut returns the recording so far, and begins the next. Starting a profiler takes 50 ms or
// more, since it lists all compiled code. A second profile keeps it running across the cut.
func (s *session) cut(ctx context.Context) (*recording, error) {
	if err := s.ping(ctx); err != nil {
		return nil, err
	}
	r := &recording{epoch: s.clock.epoch()}
	for _, step := range []func() error{
		func() error { return s.ask(ctx, nil, "bridge", "profile") },
		func() error { return s.ask(ctx, r, "take") },
		func() error { return s.call(ctx, "Profiler.stop", nil, r) },
		func() error { return s.call(ctx, "Profiler.start", nil, nil) },
		func() error { return s.ask(ctx, nil, "bridge", "profileEnd") },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	s.since = time.Now()
	return r, nil
}

// ping reads the app's clock a few times.
func (s *session) ping(ctx context.Context) error {
	for range pings {
		if _, err := s.now(ctx); err != nil {
			return err
		}
	}
	return nil
}

// now reads the app's clock.
func (s *session) now(ctx context.Context) (reading micros, err error) {
	sent := time.Now()
	if err = s.ask(ctx, &reading, "now"); err == nil {
		s.clock.learn(sent, time.Now(), reading)
	}
	return reading, err
}

// close removes the hooks and ends the session.
func (s *session) close() {
	giveUp := time.AfterFunc(stopTimeout, s.inspector.close)
	defer giveUp.Stop()
	_ = s.ask(context.Background(), nil, "close")
	s.inspector.close()
	<-s.renewed
}
