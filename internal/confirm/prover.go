// Package confirm turns suspects into findings. The search is repeated testing, so its
// winners are partly luck, and only fresh measurements make one a finding.
//
// A Prover keeps a suspect for each method and endpoint that mining names. A check takes
// one of the suspect's slow requests, a case, and returns a verdict. The verdicts are all that
// a suspect remembers, and they decide what is tried next. Most checks take the same steps:
//
//	case ─▶ reproducer ─▶ contrast ─▶ experiment.Comparison ─▶ result.Finding
//	      (slow again,  (its twin,     (fresh samples)        (entered in the ledger)
//	       and shrunk)   and the cause)
//
// A case that drops out on the way ends as a note, or as nothing. Package shrink finds the
// smallest sequence and the twin, mining lays the blame, and experiment measures and compares.
package confirm

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

// Config is what a Prover works with.
type Config struct {
	Campaign  string
	Workload  workload.Workload
	Threshold mining.Threshold
	Lab       experiment.Lab
	// Untraced is the same app with no request traced. It is nil if Lab traces none either.
	Untraced experiment.Lab
	// CanReset says that the lab's Reset puts the app's data back.
	CanReset bool
	// Users is how many sequences the search had in flight at once.
	Users int
	// Crowd is nil unless the lab records execution traces, without which contention cannot be proved.
	Crowd experiment.Crowd
	// Sampling is nil unless the lab can take samples. JIT says that the app gets quicker as it is used.
	Sampling *Sampling
	JIT      bool
	// Overloaded reports whether the app's machine is so short of processors that it stretches long requests. It is nil if that cannot be seen.
	Overloaded func() bool
	// Earlier are the findings of the campaign's earlier runs, whose ids stay where samples move the blame by a frame.
	Earlier []result.Finding
	// Builds is nil unless the run looks for regressions.
	Builds *Builds
	Target curl.Target
	Seed   int64
	// Proved is called for each new finding, which it may complete.
	Proved func(*result.Finding)
	// Noted is called for each note that a check makes, while there is budget to send its request again. It may be nil.
	Noted func(result.Note)
}

// Prover examines the suspects of a table, pass after pass, and remembers what it has settled.
type Prover struct {
	Config
	// Findings are in the order proved. Those of an earlier Prover may be put in before the first pass, and so may its Slowest.
	Findings []result.Finding
	// Slowest has the slowest repeatable request of each endpoint that has been resent, by the endpoint's name.
	Slowest map[string]result.Slowest

	table  *mining.Table
	policy experiment.Policy
	rng    *rand.Rand
	// suspects are in the order met.
	suspects []*suspect
	byKey    map[suspectKey]*suspect
	// loops has a note for each statement that is repeated whatever the input, by its id.
	loops map[string]result.Note
	// resent has the rows that need not be sent again for the ranking or for Slowest.
	resent map[*mining.Row]bool
	// alone has what each possible neighbour takes by itself, by the hash of its sequence.
	alone map[uint64]time.Duration
	// isOver reports whether the current pass has used its allowance, and wasCutShort says that this kept a check from starting.
	isOver      func() bool
	wasCutShort bool
}

// New returns a Prover.
func New(table *mining.Table, config Config) *Prover {
	return &Prover{
		Config: config, Slowest: map[string]result.Slowest{},
		table: table, policy: experiment.DefaultPolicy(config.Threshold), rng: rand.New(rand.NewPCG(uint64(config.Seed), 1)),
		byKey: map[suspectKey]*suspect{}, loops: map[string]result.Note{}, resent: map[*mining.Row]bool{}, alone: map[uint64]time.Duration{},
	}
}

// A check makes one experiment on a suspect. It returns a verdict of nothingToTry once it has no more to make.
type check func(*experiment.Runner, *suspect) verdict

// missesPerPass cases of a suspect may come to nothing in one pass. The next round of search may bring better ones.
const missesPerPass = 3

// Allowance is a part of the budget. A field that is zero sets no limit.
type Allowance struct {
	Requests int
	Time     time.Duration
}

// begin returns a runner for a pass, and starts the pass's allowance.
func (p *Prover) begin(ctx context.Context, allowed Allowance) *experiment.Runner {
	requests, left := p.Lab.Left()
	p.wasCutShort = false
	p.isOver = func() bool {
		requestsNow, leftNow := p.Lab.Left()
		return (allowed.Requests > 0 && requests-requestsNow >= allowed.Requests) || (allowed.Time > 0 && left-leftNow >= allowed.Time)
	}
	return experiment.New(ctx, p.Lab, p.policy, p.rng)
}

