package server

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gaprof/gaprof/internal/result"
)

type (
	byName struct {
		Name string `path:"name"`
	}
	addCampaign struct {
		Name   string `json:"name,omitempty" doc:"The default is the campaign's own"`
		Source string `json:"source" doc:"The campaign's YAML"`
	}
	editCampaign struct {
		Name string `path:"name"`
		Body struct {
			Source  string    `json:"source" doc:"The campaign's YAML"`
			Updated time.Time `json:"updated,omitzero" required:"false" doc:"That of the version which was edited. If another has been saved since, the edit gets 409"`
		}
	}
	campaignList struct {
		Campaigns []result.Campaign `json:"campaigns"`
		Total
	}
	jobsQuery struct {
		Listing
		Status []string `query:"status" enum:"queued,running,done,failed,cancelled"`
	}
	jobList struct {
		Jobs []result.Job `json:"jobs"`
		Total
	}
	scheduleList struct {
		Schedules []result.Schedule `json:"schedules"`
		Total
	}
)

// jobRoutes say what is to be run, and when.
func (s *Server) jobRoutes(api huma.API) {
	route(api, "GET /campaigns", http.StatusOK, "List campaigns", func(ctx context.Context, in *Paging) (campaignList, error) {
		all, err := s.service.Campaigns(ctx)
		rest := all[min(in.Offset, len(all)):]
		return campaignList{rest[:min(in.Limit, len(rest))], Total{len(all)}}, err
	})
	route(api, "POST /campaigns", http.StatusCreated, "Add a campaign", func(ctx context.Context, in *withBody[addCampaign]) (result.Campaign, error) {
		return s.service.AddCampaign(ctx, in.Body.Name, in.Body.Source)
	})
	route(api, "GET /campaigns/{name}", http.StatusOK, "Get a campaign", func(ctx context.Context, in *byName) (result.Campaign, error) {
		return s.service.Campaign(ctx, in.Name)
	})
	route(api, "PUT /campaigns/{name}", http.StatusOK, "Edit a campaign", func(ctx context.Context, in *editCampaign) (result.Campaign, error) {
		return s.service.EditCampaign(ctx, in.Name, in.Body.Source, in.Body.Updated)
	})
	deletion(api, "DELETE /campaigns/{name}", "Delete a campaign", func(ctx context.Context, in *byName) error {
		return s.service.DeleteCampaign(ctx, in.Name)
	})

	route(api, "GET /jobs", http.StatusOK, "List jobs", func(ctx context.Context, in *jobsQuery) (jobList, error) {
		jobs, total, err := s.db.Jobs(ctx, in.filter(in.Status))
		return jobList{jobs, Total{total}}, err
	})
	route(api, "POST /jobs", http.StatusCreated, "Launch a job", func(ctx context.Context, in *withBody[result.Launch]) (result.Job, error) {
		return s.service.Launch(ctx, in.Body)
	})
	route(api, "GET /jobs/{id}", http.StatusOK, "Get a job", func(ctx context.Context, in *byID) (result.Job, error) {
		return s.db.Job(ctx, in.ID)
	})
	route(api, "POST /jobs/{id}/cancel", http.StatusOK, "Cancel a job", func(ctx context.Context, in *byID) (result.Job, error) {
		return s.service.Cancel(ctx, in.ID)
	})

	route(api, "GET /schedules", http.StatusOK, "List schedules", func(ctx context.Context, in *Listing) (scheduleList, error) {
		schedules, total, err := s.db.Schedules(ctx, in.filter(nil))
		return scheduleList{schedules, Total{total}}, err
	})
	route(api, "POST /schedules", http.StatusCreated, "Add a schedule", func(ctx context.Context, in *withBody[result.Timetable]) (result.Schedule, error) {
		return s.service.AddSchedule(ctx, in.Body)
	})
	deletion(api, "DELETE /schedules/{id}", "Delete a schedule", func(ctx context.Context, in *byID) error {
		return s.db.DeleteSchedule(ctx, in.ID)
	})
}
