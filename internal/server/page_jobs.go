package server

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// jobPage shows a job until it has a run, a comparison or a draft to show in its place.
func (s *Server) jobPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	job, err := s.db.Job(r.Context(), r.PathValue("id"))
	hasResult := job.Active() || job.Status == result.Done
	switch {
	case hasResult && job.Comparison != "":
		return page{redirect: "/comparisons/" + job.Comparison}, nil
	case hasResult && job.Run != "":
		return page{redirect: "/runs/" + job.Run}, nil
	case job.Draft != nil:
		return s.draftEditor(*job.Draft).page(http.StatusOK), nil
	case job.Kind == result.CrawlJob && job.Status == result.Failed:
		return s.failedCrawlPage(job), nil
	case err != nil:
		return page{}, err
	}
	view := jobView{Job: job}
	if _, err = s.service.Campaign(r.Context(), job.Campaign); err == nil {
		view.CanLaunch = true
	}
	return page{template: "job-page", data: view, Title: job.Campaign + ", job " + job.ID, Tab: "/jobs", Live: job.Active()}, nil
}

// jobView is the page of a job.
type jobView struct {
	result.Job
	// CanLaunch says that the server still has the job's campaign.
	CanLaunch bool
}

// Working counts the endpoints that a check has found to respond.
func (j jobView) Working() (n int) {
	for _, e := range j.Check.Endpoints {
		if e.Verdict == result.Working || e.Verdict == result.Doubtful {
			n++
		}
	}
	return n
}

// Checked returns the endpoints of a check, with those first that need a fix.
func (j jobView) Checked() []result.Checked {
	order := []string{result.Broken, result.Blocked, result.Doubtful, result.Working}
	return slices.SortedStableFunc(slices.Values(j.Check.Endpoints), func(a, b result.Checked) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
}

// progress is how far a job has come, from 0 to 1: by the requests or the time of its runs, whichever will end first.
func progress(job result.Job) float64 {
	p := job.Progress
	var share float64
	if p.Limit > 0 { // a crawl has none
		share = float64(p.Requests) / float64(p.Limit)
	}
	if spent := time.Since(job.Started).Seconds(); p.Runs == 1 && spent > 0 {
		share = max(share, spent/(spent+p.SecondsLeft))
	}
	return (float64(p.Run-1) + min(1, share)) / float64(max(1, p.Runs))
}

func (s *Server) postLaunch(_ http.ResponseWriter, r *http.Request) (page, error) {
	var job result.Job
	launch, err := readLaunch(r)
	if err == nil {
		job, err = s.service.LaunchOnce(r.Context(), launch)
	}
	if err != nil {
		return s.refuseLaunch(r, err, launchForm{Values: r.PostForm, Error: err}, launchForm{})
	}
	return page{redirect: "/jobs/" + job.ID}, nil
}

func (s *Server) postSchedule(_ http.ResponseWriter, r *http.Request) (page, error) {
	launch, err := readLaunch(r)
	if err == nil {
		_, err = s.service.AddSchedule(r.Context(), result.Timetable{Launch: launch, Cron: typed(r, "cron"), Zone: typed(r, "zone")})
	}
	if err != nil {
		return s.refuseLaunch(r, err, launchForm{}, launchForm{Values: r.PostForm, Error: err})
	}
	return page{redirect: campaignLink(launch.Campaign)}, nil
}

// refuseLaunch shows a campaign's forms again. If the database has failed or the campaign is gone, there are no such forms.
func (s *Server) refuseLaunch(r *http.Request, why error, launch, schedule launchForm) (page, error) {
	switch {
	case errors.Is(why, store.ErrNotFound):
		return page{}, why
	case !fault.IsInput(why):
		return holdForm(r, statusOf(why), why), nil
	}
	return s.campaignWith(r, launch, schedule)
}

// readLaunch reads the fields that belong to the chosen kind. The kind "pin" is a gate that sets the baseline.
func readLaunch(r *http.Request) (l result.Launch, err error) {
	number := func(name string) int {
		n, bad := strconv.Atoi(cmp.Or(typed(r, name), "0"))
		if bad != nil {
			err = fault.Input("`%s` must be a whole number", name)
		}
		return n
	}
	l = result.Launch{Campaign: r.PathValue("name"), Kind: typed(r, "kind"), Time: typed(r, "time"), Requests: number("requests"), Seed: int64(number("seed"))}
	switch l.Kind {
	case result.RunJob:
		l.Strategy = typed(r, "strategy")
	case result.CompareJob:
		l.Runs = number("runs")
	case "pin":
		l.Kind, l.Pin, l.Replace = result.GateJob, true, typed(r, "replace") != ""
	}
	return l, err
}

func typed(r *http.Request, name string) string { return strings.TrimSpace(r.PostFormValue(name)) }

func (s *Server) postCancellation(_ http.ResponseWriter, r *http.Request) (page, error) {
	_, err := s.service.Cancel(r.Context(), r.PathValue("id"))
	return back(r), unless(store.ErrConflict, err)
}

func (s *Server) postScheduleDeletion(_ http.ResponseWriter, r *http.Request) (page, error) {
	return back(r), unless(store.ErrNotFound, s.db.DeleteSchedule(r.Context(), r.PathValue("id")))
}
