package gate

import (
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
)

func (s *sim) withdraw(id string) {
	s.Helper()
	_, err := Withdraw(s.Context(), s.options.Store, AcceptOptions{Finding: id, File: s.options.File})
	s.check(err)
}

func TestAcceptTakesTheCostOfTheRunThatWasShownAndCanBeWithdrawn(t *testing.T) {
	for _, file := range []string{"", "baseline.json"} {
		t.Run(file, func(t *testing.T) {
			s := newSim(t, when("mode=deep&", 30))
			if file != "" {
				s.options.File = t.TempDir() + "/" + file
			}
			s.pin()
			s.rules = []rule{when("mode=deep&", 75)}
			shown := s.gate(result.Regression)
			s.rules = []rule{when("mode=deep&", 634)}
			s.gate(result.Regression)
			id := shown.Cases[0].Finding
			if a := s.accept(id, shown.Run); a.MS != shown.Cases[0].After || a.Note != "" {
				t.Errorf("got %+v", a)
			}
			s.gate(result.Regression)
			s.rules = []rule{when("mode=deep&", 75)}
			s.want(s.gate(result.Pass), "GET /search", result.Accepted, "planned")
			s.withdraw(id)
			s.want(s.gate(result.Regression), "GET /search", result.Worse, "")
		})
	}
}

func TestWhateverFailsAGateCanBeAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		change  func() rule
		verdict string
	}{
		"a new finding": {func() rule { return deep }, result.Regression},
		"an endpoint":   {func() rule { return when("/b?", 100) }, result.Regression},
		"stalls":        {func() rule { return stalling(0.33) }, result.Regression},
		"a cold cache":  {func() rule { return cold(80) }, result.Inconclusive},
		"errors":        {func() rule { return failing("n=100&", 500) }, result.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.pin()
			s.change(c.change())
			g := s.gate(c.verdict)
			s.acceptAll(g)
			s.gate(result.Pass)
			for _, failed := range g.Cases {
				if failed.Verdict != result.Pass {
					s.withdraw(failed.Finding)
				}
			}
			s.gate(c.verdict)
		})
	}
}

func TestAnAcceptedColdCacheHidesNoOtherCause(t *testing.T) {
	s := newSim(t)
	s.pin()
	s.change(cold(80))
	s.acceptAll(s.gate(result.Inconclusive))
	s.change(when("/c?n=1&", 100))
	s.gate(result.Regression)
}

func TestAcceptInTheDatabaseSaysThatTheFileHasToChangeToo(t *testing.T) {
	s := newSim(t)
	s.editFile()
	s.change(deep)
	g := s.gate(result.Regression)
	s.options.File = ""
	if a := s.accept(g.Cases[0].Finding, ""); !strings.Contains(a.Note, "--run "+g.Run+" --why TEXT --baseline "+g.File) {
		t.Errorf("got %+v", a)
	}
}

func TestAFindingOfAPlainRunIsAcceptedWithoutTheCampaignsVariables(t *testing.T) {
	s := newSim(t)
	s.text += "auth: {headers: {Cookie: \"${SESSION}\"}}\n"
	s.pin()
	s.change(deep)
	run, err := s.search(t.Context(), s.campaign(), engine.Options{ID: "plain", Store: s.options.Store}, func(*result.Run, experiment.Lab) error { return nil })
	s.check(err)
	s.accept(run.Findings[0].ID, "")
	s.want(s.gate(result.Pass), "GET /search", result.Accepted, "planned")
}

func TestANoteIsPinnedAndAcceptedByItsID(t *testing.T) {
	perRow := 0.5
	s := newSim(t, func(path string, query url.Values, r *reply) {
		if n, _ := strconv.Atoi(query.Get("n")); path == "/b" && n > 0 {
			r.ms, r.body = 1+perRow*float64(n), rows(10*n)
		}
	})
	pinned := s.pin()
	run, _, err := s.options.Store.Run(t.Context(), pinned.Run)
	s.check(err)
	if len(run.Notes) == 0 || !strings.Contains(outline(pinned), result.Proportional) {
		t.Fatalf("the notes are %+v, and the pin %s", run.Notes, outline(pinned))
	}
	perRow = 1.1
	g := s.gate(result.Regression)
	if c := s.want(g, "GET /b", result.Worse, ""); c.Finding != run.Notes[0].ID {
		t.Errorf("got %+v for the note %s", c, run.Notes[0].ID)
	}
	s.acceptAll(g)
	s.gate(result.Pass)
}
