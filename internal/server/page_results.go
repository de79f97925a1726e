package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gaprof/gaprof/internal/explain/lag"
	"github.com/gaprof/gaprof/internal/report/html"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// runView returns a run with what is stored beside it.
func (s *Server) runView(ctx context.Context, id string) (view html.Run, err error) {
	if view.Run, _, err = s.db.Run(ctx, id); err != nil {
		return view, err
	}
	if view.Status, err = s.shownStatus(ctx, view.ID, view.Status); err != nil {
		return view, err
	}
	view.Link = "/runs/" + view.ID
	view.FindingLink = view.Link + "/findings/"
	if view.Gate, err = s.db.ResolvedGate(ctx, view.ID); err != nil {
		return view, err
	}
	return view, cmp.Or(s.db.AddExplanations(ctx, view.Run), s.db.AddResolutions(ctx, view.Run))
}

// jobOf returns the job of a run or a comparison. It is the zero job for one that the command line made.
func (s *Server) jobOf(ctx context.Context, id string) (result.Job, error) {
	job, err := s.db.Job(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return job, nil
	}
	return job, err
}

func (s *Server) runPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	run, err := s.runView(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	job, err := s.jobOf(r.Context(), run.ID)
	return page{
		template: "run-page", data: map[string]any{"Run": run, "Job": job},
		Title: run.Campaign + ", run " + run.ID, Tab: "/runs", Live: job.Active() || run.Status == result.Running,
	}, err
}

func (s *Server) downloadReport(w http.ResponseWriter, r *http.Request) (page, error) {
	run, err := s.runView(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	var file bytes.Buffer
	if err := html.Report(&file, run.Run, run.Gate); err != nil {
		return page{}, err
	}
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="gaprof-%s.html"`, run.ID))
	_, _ = file.WriteTo(w) // fails only if the client has gone
	return page{}, nil
}

// findingPage shows a finding as one run saw it: by default, the latest that did.
func (s *Server) findingPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	tracked, err := s.db.Finding(r.Context(), r.PathValue("finding"))
	if err != nil {
		return page{}, err
	}
	run, err := s.runView(r.Context(), cmp.Or(r.PathValue("id"), tracked.LastRun))
	if err != nil {
		return page{}, err
	}
	finding := run.Page(tracked.ID)
	if finding == nil {
		return page{}, store.Refuse(store.ErrNotFound, "run %s has no finding %q", run.ID, tracked.ID)
	}
	data := map[string]any{"Finding": finding, "Tracked": tracked}
	return page{template: "finding-page", data: data, Title: cmp.Or(tracked.Method, tracked.Endpoint), Tab: "/findings"}, nil
}

// acceptForm names a case as one run shows it. File is the baseline of that run's gate, if it was a file.
type acceptForm struct{ ID, Run, File string }

func newAcceptForm(id, run string, gate *result.Gate) acceptForm {
	if gate == nil {
		return acceptForm{ID: id, Run: run}
	}
	return acceptForm{id, run, gate.File}
}

func (s *Server) postAcceptance(_ http.ResponseWriter, r *http.Request) (page, error) {
	_, err := s.service.Accept(r.Context(), r.PathValue("finding"), r.PostFormValue("run"), r.PostFormValue("why"))
	if err == nil {
		return back(r), nil
	}
	data := map[string]any{"ID": r.PathValue("finding"), "Form": r.PostForm, "Back": formPage(r), "Error": err}
	return page{template: "refused-acceptance-page", data: data, status: statusOf(err), Title: "Not accepted", Tab: "/findings"}, nil
}

func (s *Server) postWithdrawal(_ http.ResponseWriter, r *http.Request) (page, error) {
	_, err := s.service.Withdraw(r.Context(), r.PathValue("finding"))
	return back(r), unless(store.ErrNotFound, err)
}

func (s *Server) comparisonPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	c, err := s.db.Comparison(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	if c.Status, err = s.shownStatus(r.Context(), c.ID, c.Status); err != nil {
		return page{}, err
	}
	job, err := s.jobOf(r.Context(), c.ID)
	return page{
		template: "comparison-page", data: map[string]any{"Comparison": c, "Job": job},
		Title: c.Campaign + ", comparison " + c.ID, Tab: "/comparisons", Live: job.Active() || c.Status == result.Running,
	}, err
}

// lagRuns are two weeks of nights.
const lagRuns = 14

func (s *Server) lagPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	name := r.PathValue("name")
	listed, _, err := s.db.ListRuns(r.Context(), store.Filter{Campaign: name, Limit: lagRuns})
	if len(listed) == 0 {
		return page{}, cmp.Or(err, store.Refuse(store.ErrNotFound, "the campaign %q has no run", name))
	}
	sum, runs := &result.Run{}, make([]*result.Run, len(listed))
	for i, l := range listed {
		if runs[i], _, err = s.db.Run(r.Context(), l.ID); err != nil {
			return page{}, err
		}
		// If any run is sampled, the sum is an estimate.
		if source := runs[i].Source; source != nil && source.Sampled {
			sum.Source = source
		}
		sum.Findings = append(sum.Findings, runs[i].Findings...)
	}
	sum.Lag = lag.Across(runs)
	data := map[string]any{"Name": name, "Runs": len(runs), "Lag": html.Run{Run: sum, FindingLink: "/findings/"}.LagView()}
	return page{template: "lag-page", data: data, Title: name + ", where the time goes", Tab: "/"}, nil
}
