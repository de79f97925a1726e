package measure

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// slowRequest is the least time that counts against a sending's patience. It is above any network's.
	slowRequest = 250 * time.Millisecond
	// maxAttempts is how often a request is sent that the app asks us to send later.
	maxAttempts = 5
	// shortBody holds any error message and a list's usual page, and keeps a long sequence's bodies within some megabytes.
	shortBody = 128 << 10
)

// sending says how to send a visit.
type sending struct {
	// patience ends the visit once its slow requests have taken this long. Zero is endless.
	patience time.Duration
	// measured visits are traced. If one times out, it holds all others back until its sender calls release.
	measured bool
	// A healthCheck goes out while others are held back, and is never sent again. With atOnce, it does not back off either.
	healthCheck, atOnce bool
	// exempt visits are those that the campaign names one by one, such as the login. `exclude` is not meant for them.
	exempt bool
	// untraced visits are measured without a tag, and so cost the app what they cost its users.
	untraced bool
	// keep has the replies keep their bodies.
	keep bool
	// keepShort has them keep only the responses that are short enough to learn from.
	keepShort bool
	// watch says whether a step may open a sampler's window, and whether it closes it. Nil samples nothing.
	watch func(step int) (opens, closes bool)
}

// sent is a visit after sending.
type sent struct {
	seq     workload.Sequence
	visit   *workload.Visit
	replies []loadgen.Reply
	// shapes describe the replies, whose bodies are soon dropped.
	shapes []shape
	// ids has each step's trace ids: one for each redirect that it followed.
	ids [][]uint64
	// window is the id that a sampler is watching, since windowStep, or else 0.
	window     uint64
	windowStep int
	// windows has the ids of those that have ended, by their first steps.
	windows map[int]uint64
	cookies loadgen.Cookies
	// started is when the latest request went out.
	started time.Time
	// spoilt says that the app was unwell, or the login lost, before the visit's end.
	spoilt bool
	// untraced says that its requests carried no tag.
	untraced bool
	// timedOut says that it ended at a request that the app may still be serving.
	timedOut bool
	// paused says that a step was left out because its route was paused.
	paused bool
	err    error
}

// measurements counts a redirect to the login page as the refusal that it is.
func (s *sent) measurements() []traces.Measurement {
	steps := make([]traces.Measurement, len(s.replies))
	for i, reply := range s.replies {
		steps[i] = reply.Measurement
		if s.shapes[i].asksForLogin {
			steps[i].Outcome = traces.Failed
		}
	}
	return steps
}

func (l *Lab) send(ctx context.Context, u *user, w workload.Workload, seq workload.Sequence, how sending) *sent {
	s := &sent{untraced: how.untraced, seq: seq, visit: w.Visit(seq, u.saved), replies: make([]loadgen.Reply, len(seq)), ids: make([][]uint64, len(seq))}
	s.shapes = make([]shape, len(seq))
	visitor := l.generator.Open(ctx, u.cookies)
	defer visitor.Close()
	visitor.Exempt = how.exempt
	var slow time.Duration
	for i := range seq {
		if !how.exempt && l.IsOff(s.visit.Endpoint(i)) {
			continue
		}
		s.err = l.sendStep(ctx, u, visitor, s, i, how)
		if s.window != 0 {
			if _, closes := how.watch(i); closes {
				s.err = cmp.Or(s.err, l.endWindow(ctx, s))
			}
		}
		l.vet(ctx, s, i)
		s.cookies = visitor.Cookies()
		reply := &s.replies[i]
		if !how.keep {
			reply.Message.Body = nil
		}
		if isKept := how.keep || (how.keepShort && len(reply.Response.Body) <= shortBody); !isKept {
			reply.Response.Body = nil
		}
		if reply.Time >= slowRequest {
			slow += reply.Time
		}
		if s.err == nil && !s.timedOut && !how.healthCheck && isFailure(*reply) && l.isFailing() {
			s.spoilt, s.err = l.awaitHealth(ctx, u)
		}
		if s.err != nil || s.timedOut || s.spoilt || (how.patience > 0 && slow > how.patience) {
			break
		}
	}
	s.err = cmp.Or(s.err, l.endWindow(ctx, s))
	return s
}

// sendStep sends one request, and again if the app asks for that.
func (l *Lab) sendStep(ctx context.Context, u *user, visitor *loadgen.Visitor, s *sent, i int, how sending) (err error) {
	gate := func(header http.Header) error {
		if err := l.takeTurn(ctx, how); err != nil {
			return err
		}
		if err := l.beginWindow(ctx, s, i, how); err != nil {
			return err
		}
		s.started = time.Now()
		if how.measured && !how.untraced && l.isExact() {
			id := rand.Uint64() | 1
			s.ids[i] = append(s.ids[i], id)
			header.Set(l.tag(id, s.visit.Endpoint(i)))
		}
		return nil
	}
	reply := &s.replies[i]
	for attempt := 1; ; attempt++ {
		if isOpen, err := l.awaitRoute(ctx, s.visit.Endpoint(i), how); !isOpen {
			s.paused = true
			return err
		}
		s.ids[i] = nil
		if *reply, err = visitor.Send(s.visit, i, gate); err != nil || reply.Outcome == traces.Skipped {
			s.ids[i] = nil
			return err
		}
		s.shapes[i], s.timedOut = shapeOf(s.visit.Endpoint(i), *reply), reply.Outcome == traces.TimedOut
		if s.timedOut && how.measured {
			l.hold()
		}
		if hint := Hint(reply.Err); hint != "" && !l.hasResponded() && s.visit.Endpoint(i).Origin == "" {
			return fmt.Errorf("cannot reach the target %s: %w%s", l.campaign.Address, reply.Err, hint)
		}
		if how.healthCheck || !l.note(s, i, how) || !l.backOff(ctx, u, s, i, how) || attempt == maxAttempts {
			return nil
		}
	}
}

// sendOnce sends one request outside the workload, such as the canary.
func (l *Lab) sendOnce(ctx context.Context, u *user, e *workload.Endpoint, how sending) (*sent, loadgen.Reply) {
	how.exempt = true
	s := l.send(ctx, u, workload.Workload{e}, workload.Sequence{{Values: e.Least()}}, how)
	return s, s.replies[0]
}
