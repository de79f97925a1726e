package server

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	runs, _, runsErr := s.db.ListRuns(ctx, store.Filter{Campaign: name, Limit: shownRuns})
	schedules, _, schedulesErr := s.db.Schedules(ctx, store.Filter{Campaign: name})
	if schedule.Values == nil {
		schedule.Values = url.Values{"kind": {result.RunJob}, "cron": {"30 2 * * *"}}
		if campaign.Gate != nil {
			schedule.Set("kind", result.GateJob)
		}
	}
	data := map[string]any{"Standing": campaign, "Runs": runs, "Schedules": schedules, "Launch": launch, "Schedule": schedule}
	p = page{template: "campaign-page", data: data, Title: name, Tab: "/", Live: len(campaign.Active) > 0}
	if refusal := cmp.Or(launch.Error, schedule.Error); refusal != nil {
		p.status, p.Live = statusOf(refusal), false
	}
	return p, cmp.Or(err, runsErr, schedulesErr)
}

// editor is the form of a campaign's source.
type editor struct {
	result.Campaign
	IsNew    bool
	Problems []problemAt
}

// problemAt is one thing that is wrong with a campaign. Line is 0 if it has none.
type problemAt struct {
	Line int
	Text string
}

// Gutter numbers the source's lines and some to come, and says of each whether it has a problem.
func (e editor) Gutter() map[int]bool {
	const spare = 100
	lines := map[int]bool{}
	for n := range strings.Count(e.Source, "\n") + spare {
		lines[n+1] = false
	}
	for _, p := range e.Problems {
		if p.Line > 0 {
			lines[p.Line] = true
		}
	}
	return lines
}

// Rows is the height of the form in a browser that cannot fit it to its text.
func (e editor) Rows() int { return strings.Count(e.Source, "\n") + 10 }

func (e editor) page(status int) page {
	return page{template: "editor-page", data: e, status: status, Title: cmp.Or(e.Name, "Add a campaign"), Tab: "/"}
}

func addCampaignPage(http.ResponseWriter, *http.Request) (page, error) {
	return editor{IsNew: true}.page(http.StatusOK), nil
}

func (s *Server) editCampaignPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	c, err := s.service.Campaign(r.Context(), r.PathValue("name"))
	return editor{Campaign: c}.page(http.StatusOK), err
}

// located matches a line of an error that names a line of a campaign.
var located = regexp.MustCompile(`^[^:]*\.yaml:(\d+): (.*)`)

// postCampaign adds or edits a campaign. If that fails for whatever reason, the form comes back with all that was typed.
func (s *Server) postCampaign(_ http.ResponseWriter, r *http.Request) (page, error) {
	e, save := editor{IsNew: r.PathValue("name") == ""}, s.service.EditCampaign
	if e.IsNew {
		save = s.service.AddCampaign
	}
	e.Name, e.Source = cmp.Or(r.PathValue("name"), typed(r, "name")), strings.ReplaceAll(r.PostFormValue("source"), "\r\n", "\n")
	saved, err := save(r.Context(), e.Name, e.Source)
	if err == nil {
		return page{redirect: campaignLink(saved.Name)}, nil
	}
	for text := range strings.Lines(err.Error()) {
		p := problemAt{Text: text}
		if parts := located.FindStringSubmatch(text); parts != nil {
			p.Line, _ = strconv.Atoi(parts[1]) // it is all digits
			p.Text = parts[2]
		}
		e.Problems = append(e.Problems, p)
	}
	return e.page(statusOf(err)), nil
}

func (s *Server) postCampaignDeletion(_ http.ResponseWriter, r *http.Request) (page, error) {
	return page{redirect: "/"}, s.service.DeleteCampaign(r.Context(), r.PathValue("name"))
}
