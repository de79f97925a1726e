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

// recentJobs reach past the checks of someone who is mending a campaign.
const recentJobs = 20

// standing is a campaign on the first screen.
type standing struct {
	result.Overview
	// Gate is the latest, or nil.
	Gate *result.Gate
	// Failed is the latest job if that failed and nothing has run since, so that an older verdict is not taken for last night's.
	Failed *result.Job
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
func (c standing) IsSettled() bool {
	troubles := c.Troubles()
	return len(troubles) > 0 && troubles[0].Resolution != nil
}

// Troubles returns the first cases that kept the latest gate from passing. Those that have been dealt with come last.
func (c standing) Troubles() []result.Case {
	var open, resolved []result.Case
	for _, one := range c.Gate.Cases {
		switch {
		case one.Verdict != c.Gate.Verdict || one.Verdict == result.Pass:
		case one.Resolution == nil:
			open = append(open, one)
		default:
			resolved = append(resolved, one)
		}
	}
	all := slices.Concat(open, resolved)
	return all[:min(len(all), shownTroubles)]
}

// States are the keys of Findings, in order.
func (standing) States() []string { return result.States }

func (s *Server) standing(ctx context.Context, o result.Overview) (c standing, err error) {
	c.Overview = o
	if len(o.Verdicts) > 0 {
		if c.Gate, err = s.db.ResolvedGate(ctx, o.Verdicts[0].Run); err != nil {
			return c, err
		}
	}
	if o.LastRun != nil {
		if o.LastRun.Status, err = s.shownStatus(ctx, o.LastRun.ID, o.LastRun.Status); err != nil {
			return c, err
		}
	}
	jobs, _, err := s.db.Jobs(ctx, store.Filter{Campaign: o.Name, Limit: recentJobs})
	// A check that goes well says nothing of a gate that failed before it.
	jobs = slices.DeleteFunc(jobs, func(j result.Job) bool { return j.Kind == result.CheckJob || j.Kind == result.CrawlJob })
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
