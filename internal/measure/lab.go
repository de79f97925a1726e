// Package measure turns a sequence into outcomes and traces. It owns all that
// stands between the two: the login, the budget, backing off, resetting the
// app, and waiting for it to go quiet.
package measure

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// ErrSpent says that the budget is used up.
var ErrSpent = errors.New("the budget is spent")

// Record is one sending of a sequence.
type Record struct {
	// Steps has a measurement for each request of the sequence.
	Steps []traces.Measurement
	// Visit gives the transcript.
	Visit *workload.Visit
	// Cookies says whether any cookie was set, by the login or the sequence.
	Cookies bool
}

// Last returns the measurement of the sequence's last request.
func (r Record) Last() traces.Measurement { return r.Steps[len(r.Steps)-1] }

// Lab measures sequences on one app. Its methods must not be called
// concurrently; Measure itself keeps several users busy.
type Lab struct {
	campaign  *campaign.Campaign
	generator *loadgen.Generator
	source    traces.Source // nil for a black box
	warn      func(string)
	users     []*user

	// quiet is held while the app is waited for. No request starts meanwhile.
	quiet sync.Mutex

	mu       sync.Mutex
	budget   budget
	health   health
	traced   bool
	untraced int
	// verified holds the sequences whose empty or refused answers came while the login held.
	verified map[uint64]bool
}

// budget counts every request that goes to the target: logins and probes too.
type budget struct {
	sent, useful, limit int
	started, deadline   time.Time
}

// New returns a lab with the campaign's budget, whose time starts now. It sees a black box until Trace is called.
func New(c *campaign.Campaign, warn func(string)) (*Lab, error) {
	generator, err := loadgen.New(loadgen.Config{
		Target: c.Target, Timeout: c.Timeout, Rate: c.Rate, TLS: c.TLS, Host: c.Host, Forbid: c.Excludes,
	})
	if err != nil {
		return nil, err
	}
	l := &Lab{campaign: c, generator: generator, warn: warn, verified: map[uint64]bool{}}
	l.health.ownErrors = map[*workload.Endpoint]bool{}
	now := time.Now()
	l.budget = budget{limit: c.Requests, started: now, deadline: now.Add(c.Time)}
	for range c.Users {
		l.users = append(l.users, &user{})
	}
	return l, nil
}

// Trace has the lab take traces from a source.
func (l *Lab) Trace(source traces.Source) { l.source = source }

// Close releases the lab's connections, but not its source.
func (l *Lab) Close() { l.generator.Close() }

// Spent is what a lab has used of its budget.
type Spent struct {
	Requests, Useful int
	Time             time.Duration
}

// Spent returns what has been used of the budget.
func (l *Lab) Spent() Spent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Spent{l.budget.sent, l.budget.useful, time.Since(l.budget.started)}
}

// Left returns what remains of the budget.
func (l *Lab) Left() (requests int, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.budget.limit - l.budget.sent, time.Until(l.budget.deadline)
}

// bounded ends a context with the budget's time.
func (l *Lab) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, l.budget.deadline, ErrSpent)
}

// spend takes one request from the budget.
func (l *Lab) spend() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.budget.sent >= l.budget.limit {
		return ErrSpent
	}
	l.budget.sent++
	return nil
}

// Measure sends sequences for the search, as many at once as there are users.
// A sequence ends early at a time-out, after a second or so in all, or when the
// login is lost: what it did not measure is Skipped. With an error, it returns
// what it has, and no steps for the other sequences.
func (l *Lab) Measure(ctx context.Context, seqs []workload.Sequence) ([]Record, error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	records := make([]Record, len(seqs))
	errs := make([]error, len(l.users))
	var group sync.WaitGroup
	for u := range min(len(l.users), len(seqs)) {
		group.Go(func() {
			for i := u; i < len(seqs) && errs[u] == nil; i += len(l.users) {
				records[i], _, errs[u] = l.measure(ctx, l.users[u], seqs[i], searchPatience)
			}
		})
	}
	group.Wait()
	var spent error
	for _, err := range errs {
		if errors.Is(err, ErrSpent) {
			spent = err
		} else if err != nil {
			return records, err
		}
	}
	return records, spent
}

// searchPatience is the time in slow requests after which the search gets to
// learn from a sequence, rather than send the rest of it blind.
const searchPatience = 1500 * time.Millisecond

// Repeat sends one whole sequence with nothing else in flight. It starts over if the login is lost meanwhile.
func (l *Lab) Repeat(ctx context.Context, seq workload.Sequence) (Record, error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	for attempt := 1; ; attempt++ {
		record, whole, err := l.measure(ctx, l.users[0], seq, 0)
		if whole || err != nil || attempt == 3 {
			return record, err
		}
	}
}

// measure reports whether the login held, and the app stayed healthy, to the end.
func (l *Lab) measure(ctx context.Context, u *user, seq workload.Sequence, patience time.Duration) (Record, bool, error) {
	s := l.send(ctx, u, l.campaign.Workload.Visit(seq, u.saved), sending{patience: patience, traced: l.source != nil})
	record := Record{Steps: s.measurements(), Visit: s.visit, Cookies: !s.cookies.Empty()}
	if s.err != nil && !errors.Is(s.err, ErrSpent) {
		return Record{}, false, s.err
	}
	l.noteProbe(seq, s)
	var err error
	if s.unhealthy {
		err = l.awaitHealth(ctx, u)
	}
	if err == nil {
		err = l.collect(ctx, u, s, record.Steps)
	}
	valid := len(seq)
	if err == nil && s.err == nil {
		valid, err = l.checkLogin(ctx, u, seq, s)
	}
	if err != nil && !errors.Is(err, ErrSpent) {
		return Record{}, false, err
	}
	clear(record.Steps[valid:])
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range record.Steps {
		if m.Outcome == traces.Useful {
			l.budget.useful++
		}
	}
	if err == nil {
		err = s.err
	}
	return record, valid == len(seq) && !s.unhealthy, err
}

func (l *Lab) warnf(format string, args ...any) { l.warn(fmt.Sprintf(format, args...)) }
