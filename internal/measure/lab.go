// Package measure turns a sequence into outcomes and traces. It owns all that
// stands between the two: the login, the budget, backing off, resetting the
// app, and waiting for it to go quiet.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// ErrSpent says that the budget is used up.
var ErrSpent = errors.New("the budget is spent")

// ErrUntraced says that the source of traces has died. A lab returns it once, and sees a black box from then on.
var ErrUntraced = errors.New("the traces no longer come")

// Record is one sending of a sequence.
type Record struct {
	// Steps has a measurement for each request of the sequence.
	Steps []traces.Measurement
	// Visit gives the transcript.
	Visit *workload.Visit
	// Cookies says whether any cookie was set, by the login or the sequence.
	Cookies bool
	// Tags are the trace ids of the last request, one for each redirect.
	Tags []uint64
	// Replies are set by Measure alone, and lack their bodies if those are long. Show their text only through Redact.
	Replies []loadgen.Reply
}

// Last returns the measurement of the sequence's last request.
func (r Record) Last() traces.Measurement { return r.Steps[len(r.Steps)-1] }

// Lab measures sequences on one app. Its methods must not be called
// concurrently; Measure itself keeps several users busy.
type Lab struct {
	campaign  *campaign.Campaign
	generator *loadgen.Generator
	// source follows tagged requests, and sampler watches the process while one request is in flight. Either may be nil.
	source        source.Source
	sampler       source.Sampler
	samplerFaults int
	warn          func(string)
	users         []*user

	// loggingIn lets one user log in at a time: some apps end a session when the next begins.
	loggingIn sync.Mutex

	mu               sync.Mutex
	budget           budget
	pace             pace
	health           health
	hiddenWrites     hiddenWrites
	access           access
	traced, untraced int
	// verified has the time of each sequence whose empty or refused responses came while the login held.
	verified map[uint64]time.Duration

	app launched
	// owesReset is set once the reset command has run, and has Close run it again.
	owesReset bool
}

// budget counts every request that goes to the target: logins and health checks too.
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
	l := &Lab{campaign: c, generator: generator, warn: warn, verified: map[uint64]time.Duration{}}
	l.health.endpoints, l.access.endpoints = map[*workload.Endpoint]*history{}, map[*workload.Endpoint]*admission{}
	now := time.Now()
	l.budget = budget{limit: c.Requests, started: now, deadline: now.Add(c.Time)}
	for range c.Users {
		l.users = append(l.users, &user{})
	}
	return l, nil
}

// Close releases the lab's connections, but not its sources. If the lab has reset the app, it does so once more.
func (l *Lab) Close() {
	l.generator.Close()
	l.leave()
}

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

// Measure sends sequences for the search, as many at once as there are users.
// A sequence ends early at a time-out, after a second or so in all, or when the
// login is lost: what it did not measure is Skipped. With an error, it returns
// what it has, and no steps for the other sequences.
func (l *Lab) Measure(ctx context.Context, seqs []workload.Sequence) ([]Record, error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	// One user's fault stops the others. A spent budget does not: their last requests are paid for.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	records := make([]Record, len(seqs))
	errs := make([]error, len(l.users))
	how := sending{patience: searchPatience, keepShort: true}
	if window, ok := l.Sampling(); ok && window == 0 && len(l.users) == 1 {
		how.watch = watchEach
	}
	var taken atomic.Int64
	var group sync.WaitGroup
	for u := range min(len(l.users), len(seqs)) {
		group.Go(func() {
			for errs[u] == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(seqs) {
					return
				}
				records[i], _, errs[u] = l.measure(ctx, l.users[u], seqs[i], how)
			}
			if isFatal(errs[u]) {
				abort(errs[u])
			}
		})
	}
	group.Wait()
	if i := slices.IndexFunc(errs, isFatal); i >= 0 {
		return records, l.dropSource(errs[i])
	}
	return records, cmp.Or(errs...)
}

func isFatal(err error) bool { return err != nil && !errors.Is(err, ErrSpent) }

// searchPatience is the time in slow requests after which the search gets to
// learn from a sequence, rather than send the rest of it blind.
const searchPatience = 1500 * time.Millisecond

// Repeat sends one whole sequence with nothing else in flight. It starts over if the login is lost meanwhile.
func (l *Lab) Repeat(ctx context.Context, seq workload.Sequence) (Record, error) {
	record, _, err := l.repeat(ctx, seq, sending{})
	return record, err
}

// RepeatUntraced is Repeat for the time that users get: the app is not asked to trace the requests.
func (l *Lab) RepeatUntraced(ctx context.Context, seq workload.Sequence) (Record, error) {
	record, _, err := l.repeat(ctx, seq, sending{untraced: true})
	return record, err
}

// IsTracing reports whether Repeat asks the app to trace its requests.
func (l *Lab) IsTracing() bool { return l.isExact() }

// Inspect is Repeat for a reader: it also returns the replies, with their bodies. Show their text only through Redact.
func (l *Lab) Inspect(ctx context.Context, seq workload.Sequence) (Record, []loadgen.Reply, error) {
	record, s, err := l.repeat(ctx, seq, sending{keep: true})
	return record, s.replies, err
}

func (l *Lab) repeat(ctx context.Context, seq workload.Sequence, how sending) (Record, *sent, error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	for attempt := 1; ; attempt++ {
		record, s, err := l.measure(ctx, l.users[0], seq, how)
		if !s.spoilt || err != nil || attempt == 3 {
			return record, s, l.dropSource(err)
		}
	}
}

func (l *Lab) measure(ctx context.Context, u *user, seq workload.Sequence, how sending) (Record, *sent, error) {
	how.measured = true
	s := l.send(ctx, u, l.campaign.Workload, seq, how)
	record := Record{Steps: s.measurements(), Visit: s.visit, Cookies: !s.cookies.Empty(), Tags: slices.Clone(s.ids[len(seq)-1])}
	if how.keepShort {
		record.Replies = s.replies
	}
	err := s.err
	if !isFatal(err) {
		err = l.collect(ctx, u, s, record.Steps)
	}
	if s.timedOut {
		l.release()
	}
	if err == nil && !how.keep && !how.untraced {
		err = l.checkTraced(record.Steps)
	}
	valid := len(seq)
	if err == nil {
		valid, err = l.checkLogin(ctx, u, s)
	}
	if err == nil {
		err = l.awaitAnyRoute(ctx, s)
	}
	if isFatal(err) {
		return Record{}, s, err
	}
	clear(record.Steps[valid:])
	s.spoilt = s.spoilt || valid < len(seq)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range record.Steps {
		if m.Outcome == traces.Useful {
			l.budget.useful++
		}
	}
	return record, s, cmp.Or(err, s.err)
}

func (l *Lab) warnf(format string, args ...any) { l.warn(fmt.Sprintf(format, args...)) }
