package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/bench/subject"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	busyLatency = 50 * time.Millisecond
	// Other users send uniform requests, from this many visitors at once.
	otherUsers = 2
	// maxRun bounds a run in time. The budget in requests ends it long before.
	maxRun = time.Hour
)

// runSubject gives each strategy one run on a subject, each on a fresh copy of it.
func (s settings) runSubject(ctx context.Context, seed int) ([]score, error) {
	sub := subject.New(uint64(seed), subject.Options{DecoysOnly: s.decoysOnly, PileUp: s.busy})
	var program string
	if s.simulate == "" {
		dir, err := os.MkdirTemp("", "gaprof-suite-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		if err := sub.WriteSource(dir); err != nil {
			return nil, err
		}
		if program, err = testbed.Build(ctx, dir); err != nil {
			return nil, err
		}
	}
	var scores []score
	for _, strategy := range s.strategies {
		run, err := s.runOnce(ctx, sub, program, strategy, int64(seed))
		if err != nil {
			return nil, fmt.Errorf("subject %d, %s: %w", seed, strategy, err)
		}
		scores = append(scores, judge(sub, run))
		if s.verbose {
			fmt.Printf("subject %d, %s: %v\n", seed, strategy, scores[len(scores)-1])
		}
	}
	return scores, nil
}

func (s settings) runOnce(ctx context.Context, sub *subject.Subject, program, name string, seed int64) (*result.Run, error) {
	env := simlab.Env
	if program != "" {
		var args []string
		if s.busy {
			args = []string{"-latency", busyLatency.String()}
		}
		app, err := testbed.Start(program, nil, args...)
		if err != nil {
			return nil, err
		}
		defer app.Close()
		env = app.Env
	}
	c, err := campaign.Parse("subject.yaml", sub.Campaign(), campaign.Options{Env: env})
	if err != nil {
		return nil, err
	}
	c.Requests, c.Time, c.Search.Length = s.requests, maxRun, s.length
	strategy := ga.Strategy(name)
	if name == noOffspring {
		strategy, c.Search.Offspring = ga.GA, -1
	}
	if s.blackBox {
		c.Traces = campaign.Traces{}
	}
	if program == "" {
		noise := map[string]subject.Noise{"ordinary": subject.Ordinary, "harsh": subject.Harsh}[s.simulate]
		return simlab.Run(c, sub.Simulate(noise, uint64(seed)), strategy, seed)
	}
	ctx, stop := context.WithTimeout(ctx, maxRun)
	defer stop()
	if s.busy {
		go sendOthers(ctx, *c, seed)
	}
	return engine.Run(ctx, c, engine.Options{Strategy: strategy, Seed: seed})
}

// sendOthers is the traffic of other users: untraced, uniform, and with writes.
func sendOthers(ctx context.Context, c campaign.Campaign, seed int64) {
	c.Traces, c.Users, c.Requests = campaign.Traces{}, otherUsers, 100*c.Requests
	app, err := engine.Connect(ctx, &c, engine.Connection{})
	if err != nil {
		fmt.Fprintln(os.Stderr, "other users:", err)
		return
	}
	defer app.Close()
	search, err := ga.New(c.Workload, ga.Config{Strategy: ga.Random, Seed: -seed, Batch: otherUsers})
	if err == nil {
		err = search.Run(func(seqs []workload.Sequence) ([][]traces.Measurement, error) {
			_, err := app.Measure(ctx, seqs)
			return nil, err
		}, func() error { return nil })
	}
	if ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "other users:", err)
	}
}
