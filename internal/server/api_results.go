package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// Listing picks a part of a list that can be narrowed to a campaign.
type Listing struct {
	Paging
	Campaign string `query:"campaign"`
}

func (l Listing) filter(states []string) store.Filter {
	return store.Filter{Campaign: l.Campaign, States: states, Limit: l.Limit, Offset: l.Offset}
}

type (
	runsQuery struct {
		Listing
		Status []string `query:"status" enum:"running,done,interrupted,inconclusive"`
	}
	runList struct {
		Runs []result.Listed `json:"runs"`
		Total
	}
	findingsQuery struct {
		Listing
		State []string `query:"state" enum:"worse,new,known,accepted,fixed"`
	}
	findingList struct {
		Findings []result.Tracked `json:"findings"`
		Total
	}
	gatesQuery struct {
		Listing
		Verdict []string `query:"verdict" enum:"pass,regression,inconclusive"`
	}
	gateList struct {
		Gates []result.GateVerdict `json:"gates"`
		Total
	}
	comparisonList struct {
		Comparisons []result.Compared `json:"comparisons"`
		Total
	}
	acceptRequest struct {
		ID   string `path:"id"`
		Body struct {
			Why string `json:"why" maxLength:"2000"`
			Run string `json:"run,omitempty" doc:"The run whose cost is accepted. By default, the latest that has the finding"`
		}
	}
)

// resultRoutes show what runs have found, whether a job or the command line made them.
func (s *Server) resultRoutes(api huma.API) {
	route(api, "GET /runs", http.StatusOK, "List runs", func(ctx context.Context, in *runsQuery) (runList, error) {
		runs, total, err := s.db.ListRuns(ctx, in.filter(in.Status))
		return runList{runs, Total{total}}, err
	})
	route(api, "GET /runs/{id}", http.StatusOK, "Get a run", func(ctx context.Context, in *byID) (*result.Run, error) {
		run, _, err := s.db.Run(ctx, in.ID)
		return run, err
	})
	route(api, "GET /findings", http.StatusOK, "List findings", func(ctx context.Context, in *findingsQuery) (findingList, error) {
		findings, total, err := s.db.Findings(ctx, in.filter(in.State))
		return findingList{findings, Total{total}}, err
	})
	route(api, "GET /findings/{id}", http.StatusOK, "Get a finding", func(ctx context.Context, in *byID) (result.Tracked, error) {
		return s.db.Finding(ctx, in.ID)
	})
	route(api, "POST /findings/{id}/accept", http.StatusOK, "Accept a finding", func(ctx context.Context, in *acceptRequest) (result.Acceptance, error) {
		return s.service.Accept(ctx, in.ID, in.Body.Run, in.Body.Why)
	})
	route(api, "DELETE /findings/{id}/accept", http.StatusOK, "Withdraw an acceptance", func(ctx context.Context, in *byID) (result.Acceptance, error) {
		return s.service.Withdraw(ctx, in.ID)
	})
	route(api, "GET /gates", http.StatusOK, "List gates", func(ctx context.Context, in *gatesQuery) (gateList, error) {
		if slices.Contains(in.Verdict, result.Pass) { // that is a pin's verdict in the JSON
			in.Verdict = append(in.Verdict, result.Pinned)
		}
		verdicts, total, err := s.db.Verdicts(ctx, in.filter(in.Verdict))
		return gateList{verdicts, Total{total}}, err
	})
	route(api, "GET /gates/{id}", http.StatusOK, "Get a gate", func(ctx context.Context, in *byID) (*result.Gate, error) {
		gate, err := s.db.Gate(ctx, in.ID)
		if err == nil && gate == nil {
			err = store.Refuse(store.ErrNotFound, "there is no verdict on a run %q", in.ID)
		}
		return gate, err
	})
	route(api, "GET /comparisons", http.StatusOK, "List comparisons", func(ctx context.Context, in *Listing) (comparisonList, error) {
		comparisons, total, err := s.db.Comparisons(ctx, in.filter(nil))
		return comparisonList{comparisons, Total{total}}, err
	})
	route(api, "GET /comparisons/{id}", http.StatusOK, "Get a comparison", func(ctx context.Context, in *byID) (*result.Comparison, error) {
		return s.db.Comparison(ctx, in.ID)
	})
}
