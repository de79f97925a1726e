// Package confirm turns suspects into findings. The search is repeated testing,
// so its winners are partly luck: a candidate is replayed, shrunk and given a
// twin, and only fresh, interleaved measurements of the two make it a finding.
package confirm

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Lab is where experiments are made.
type Lab interface {
	// Measure sends as many sequences at once as there are users.
	Measure(ctx context.Context, seqs []workload.Sequence) ([]measure.Record, error)
	Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error)
	Reset(ctx context.Context) error
	Left() (requests int, d time.Duration)
}

// Bounds on the effort for one suspect.
const (
	// triesPerPass cases are replayed in one pass, and maxTries in a whole run.
	triesPerPass = 3
	maxTries     = 9
	// maxVerdicts are reached on it: one method can hold several causes.
	maxVerdicts = 12
	// maxPrefixes whole sequences are replayed. They are the dearest experiment.
	maxPrefixes = 2
	// checkedRanks is how much of the ranking's top is replayed even below the threshold.
	checkedRanks = 15
)

// Config is what a Prover works with.
type Config struct {
	Campaign  string
	Workload  workload.Workload
	Threshold mining.Threshold
	Lab       Lab
	// CanReset says that the lab's Reset puts the app's data back.
	CanReset bool
	// Users is how many sequences the search had in flight at once.
	Users int
	// Crowd is nil unless the lab records execution traces, without which contention cannot be proved.
	Crowd Crowd
	// Sampling is nil unless the source takes samples. JIT says that the app gets quicker as it is used.
	Sampling *Sampling
	JIT      bool
	// Earlier are the findings of the campaign's earlier runs, whose ids stay where samples move the blame by a frame.
	Earlier []result.Finding
	// Builds is nil unless the run looks for regressions.
	Builds *Builds
	Target curl.Target
	Seed   int64
	// Proved is called for each new finding, which it may complete.
	Proved func(*result.Finding)
}

// Prover examines the suspects of a table, pass after pass, and remembers what it has settled.
type Prover struct {
	Config
	table *mining.Table
	rng   *rand.Rand
	// Findings are in the order proved.
	Findings []result.Finding
	files    map[fileKey]*file
	order    []*file
	replayed map[*mining.Row]bool
	// alone has what the last request of each possible neighbour takes by itself, by the hash of its sequence.
	alone map[uint64]time.Duration
}

type fileKey struct {
	endpoint int
	method   string
	timedOut bool
}

// file is what is known of one suspect. Its time-outs have a file of their own.
type file struct {
	fileKey
	*mining.Suspect
	// cases are the suspect's, as of the latest pass.
	cases []mining.Case
	// tries counts the cases that came to nothing, and fell has those whose replay was fast.
	tries    int
	fell     []mining.Case
	prefixes int
	verdicts int
	// explains has a test for each verdict: does it account for a case?
	explains []func(mining.Case) bool
	// stuck is a case that is slow again and again, but has no twin of its own values.
	stuck       *mining.Case
	coldChecked bool
	// beside has the hashes of the neighbours that it has been tried beside, and contends says that one of them held it up.
	beside   []uint64
	contends bool
	// proved says that a finding accounts for it, and isPart that the finding is another method's.
	proved, isPart bool
	note           *result.Note
}

// New returns a Prover. Findings that an earlier one made may be put in before the first pass.
func New(table *mining.Table, config Config) *Prover {
	return &Prover{
		Config: config, table: table, rng: rand.New(rand.NewPCG(uint64(config.Seed), 1)),
		files: map[fileKey]*file{}, replayed: map[*mining.Row]bool{}, alone: map[uint64]time.Duration{},
	}
}

// Pass examines an analysis's suspects in order: first every short candidate,
// then those that may rest on earlier requests, and, if late, time-outs.
// It returns the lab's errors, measure.ErrSpent among them.
func (p *Prover) Pass(ctx context.Context, a mining.Analysis, late bool) error {
	files := p.update(a)
	if slices.ContainsFunc(files, func(f *file) bool { return len(p.open(f)) > 0 }) {
		if err := p.Lab.Reset(ctx); err != nil {
			return err
		}
	}
	if err := p.examineShort(ctx, files); err != nil {
		return err
	}
	stages := []func(context.Context, *file) error{p.examineContention, p.examineCold, p.examineState}
	if late {
		stages = append(stages, p.examineTimeout)
	}
	for _, stage := range stages {
		for _, f := range files {
			if err := stage(ctx, f); err != nil {
				return err
			}
			p.dismiss(f)
		}
	}
	return p.checkRanking(ctx, a)
}

// dismiss tells the ranking whether a suspect has proved innocent.
func (p *Prover) dismiss(f *file) {
	if !f.timedOut {
		p.table.Dismiss(f.Suspect, (f.note != nil && f.note.Kind != result.NoTwin && !p.hasFinding(f)) || (f.isPart && !p.isKnown(f)))
	}
}

// update takes the suspects of a new analysis, and returns their files in order.
func (p *Prover) update(a mining.Analysis) (files []*file) {
	for _, f := range p.order {
		f.cases = nil
	}
	for _, s := range a.Suspects {
		for _, c := range s.Cases {
			key := fileKey{s.Endpoint, nameOf(s.Method), c.Outcome == traces.TimedOut}
			f := p.files[key]
			if f == nil {
				f = &file{fileKey: key}
				p.files[key], p.order = f, append(p.order, f)
				p.recall(f)
			}
			if f.cases == nil {
				f.Suspect, files = s, append(files, f)
			}
			f.cases = append(f.cases, c)
		}
	}
	return files
}

// recall settles a new file whose finding was made before the run was resumed.
func (p *Prover) recall(f *file) {
	for _, finding := range p.Findings {
		isSame := finding.Kind != result.Contention && (nameOf(finding.Method) == f.method || !p.table.Traced())
		if isSame && finding.Endpoint == p.Workload[f.endpoint].Name && (finding.Kind == result.Timeout) == f.timedOut {
			f.proved, f.verdicts = true, f.verdicts+1
			f.explains = append(f.explains, p.explainedBy(finding))
		}
	}
}

func nameOf(m *traces.Method) string {
	if m == nil {
		return ""
	}
	return m.Name
}

func (p *Prover) hasFinding(f *file) bool {
	other := p.files[fileKey{f.endpoint, f.method, !f.timedOut}]
	return f.proved || (other != nil && other.proved)
}

// checkRanking replays the dearest request of each highly ranked method that is
// no suspect, so that one stall of the machine does not put it there.
func (p *Prover) checkRanking(ctx context.Context, a mining.Analysis) error {
	for _, ranked := range a.Ranking[:min(len(a.Ranking), checkedRanks)] {
		if row := ranked.Slowest; row != nil && !p.replayed[row] && !slices.ContainsFunc(a.Suspects, func(s *mining.Suspect) bool { return s.Method == ranked.Method }) {
			record, err := p.Lab.Repeat(ctx, p.Workload.Chain(row.Prefix))
			if err != nil {
				return err
			}
			p.replayed[row] = true
			p.table.Repeat(row, record.Last())
		}
	}
	return nil
}
