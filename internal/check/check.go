// Package check tries each endpoint of a campaign once, before a run is spent on
// it. It says what to fix, and what budget the run will need.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// The limits of a check. They are far above what one needs: three tries of each endpoint, with suppliers, redirects and logins.
const (
	requestsEach = 100
	timeLimit    = time.Hour
)

// Check is one check of a campaign.
type Check struct {
	// Campaign has the check's own budget, and one user. Connect a lab to it.
	Campaign *campaign.Campaign
	original *campaign.Campaign
	lab      *measure.Lab
	// latest has each endpoint's best attempt so far.
	latest []attempt
}

// attempt is one request, sent after its suppliers.
type attempt struct {
	seq     workload.Sequence
	record  measure.Record
	replies []loadgen.Reply
}

func (a attempt) reply() loadgen.Reply { return a.replies[len(a.replies)-1] }

func (a attempt) isUseful() bool { return a.seq != nil && a.record.Last().Outcome == traces.Useful }

// New prepares a check, and leaves c as it is.
func New(c *campaign.Campaign) *Check {
	own := *c
	own.Users, own.Requests, own.Time = 1, requestsEach*(len(c.Workload)+len(c.Lookups)+1), timeLimit
	return &Check{Campaign: &own, original: c}
}

// Run sends the requests, through a lab that has been started on the check's Campaign.
func (c *Check) Run(ctx context.Context, lab *measure.Lab) (*result.Check, error) {
	w := c.Campaign.Workload
	c.lab, c.latest = lab, make([]attempt, len(w))
	r := &result.Check{
		Format: result.Format, Campaign: c.Campaign.Name, Target: c.Campaign.Address, Traced: c.Campaign.Traces.Kind != "",
		Endpoints: make([]result.Checked, len(w)), Off: []result.Off{},
	}
	if r.Traced {
		r.Source = new(lab.About().Source)
	}
	for _, i := range suppliersFirst(w) {
		tries, err := c.try(ctx, i)
		if errors.Is(err, measure.ErrSpent) {
			err = fmt.Errorf("the check reached its limit of %d requests or %v at %s; check fewer endpoints with --only", c.Campaign.Requests, timeLimit, w[i].Name)
		}
		if err != nil {
			return nil, err
		}
		r.Endpoints[i] = c.judge(i)
		r.Endpoints[i].Tries, c.latest[i].replies, c.latest[i].record.Visit = tries, nil, nil
	}
	for _, off := range slices.Concat(lab.Off(), c.Campaign.Off) {
		r.Off = append(r.Off, result.Off(off))
	}
	r.OK = !slices.ContainsFunc(r.Endpoints, func(e result.Checked) bool { return e.Verdict == result.Broken || e.Verdict == result.Blocked })
	if err := c.trySampler(ctx, r); err != nil {
		return nil, err
	}
	c.advise(r)
	r.Requests, r.Budget = lab.Spent().Requests, estimate(c.original, w, r.Endpoints)
	return r, nil
}

// trySampler has a source that takes samples watch one request. It sees all endpoints or none.
func (c *Check) trySampler(ctx context.Context, r *result.Check) error {
	endpointOf := func(a attempt) *workload.Endpoint { return c.Campaign.Workload[a.seq[len(a.seq)-1].Endpoint] }
	canSend := func(a attempt) bool { return a.isUseful() && !c.lab.IsOff(endpointOf(a)) }
	i := slices.IndexFunc(c.latest, func(a attempt) bool { return canSend(a) && !endpointOf(a).Write })
	if i < 0 {
		i = slices.IndexFunc(c.latest, canSend)
	}
	if r.Source == nil || !r.Source.Sampled || i < 0 {
		return nil
	}
	// A sampler is given up, with its reason, only at its second failure.
	for range 2 {
		trace, err := c.lab.Profile(ctx, c.latest[i].seq, len(c.latest[i].seq)-1)
		// Beside an exact source, the column says what that one gave. A sampler that fails is then a warning.
		for j := 0; j < len(r.Endpoints) && !r.Source.SQL; j++ {
			r.Endpoints[j].Trace = trace != nil && r.Endpoints[j].Status != 0
		}
		if trace != nil || err != nil {
			return err
		}
	}
	return nil
}

func suppliersFirst(w workload.Workload) []int {
	depths, order := w.Depths(), make([]int, len(w))
	for i := range order {
		order[i] = i
	}
	// Deletions come last, so that they take nothing that another endpoint would read.
	rank := func(i int) int {
		if w[i].Method == "DELETE" {
			return len(w) + depths[i]
		}
		return depths[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return order
}

// try sends an endpoint until it answers usefully, or other values cannot help. It keeps the attempt that got furthest.
func (c *Check) try(ctx context.Context, i int) (tries int, err error) {
	w := c.Campaign.Workload
	for _, request := range w.Plain(i) {
		a := attempt{seq: w.Repair(workload.Sequence{request}, c.supply)}
		if len(a.seq) == 0 || a.seq[len(a.seq)-1].Endpoint != i {
			break
		}
		if a.record, a.replies, err = c.lab.Inspect(ctx, a.seq); err != nil {
			return tries, err
		}
		if a.reply().Outcome != traces.Skipped {
			tries++
		}
		if c.latest[i].seq == nil || progress(a) > progress(c.latest[i]) {
			c.latest[i] = a
		}
		if !mayDependOnValues(w[i], a.reply()) {
			break
		}
	}
	return tries, nil
}

func progress(a attempt) int {
	return slices.Index([]traces.Outcome{traces.Skipped, traces.Failed, traces.TimedOut, traces.Empty, traces.Useful}, a.reply().Outcome)
}

// supply returns a request that has been seen to save a name.
func (c *Check) supply(consumer int, name string) (workload.Request, bool) {
	w := c.Campaign.Workload
	var best attempt
	for i, a := range c.latest {
		if a.isUseful() && w[i].Supplies(w[consumer], name) && (best.seq == nil || len(a.seq) < len(best.seq)) {
			best = a
		}
	}
	if best.seq == nil {
		return workload.Request{}, false
	}
	return best.seq[len(best.seq)-1], true
}
