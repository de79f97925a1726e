package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
)

// simHost has two processors on its own clock. As on a recorded cloud machine, each is shared in spells of its own, which slow a tight loop 1.9 times.
type simHost struct {
	rng *rand.Rand
	now time.Time
	// calmFor and sharedFor are the mean lengths of the spells.
	calmFor, sharedFor time.Duration
	// sensitivity is how much of that slowdown the app feels: 0 for a hash, and 1 for a tight loop.
	sensitivity float64
	isShared    [2]bool
	until       [2]time.Time
}

func newSimHost(seed uint64, sensitivity float64) *simHost {
	return &simHost{rng: rand.New(rand.NewPCG(seed, 7)), calmFor: 300 * time.Millisecond, sharedFor: 400 * time.Millisecond, sensitivity: sensitivity}
}

// spell shares both cores for some time from now.
func (h *simHost) spell(d time.Duration) {
	h.isShared, h.until = [2]bool{true, true}, [2]time.Time{h.now.Add(d), h.now.Add(d)}
}

func (h *simHost) slowdown(processor int) float64 {
	for !h.until[processor].After(h.now) {
		h.isShared[processor] = !h.isShared[processor]
		mean := map[bool]time.Duration{false: h.calmFor, true: h.sharedFor}[h.isShared[processor]]
		h.until[processor] = h.until[processor].Add(time.Duration(h.rng.ExpFloat64() * float64(mean)))
	}
	if h.isShared[processor] {
		return 1.9
	}
	return 1
}

// work returns how long something takes on one of the processors.
func (h *simHost) work(d time.Duration) time.Duration {
	started, processor := h.now, h.rng.IntN(2)
	for ; d > 0; d -= time.Millisecond {
		h.now = h.now.Add(time.Duration(float64(min(d, time.Millisecond)) * (1 + h.sensitivity*(h.slowdown(processor)-1))))
	}
	return h.now.Sub(started)
}

func (h *simHost) Sharing() result.Sharing {
	a, b := 0.2*h.slowdown(0), 0.2*h.slowdown(1)
	return result.Sharing{Least: min(a, b), Most: max(a, b)}
}

func (h *simHost) Now() time.Time { return h.now }

func (h *simHost) Sleep(_ context.Context, d time.Duration) error {
	h.now = h.now.Add(d)
	return nil
}

// spellySite begins a spell of shared cores whenever the cases are about to be measured.
type spellySite struct {
	*sim
	spell time.Duration
}

func (s spellySite) connect(ctx context.Context, c *campaign.Campaign, how engine.Connection) (experiment.Lab, func(), error) {
	s.host.spell(s.spell)
	return s.sim.connect(ctx, c, how)
}

func (s *sim) pinInASpell(d time.Duration) *result.Gate {
	o := s.options
	o.Pin = true
	g, err := runOn(s.Context(), spellySite{s, d}, s.campaign(), o)
	s.check(err)
	return g
}

func TestNeighboursDecideNoVerdict(t *testing.T) {
	for seed, sensitivity := range []float64{0, 0.5, 1} {
		t.Run(fmt.Sprint(sensitivity), func(t *testing.T) {
			s := newSim(t, deep)
			s.host = newSimHost(uint64(seed), sensitivity)
			s.pinInASpell(10 * time.Second)
			s.gate(result.Pass)
			s.host.spell(10 * time.Second)
			s.gate(result.Pass)
			s.change(deep)
			s.want(s.gate(result.Regression), "GET /search", result.Worse, "times as long")
		})
	}
}

func TestASpellThatOutlastsThePinMakesNoPass(t *testing.T) {
	s := newSim(t, deep)
	s.host = newSimHost(1, 1)
	if g := s.pinInASpell(time.Hour); !strings.Contains(outline(g), "the cores were shared") {
		t.Error(outline(g))
	}
	s.host.spell(0)
	s.gate(result.Pass)
	s.change(deep)
	g, err := s.try(false)
	s.check(err)
	if v := s.want(g, "GET /search", result.Known, "may hide a regression"); v.Verdict != result.Inconclusive {
		t.Error(outline(g))
	}
}

func TestASpellThatOutlastsAGateRunMakesNoRegression(t *testing.T) {
	s := newSim(t, deep)
	s.host = newSimHost(1, 1)
	s.pin()
	s.host.spell(time.Hour)
	s.want(s.gate(result.Inconclusive), "GET /search", result.Known, "slower or busier")
}
