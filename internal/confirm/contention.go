package confirm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxNeighbours are tried beside one suspect in a whole run.
	maxNeighbours = 16
	// crowdTime bounds what the copies of a neighbour take, were they served one by one.
	crowdTime = 400 * time.Millisecond
	// neighbourSendings is how often a proof sends a neighbour, with its copies.
	neighbourSendings = 20
)

// checkContention tries a suspect that was slow in the search, among other users, and fast
// when sent alone. It tries one neighbour: a sequence beside which it may be slow again.
func (p *Prover) checkContention(r *experiment.Runner, s *suspect) verdict {
	// A case that was neither blocked nor busier than usual only lacked a processor.
	fell := slices.DeleteFunc(s.notRepeated(), func(c mining.Case) bool { return !c.Counted })
	isSettled := slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.check == contentionCheck && v.hasFinding() })
	canOverlap := p.Users > 1 && p.Crowd != nil && s.Method != nil
	if !canOverlap || len(fell) == 0 || isSettled || s.checked(contentionCheck) == maxNeighbours {
		return verdict{}
	}
	seq := p.Workload.Chain(fell[0].Prefix)
	for _, neighbour := range p.neighbours(seq) {
		hash := p.Workload.Hash(neighbour)
		if slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.beside == hash }) {
			continue
		}
		if others := p.copies(r, neighbour); others != nil {
			v := p.examineBeside(p.newReproducer(r, s, fell[0]), seq, others).of(contentionCheck, fell[0])
			v.beside = hash
			return v
		}
	}
	return verdict{}
}

// neighbours returns the sequences that may hold up seq: itself, the findings, and the
// slowest two of each endpoint. The search's times include waits, so these are only candidates.
func (p *Prover) neighbours(seq workload.Sequence) []workload.Sequence {
	found := []workload.Sequence{seq}
	for _, f := range p.Findings {
		if f.Kind == result.Contention {
			found = slices.Insert(found, 0, f.Recipe.Beside[0])
		} else if f.Kind != result.Timeout && !f.Recipe.Reset {
			found = append(found, f.Recipe.Slow)
		}
	}
	_, left := p.Lab.Left()
	slowestFirst := func(a, b *mining.Row) int { return cmp.Compare(b.Served, a.Served) }
	var places [2][]*mining.Row
	for endpoint := range p.Workload {
		rows := slices.DeleteFunc(slices.Clone(p.table.Rows(endpoint)), func(r *mining.Row) bool {
			return r.Outcome == traces.TimedOut || neighbourSendings*r.Served > left || !p.canHoldUp(r.Served)
		})
		slices.SortStableFunc(rows, slowestFirst)
		for place, row := range rows[:min(len(rows), len(places))] {
			places[place] = append(places[place], row)
		}
	}
	for _, rows := range places {
		for _, row := range slices.SortedStableFunc(slices.Values(rows), slowestFirst) {
			found = append(found, p.Workload.Chain(row.Prefix))
		}
	}
	return found
}

// canHoldUp reports whether all other users could keep a request waiting for the threshold, with requests that take so long.
func (p *Prover) canHoldUp(d time.Duration) bool {
	return d*time.Duration(p.Users-1) >= p.Threshold.Gap
}

// copies returns what the other users are to send, or nil if the neighbour is too quick to hold anyone up.
func (p *Prover) copies(r *experiment.Runner, neighbour workload.Sequence) []workload.Sequence {
	hash := p.Workload.Hash(neighbour)
	alone, ok := p.alone[hash]
	if !ok {
		if s := r.Send(experiment.Arm{Sequence: neighbour}); s.Outcome != traces.TimedOut {
			alone = experiment.Served.Of(s)
		}
		p.alone[hash] = alone
	}
	if !p.canHoldUp(alone) {
		return nil
	}
	return slices.Repeat([]workload.Sequence{neighbour}, min(p.Users-1, 1+int(crowdTime/(alone+1))))
}

// examineBeside looks once whether the others hold up seq. If so, it names the method, and proves it afresh.
func (p *Prover) examineBeside(w *reproducer, seq workload.Sequence, others []workload.Sequence) verdict {
	scout := &experiment.Contention{Crowd: p.Crowd, Sequence: seq, Others: others}
	w.SendBeside(scout)
	if len(scout.Paths) == 0 || scout.Paths[0].Held(nil) < p.Threshold.Gap/2 {
		return verdict{ruling: notRepeated}
	}
	w.slow = reading{Sample: scout.Slow[0]}
	c := &contrast{reproducer: w, cause: p.table.Blame(w.suspect.Suspect, w.slow.Evidence, w.measure(seq).Evidence)}
	if c.cause.Method == nil {
		return verdict{ruling: unproved}
	}
	holds := scout.Paths[0].Holds(c.cause.Method)
	if len(holds) == 0 || holds[0].Time < p.Threshold.Gap/4 {
		return verdict{ruling: unproved}
	}
	// The suspect's cases stay open, since some may be slow alone too.
	coversNone := func(mining.Case) bool { return false }
	if f, ok := p.knownHolder(holds[0], seq, others); ok {
		return verdict{ruling: known, finding: f, covers: coversNone}
	}
	proof := &experiment.Contention{Crowd: p.Crowd, Sequence: seq, Others: others, Comparison: experiment.Comparison{Method: c.cause.Method}}
	if !w.ProveContention(proof) {
		return verdict{ruling: unproved}
	}
	if f, ok := p.knownHolder(proof.Holder(), seq, others); ok {
		return verdict{ruling: known, finding: f, covers: coversNone}
	}
	return verdict{ruling: proved, finding: p.contentionFinding(c, proof), covers: coversNone}
}

// contentionID goes by the holder. It is one cause, with one fix, however many endpoints wait for it.
func (p *Prover) contentionID(hold goruntime.Hold) string {
	return result.Identity(p.Campaign, hold.Stack.Site().Name, result.Contention)
}

// knownHolder returns the finding about a holder, unless seq would be a better reproducer: a request
// that another endpoint holds up shows more than one that queues behind its own kind.
func (p *Prover) knownHolder(hold goruntime.Hold, seq workload.Sequence, others []workload.Sequence) (result.Finding, bool) {
	i := p.find(p.contentionID(hold))
	if i < 0 {
		return result.Finding{}, false
	}
	f := p.Findings[i]
	isBetter := f.Recipe.Slow.Last().Endpoint == f.Recipe.Beside[0].Last().Endpoint && seq.Last().Endpoint != others[0].Last().Endpoint
	return f, !isBetter
}

func (p *Prover) contentionFinding(c *contrast, proof *experiment.Contention) result.Finding {
	f, hold := p.draft(c), proof.Holder()
	p.complete(&f, c, proof.Comparison, proof.Comparison)
	what := "holds it up in"
	if hold.Kind == result.OnLock {
		what = "holds the lock in"
	}
	f.ID, f.Kind, f.Recipe.Beside = p.contentionID(hold), result.Contention, proof.Others
	f.Difference = fmt.Sprintf("without %d × %s beside it, which %s %s",
		len(proof.Others), p.Workload[proof.Others[0].Last().Endpoint].Name, what, goruntime.Place(hold.Stack.Site()))
	f.Curl = fmt.Sprintf("for _ in $(seq %d); do (%s) >/dev/null 2>&1 & done; %s; wait",
		len(proof.Others), p.Target.Line(proof.Neighbour.Visit.Transcript(), proof.Neighbour.Cookies), f.Curl)
	return f
}
