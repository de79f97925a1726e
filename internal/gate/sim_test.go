package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/traces"
)

// reply is what the simulated app makes of a request.
type reply struct {
	ms     float64
	status int
	body   string
}

// rule changes the reply to some requests.
type rule func(path string, query url.Values, r *reply)

func rows(n int) string {
	return `{"items":[` + strings.Repeat(`{"name":"an ordinary row"},`, n-1) + `{}]}`
}

// when adds time to the requests whose path and query hold some text.
func when(text string, ms float64) rule {
	return func(path string, query url.Values, r *reply) {
		if strings.Contains(path+"?"+query.Encode()+"&", text) {
			r.ms += ms
		}
	}
}

const simRequests = `requests:
  - {get: /search, query: {mode: [plain, deep, m1, m2, m3, m4, m5, m6], page: 1..100}}
  - {get: /a, query: {n: 1..100}}
  - {get: /b, query: {n: 1..100}}
  - {get: /c, query: {n: 1..1000000}}
`

// sim is a black box on a simulated machine, with a campaign and a database. It sends nothing and takes no time.
type sim struct {
	*testing.T
	rules []rule
	// load stretches every request and the calibration. With isRemote, there is no calibration.
	load     float64
	isRemote bool
	// host, if not nil, has neighbours that slow the app's core down.
	host *simHost

	path, target, text string
	requests           int
	limit              time.Duration
	options            Options
	rng                *rand.Rand
}

func newSim(t *testing.T, rules ...rule) *sim {
	t.Parallel()
	s := &sim{
		T: t, rules: rules, load: 1, path: "shop/campaign.yaml", target: "http://shop.invalid", text: simRequests,
		requests: 800, limit: 5 * time.Minute, rng: rand.New(rand.NewPCG(1, 2)),
	}
	s.useNewDatabase()
	return s
}

func (s *sim) useNewDatabase() {
	db, err := store.Open(s.Context(), filepath.Join(s.TempDir(), "gaprof.db"), true)
	s.check(err)
	s.Cleanup(db.Close)
	s.options.Store = db
}

func (s *sim) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sim) Reset() {}

func (s *sim) Serve(request *http.Request) (int, http.Header, []byte, traces.Measurement) {
	r := reply{1, http.StatusOK, rows(20)}
	for _, change := range s.rules {
		change(request.URL.Path, request.URL.Query(), &r)
	}
	took := time.Duration(r.ms * s.load * (1 + 0.05*s.rng.Float64()) * float64(time.Millisecond))
	if s.host != nil {
		took = s.host.work(took)
	}
	return r.status, http.Header{}, []byte(r.body), traces.Measurement{Status: r.status, Time: took, Bytes: int64(len(r.body)), Content: traces.ContentOf([]byte(r.body))}
}

func (s *sim) search(ctx context.Context, c *campaign.Campaign, o engine.Options, started func(*result.Run, experiment.Lab) error) (searched, error) {
	run, lab := engine.NewRun(c, o.Strategy, o.Seed), simlab.New(c, s)
	run.ID, run.Machine = o.ID, s.calibrator(c).Between(0, 0)
	if err := started(run, lab); err != nil {
		return searched{}, err
	}
	search, err := engine.NewSearch(run, c, lab, o.Hooks)
	s.check(err)
	err = search.Run(ctx)
	path, _ := filepath.Abs(c.Path)
	s.check(o.Store.Save(ctx, run, store.Setup{Path: path, Source: string(c.Source)}, nil))
	return searched{Run: run}, err
}

func (s *sim) connect(_ context.Context, c *campaign.Campaign, _ engine.Connection) (experiment.Lab, func(), error) {
	return simlab.New(c, s), func() {}, nil
}

func (s *sim) calibrator(*campaign.Campaign) *experiment.Calibrator {
	if s.isRemote {
		return nil
	}
	const idle = 25 * time.Millisecond
	calibrate := func() experiment.Calibration {
		return experiment.Calibration{Wall: time.Duration(s.load * float64(idle)), Idle: idle}
	}
	if s.host != nil {
		return experiment.CalibratorOf(calibrate, s.host)
	}
	return experiment.CalibratorOf(calibrate, nil)
}

func (s *sim) campaign() *campaign.Campaign {
	text := fmt.Sprintf("target: ${TARGET}\n%s", s.text)
	c, err := campaign.Parse(s.path, []byte(text), campaign.Options{Only: s.options.Only, Env: map[string]string{"TARGET": s.target, "SESSION": "sid=0123456789"}})
	s.check(err)
	c.Requests, c.Time = s.requests, s.limit
	return c
}

func (s *sim) try(pins bool) (*result.Gate, error) {
	time.Sleep(2 * time.Millisecond) // the store orders events by their millisecond
	s.options.Seed += 2
	o := s.options
	o.Pin = pins
	return runOn(s.Context(), s, s.campaign(), o)
}

func (s *sim) pin() *result.Gate {
	s.Helper()
	g, err := s.try(true)
	s.check(err)
	return g
}

func (s *sim) change(rules ...rule) { s.rules = append(s.rules, rules...) }

// gate runs one, and checks its verdict.
func (s *sim) gate(verdict string) *result.Gate {
	s.Helper()
	g, err := s.try(false)
	if g == nil {
		s.Fatal(err)
	}
	if g.Verdict != verdict {
		s.Fatalf("got %s, want %s: %s", g.Verdict, verdict, outline(g))
	}
	return g
}

func outline(g *result.Gate) string {
	text := g.Reason
	for _, c := range g.Cases {
		text += fmt.Sprintf("\n  %s %s %s, %s (%.1f to %.1f ms): %s", c.Verdict, c.State, c.Kind, c.Endpoint, c.Before, c.After, c.Reason)
	}
	return text + fmt.Sprint("\n", g.Warnings)
}

// want returns the case of an endpoint that has a state and a part of a reason.
func (s *sim) want(g *result.Gate, endpoint, state, reason string) result.Case {
	s.Helper()
	i := slices.IndexFunc(g.Cases, func(c result.Case) bool {
		return c.Endpoint == endpoint && c.State == state && strings.Contains(c.Reason, reason)
	})
	if i < 0 {
		s.Fatalf("no case of %s is %s with %q: %s", endpoint, state, reason, outline(g))
	}
	return g.Cases[i]
}

func (s *sim) accept(id, run string) result.Acceptance {
	s.Helper()
	time.Sleep(2 * time.Millisecond)
	a, err := Accept(s.Context(), s.options.Store, AcceptOptions{Finding: id, Run: run, Why: "planned", File: s.options.File})
	s.check(err)
	return a
}

// acceptAll accepts every case that did not pass.
func (s *sim) acceptAll(g *result.Gate) {
	s.Helper()
	for _, c := range g.Cases {
		if c.Verdict != result.Pass {
			s.accept(c.Finding, g.Run)
		}
	}
}
