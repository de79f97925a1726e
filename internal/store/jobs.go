package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

const (
	isActive = `status IN ('queued', 'running')`
	// queuedFor is how long a job waits before it gets a new ticket, in case a worker died with the old one in its hand.
	queuedFor = 30 * time.Second
)

// Order is a job as a worker needs it.
type Order struct {
	ID string
	result.Launch
	// Source is the campaign's. It is empty for a file of the operator's, which each worker reads itself.
	Source string
	// Origin names what the job loads.
	Origin string
	// Schedule is the one that launched it, if any.
	Schedule string
	// Begun says that a worker has had it. Origin is then what that one loaded.
	Begun bool
}

// Queue puts a job in the workers' queue as part of a transaction, and returns its ticket. It withdraws the old ticket, unless that is 0.
type Queue func(ctx context.Context, tx *sql.Tx, job string, old int64) (ticket int64, err error)

// now is SQL for the database's time in Unix milliseconds. Leases go by it, so that the workers' clocks need not agree.
func (s *Store) now() string {
	if s.postgres {
		return `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
	}
	return `CAST(unixepoch('subsec') * 1000 AS INTEGER)`
}

// AddJob stores a job and queues it, unless there is one with its id.
func (s *Store) AddJob(ctx context.Context, o Order, q Queue) error {
	return s.write(ctx, func(tx *sql.Tx) error { return s.addJob(ctx, tx, o, q) })
}

func (s *Store) addJob(ctx context.Context, tx *sql.Tx, o Order, q Queue) error {
	launch, err := json.Marshal(o.Launch)
	if err != nil {
		return err
	}
	// A deletion at the same moment then either cancels this job, or comes first and refuses it.
	if o.Source != "" && o.Kind != result.CrawlJob {
		if err := change(ctx, tx, missing("campaign", o.Campaign), lockCampaign, column(o.Campaign)); err != nil {
			return err
		}
	}
	switch err := change(ctx, tx, errTaken, `
		INSERT INTO jobs (id, campaign, origin, status, schedule, created, launch, source) VALUES ($1, $2, $3, 'queued', $4, `+s.now()+`, $5, $6)
		ON CONFLICT (id) DO NOTHING`, o.ID, column(o.Campaign), column(o.Origin), o.Schedule, string(launch), column(o.Source)); {
	case errors.Is(err, errTaken):
		return nil
	case err != nil:
		return err
	}
	return s.enqueue(ctx, tx, o.ID, 0, q)
}

// LatestOrder returns a campaign's latest job, which has no id if there is none.
// isFresh says that it was added within the given time, and has not been cancelled.
func (s *Store) LatestOrder(ctx context.Context, campaign string, within time.Duration) (o Order, isFresh bool, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&o.ID, parsed{&o.Launch}, &o.Source, &isFresh) }, `
		SELECT id, launch, source, created > `+s.now()+` - $2 AND status <> 'cancelled' AND NOT cancelling
		FROM jobs WHERE campaign = $1 ORDER BY created DESC, id LIMIT 1`, column(campaign), within.Milliseconds())
	return o, isFresh, err
}

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, job string, old int64, q Queue) error {
	ticket, err := q(ctx, tx, job, old)
	if err != nil {
		return err
	}
	return change(ctx, tx, nil, `UPDATE jobs SET status = 'queued', ticket = $2, lease = `+s.now()+` + $3 WHERE id = $1`, job, ticket, queuedFor.Milliseconds())
}

// Requeue gives a new ticket to each job whose lease has lapsed. The worker that held it can write no more.
func (s *Store) Requeue(ctx context.Context, q Queue) error {
	hasLapsed := isActive + ` AND lease < ` + s.now()
	lapsed, err := collect(ctx, s, scanText, `SELECT id FROM jobs WHERE `+hasLapsed+` ORDER BY created`)
	for _, id := range lapsed {
		err = errors.Join(err, s.write(ctx, func(tx *sql.Tx) error {
			var old int64
			var cancelling bool
			switch err := tx.QueryRowContext(ctx, `UPDATE jobs SET lease = 0 WHERE id = $1 AND `+hasLapsed+` RETURNING ticket, cancelling`, id).Scan(&old, &cancelling); {
			case errors.Is(err, sql.ErrNoRows):
				return nil
			case err != nil:
				return err
			case cancelling:
				return s.endJob(ctx, tx, id, result.Cancelled, "")
			}
			// Nothing is running until a worker takes the job up again, and there may be none.
			if err := interrupt(ctx, tx, id); err != nil {
				return err
			}
			return s.enqueue(ctx, tx, id, old, q)
		}))
	}
	return err
}

// CancelJob ends a job that is queued, and asks the worker of one that is running to stop.
func (s *Store) CancelJob(ctx context.Context, id string) error {
	job, err := s.Job(ctx, id)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		var status string
		err := tx.QueryRowContext(ctx, `UPDATE jobs SET cancelling = TRUE WHERE id = $1 AND `+isActive+` RETURNING status`, job.ID).Scan(&status)
		if errors.Is(err, sql.ErrNoRows) {
			return Refuse(ErrConflict, "job %s has ended already", job.ID)
		}
		if err != nil || status == result.Running {
			return err
		}
		return s.endJob(ctx, tx, job.ID, result.Cancelled, "")
	})
}

// cancelJobsOf does what CancelJob does, to every job of a campaign that has yet to end.
func (s *Store) cancelJobsOf(ctx context.Context, tx *sql.Tx, campaign string) error {
	if err := change(ctx, tx, nil, `UPDATE jobs SET status = 'cancelled', finished = `+s.now()+` WHERE campaign = $1 AND status = 'queued'`, column(campaign)); err != nil {
		return err
	}
	return change(ctx, tx, nil, `UPDATE jobs SET cancelling = TRUE WHERE campaign = $1 AND status = 'running'`, column(campaign))
}

// endJob gives a job its last status. A run or a comparison that a dead worker has left running is marked as interrupted.
func (s *Store) endJob(ctx context.Context, tx *sql.Tx, id, status, reason string) error {
	if _, err := tx.ExecContext(ctx, `UPDATE jobs SET status = $2, reason = $3, cancelling = FALSE, finished = `+s.now()+` WHERE id = $1`, id, status, column(reason)); err != nil {
		return err
	}
	return interrupt(ctx, tx, id)
}

// WasCancelled reports whether a run or a comparison ended with the cancellation of its job. Its own status says only that it was interrupted.
func (s *Store) WasCancelled(ctx context.Context, id string) (bool, error) {
	jobs, err := collect(ctx, s, scanText, `SELECT id FROM jobs WHERE status = 'cancelled' AND $1 IN (id, run)`, column(id))
	return len(jobs) > 0, err
}

const jobColumns = `id, launch, status, reason, cancelling, schedule, worker, attempts, created, started, finished, progress,
	coalesce((SELECT id FROM runs WHERE id = jobs.id), ''), coalesce((SELECT id FROM comparisons WHERE id = jobs.id), '')`

func jobFields(j *result.Job) []any {
	return []any{
		&j.ID, parsed{&j.Launch}, &j.Status, &j.Reason, &j.Cancelling, &j.Schedule, &j.Worker, &j.Attempts,
		millis{&j.Created}, millis{&j.Started}, millis{&j.Finished}, parsed{&j.Progress}, &j.Run, &j.Comparison,
	}
}

// Job returns a job with its outcome. That of a run or a comparison has the same id.
func (s *Store) Job(ctx context.Context, id string) (result.Job, error) {
	return one(ctx, s, "job", id, func(rows *sql.Rows, j *result.Job) error {
		return rows.Scan(append(jobFields(j), parsed{&j.Outcome})...)
	}, `SELECT `+jobColumns+`, outcome FROM jobs WHERE id = $1`)
}

// Jobs returns a page of jobs, newest first, and how many match.
func (s *Store) Jobs(ctx context.Context, f Filter) ([]result.Job, int, error) {
	return list(ctx, s, f, listing{columns: jobColumns, from: `jobs`, state: `status`, order: `created DESC, id`},
		func(rows *sql.Rows, j *result.Job) error { return rows.Scan(jobFields(j)...) })
}

// JobCounts counts the jobs by campaign, then by status.
func (s *Store) JobCounts(ctx context.Context) (map[string]map[string]int, error) {
	return s.tally(ctx, `SELECT campaign, status, count(*) FROM jobs GROUP BY campaign, status`)
}

// Order returns what a job is to do.
func (s *Store) Order(ctx context.Context, id string) (Order, error) {
	return one(ctx, s, "job", id, func(rows *sql.Rows, o *Order) error {
		return rows.Scan(&o.ID, parsed{&o.Launch}, &o.Source, &o.Origin, &o.Schedule, &o.Begun)
	}, `SELECT id, launch, source, origin, schedule, attempts > 0 FROM jobs WHERE id = $1`)
}
