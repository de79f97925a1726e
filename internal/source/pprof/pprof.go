// Package pprof samples a Go app that serves /debug/pprof. A CPU profile shows its
// work, and lists of goroutines, taken in quick succession, show what it waits for.
package pprof

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
)

const (
	enable = `add this line to its main function, and import _ "net/http/pprof": go http.ListenAndServe("127.0.0.1:6060", nil)`
	// maxProfileBytes is a hundred times what a second of a large app makes.
	maxProfileBytes = 32 << 20
	callTimeout     = 30 * time.Second
)

var errBusy = errors.New("another CPU profile is being taken")

// sampler is one app's profiling endpoint.
type sampler struct {
	source.Windows
	config source.Config
	base   string
	http   *http.Client
	code   *code
	open   *window
}

// Dial checks that the address, with or without /debug/pprof, serves profiles.
func Dial(ctx context.Context, config source.Config) (source.Sampler, error) {
	base, _, _ := strings.Cut(config.Address, "/debug/pprof")
	s := &sampler{config: config, base: base + "/debug/pprof/", http: &http.Client{
		Transport:     &http.Transport{}, // no proxy
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       callTimeout,
	}}
	goroutines, err := s.fetch(ctx, "goroutine")
	if err != nil {
		s.http.CloseIdleConnections()
		return nil, fmt.Errorf("%w; to have a Go app serve its profiles, %s", err, enable)
	}
	s.code = newCode(goroutines, config.Frames)
	return s, nil
}

func (s *sampler) About() source.About {
	return source.About{
		Source: result.Source{Name: "pprof", Sampled: true, Waits: true, Lines: true},
		Hint:   "check that `traces.pprof` belongs to the app under test",
		// The shortest CPU profile is a second long. Requests that outlast it need another.
		Window: 850 * time.Millisecond,
	}
}

func (s *sampler) Begin(ctx context.Context, _ uint64) (err error) {
	s.open, err = s.watch(ctx)
	return err
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	w := s.open
	s.open = nil
	samples, err := w.finish(ctx)
	if err == nil {
		s.Keep(id, source.LocateCalls(s.code.sum(samples), w.callLine))
	}
	return err
}

// Close hangs up. A profile in progress ends with its connection.
func (s *sampler) Close() error {
	s.http.CloseIdleConnections()
	return nil
}

func (s *sampler) fetch(ctx context.Context, name string) (*profile.Profile, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base+name, nil)
	if err != nil {
		return nil, err
	}
	if s.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.config.Token)
	}
	response, err := s.http.Do(request)
	if failed := new(url.Error); errors.As(err, &failed) {
		return nil, fmt.Errorf("cannot reach %s: %w", s.base, failed.Err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProfileBytes))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the profile from %s was cut off: %w", request.URL, err)
	case response.StatusCode == http.StatusInternalServerError && strings.Contains(string(body), "already in use"):
		return nil, errBusy
	case response.StatusCode != http.StatusOK && response.Header.Get("X-Go-Pprof") != "":
		// The header marks a reason from net/http/pprof itself, such as a WriteTimeout that a profile would outlast.
		return nil, fmt.Errorf("%s answers with status %d: %.200q", request.URL, response.StatusCode, strings.TrimSpace(string(body)))
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answers with status %d", request.URL, response.StatusCode)
	}
	p, err := profile.ParseData(body)
	if err != nil || len(p.SampleType) == 0 {
		return nil, fmt.Errorf("%s does not answer with a profile", request.URL)
	}
	return p, nil
}
