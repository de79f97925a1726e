package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// Verdicts returns a page of the gates' verdicts, newest first, and how many match. To the filter, a pin has the state result.Pinned.
func (s *Store) Verdicts(ctx context.Context, f Filter) ([]result.GateVerdict, int, error) {
	const state = `CASE WHEN pinned THEN 'pinned' ELSE verdict END`
	return list(ctx, s, f, listing{columns: `run, campaign, started, verdict, pinned`, from: `gates`, state: state, order: `started DESC, run`},
		func(rows *sql.Rows, n *result.GateVerdict) error {
			return rows.Scan(&n.Run, &n.Campaign, millis{&n.Started}, &n.Verdict, &n.Pinned)
		})
}

var errAnnounced = errors.New("another server has announced it")

// Announce calls tell, once, for each gate since a time that has new regressions, with their findings' ids.
// A regression is new unless the last verdict on its finding was one too, and no acceptance has come between.
func (s *Store) Announce(ctx context.Context, since time.Time, tell func(tx *sql.Tx, run string, findings []string) error) error {
	runs, err := collect(ctx, s, scanText, `
		SELECT run FROM gates WHERE verdict = 'regression' AND started >= $1 AND run NOT IN (SELECT run FROM announcements) ORDER BY started`, since.UnixMilli())
	for _, run := range runs {
		findings, err := collect(ctx, s, scanText, `
			SELECT finding FROM verdicts latest WHERE run = $1 AND verdict = 'regression' AND 'regression' <> coalesce((
				SELECT verdict FROM verdicts WHERE finding = latest.finding AND verdict <> 'inconclusive' AND started < latest.started
					AND started > coalesce((SELECT accepted FROM acceptances WHERE finding = latest.finding AND accepted < latest.started), 0)
				ORDER BY started DESC LIMIT 1
			), '')`, run)
		if err != nil {
			return err
		}
		err = s.write(ctx, func(tx *sql.Tx) error {
			if err := change(ctx, tx, errAnnounced, `INSERT INTO announcements (run) VALUES ($1) ON CONFLICT DO NOTHING`, run); err != nil || len(findings) == 0 {
				return err
			}
			return tell(tx, run, findings)
		})
		if err != nil && !errors.Is(err, errAnnounced) {
			return err
		}
	}
	return err
}
