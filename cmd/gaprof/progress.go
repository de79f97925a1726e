package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
)

// logEvery is how often a log gets a line of progress.
const logEvery = 10 * time.Second

// progress shows where a run stands: on a terminal as one line that is redrawn, and in a log as plain lines.
type progress struct {
	out   io.Writer
	style report.Style
	stop  chan struct{}
	done  sync.WaitGroup

	mu     sync.Mutex
	latest engine.Progress
	at     time.Time
}

func (c *cli) startProgress() *progress {
	p := &progress{out: c.stderr, style: styleOf(c.stderr), stop: make(chan struct{})}
	every := logEvery
	if p.isLive() {
		every = 200 * time.Millisecond
	}
	p.done.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.draw()
			case <-p.stop:
				return
			}
		}
	})
	return p
}

func (p *progress) isLive() bool { return p.style.Width > 0 }

// options has a run report to p.
func (p *progress) options(o engine.Options) engine.Options {
	o.Warn = func(warning string) { p.say("warning: %s", warning) }
	o.Started = func(run *result.Run, _ *engine.App) error {
		p.say("run %s: searching %s at %s with %s, seed %d", run.ID, run.Campaign, run.Target, run.Strategy, run.Seed)
		return nil
	}
	o.Hooks.Finding = func(f result.Finding) {
		p.say("confirmed: %s", report.Title(f))
	}
	o.Hooks.Progress = func(now engine.Progress) {
		p.mu.Lock()
		isFirst := p.at.IsZero()
		p.latest, p.at = now, time.Now()
		p.mu.Unlock()
		if isFirst {
			p.draw()
		}
	}
	return o
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.at.IsZero() {
		return
	}
	now, phase := p.latest, "searching"
	if now.Confirming {
		phase = "confirming"
	}
	covered := fmt.Sprintf("%d of %d endpoints reached", now.Reached, now.Endpoints)
	if now.Surveyed > 0 {
		covered += fmt.Sprintf(", %d surveyed", now.Surveyed)
	}
	line := fmt.Sprintf("%s: %d confirmed, %v left; %s; %d of %d requests, slowest %v", phase, now.Findings,
		max(0, now.Left-time.Since(p.at)).Round(time.Second), covered, now.Requests, now.Limit, now.Slowest.Round(time.Millisecond))
	if p.isLive() {
		fmt.Fprint(p.out, eraseLine+line[:min(len(line), p.style.Width-1)])
	} else {
		fmt.Fprintln(p.out, line)
	}
}

const eraseLine = "\r\x1b[K"

// say writes a line that stays.
func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isLive() {
		fmt.Fprint(p.out, eraseLine)
	}
	fmt.Fprintln(p.out, report.Clean(fmt.Sprintf(format, args...)))
}

// close ends the display.
func (p *progress) close() {
	close(p.stop)
	p.done.Wait()
	if p.isLive() {
		fmt.Fprint(p.out, eraseLine)
	}
}
