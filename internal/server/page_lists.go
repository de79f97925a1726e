package server

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

const pageSize = 50

// listView is one page of a list. All that picks it is in its address.
type listView struct {
	Title, Path string
	// Campaign and State are the chosen ones of Campaigns and States, or empty for all.
	Campaign, State   string
	Campaigns, States []string
	Page, Total       int
	Rows              any
}

// Link returns the address of another page of the list, or of another state.
func (l listView) Link(state string, page int) string {
	u, query := url.URL{Path: l.Path}, url.Values{}
	for key, value := range map[string]string{"campaign": l.Campaign, "state": state} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if page > 1 {
		query.Set("page", strconv.Itoa(page))
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// IsEmpty reports whether there is nothing to list, whatever is chosen.
func (l listView) IsEmpty() bool { return l.Total == 0 && l.State == "" && l.Campaign == "" }

// Pages counts those of the list.
func (l listView) Pages() int { return (l.Total + pageSize - 1) / pageSize }

// Previous is the number of the page before, or 0.
func (l listView) Previous() int { return min(l.Page-1, l.Pages()) }

// Next is the number of the page after, or 0.
func (l listView) Next() int {
	if l.Page < l.Pages() {
		return l.Page + 1
	}
	return 0
}

// listPage shows a list with the template that is named for its path.
func listPage[T any](s *Server, r *http.Request, title string, states []string, find func(context.Context, store.Filter) ([]T, int, error)) (p page, rows []T, err error) {
	number, _ := strconv.ParseInt(r.FormValue("page"), 10, 24) // what is no number is the first page
	l := listView{Title: title, Path: r.URL.Path, Campaign: r.FormValue("campaign"), States: states, Page: max(1, int(number))}
	filter := store.Filter{Campaign: l.Campaign, Limit: pageSize, Offset: (l.Page - 1) * pageSize}
	if state := r.FormValue("state"); slices.Contains(states, state) {
		l.State, filter.States = state, []string{state}
	}
	if rows, l.Total, err = find(r.Context(), filter); err != nil {
		return p, nil, err
	}
	if l.Campaigns, err = s.db.RunCampaigns(r.Context()); l.Campaign != "" {
		l.Campaigns = append(l.Campaigns, l.Campaign)
	}
	l.Rows, l.Campaigns = rows, slices.Compact(slices.Sorted(slices.Values(l.Campaigns)))
	return page{template: l.Path[1:] + "-page", data: l, Title: title, Tab: l.Path}, rows, err
}

func (s *Server) runsPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	p, _, err := listPage(s, r, "Runs", []string{result.Running, result.Done, result.Interrupted, result.Inconclusive}, s.listRuns)
	return p, err
}

func (s *Server) findingsPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	p, _, err := listPage(s, r, "Findings", result.States, s.db.Findings)
	return p, err
}

func (s *Server) gatesPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	p, _, err := listPage(s, r, "Gates", []string{result.Regression, result.Inconclusive, result.Pass, result.Pinned}, s.db.Verdicts)
	return p, err
}

func (s *Server) jobsPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	p, jobs, err := listPage(s, r, "Jobs", []string{result.Queued, result.Running, result.Done, result.Failed, result.Cancelled}, s.db.Jobs)
	p.Live = slices.ContainsFunc(jobs, result.Job.Active)
	return p, err
}

func (s *Server) comparisonsPage(_ http.ResponseWriter, r *http.Request) (page, error) {
	p, _, err := listPage(s, r, "Comparisons", nil, s.listComparisons)
	return p, err
}
