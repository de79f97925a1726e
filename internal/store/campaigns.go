package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// AddCampaign stores a campaign under a name that is free.
func (s *Store) AddCampaign(ctx context.Context, c result.Campaign) error {
	return s.exec(ctx, Refuse(ErrConflict, "there is a campaign %q already; edit that one, or choose another name", c.Name),
		`INSERT INTO campaigns (name, target, updated, source) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		column(c.Name), column(c.Target), c.Updated.UnixMilli(), column(c.Source))
}

// EditCampaign replaces a stored campaign.
func (s *Store) EditCampaign(ctx context.Context, c result.Campaign) error {
	return s.exec(ctx, missing("campaign", c.Name), `UPDATE campaigns SET target = $2, updated = $3, source = $4 WHERE name = $1`,
		column(c.Name), column(c.Target), c.Updated.UnixMilli(), column(c.Source))
}

// DeleteCampaign deletes a campaign and its schedules. Its jobs, runs and findings stay.
func (s *Store) DeleteCampaign(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, missing("campaign", name), `DELETE FROM campaigns WHERE name = $1`, column(name)); err != nil {
			return err
		}
		return change(ctx, tx, nil, `DELETE FROM schedules WHERE campaign = $1`, column(name))
	})
}

func scanCampaign(rows *sql.Rows, c *result.Campaign) error {
	return rows.Scan(&c.Name, &c.Target, millis{&c.Updated}, &c.Source)
}

// Campaign returns a stored campaign.
func (s *Store) Campaign(ctx context.Context, name string) (result.Campaign, error) {
	return one(ctx, s, "campaign", name, scanCampaign, `SELECT name, target, updated, source FROM campaigns WHERE name = $1`)
}

// Campaigns returns the stored campaigns, without their sources.
func (s *Store) Campaigns(ctx context.Context) ([]result.Campaign, error) {
	return collect(ctx, s, scanCampaign, `SELECT name, target, updated, '' FROM campaigns`)
}

// AddSchedule stores a schedule.
func (s *Store) AddSchedule(ctx context.Context, schedule result.Schedule) error {
	timetable, err := json.Marshal(schedule.Timetable)
	if err != nil {
		return err
	}
	return s.exec(ctx, nil, `INSERT INTO schedules (id, campaign, due, timetable) VALUES ($1, $2, $3, $4)`,
		schedule.ID, column(schedule.Campaign), schedule.Next.UnixMilli(), string(timetable))
}

// DeleteSchedule deletes a schedule.
func (s *Store) DeleteSchedule(ctx context.Context, id string) error {
	return s.exec(ctx, missing("schedule", id), `DELETE FROM schedules WHERE id = $1`, column(id))
}

// Schedules returns a page of schedules, soonest first, and how many match. The filter takes no states.
func (s *Store) Schedules(ctx context.Context, f Filter) ([]result.Schedule, int, error) {
	return list(ctx, s, f, listing{columns: `id, due, timetable`, from: `schedules`, state: `''`, order: `due, id`},
		func(rows *sql.Rows, schedule *result.Schedule) error {
			return rows.Scan(&schedule.ID, millis{&schedule.Next}, parsed{&schedule.Timetable})
		})
}

// Fire moves a schedule that is due on to its next time, and adds its job. It adds none
// if another server has fired it meanwhile, or if the schedule's last job has yet to end.
func (s *Store) Fire(ctx context.Context, schedule result.Schedule, next time.Time, o Order, q Queue) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		moved, err := tx.ExecContext(ctx, `UPDATE schedules SET due = $3 WHERE id = $1 AND due = $2`, schedule.ID, schedule.Next.UnixMilli(), next.UnixMilli())
		if err != nil {
			return err
		}
		if rows, err := moved.RowsAffected(); err != nil || rows == 0 {
			return err
		}
		var active int
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM jobs WHERE schedule = $1 AND `+isActive, schedule.ID).Scan(&active); err != nil || active > 0 {
			return err
		}
		return s.addJob(ctx, tx, o, q)
	})
}
