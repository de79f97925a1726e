package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// AddCampaign stores a campaign under a name that is free.
func (s *Store) AddCampaign(ctx context.Context, c result.Campaign) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, Refuse(ErrConflict, "there is a campaign %q already; edit that one, or choose another name", c.Name),
			`INSERT INTO campaigns (name, target, updated, source) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			column(c.Name), column(c.Target), c.Updated.UnixMilli(), column(c.Source)); err != nil {
			return err
		}
		return undelete(ctx, tx, c.Name)
	})
}

// EditCampaign replaces a stored campaign. Unless seen is zero, it refuses if the campaign has been updated since then.
// It returns the time of this update, which is later than that of the last whatever the servers' clocks say.
func (s *Store) EditCampaign(ctx context.Context, c result.Campaign, seen time.Time) (updated time.Time, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		var last time.Time
		switch err := tx.QueryRowContext(ctx, lockCampaign+` RETURNING updated`, column(c.Name)).Scan(millis{&last}); {
		case errors.Is(err, sql.ErrNoRows):
			return missing("campaign", c.Name)
		case err != nil:
			return err
		case !seen.IsZero() && !seen.Equal(last):
			return Refuse(ErrConflict, "someone has saved the campaign %q since you read it", c.Name)
		}
		updated = time.UnixMilli(max(c.Updated.UnixMilli(), last.UnixMilli()+1)).UTC()
		return change(ctx, tx, nil, `UPDATE campaigns SET target = $2, updated = $3, source = $4 WHERE name = $1`,
			column(c.Name), column(c.Target), updated.UnixMilli(), column(c.Source))
	})
	return updated, err
}

// lockCampaign keeps others from changing or deleting a campaign until the transaction ends.
const lockCampaign = `UPDATE campaigns SET name = name WHERE name = $1`

// DeleteCampaign deletes a campaign and its schedules, and cancels its jobs. Its runs and findings stay.
// A campaign of which the database has only runs can be deleted too.
func (s *Store) DeleteCampaign(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, missing("campaign", name), `
			INSERT INTO deleted_campaigns (name) SELECT name FROM campaigns WHERE name = $1 UNION SELECT campaign FROM runs WHERE campaign = $1
			ON CONFLICT DO NOTHING`, column(name)); err != nil {
			return err
		}
		for _, statement := range []string{`DELETE FROM campaigns WHERE name = $1`, `DELETE FROM schedules WHERE campaign = $1`} {
			if err := change(ctx, tx, nil, statement, column(name)); err != nil {
				return err
			}
		}
		return s.cancelJobsOf(ctx, tx, name)
	})
}

func undelete(ctx context.Context, tx *sql.Tx, name string) error {
	return change(ctx, tx, nil, `DELETE FROM deleted_campaigns WHERE name = $1`, column(name))
}

// DeletedCampaigns returns the names of those that have been deleted, and have not been added or run by a command since.
func (s *Store) DeletedCampaigns(ctx context.Context) ([]string, error) {
	return collect(ctx, s, scanText, `SELECT name FROM deleted_campaigns`)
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

// AddSchedule stores a schedule, unless there is one with its id.
func (s *Store) AddSchedule(ctx context.Context, schedule result.Schedule) error {
	timetable, err := json.Marshal(schedule.Timetable)
	if err != nil {
		return err
	}
	return s.exec(ctx, nil, `INSERT INTO schedules (id, campaign, due, timetable) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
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
