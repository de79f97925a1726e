package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// shownRuns are listed on a campaign's page.
const shownRuns = 8

func campaignLink(name string) string { return "/campaigns/" + url.PathEscape(name) }

// launchForm is the form of a launch or a schedule, with what was typed into it if that was refused.
type launchForm struct {
	url.Values
	Error error
	// HasBaseline says that a gate has something to judge against.
	HasBaseline bool
}

// Strategies are those to choose from.
func (launchForm) Strategies() []string { return engine.Strategies() }

func (s *Server) campaignPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	return s.campaignWith(r, launchForm{}, launchForm{})
}

func (s *Server) campaignWith(r *http.Request, launch, schedule launchForm) (p page, err error) {
	ctx, name := r.Context(), r.PathValue("name")
	all, err := s.service.Overview(ctx)
	i := slices.IndexFunc(all, func(o result.Overview) bool { return o.Name == name })
	if i < 0 {
		return p, cmp.Or(err, store.Refuse(store.ErrNotFound, "there is no campaign %q", name))
	}
	campaign, err := s.standing(ctx, all[i])
	runs, _, runsErr := s.listRuns(ctx, store.Filter{Campaign: name, Limit: shownRuns})
	schedules, _, schedulesErr := s.db.Schedules(ctx, store.Filter{Campaign: name})
	baseline, baselineErr := s.db.Baseline(ctx, name)
	launch.HasBaseline, schedule.HasBaseline = baseline != nil, baseline != nil
	if schedule.Values == nil {
		schedule.Values = url.Values{"kind": {result.RunJob}, "cron": {"30 2 * * *"}}
		if schedule.HasBaseline {
			schedule.Set("kind", result.GateJob)
		}
	}
	data := map[string]any{"Standing": campaign, "Runs": runs, "Schedules": schedules, "Launch": launch, "Schedule": schedule}
	p = page{template: "campaign-page", data: data, Title: name, Tab: "/", Live: len(campaign.Active) > 0}
	if refusal := cmp.Or(launch.Error, schedule.Error); refusal != nil {
		p.status, p.Live = statusOf(refusal), false
	}
	return p, cmp.Or(err, runsErr, schedulesErr, baselineErr)
}

func (s *Server) postCampaignDeletion(_ http.ResponseWriter, r *http.Request) (page, error) {
	return page{redirect: "/"}, unless(store.ErrNotFound, s.service.DeleteCampaign(r.Context(), r.PathValue("name")))
}
