package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// So many findings fit on the first screen, and so many cases on a campaign's card.
const shownNews, shownTroubles = 12, 3

// standing is a campaign on the first screen.
type standing struct {
	result.Overview
	// Gate is the latest, or nil.
	Gate *result.Gate
	// Failed is the latest job if that failed and nothing has run since, so that an older verdict is not taken for last night's.
	Failed *result.Job
	// Troubles are the cases that kept the latest gate from passing, with those last that have been dealt with.
	Troubles []trouble
}

// trouble is a case that did not pass.
type trouble struct {
	result.Case
	// Since is result.Accepted or result.Fixed if that has happened since the gate, and else empty.
	Since string
}

// What is the matter with a campaign, most urgent first.
const (
	regressed = iota
	failed
	inconclusive
	calm
)

func (c standing) concern() int {
	switch {
	case c.Gate != nil && c.Gate.Verdict == result.Regression && !c.IsSettled():
		return regressed
	case c.Failed != nil:
		return failed
	case c.Gate != nil && c.Gate.Verdict == result.Inconclusive, c.LastRun != nil && c.LastRun.Status == result.Inconclusive:
		return inconclusive
	}
	return calm
}

// IsSettled reports whether every case that kept the latest gate from passing has been accepted or fixed since.
func (c standing) IsSettled() bool { return len(c.Troubles) > 0 && c.Troubles[0].Since != "" }

// FirstTroubles are those that fit on a campaign's card.
func (c standing) FirstTroubles() []trouble { return c.Troubles[:min(len(c.Troubles), shownTroubles)] }

func (s *Server) troubles(ctx context.Context, gate *result.Gate) ([]trouble, error) {
	if gate == nil || gate.Verdict == result.Pass {
		return nil, nil
	}
	acceptances, err := s.db.Acceptances(ctx, gate.Campaign)
	fixes, fixesErr := s.db.Fixes(ctx, gate.Campaign, gate.Started)
	since := map[string]string{}
	for _, a := range acceptances {
		if a.Accepted.After(gate.Started) {
			since[a.Finding] = result.Accepted
		}
	}
	for _, fix := range fixes {
		since[fix.Finding] = result.Fixed
	}
	var all []trouble
	for _, c := range gate.Cases {
		if c.Verdict == gate.Verdict {
			all = append(all, trouble{c, since[c.Finding]})
		}
	}
	slices.SortStableFunc(all, func(a, b trouble) int { return cmp.Compare(a.Since, b.Since) })
	return all, cmp.Or(err, fixesErr)
}

// States are the keys of Findings, in order.
func (standing) States() []string { return result.States }

func (s *Server) standing(ctx context.Context, o result.Overview) (c standing, err error) {
	c.Overview = o
	if len(o.Verdicts) > 0 {
		if c.Gate, err = s.db.Gate(ctx, o.Verdicts[0].Run); err != nil {
			return c, err
		}
	}
	if c.Troubles, err = s.troubles(ctx, c.Gate); err != nil {
		return c, err
	}
	if o.LastRun != nil {
		if o.LastRun.Status, err = s.shownStatus(ctx, o.LastRun.ID, o.LastRun.Status); err != nil {
			return c, err
		}
	}
	jobs, _, err := s.db.Jobs(ctx, store.Filter{Campaign: o.Name, Limit: 1})
	if len(jobs) > 0 && jobs[0].Status == result.Failed && (o.LastRun == nil || o.LastRun.Started.Before(jobs[0].Finished)) {
		c.Failed = &jobs[0]
	}
	return c, err
}

func (s *Server) overviewPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	overviews, err := s.service.Overview(r.Context())
	if err != nil {
		return page{}, err
	}
	isDeleted := map[string]bool{}
	for _, o := range overviews {
		isDeleted[o.Name] = o.Deleted
	}
	overviews = slices.DeleteFunc(overviews, func(o result.Overview) bool { return o.Deleted })
	campaigns, isLive := make([]standing, len(overviews)), false
	for i, o := range overviews {
		if campaigns[i], err = s.standing(r.Context(), o); err != nil {
			return page{}, err
		}
		isLive = isLive || len(o.Active) > 0
	}
	slices.SortStableFunc(campaigns, func(a, b standing) int { return cmp.Compare(a.concern(), b.concern()) })
	news, _, err := s.db.Findings(r.Context(), store.Filter{States: []string{result.Worse, result.New}})
	news = slices.DeleteFunc(news, func(f result.Tracked) bool { return isDeleted[f.Campaign] })
	title := headline(campaigns, len(news))
	data := map[string]any{"Headline": title, "Campaigns": campaigns, "News": news[:min(len(news), shownNews)], "IsCut": len(news) > shownNews}
	return page{template: "overview-page", data: data, Title: title, Tab: "/", Live: isLive}, err
}

// headline says the most urgent thing about campaigns that are in the order of their concern.
func headline(campaigns []standing, news int) string {
	if len(campaigns) == 0 {
		return "No campaigns yet"
	}
	who, concern := campaigns[0].Name, campaigns[0].concern()
	if n := len(slices.DeleteFunc(slices.Clone(campaigns), func(c standing) bool { return c.concern() != concern })); n > 1 {
		who = phrase.Count(n, "campaign")
	}
	switch {
	case concern == regressed:
		return "A regression in " + who
	case concern == failed:
		return "The last job failed in " + who
	case concern == inconclusive:
		return "No clear result in " + who
	case news > 0:
		return phrase.Count(news, "new finding")
	case !slices.ContainsFunc(campaigns, func(c standing) bool { return c.LastRun != nil }):
		return "Nothing has run yet"
	}
	return "Nothing new"
}
