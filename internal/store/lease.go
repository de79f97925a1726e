package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
)

// retryEvery is the pause between two tries of a fenced store.
const retryEvery = 250 * time.Millisecond

// Why a worker cannot have a job, or go on with it.
var (
	ErrBusy = errors.New("another job loads the target, or has waited for it longer")
	ErrLost = errors.New("the job has ended, or gone to another worker")
	ErrAway = errors.New("it has not come back in time")
)

// Lease is a worker's hold on a job, and with it on the job's target.
type Lease struct {
	Job, Worker string
	// Ticket is the one with which the queue delivered the job.
	Ticket int64
	// Origin is the target as this worker reads the campaign.
	Origin string
	// Confined is noted in the setup of the job's runs.
	Confined bool
	// For is how long the lease lasts unless it is renewed.
	For time.Duration
	// Attempt is set by Claim.
	Attempt int
}

// Claim starts a queued job. It returns a store that writes only while the lease is the
// job's latest, and that waits for a database that is away, as long as each context lasts.
func (s *Store) Claim(ctx context.Context, l *Lease) (*Store, error) {
	busy := false
	err := s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, ErrLost, `UPDATE jobs SET origin = $3, lease = `+s.now()+` + $4 WHERE id = $1 AND ticket = $2 AND status = 'queued'`,
			l.Job, l.Ticket, column(l.Origin), queuedFor.Milliseconds()); err != nil {
			return err
		}
		// Of two claims that pass this test at once, one fails on the index one_job_loads_an_origin.
		err := tx.QueryRowContext(ctx, `
			UPDATE jobs SET status = 'running', attempts = attempts + 1, worker = $2, lease = `+s.now()+` + $3, started = coalesce(nullif(started, 0), `+s.now()+`)
			WHERE id = $1 AND NOT EXISTS (
				SELECT 1 FROM jobs other WHERE other.origin = jobs.origin AND (other.status = 'running' OR (other.status = 'queued' AND other.created < jobs.created))
			) RETURNING attempts`, l.Job, column(l.Worker), l.For.Milliseconds()).Scan(&l.Attempt)
		busy = errors.Is(err, sql.ErrNoRows)
		if busy {
			return nil
		}
		return err
	})
	if busy || sqlState(err) == "23505" {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	fenced := *s
	fenced.fence = l
	return &fenced, nil
}

// Renew extends the lease of a store from Claim, notes the progress, and reports whether the job is to be cancelled.
func (s *Store) Renew(ctx context.Context, p *result.Progress) (cancelling bool, err error) {
	progress, err := json.Marshal(p)
	if err != nil {
		return false, err
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `UPDATE jobs SET lease = `+s.now()+` + $2, progress = coalesce(nullif($3, 'null'), progress) WHERE id = $1 RETURNING cancelling`,
			s.fence.Job, s.fence.For.Milliseconds(), string(progress)).Scan(&cancelling)
	})
	return cancelling, err
}

// Release gives up the lease of a store from Claim, so that the next Requeue finds the job.
func (s *Store) Release(ctx context.Context) error {
	return s.exec(ctx, nil, `UPDATE jobs SET lease = 0 WHERE id = $1`, s.fence.Job)
}

// SaveOutcome keeps what the job of a store from Claim has found.
func (s *Store) SaveOutcome(ctx context.Context, o result.Outcome) error {
	outcome, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.exec(ctx, nil, `UPDATE jobs SET outcome = $2 WHERE id = $1`, s.fence.Job, string(outcome))
}

// Finish ends the job of a store from Claim.
func (s *Store) Finish(ctx context.Context, status, reason string) error {
	return s.write(ctx, func(tx *sql.Tx) error { return s.endJob(ctx, tx, s.fence.Job, status, reason) })
}

// persist has a fenced store try again and again while the database is away. Any other tries once.
func (s *Store) persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if s.fence == nil || !s.isAway(err) {
			return err
		}
		if clock.Sleep(ctx, retryEvery) != nil {
			return fmt.Errorf("%w: %w", ErrAway, err)
		}
	}
}

// hold locks the job's row if the lease is its latest, so that no takeover comes between this check and the commit.
func (s *Store) hold(ctx context.Context, tx *sql.Tx) error {
	if s.fence == nil {
		return nil
	}
	if s.postgres {
		// A worker that stalls within the transaction must not keep that lock.
		if _, err := tx.ExecContext(ctx, fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = %d`, s.fence.For.Milliseconds())); err != nil {
			return err
		}
	}
	return change(ctx, tx, ErrLost, `UPDATE jobs SET attempts = attempts WHERE id = $1 AND attempts = $2 AND status = 'running'`, s.fence.Job, s.fence.Attempt)
}

// isAway reports whether a statement may succeed later.
func (s *Store) isAway(err error) bool {
	if err == nil || !s.postgres || fault.IsInput(err) || errors.Is(err, ErrLost) || errors.Is(err, errTaken) {
		return false
	}
	switch state := sqlState(err); state[:min(len(state), 2)] {
	case "", "08", "25", "40", "53", "57": // no response, connection, read-only or idle, deadlock, resources, shutdown or start-up
		return true
	}
	return false
}

// sqlState returns the code of an error that Postgres has sent, and else nothing.
func sqlState(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}
