package main

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/jobs"
)

const (
	maxWorkers = 64
	// A shorter lease than minLease would lapse whenever a machine is busy.
	minLease = 3 * time.Second
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// workerFlags are those of every process that works jobs.
type workerFlags struct {
	targets, env []string
	workers      int
	lease        time.Duration
}

func (f *workerFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.targets, "allow-target", nil, "a host, *.domain, origin or network that stored campaigns may load; may be repeated (default: loopback)")
	flags.StringSliceVar(&f.env, "allow-env", nil, "an environment variable that stored campaigns may read; may be repeated")
	flags.IntVar(&f.workers, "workers", 1, "how many jobs this process works at once")
	flags.DurationVar(&f.lease, "lease", jobs.DefaultLease, "how long this process may be silent before another takes its jobs over")
}

// config checks the flags. files are the operator's campaigns.
func (f *workerFlags) config(c *cli, files []string, leastWorkers int) (jobs.Config, error) {
	config := jobs.Config{
		Confine: campaign.Confinement{Env: f.env}, Files: files, Workers: f.workers, Lease: f.lease, Log: slog.New(slog.NewTextHandler(c.stderr, nil)),
	}
	for _, target := range f.targets {
		allowance, err := campaign.ParseAllowance(target)
		if err != nil {
			return config, fmt.Errorf("--allow-target: %w", err)
		}
		config.Confine.Targets = append(config.Confine.Targets, allowance)
	}
	for _, name := range f.env {
		if !variableName.MatchString(name) {
			return config, fault.Input("--allow-env takes only a variable's name, such as PASSWORD; export its value first")
		}
	}
	if f.workers < leastWorkers || f.workers > maxWorkers {
		return config, fault.Input("--workers must be from %d to %d", leastWorkers, maxWorkers)
	}
	if f.lease < minLease || f.lease > time.Hour {
		return config, fault.Input("--lease must be from %v to 1h", minLease)
	}
	return config, nil
}

func (c *cli) workerCommand() *cobra.Command {
	var flags workerFlags
	command := &cobra.Command{
		Use:   "worker [CAMPAIGN...]",
		Short: "Work the jobs of a server that shares its Postgres",
		Long: "Worker takes jobs from the database until it is stopped, and then hands back those that it has.\n" +
			"It holds each job to its own --allow-target and --allow-env. Name the same campaign files as to `gaprof serve`.",
		Example: "  gaprof worker --db postgres://perf@db/gaprof --allow-target staging.example.com --allow-env PASSWORD",
	}
	flags.register(command)
	command.RunE = func(command *cobra.Command, files []string) error {
		config, err := flags.config(c, files, 1)
		if err != nil {
			return err
		}
		return c.work(command.Context(), config)
	}
	return command
}

func (c *cli) work(ctx context.Context, config jobs.Config) (err error) {
	if config.Store, err = c.openStore(ctx, false); err != nil {
		return err
	}
	defer config.Store.Close()
	if _, isPostgres := config.Store.Pool(); !isPostgres {
		return fault.Input("a worker needs the server's Postgres; name it with --db or GAPROF_DB. On a SQLite file, `gaprof serve` works the jobs itself")
	}
	service, err := jobs.Open(ctx, config)
	if err != nil {
		return err
	}
	config.Log.Info("waiting for jobs")
	return service.Run(ctx)
}
