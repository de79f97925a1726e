// Package jobs is what a server does, apart from HTTP: it keeps campaigns and schedules, queues their runs on River,
// and works them. River delivers a job; the store's lease then decides who may load its target and write its run.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

const (
	// DefaultLease outlasts a restart of Postgres, and is how long a dead worker's job lies still.
	DefaultLease = 20 * time.Second
	// tick is how often lapsed leases, schedules and new verdicts are looked for.
	tick = time.Second
	// choreTimeout keeps a connection that has died in silence from ending a chore for good.
	choreTimeout = 5 * time.Minute
)

// Config is what the operator of one process has chosen.
type Config struct {
	Store *store.Store
	// Confine holds every campaign but those in Files.
	Confine campaign.Confinement
	// Files are the operator's own campaigns, which are trusted. They are read again for each job.
	Files []string
	// Workers is how many jobs the process works at once. It may be 0.
	Workers int
	// Lease is how long a worker may be silent before it loses its job. Zero means DefaultLease.
	Lease time.Duration
	// Serving has the process fire the schedules, call the webhook and prune.
	Serving bool
	// Webhook is a URL, or empty. Link is the dashboard's address, for its messages.
	Webhook, Link string
	// KeepTraces is the age at which a run's traces are pruned. Zero keeps them for good.
	KeepTraces time.Duration
	// Log may be nil.
	Log *slog.Logger
}

// Service is one process's part in the work. It is safe for concurrent use.
// Its errors may be marked by fault.Input, and be store.ErrNotFound or store.ErrConflict.
type Service struct {
	// Store answers what the service has nothing to add to: runs, findings, jobs, schedules and comparisons.
	// It is nameless, since its errors reach users, also as the reason of a job, a run or a verdict.
	Store  *store.Store
	config Config
	log    *slog.Logger
	queue  *queue
	// files has the paths of the operator's campaigns, by name.
	files   map[string]string
	offered []result.Campaign
	// importing lets one upload be read at a time, which bounds the memory.
	importing *semaphore.Weighted
}

// Open checks the operator's campaigns, and prepares the queue. Nothing is worked before Run.
func Open(ctx context.Context, c Config) (*Service, error) {
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	log := cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	s := &Service{Store: c.Store.Nameless(log), config: c, log: log, importing: semaphore.NewWeighted(1)}
	if err := s.offerFiles(); err != nil {
		return nil, err
	}
	var err error
	if s.queue, err = s.openQueue(ctx); err != nil {
		return nil, fmt.Errorf("cannot set up the job queue in the database: %w", err)
	}
	return s, nil
}

// Run works until ctx ends. Jobs that are running then store what they have measured, and go back to the queue.
func (s *Service) Run(ctx context.Context) error {
	if s.queue.works {
		if err := s.queue.Start(ctx); err != nil {
			return fmt.Errorf("cannot start the job queue: %w", err)
		}
		defer func() { <-s.queue.Stopped() }()
	}
	var chores sync.WaitGroup
	repeat := func(name string, every time.Duration, chore func(context.Context) error) {
		chores.Go(func() { s.repeat(ctx, name, every, chore) })
	}
	repeat("requeue", tick, func(ctx context.Context) error { return s.Store.Requeue(ctx, s.queue.add) })
	repeat("mark killed runs", tick, s.Store.InterruptKilled)
	if s.config.Serving {
		repeat("fire schedules", tick, func(ctx context.Context) error { return s.fire(ctx, time.Now()) })
	}
	if s.config.Serving && s.config.Webhook != "" {
		repeat("announce", tick, s.announce)
	}
	if s.config.Serving && s.config.KeepTraces > 0 {
		repeat("prune", time.Hour, s.prune)
	}
	chores.Wait()
	return nil
}

// repeat does a chore at once, and then at intervals. Of failures in a row it logs the first.
func (s *Service) repeat(ctx context.Context, name string, every time.Duration, chore func(context.Context) error) {
	for failing := false; ; {
		bounded, cancel := context.WithTimeout(ctx, choreTimeout)
		err := chore(bounded)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("cannot "+name, "error", err)
		}
		failing = err != nil
		if clock.Sleep(ctx, every) != nil {
			return
		}
	}
}

func (s *Service) prune(ctx context.Context) error {
	runs, err := s.Store.Prune(ctx, time.Now().Add(-s.config.KeepTraces))
	if runs > 0 {
		s.log.Info("pruned traces", "runs", runs)
	}
	return err
}
