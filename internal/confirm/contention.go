package confirm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// neighboursPerPass are tried beside one suspect in a pass, and maxNeighbours in a whole run.
	neighboursPerPass = 8
	maxNeighbours     = 16
	// crowdTime bounds what the copies of a neighbour take, were they served one by one.
	crowdTime = 400 * time.Millisecond
)

// examineContention tries the suspects that were slow in the search, among other users, and fast
// when replayed alone. It looks for a neighbour: a sequence beside which they are slow again.
func (p *Prover) examineContention(ctx context.Context, f *file) error {
	// A case that was neither blocked nor busier than usual only lacked a processor.
	i := slices.IndexFunc(f.fell, func(c mining.Case) bool { return c.Counted })
	if p.Users < 2 || p.Crowd == nil || i < 0 || f.Method == nil || f.timedOut || f.contends {
		return nil
	}
	t := p.newTrial(ctx, f, f.fell[i])
	seq, until := p.Workload.Chain(t.c.Prefix), min(len(f.beside)+neighboursPerPass, maxNeighbours)
	for _, neighbour := range p.neighbours(seq) {
		hash := p.Workload.Hash(neighbour)
		if f.contends || t.err != nil || len(f.beside) == until {
			break
		} else if slices.Contains(f.beside, hash) {
			continue
		}
		if others := t.copies(neighbour); others != nil {
			f.beside = append(f.beside, hash)
			t.tryBeside(seq, others)
		}
	}
	return t.err
}

// neighbours returns the sequences that may hold up seq: itself, the findings, and the
// dearest two of each endpoint. The search's times include waits, so these are only candidates.
func (p *Prover) neighbours(seq workload.Sequence) []workload.Sequence {
	found := []workload.Sequence{seq}
	for _, finding := range p.Findings {
		if finding.Kind == result.Contention {
			found = slices.Insert(found, 0, finding.Recipe.Beside[0])
		} else if finding.Kind != result.Timeout && !finding.Recipe.Reset {
			found = append(found, finding.Recipe.Slow)
		}
	}
	_, left := p.Lab.Left()
	byTime := func(a, b *mining.Row) int { return cmp.Compare(b.Served, a.Served) }
	var first, second []*mining.Row
	for endpoint := range p.Workload {
		// A proof sends the neighbour six to twelve times.
		rows := slices.DeleteFunc(slices.Clone(p.table.Rows(endpoint)), func(r *mining.Row) bool {
			return r.Outcome == traces.TimedOut || r.Served > left/20 || !p.canHoldUp(r.Served)
		})
		slices.SortStableFunc(rows, byTime)
		first, second = append(first, rows[:min(len(rows), 1)]...), append(second, rows[min(len(rows), 1):min(len(rows), 2)]...)
	}
	slices.SortStableFunc(first, byTime)
	slices.SortStableFunc(second, byTime)
	for _, row := range slices.Concat(first, second) {
		found = append(found, p.Workload.Chain(row.Prefix))
	}
	return found
}

// canHoldUp reports whether all other users could keep a request waiting for the threshold, with requests that take so long.
func (p *Prover) canHoldUp(d time.Duration) bool {
	return d*time.Duration(p.Users-1) >= p.Threshold.Gap
}

// copies returns what the other users are to send, or nil if the neighbour is too quick to hold anyone up.
func (t *trial) copies(neighbour workload.Sequence) []workload.Sequence {
	hash := t.Workload.Hash(neighbour)
	if _, ok := t.alone[hash]; !ok {
		s := t.send(neighbour)
		if t.alone[hash] = s.total(); s.Outcome == traces.TimedOut {
			t.alone[hash] = 0
		}
	}
	alone := t.alone[hash]
	if !t.canHoldUp(alone) {
		return nil
	}
	return slices.Repeat([]workload.Sequence{neighbour}, min(t.Users-1, 1+int(crowdTime/(alone+1))))
}

// tryBeside looks once whether the others hold up seq. If so, it names the method, and proves it afresh.
func (t *trial) tryBeside(seq workload.Sequence, others []workload.Sequence) {
	scout := &crowdProof{crowd: t.Crowd, seq: seq, others: others}
	if scout.sendBeside(&t.bench); len(scout.paths) == 0 || scout.paths[0].Held(nil) < t.Threshold.Gap/2 {
		return
	}
	t.slow = scout.slow[0]
	cause := t.table.Blame(t.file.Suspect, t.slow.Evidence, t.measure(seq).Evidence)
	if cause.Method == nil {
		return
	}
	holds := scout.paths[0].Holds(cause.Method)
	if len(holds) == 0 || holds[0].Time < t.Threshold.Gap/4 {
		return
	}
	if known := t.contention(holds[0]); known >= 0 && !isBetterWitness(seq, others, t.Findings[known]) {
		t.settleContention()
		return
	}
	evidence := &crowdProof{proof: proof{method: cause.Method}, crowd: t.Crowd, seq: seq, others: others}
	if evidence.proveBeside(&t.bench, t.Threshold, t.rng) {
		t.enterContention(evidence, cause)
	}
}

// contentionID goes by the holder. It is one cause, with one fix, however many endpoints wait for it.
func (p *Prover) contentionID(hold goruntime.Hold) string {
	return result.Identity(p.Campaign, hold.Stack.Site().Name, result.Contention)
}

// contention returns the index of the finding about a holder, or -1.
func (p *Prover) contention(hold goruntime.Hold) int {
	return slices.IndexFunc(p.Findings, func(f result.Finding) bool { return f.ID == p.contentionID(hold) })
}

// isBetterWitness prefers a request that another endpoint holds up to one that queues behind its own kind.
func isBetterWitness(seq workload.Sequence, others []workload.Sequence, known result.Finding) bool {
	endpoint := func(seq workload.Sequence) int { return seq[len(seq)-1].Endpoint }
	return endpoint(known.Recipe.Slow) == endpoint(known.Recipe.Beside[0]) && endpoint(seq) != endpoint(others[0])
}

// settleContention leaves the file's cases open: some may be slow alone too.
func (t *trial) settleContention() {
	t.file.contends = true
	t.settle(func(mining.Case) bool { return false })
}

func (t *trial) enterContention(evidence *crowdProof, cause mining.Cause) {
	hold, neighbour := evidence.holder(), evidence.others[0]
	what := "holds it up in"
	if hold.Kind == result.OnLock {
		what = "holds the lock in"
	}
	difference := fmt.Sprintf("without %d × %s beside it, which %s %s",
		len(evidence.others), t.Workload[neighbour[len(neighbour)-1].Endpoint].Name, what, goruntime.Place(hold.Stack.Site()))
	f := t.assemble(&evidence.proof, t.draft(cause, nil), difference)
	f.ID, f.Kind, f.Recipe.Beside = t.contentionID(hold), result.Contention, evidence.others
	f.Curl = fmt.Sprintf("for _ in $(seq %d); do (%s) >/dev/null 2>&1 & done; %s; wait",
		len(evidence.others), t.Target.Line(evidence.neighbour.Visit.Transcript(), evidence.neighbour.Cookies), f.Curl)
	t.settleContention()
	switch i := t.contention(hold); {
	case i < 0:
		t.Findings = append(t.Findings, f)
		t.Proved(&t.Findings[len(t.Findings)-1])
	case isBetterWitness(evidence.seq, evidence.others, t.Findings[i]):
		f.FoundAt = t.Findings[i].FoundAt
		t.Findings[i] = f
		t.Proved(&t.Findings[i])
	}
}
