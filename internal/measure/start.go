package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/workload"
)

// maxRestart is how long the app may take to answer again after a reset.
const maxRestart = time.Minute

// Start starts the app if the campaign says how, makes sure that it can be reached, resets it if asked, and logs every user in.
func (l *Lab) Start(ctx context.Context, reset bool) error {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	starts := l.campaign.Start.Command != ""
	if starts {
		if err := l.launch(ctx, make([]int, len(l.campaign.Start.Options))); err != nil {
			return err
		}
	}
	switch {
	case reset && l.campaign.Reset != "":
		return l.Reset(ctx)
	case starts:
		return l.resume(ctx, "after the app's start")
	}
	if err := l.reach(ctx); err != nil {
		return err
	}
	return l.logInAll(ctx)
}

// reach opens a connection to the target, and sends nothing.
func (l *Lab) reach(ctx context.Context) error {
	target := l.campaign.Target
	dialer := net.Dialer{Timeout: min(l.campaign.Timeout, 5*time.Second)}
	connection, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme)))
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrSpent) {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot reach the target %s: %w; start the app, or correct `target`", l.campaign.Address, err)
	}
	return connection.Close()
}

// Reset runs the campaign's reset command, waits for the app, and logs in again. Without a command it does nothing.
func (l *Lab) Reset(ctx context.Context) error {
	if l.campaign.Reset == "" {
		return nil
	}
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	err := runReset(ctx, l.campaign)
	// A command that an interrupt has cut short may have left half of the data.
	l.owesReset = l.owesReset || err == nil || ctx.Err() != nil && !errors.Is(err, ErrSpent)
	if err != nil {
		return err
	}
	if l.app.process != nil && (l.hasDied() || l.reach(ctx) != nil) { // the command has stopped it
		if err := l.launch(ctx, l.app.setting); err != nil {
			return err
		}
	}
	return l.resume(ctx, "after the reset")
}

// resume waits for an app that may still be starting, and logs in again.
func (l *Lab) resume(ctx context.Context, when string) error {
	l.generator.Close() // connections to an app that has restarted are dead
	until := time.Now().Add(min(maxRestart, max(l.campaign.Settle, time.Second)))
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := l.reach(ctx)
		if err == nil {
			_, err = l.awaitHealth(ctx, l.users[0])
		}
		isStarting := isFatal(err) && Hint(err) == ""
		if err == nil {
			// Credentials that were refused are not tried again: that could lock the account.
			err = l.logInAll(ctx)
			isStarting = errors.As(err, &passingError{})
		}
		if !isStarting || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if time.Now().After(until) {
			return fmt.Errorf("%s: %w", when, err)
		}
		_ = clock.Sleep(ctx, wait) // the next round notices a context that has ended
	}
}

func runReset(ctx context.Context, c *campaign.Campaign) error {
	// A file, not a pipe: the command may leave the app running with this as its output.
	output, err := os.CreateTemp("", "gaprof-reset-")
	if err != nil {
		return err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	command := exec.CommandContext(ctx, "sh", "-c", c.Reset)
	command.Dir, command.Env, command.Stdout, command.Stderr = filepath.Dir(c.Path), c.Environ(), output, output
	if err = command.Run(); err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	said, _ := os.ReadFile(output.Name())
	tail := c.RedactOutput(strings.TrimSpace(string(said)), "")
	return fmt.Errorf("the reset command failed (%w); try it by hand in %s\n%s", err, command.Dir, tail[max(0, len(tail)-500):])
}

// Look reads the values that the campaign takes from the app, but for those already in picked, and binds the workload.
func (l *Lab) Look(ctx context.Context, picked map[string][]any) error {
	if len(l.campaign.Lookups) == 0 {
		return nil
	}
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	for _, lookup := range l.campaign.Lookups {
		stored := picked[lookup.Name]
		if stored != nil && !workload.Withheld(stored) {
			continue
		}
		s, reply := l.sendOnce(ctx, l.users[0], lookup.Endpoint, sending{})
		if s.err != nil {
			return s.err
		}
		fresh := s.visit.Picked(lookup.Name)
		if fresh == nil {
			return fmt.Errorf("values.%s: the response to %s (%s) has nothing to pick; check `pick`, and that the app has data%s",
				lookup.Name, lookup.Endpoint.Name, Describe(reply), Hint(reply.Err))
		}
		picked[lookup.Name] = fresh
		if stored != nil {
			picked[lookup.Name] = workload.Recover(stored, fresh)
		}
	}
	return l.campaign.Bind(picked)
}
