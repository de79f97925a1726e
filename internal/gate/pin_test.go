package gate

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
)

func TestAPinOfSomeRoutesKeepsTheOthers(t *testing.T) {
	s := newSim(t, deep)
	s.pin()
	s.change(when("/a?", 40))
	s.options.Only = []string{"/a"}
	s.pin()
	s.options.Only = nil
	s.gate(result.Pass)
	s.change(when("/b?", 100), when("mode=m6&", 100))
	g := s.gate(result.Regression)
	s.want(g, "GET /b", result.Worse, "times as long")
	if !slices.ContainsFunc(g.Cases, func(c result.Case) bool { return c.Endpoint == "GET /search" && c.Verdict == result.Regression }) {
		t.Error(outline(g))
	}
}

func TestAPinSaysWhatItNoLongerWatches(t *testing.T) {
	s := newSim(t)
	s.pin()
	s.text = strings.Replace(s.text, "/b,", "/d,", 1)
	if g := s.pin(); !strings.Contains(outline(g), "watched GET /b, and this one does not") {
		t.Error(outline(g))
	}
}

func TestAPinKeepsTheBaselineOfAnotherAppWithItsName(t *testing.T) {
	s := newSim(t)
	s.pin()
	s.target = "http://preview.invalid"
	if g := s.pin(); !strings.Contains(outline(g), "replaces the baseline") {
		t.Error(outline(g))
	}
	s.path, s.target = "crm/campaign.yaml", "http://crm.invalid"
	if _, err := s.try(true); !fault.IsInput(err) || !strings.Contains(err.Error(), "shop/campaign.yaml") {
		t.Fatalf("got %v", err)
	}
	s.options.Replace = true
	s.pin()
}

func TestAPinRefusesAtOnceABudgetThatCannotSuffice(t *testing.T) {
	s := newSim(t, func(string, url.Values, *reply) { t.Error("a request was sent") })
	s.requests = 10
	if _, err := s.try(true); !fault.IsInput(err) || !strings.Contains(err.Error(), "at least 16 requests") {
		t.Errorf("got %v", err)
	}
}

// editFile pins in a file, and returns a function that changes what it holds.
func (s *sim) editFile() func(func(*baseline.Baseline)) {
	s.options.File = s.TempDir() + "/baseline.json"
	s.pin()
	return func(edit func(*baseline.Baseline)) {
		base, err := baseline.ReadFile(s.options.File)
		s.check(err)
		edit(base)
		s.check(base.WriteFile(s.options.File))
	}
}

func TestACauseThatThePinMissedIsNoRegression(t *testing.T) {
	s := newSim(t, deep)
	edit := s.editFile()
	edit(func(b *baseline.Baseline) {
		b.Cases = slices.DeleteFunc(b.Cases, func(c baseline.Case) bool { return c.Cause != nil })
	})
	s.want(s.gate(result.Pass), "GET /search", result.Known, "already took")
	edit(func(b *baseline.Baseline) {
		b.Tried = slices.DeleteFunc(b.Tried, func(p baseline.Probe) bool { return strings.Contains(p.Requests[0].Values, "deep") })
	})
	s.want(s.gate(result.Inconclusive), "GET /search", result.New, "no request that shows")
}

func TestABaselineWithOnlyTheFieldsOfTheFirstReleaseStillGates(t *testing.T) {
	s := newSim(t, deep)
	s.editFile()(func(b *baseline.Baseline) {
		strip := func(probes []baseline.Probe) {
			for i, p := range probes {
				probes[i] = baseline.Probe{Requests: p.Requests, Outcome: p.Outcome, Status: p.Status, Cost: judging.Cost{N: p.Cost.N, LowMS: p.Cost.LowMS, MedianMS: p.Cost.MedianMS}}
			}
		}
		b.YardstickMS = 25
		strip(b.Tried)
		for _, c := range b.Cases {
			strip(c.Probes)
		}
	})
	s.gate(result.Pass)
	s.load = 2.5
	s.want(s.gate(result.Inconclusive), "GET /search", result.Known, "busier")
	s.load, s.rules = 1, []rule{everything(`{"items":[]}`)}
	s.want(s.gate(result.Inconclusive), "GET /search", result.Known, "only empty lists")
	s.rules = []rule{deep, deep}
	s.gate(result.Regression)
}
