package measure

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sending says how to send a visit.
type sending struct {
	// patience ends the visit once its slow requests have taken this long. Zero is endless.
	patience time.Duration
	traced   bool
	// probe visits go out while others wait for quiet, and say nothing about the app's health.
	probe bool
	// keep has the replies keep their bodies.
	keep bool
}

// sent is a visit after sending.
type sent struct {
	visit   *workload.Visit
	replies []loadgen.Reply
	// ids has each step's trace ids: one for each redirect that it followed.
	ids     [][]uint64
	cookies loadgen.Cookies
	// unhealthy says that the visit ended early because the app keeps failing.
	unhealthy bool
	// timedOut says that it ended at a request that the app may still be serving.
	timedOut bool
	err      error
}

func (s *sent) measurements() []traces.Measurement {
	steps := make([]traces.Measurement, len(s.replies))
	for i, reply := range s.replies {
		steps[i] = reply.Measurement
	}
	return steps
}

// slowRequest is the least time that counts against a sending's patience. It is above any network's.
const slowRequest = 250 * time.Millisecond

func (l *Lab) send(ctx context.Context, u *user, visit *workload.Visit, how sending) *sent {
	s := &sent{visit: visit, replies: make([]loadgen.Reply, visit.Len()), ids: make([][]uint64, visit.Len())}
	visitor := l.generator.Open(ctx, u.cookies)
	defer visitor.Close()
	var slow time.Duration
	for i := range visit.Len() {
		reply := &s.replies[i]
		for attempt := 1; ; attempt++ {
			s.ids[i] = nil
			if *reply, s.err = visitor.Send(visit, i, l.gate(ctx, how, &s.ids[i])); s.err != nil {
				return s
			}
			if how.probe || !l.shouldRetry(visit.Endpoint(i), *reply, attempt) {
				break
			}
		}
		if !how.keep {
			reply.Answer.Body, reply.Message.Body = nil, nil
		}
		if reply.Time >= slowRequest {
			slow += reply.Time
		}
		s.cookies = visitor.Cookies()
		s.timedOut = reply.Outcome == traces.TimedOut
		s.unhealthy = !how.probe && l.isFailing()
		if s.timedOut || s.unhealthy || (how.patience > 0 && slow > how.patience) {
			break
		}
	}
	return s
}

// gate lets a request out when the app is quiet, has not asked us to wait, and the budget has room.
func (l *Lab) gate(ctx context.Context, how sending, ids *[]uint64) loadgen.Gate {
	return func(header http.Header) error {
		if !how.probe {
			l.quiet.Lock()
			l.quiet.Unlock() //nolint:staticcheck,gocritic // only waits for whoever holds it
		}
		if err := sleep(ctx, l.pause()); err != nil {
			return err
		}
		if how.traced {
			id := rand.Uint64() | 1
			*ids = append(*ids, id)
			header.Set(l.source.Tag(id))
		}
		return l.spend()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// sendOnce sends one request outside the workload, such as the canary.
func (l *Lab) sendOnce(ctx context.Context, u *user, e *workload.Endpoint, how sending) (*sent, loadgen.Reply) {
	s := l.send(ctx, u, workload.Workload{e}.Visit(workload.Sequence{{Values: e.Least()}}, u.saved), how)
	return s, s.replies[0]
}
