package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

const (
	jobQueue, webhookQueue = "gaprof_jobs", "gaprof_webhooks"
	// longestTurn ends one worker's turn at a job, which then goes on under a new ticket.
	// It is finite because River never clears away an entry without a limit whose worker has died.
	longestTurn = 7 * 24 * time.Hour
)

// queue is River, on the store's own connections.
type queue struct {
	*river.Client[*sql.Tx]
	// works says that the process takes anything from the queue.
	works bool
}

// ticket is a job's entry in the queue.
type ticket struct {
	Job string `json:"job"`
}

func (ticket) Kind() string { return "gaprof_job" }

// ticketWorker gives jobs their own time limit. The webhook keeps River's minute, and with it a rescue after an hour.
type ticketWorker struct {
	river.WorkerDefaults[ticket]
	service *Service
}

func (ticketWorker) Timeout(*river.Job[ticket]) time.Duration { return longestTurn }

func (w ticketWorker) Work(ctx context.Context, entry *river.Job[ticket]) error {
	return w.service.work(ctx, entry)
}

func (s *Service) openQueue(ctx context.Context) (*queue, error) {
	db, isPostgres := s.Store.Pool()
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(db)
	if isPostgres {
		driver = riverdatabasesql.New(db)
	}
	log := slog.New(warnings{s.log.Handler()})
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err != nil {
		return nil, err
	}
	if err := s.Store.ChangeSchema(ctx, func() error { return migrate(ctx, db, migrator) }); err != nil {
		return nil, err
	}
	// Every process knows both kinds, since River's leader discards what it does not know.
	workers := river.NewWorkers()
	river.AddWorker(workers, ticketWorker{service: s})
	river.AddWorker(workers, river.WorkFunc(s.deliver))
	queues := map[string]river.QueueConfig{}
	if s.config.Workers > 0 {
		queues[jobQueue] = river.QueueConfig{MaxWorkers: s.config.Workers}
	}
	if s.config.Serving && s.config.Webhook != "" {
		queues[webhookQueue] = river.QueueConfig{MaxWorkers: 1}
	}
	client, err := river.NewClient(driver, &river.Config{
		Workers: workers, Queues: queues, Logger: log, PollOnly: true, FetchPollInterval: tick / 2,
	})
	return &queue{client, len(queues) > 0}, err
}

// migrate brings River's tables up to date, and refuses those of a newer River. Migrate itself leaves them alone, and says nothing.
func migrate(ctx context.Context, db *sql.DB, migrator *rivermigrate.Migrator[*sql.Tx]) error {
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	var current int
	err := db.QueryRowContext(ctx, `SELECT max(version) FROM river_migration WHERE line = $1`, riverdriver.MigrationLineMain).Scan(&current)
	if known := len(migrator.AllVersions()); err == nil && current > known {
		return fmt.Errorf("a newer gaprof has written it (schema %d; this one knows %d); upgrade gaprof", current, known)
	}
	return err
}

// add is a store.Queue. A ticket is tried once: the store's lease brings back a job that was dropped.
func (q *queue) add(ctx context.Context, tx *sql.Tx, job string, old int64) (int64, error) {
	added, err := q.InsertTx(ctx, tx, ticket{job}, &river.InsertOpts{Queue: jobQueue, MaxAttempts: 1})
	if err != nil {
		return 0, err
	}
	if old != 0 {
		if _, err := q.JobDeleteTx(ctx, tx, old); err != nil && !errors.Is(err, rivertype.ErrNotFound) && !errors.Is(err, rivertype.ErrJobRunning) {
			return 0, err
		}
	}
	return added.Job.ID, nil
}

// warnings passes on only what River has to complain of.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
