package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// heartbeatFor is how long a killed command's run still shows as running. It outlasts a restart of Postgres.
	heartbeatFor = 20 * time.Second
	// heartbeatEvery lets three renewals in a row fail.
	heartbeatEvery = heartbeatFor / 4
)

// heartbeat tells other processes that the runs and comparisons that this one has stored as running are still at work.
type heartbeat struct {
	mu sync.Mutex
	// process and stop are set when the renewals begin.
	process string
	stop    func()
}

// noteStatus keeps a heartbeat for a run or a comparison while it is running. A job's lease does the same for a fenced store.
func (s *Store) noteStatus(ctx context.Context, tx *sql.Tx, id, status string) error {
	if s.fence != nil || status != result.Running {
		return change(ctx, tx, nil, `DELETE FROM heartbeats WHERE id = $1`, id)
	}
	return change(ctx, tx, nil, `
		INSERT INTO heartbeats (id, process, lease) VALUES ($1, $2, `+s.now()+` + $3)
		ON CONFLICT (id) DO UPDATE SET process = $2, lease = excluded.lease`, id, s.beat(), heartbeatFor.Milliseconds())
}

// beat has the heartbeats renewed until the store is closed, and returns the name under which this process stores them.
func (s *Store) beat() string {
	h := s.heartbeat
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stop != nil {
		return h.process
	}
	ctx, cancel := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	h.process = rand.Text()
	h.stop = func() {
		cancel()
		renewing.Wait()
	}
	renewing.Go(func() {
		for clock.Sleep(ctx, heartbeatEvery) == nil {
			// After a failure the run may show as interrupted, but only until it is next saved.
			_ = s.renewHeartbeats(ctx)
		}
	})
	return h.process
}

func (s *Store) renewHeartbeats(ctx context.Context) error {
	return s.exec(ctx, nil, `UPDATE heartbeats SET lease = `+s.now()+` + $2 WHERE process = $1`, s.heartbeat.process, heartbeatFor.Milliseconds())
}

func (h *heartbeat) end() {
	h.mu.Lock()
	stop := h.stop
	h.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// InterruptKilled marks as interrupted each run and comparison whose command has died without a word.
func (s *Store) InterruptKilled(ctx context.Context) error {
	hasLapsed := `lease < ` + s.now()
	killed, err := collect(ctx, s, scanText, `SELECT id FROM heartbeats WHERE `+hasLapsed)
	for _, id := range killed {
		err = errors.Join(err, s.write(ctx, func(tx *sql.Tx) error {
			switch err := tx.QueryRowContext(ctx, `DELETE FROM heartbeats WHERE id = $1 AND `+hasLapsed+` RETURNING id`, id).Scan(&id); {
			case errors.Is(err, sql.ErrNoRows):
				return nil
			case err != nil:
				return err
			}
			return interrupt(ctx, tx, id)
		}))
	}
	return err
}

// interrupt marks what is running under an id as interrupted: a run, a comparison, or the run that a job has stored last.
func interrupt(ctx context.Context, tx *sql.Tx, id string) error {
	// Within a string of the JSON these quotes would be escaped, so only the document's own status matches.
	const interrupted = `replace(result, '"status":"running"', '"status":"interrupted"')`
	if err := change(ctx, tx, nil, `
		UPDATE runs SET status = 'interrupted', result = `+interrupted+`
		WHERE id IN ($1, (SELECT run FROM jobs WHERE id = $1)) AND status = 'running'`, id); err != nil {
		return err
	}
	return change(ctx, tx, nil, `UPDATE comparisons SET result = `+interrupted+` WHERE id = $1`, id)
}
