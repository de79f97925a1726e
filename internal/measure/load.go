package measure

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxInFlight stays under the 1,024 open files that many systems allow.
const maxInFlight = 900

// Arrival is a sequence that starts at a set time, whatever is in flight.
type Arrival struct {
	At       time.Duration
	Sequence workload.Sequence
}

// Load sends arrivals as an open loop: it neither waits for responses nor backs off.
// It returns their measurements, without traces, once all have ended. An arrival that finds maxInFlight others under way fails unsent.
func (l *Lab) Load(ctx context.Context, arrivals []Arrival) ([][]traces.Measurement, error) {
	ctx, cancel := l.bounded(ctx)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	measured, inFlight, started := make([][]traces.Measurement, len(arrivals)), make(chan struct{}, maxInFlight), time.Now()
	var group sync.WaitGroup
	for _, i := range inOrder(arrivals) {
		a := arrivals[i]
		if clock.Sleep(ctx, a.At-time.Since(started)) != nil {
			break
		}
		select {
		case inFlight <- struct{}{}:
			group.Go(func() {
				var err error
				if measured[i], err = l.arrive(ctx, l.users[i%len(l.users)], a.Sequence); err != nil {
					abort(err)
				}
				<-inFlight
			})
		default:
			measured[i] = slices.Repeat([]traces.Measurement{{Outcome: traces.Failed}}, len(a.Sequence))
		}
	}
	group.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if slices.ContainsFunc(slices.Concat(measured...), func(m traces.Measurement) bool { return m.Outcome == traces.TimedOut }) {
		return measured, l.awaitQuiet(ctx, l.users[0], l.campaign.Settle)
	}
	return measured, nil
}

func inOrder(arrivals []Arrival) []int {
	order := make([]int, len(arrivals))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(arrivals[a].At, arrivals[b].At) })
	return order
}

// arrive only reads its user, whom other arrivals share.
func (l *Lab) arrive(ctx context.Context, u *user, seq workload.Sequence) ([]traces.Measurement, error) {
	visitor, visit := l.generator.Open(ctx, u.cookies), l.campaign.Workload.Visit(seq, u.saved)
	defer visitor.Close()
	steps := make([]traces.Measurement, len(seq))
	for i := range seq {
		reply, err := visitor.Send(visit, i, func(http.Header) error { return l.takeTurn(ctx, sending{atOnce: true}) })
		if err != nil {
			return nil, err
		}
		steps[i] = reply.Measurement
		if IsTurnedAway(visit.Endpoint(i), reply) {
			steps[i].Outcome = traces.Failed
		}
	}
	return steps, nil
}