// Pass examines an analysis's suspects until none is left or the allowance is used. A check that has begun is completed, so it may overrun.
// isWaiting says that it stopped early, and that another pass would go on from there. The errors are the lab's, measure.ErrSpent among them.
func (p *Prover) Pass(ctx context.Context, a mining.Analysis, allowed Allowance) (isWaiting bool, err error) {
	r, suspects := p.begin(ctx, allowed), p.update(a)
	missLimit := map[*suspect]int{}
	for _, s := range suspects {
		missLimit[s] = s.misses() + missesPerPass
	}
	if len(suspects) > 0 {
		r.Do(p.Lab.Reset)
	}
	// The suspects take turns, so that variations of one cause do not use up the budget of the others.
	takeTurns := func() (isBusy bool) {
		for _, s := range suspects {
			settled := s.settled()
			for s.settled() == settled && s.misses() < missLimit[s] && p.apply(r, s, p.checkAlone) {
				isBusy = true
			}
		}
		return isBusy
	}
	takeTurns()
	for _, s := range suspects {
		p.apply(r, s, p.checkTimeout)
	}
	for isBusy := true; isBusy; {
		isBusy = takeTurns()
	}
	for _, c := range []check{p.checkContention, p.checkCold, p.checkState, p.checkSwitch} {
		for _, s := range suspects {
			p.exhaust(r, s, c)
		}
	}
	return p.wasCutShort, r.Err()
}

// Polish does what proves no new cause: the findings' worst cases and growth, the notes, and the slowest requests.
// It can be called again after further passes, and repeats nothing. Its allowance and errors are as for Pass.
func (p *Prover) Polish(ctx context.Context, a mining.Analysis, allowed Allowance) error {
	r, suspects := p.begin(ctx, allowed), p.update(a)
	p.resendSlowest(r, p.policy.Expensive/4)
	for _, s := range suspects {
		p.exhaust(r, s, p.checkWorst)
	}
	p.noteLoops(r)
	p.resendSlowest(r, 0)
	p.resendRanked(r, a)
	return r.Err()
}

// PolishNeeds estimates what Polish would take now. The caller keeps that much of the budget back, or as much of it as it can spare.
func (p *Prover) PolishNeeds() Allowance {
	needs := Allowance{}
	for _, f := range p.Findings {
		needs.Requests += 2 * len(f.Recipe.Slow)
		needs.Time += time.Duration(2 * f.Slow.MedianMS * float64(time.Millisecond))
	}
	for _, rows := range p.slowestRows() {
		needs.Requests, needs.Time = needs.Requests+1, needs.Time+rows[0].Served
	}
	return needs
}

func (p *Prover) exhaust(r *experiment.Runner, s *suspect, c check) {
	for hasMore := true; hasMore; {
		hasMore = p.apply(r, s, c)
	}
}

// apply makes one check, and records its verdict. It reports whether there was anything to try.
func (p *Prover) apply(r *experiment.Runner, s *suspect, c check) bool {
	if r.Err() != nil {
		return false
	}
	if p.isOver() {
		p.wasCutShort = true
		return false
	}
	v := c(r, s)
	// A finding stands even if the budget ended while its growth was measured. Any other verdict may rest on missing samples.
	if v.ruling == nothingToTry || (r.Err() != nil && v.ruling != proved) {
		return false
	}
	if v.ruling == proved {
		v.finding = p.enter(v.finding)
	}
	// A finding that a resumed run has from before belongs to the first suspect that leads to it again.
	isOwn := v.ruling == proved || (v.ruling == known && !p.hasSuspect(v.finding))
	if isOwn && v.finding.Method != nil && !s.isCredited && p.table.Traced() {
		s.isCredited = true
		p.table.Credit(s.Suspect, v.finding.Method)
	}
	if v.note != nil && p.Noted != nil {
		p.Noted(*v.note)
	}
	if v.ruling == notRepeated {
		p.resent[v.c.Row] = true
	}
	s.verdicts = append(s.verdicts, v)
	p.table.Dismiss(s.Suspect, p.isCleared(s))
	return true
}

// checkedRanks is how much of the ranking's top is resent even below the threshold. Reports show no more.
const checkedRanks = 15

// resendRanked resends the slowest request of each highly ranked method that is no suspect, so that one stall of the machine does not put it there.
func (p *Prover) resendRanked(r *experiment.Runner, a mining.Analysis) {
	isSuspect := map[string]bool{}
	for _, s := range a.Suspects {
		isSuspect[nameOf(s.Method)] = true
	}
	for _, ranked := range a.Ranking[:min(len(a.Ranking), checkedRanks)] {
		if row := ranked.Slowest; row != nil && !p.resent[row] && !isSuspect[ranked.Method.Name] {
			p.resent[row] = true
			p.table.Repeat(row, r.Send(experiment.Arm{Sequence: p.Workload.Chain(row.Prefix)}).Measurement)
		}
	}
}
