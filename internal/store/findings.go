package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// maxHistory occurrences are three months of nights.
const maxHistory = 90

// A finding's state is worked out by the view gaprof_findings, so that Grafana shows the same one.
const trackedColumns = `finding, campaign, state, kind, endpoint, method, request, slow_ms, fast_ms, runs, first_seen, last_seen, last_run, why,
	CASE WHEN state <> 'fixed' THEN 0 ELSE coalesce((
		SELECT ms FROM (
			SELECT now_ms AS ms, replayed AS measured FROM replays r WHERE r.finding = gaprof_findings.finding AND r.verdict = 'fixed'
			UNION ALL
			SELECT after_ms, started FROM verdicts v WHERE v.finding = gaprof_findings.finding AND v.state = 'fixed'
		) fixes ORDER BY measured DESC LIMIT 1
	), 0) END`

func scanTracked(rows *sql.Rows, f *result.Tracked) error {
	return rows.Scan(&f.ID, &f.Campaign, &f.State, &f.Kind, &f.Endpoint, &f.Method, &f.Request, &f.SlowMS, &f.FastMS,
		&f.Runs, millis{&f.FirstSeen}, millis{&f.LastSeen}, &f.LastRun, &f.Why, &f.FixedMS)
}

// Findings returns a page of the findings across runs, and how many match. They are in the order of result.States, then slowest first.
func (s *Store) Findings(ctx context.Context, f Filter) ([]result.Tracked, int, error) {
	// The view costs the same for a page as for all, and would cost it again to be counted.
	all, total, err := list(ctx, s, Filter{Campaign: f.Campaign, States: f.States}, listing{
		columns: trackedColumns, from: `gaprof_findings`, state: `state`,
		order: `CASE state WHEN 'worse' THEN 0 WHEN 'new' THEN 1 WHEN 'known' THEN 2 WHEN 'accepted' THEN 3 ELSE 4 END, slow_ms - fast_ms DESC, finding`,
	}, scanTracked)
	rest := all[min(max(f.Offset, 0), len(all)):]
	if f.Limit > 0 {
		rest = rest[:min(f.Limit, len(rest))]
	}
	return rest, total, err
}

// Finding returns a finding across runs, with its history.
func (s *Store) Finding(ctx context.Context, id string) (result.Tracked, error) {
	f, err := one(ctx, s, "finding", id, scanTracked, `SELECT `+trackedColumns+` FROM gaprof_findings WHERE finding = $1`)
	if err != nil {
		return f, err
	}
	f.History, err = collect(ctx, s, func(rows *sql.Rows, seen *result.Occurrence) error {
		return rows.Scan(&seen.Run, millis{&seen.Started}, &seen.SlowMS, &seen.FastMS)
	}, `SELECT run, started, slow_ms, fast_ms FROM gaprof_sightings WHERE finding = $1 ORDER BY started DESC LIMIT $2`, f.ID, maxHistory)
	slices.Reverse(f.History)
	return f, err
}

// FindingCounts counts the findings by campaign, then by state.
func (s *Store) FindingCounts(ctx context.Context) (map[string]map[string]int, error) {
	return s.tally(ctx, `SELECT campaign, state, count(*) FROM gaprof_findings GROUP BY campaign, state`)
}

// tally reads the rows of a query that has two keys and a count.
func (s *Store) tally(ctx context.Context, query string) (map[string]map[string]int, error) {
	counts := map[string]map[string]int{}
	return counts, s.each(ctx, func(rows *sql.Rows) error {
		var outer, inner string
		var n int
		err := rows.Scan(&outer, &inner, &n)
		if counts[outer] == nil {
			counts[outer] = map[string]int{}
		}
		counts[outer][inner] = n
		return err
	}, query)
}

// SaveReplay keeps the verdict of a replay, as evidence that its finding is fixed or is not.
func (s *Store) SaveReplay(ctx context.Context, r result.Replay) error {
	worst := cmp.Or(r.Worst, &r.Slow)
	return s.exec(ctx, nil, `
		INSERT INTO replays (finding, verdict, replayed, now_ms) VALUES ($1, $2, $3, $4)
		ON CONFLICT (finding) DO UPDATE SET verdict = $2, replayed = $3, now_ms = $4`, r.Finding.ID, r.Verdict, time.Now().UnixMilli(), worst.MedianMS)
}
