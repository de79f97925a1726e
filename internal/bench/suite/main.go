// Command suite runs gaprof on generated subjects with known answers, and says
// how many of their causes it confirms. docs/benchmarks.md has its results.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/agent"
)

// settings are the conditions of all runs.
type settings struct {
	first, subjects int
	requests        int
	strategies      []string
	simulate        string
	decoysOnly      bool
	blackBox        bool
	// busy adds latency, other users' traffic and writes that pile up.
	busy     bool
	hog      bool
	length   int
	parallel int
	verbose  bool
}

// noOffspring is ga with only its sweep.
const noOffspring = "sweep"

func main() {
	agent.RunHook()
	if os.Getenv(asHog) != "" {
		hog()
	}
	var s settings
	flag.IntVar(&s.first, "first", 1001, "seed of the first subject; those below 1000 were used for tuning")
	flag.IntVar(&s.subjects, "subjects", 10, "number of subjects")
	flag.IntVar(&s.requests, "requests", 3000, "budget of each run")
	strategies := flag.String("strategies", string(ga.GA), "of ga, sweep (ga without offspring), classic, forepost and random; the first is tested against the others")
	flag.StringVar(&s.simulate, "simulate", "", "simulate with ordinary or harsh noise, instead of real HTTP and the real agent")
	flag.BoolVar(&s.decoysOnly, "decoys-only", false, "make the causes harmless")
	flag.BoolVar(&s.blackBox, "black-box", false, "take no traces")
	flag.BoolVar(&s.busy, "busy", false, "add 50 ms of jittered latency, other users' traffic, and writes that pile up")
	flag.BoolVar(&s.hog, "hog", false, "keep every processor busy meanwhile")
	flag.IntVar(&s.length, "length", 0, "length of a sequence (default: the strategy's own)")
	flag.IntVar(&s.parallel, "parallel", 1, "subjects at once")
	flag.BoolVar(&s.verbose, "v", false, "print each run")
	flag.Parse()
	s.strategies = strings.Split(*strategies, ",")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func (s settings) run(ctx context.Context) error {
	started := time.Now()
	if s.hog {
		stop, err := startHog()
		if err != nil {
			return err
		}
		defer stop()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.parallel)
	scores := make([][]score, s.subjects) // by subject and strategy
	for i := range scores {
		group.Go(func() (err error) {
			scores[i], err = s.runSubject(ctx, s.first+i)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.summarize(os.Stdout, scores)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Printf("took %v, and at most %d MB\n", time.Since(started).Round(time.Second), memory.Sys>>20)
	return nil
}
