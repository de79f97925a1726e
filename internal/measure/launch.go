package measure

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/process"
)

const (
	// maxLaunch is how long an app may take to listen, unless `settle` is longer.
	maxLaunch = time.Minute
	// maxDetached is that time once its command has succeeded, and so may have left it starting in the background.
	maxDetached = 5 * time.Second
	launchPoll  = 10 * time.Millisecond
)

// launched is the app, where the campaign has gaprof start it.
type launched struct {
	// process is nil while the app is not running.
	process *process.Process
	// setting is nil before the first start.
	setting []int
}

// Configure restarts the app with a setting, which has the index of each option's
// value, and logs in again. It does nothing if the app runs with that setting.
func (l *Lab) Configure(ctx context.Context, setting []int) error {
	if l.campaign.Start.Command == "" || (l.app.process != nil && slices.Equal(setting, l.app.setting)) {
		return nil
	}
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	if err := l.launch(ctx, setting); err != nil {
		return err
	}
	err := l.resume(ctx, "after the app's start")
	if err != nil {
		l.stop()
	}
	return err
}

// launch starts the app, in place of any that it has started before, and waits until it takes connections.
func (l *Lab) launch(ctx context.Context, setting []int) (err error) {
	c := l.campaign
	// A killed app may keep its port for a moment.
	var patience time.Duration
	if l.app.setting != nil {
		patience = maxDetached
	}
	l.stop()
	for until := time.Now().Add(patience); l.reach(ctx) == nil; {
		if clock.Sleep(ctx, launchPoll) != nil || time.Now().After(until) {
			return fmt.Errorf("something answers at %s before gaprof has started the app; stop it, or take `start` out of the campaign", c.Address)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l.app.setting = append([]int{}, setting...)
	environ := slices.Concat(agentEnviron(c.Traces), c.Environ(), c.Start.Environ(setting))
	if l.app.process, err = process.Start(c.Start.Command, filepath.Dir(c.Path), environ); err != nil {
		return fmt.Errorf("cannot run the start command: %w", err)
	}
	if err = l.awaitPort(ctx); err != nil {
		err = fmt.Errorf("the app did not start: %w; try `start` by hand in %s%s", err, filepath.Dir(c.Path), l.lastOutput())
		l.stop()
	}
	return err
}

// agentEnviron switches on the agent where the campaign expects it. The environment and the command may say otherwise.
func agentEnviron(t campaign.Traces) []string {
	if t.Kind != campaign.Agent || len(t.Addresses) != 1 {
		return nil
	}
	address, _ := url.Parse(t.Addresses[0]) // the campaign has checked it
	return []string{"GAPROF_AGENT=" + address.Host, "GAPROF_AGENT_TOKEN=" + t.Token}
}

func (l *Lab) awaitPort(ctx context.Context) error {
	started := time.Now()
	until := started.Add(max(maxLaunch, l.campaign.Settle))
	for l.reach(ctx) != nil {
		ended, err := l.app.process.Ended()
		if err != nil {
			return fmt.Errorf("its command ended with %w", err)
		}
		if soon := time.Now().Add(maxDetached); ended && soon.Before(until) {
			until = soon
		}
		if err = clock.Sleep(ctx, launchPoll); errors.Is(err, ErrSpent) || time.Now().After(until) {
			return fmt.Errorf("nothing listens at %s after %v", l.campaign.Address, time.Since(started).Round(time.Second))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) lastOutput() string {
	if output := l.app.process.Output(); output != "" {
		return ". Its last output:\n" + l.campaign.RedactOutput(output, "")
	}
	return ". It wrote nothing"
}

// hasDied reports whether an app that gaprof started has ended by itself.
func (l *Lab) hasDied() bool {
	if l.app.process == nil {
		return false
	}
	ended, err := l.app.process.Ended()
	return ended && (err != nil || l.reach(context.Background()) != nil)
}

// stop ends the app, if gaprof has started it.
func (l *Lab) stop() {
	if l.app.process != nil {
		l.generator.Close() // an app may wait for its connections to close
		l.app.process.Stop()
		l.app.process = nil
	}
}

// leave is the last stop. The output of an app that has died is all that tells why.
func (l *Lab) leave() {
	if l.hasDied() {
		l.warn("the app ended before gaprof stopped it" + l.lastOutput())
	}
	l.resetAtEnd()
	l.stop()
}
