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
// Pass makes the checks in the order of the harm that they may prove for what they cost, and Polish completes the findings afterwards.
// A case that drops out on the way ends as a note, or as nothing. Package shrink finds the
// smallest sequence and the twin, mining lays the blame, and experiment measures and compares.
package confirm

import (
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
	// requests is how many the budget had when the Prover was made.
	requests int
	// lightened has the endpoints for which lightenHeavy is done.
	lightened map[int]bool
	// hashes caches chainHash.
	hashes map[*mining.Row]uint64
	// otherInputs are those that led to a known cause.
	otherInputs []input
	// growths are the findings whose growth is still to be measured.
	growths []*sizedFinding
	// triedAsWorst has the id of the finding for which a row was last sent as a worst case.
	triedAsWorst map[*mining.Row]string

	// isOver reports whether the current pass has used its allowance, and isReset says that it has reset the app.
	isOver  func() bool
	isReset bool
	// recent has the pass's latest sample of each sequence that only reads, by its hash. One sending has the evidence for all suspects of its endpoint.
	recent map[uint64]experiment.Sample
}

// New returns a Prover.
func New(table *mining.Table, config Config) *Prover {
	requests, _ := config.Lab.Left()
	return &Prover{
		Config: config, requests: requests, Slowest: map[string]result.Slowest{},
		table: table, policy: experiment.DefaultPolicy(config.Threshold), rng: rand.New(rand.NewPCG(uint64(config.Seed), 1)),
		byKey: map[suspectKey]*suspect{}, loops: map[string]result.Note{}, resent: map[*mining.Row]bool{}, alone: map[uint64]time.Duration{},
		lightened: map[int]bool{}, hashes: map[*mining.Row]uint64{}, triedAsWorst: map[*mining.Row]string{}, recent: map[uint64]experiment.Sample{},
	}
}

// A check makes one experiment on a suspect. It returns a verdict of nothingToTry once it has no more to make.
type check func(*experiment.Runner, *suspect) verdict

// apply makes one check, and records its verdict.
func (p *Prover) apply(r *experiment.Runner, s *suspect, c check) verdict {
	if r.Err() != nil {
		return verdict{}
	}
	v := c(r, s)
	// A finding stands even if the budget ended while its growth was measured. Any other verdict may rest on missing samples.
	if v.ruling == nothingToTry || (r.Err() != nil && v.ruling != proved) {
		return verdict{}
	}
	if v.ruling == proved {
		v.finding = p.enter(v.finding)
	}
	if v.growth != nil {
		v.growth.id = v.finding.ID
		p.growths, v.growth = append(p.growths, v.growth), nil
	}
	p.record(s, v)
	return v
}

// record gives a suspect a verdict, and the ranking what follows from it.
func (p *Prover) record(s *suspect, v verdict) {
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
}
