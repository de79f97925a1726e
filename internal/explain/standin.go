package explain

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// standInRounds of the slow request and its simplest form are enough for medians that one stall does not move.
	standInRounds = 3
	// standInShare of the time may go to them.
	standInShare = 0.25
)

// complete gives a note or a slowest request what a finding has and the analyses need: a call tree, a
// method and, if the request is clearly faster in its simplest form, that form as its twin. Nothing here is a proof.
func complete(ctx context.Context, s *subject.Subject, available time.Duration) error {
	f := &s.Finding
	slow := f.Recipe.Slow
	simplest, edits := simplify(s.Campaign.Workload, slow)
	arms := []experiment.Arm{s.Arm(slow)}
	if len(edits) > 0 {
		arms = append(arms, s.Arm(simplest))
	}
	rounds := int(standInShare * result.MS(available) / (f.Slow.MedianMS * float64(len(arms))))
	runner := s.Runner(ctx, s.Lab)
	samples := runner.Interleave(min(max(1, rounds), standInRounds), arms...)
	if err := runner.Err(); err != nil {
		return err
	}
	typical := samples[0].Typical(experiment.Latency)
	if typical.Outcome != traces.TimedOut && !typical.Comparable(experiment.Like(*f)) {
		return errors.New("the request no longer gets the response that it got in its run; see `gaprof check`")
	}
	var twin *traces.Trace
	if len(edits) > 0 && experiment.Compare(samples[0], samples[1], nil, runner.Policy).Verdict >= experiment.Overlapping {
		f.Recipe.Fast, f.Fast, twin = simplest, samples[1].Side(nil), samples[1].Typical(experiment.Latency).Trace
		var texts []string
		for _, edit := range edits {
			texts = append(texts, edit.Text)
			if !slices.Contains(f.Parameters, edit.Key) {
				f.Parameters = append(f.Parameters, edit.Key)
			}
		}
		f.Difference = strings.Join(texts, ", ")
		f.Difference = sent.Difference(*f)
	}
	if typical.Trace != nil {
		f.Tree = profile.Tree(typical.Trace, twin)
		if methods := profile.Methods(typical.Trace); f.Method == nil && len(methods) > 0 {
			f.Method = methods[0].Method
		}
	}
	return nil
}

// simplify makes the last request of a sequence as simple as it can be.
func simplify(w workload.Workload, seq workload.Sequence) (_ workload.Sequence, made []workload.Edit) {
	r := seq.Last()
	e := w[r.Endpoint]
	for _, edit := range e.Simpler(r) {
		if e.Changes(r, edit) {
			r, made = edit.Apply(r), append(made, edit)
		}
	}
	return seq.WithLast(r), made
}
