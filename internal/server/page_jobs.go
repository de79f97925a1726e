package server

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
)

// jobPage shows a job until it has a result to show in its place.
func (s *Server) jobPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	job, err := s.db.Job(r.Context(), r.PathValue("id"))
	hasResult := job.Active() || job.Status == result.Done
	switch {
	case hasResult && job.Comparison != "":
		return page{redirect: "/comparisons/" + job.Comparison}, nil
	case hasResult && job.Run != "":
		return page{redirect: "/runs/" + job.Run}, nil
	}
	return page{template: "job-page", data: job, Title: job.Campaign + ", job " + job.ID, Tab: "/jobs", Live: job.Active()}, err
}

// progress is how far a job has come, from 0 to 1: by the requests or the time of its runs, whichever will end first.
func progress(job result.Job) float64 {
	p := job.Progress
	share := float64(p.Requests) / float64(max(1, p.Limit))
	if spent := time.Since(job.Started).Seconds(); p.Runs == 1 && spent > 0 {
		share = max(share, spent/(spent+p.SecondsLeft))
	}
	return (float64(p.Run-1) + min(1, share)) / float64(max(1, p.Runs))
}

func (s *Server) postLaunch(_ http.ResponseWriter, r *http.Request) (page, error) {
	var job result.Job
	launch, err := readLaunch(r)
	if err == nil {
		job, err = s.service.Launch(r.Context(), launch)
	}
	if err != nil {
		return s.campaignWith(r, launchForm{Values: r.PostForm, Error: err}, launchForm{})
	}
	return page{redirect: "/jobs/" + job.ID}, nil
}

func (s *Server) postSchedule(_ http.ResponseWriter, r *http.Request) (page, error) {
	launch, err := readLaunch(r)
	if err == nil {
		_, err = s.service.AddSchedule(r.Context(), result.Timetable{Launch: launch, Cron: typed(r, "cron"), Zone: typed(r, "zone")})
	}
	if err != nil {
		return s.campaignWith(r, launchForm{}, launchForm{Values: r.PostForm, Error: err})
	}
	return page{redirect: campaignLink(launch.Campaign)}, nil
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
		l.Kind, l.Pin = result.GateJob, true
	}
	return l, err
}

func typed(r *http.Request, name string) string { return strings.TrimSpace(r.PostFormValue(name)) }

func (s *Server) postCancellation(_ http.ResponseWriter, r *http.Request) (page, error) {
	_, err := s.service.Cancel(r.Context(), r.PathValue("id"))
	return back(r), err
}

func (s *Server) postScheduleDeletion(_ http.ResponseWriter, r *http.Request) (page, error) {
	return back(r), s.db.DeleteSchedule(r.Context(), r.PathValue("id"))
}
