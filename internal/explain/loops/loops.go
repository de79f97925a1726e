// Package loops finds the loops that slow requests run, and what they waste.
package loops

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// mostRuns gives each topic several documents.
	mostRuns = 24
	// slowSends is how often the slow sequence is sent, so that one stall cannot make a loop look expensive.
	slowSends = 3
	// probedShare is the least share of the request's time for which a callee is probed.
	probedShare = 0.02
	mostShown   = 5
)

// Explain is a subject.Analysis.
func Explain(ctx context.Context, s *subject.Subject, e *result.Explanation) error {
	b, err := probing.Open(ctx, s)
	if err != nil {
		return err
	}
	defer b.Close(ctx)
	methods := b.Around(math.MaxInt, probedShare)
	sweeps, err := experiment(ctx, b, methods)
	if err != nil {
		return err
	}
	found := rank(b, methods)
	if err := checkWastes(ctx, b, found); err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(l *loop) bool { return !l.isNamed() })
	slices.SortStableFunc(found, func(x, y *loop) int { return cmp.Compare(y.score(), x.score()) })
	e.Loops = []result.Loop{}
	for _, l := range found[:min(len(found), mostShown)] {
		e.Loops = append(e.Loops, describe(b, l, sweeps))
	}
	return nil
}

// experiment makes the runs, in order of their worth. It leaves a quarter of the time for checkWastes.
func experiment(ctx context.Context, b *probing.Bench, methods []string) ([]sweep, error) {
	until := b.Until.Add(-time.Until(b.Until) / 4)
	if err := b.Start(ctx, methods); err != nil {
		return nil, err
	}
	sweeps, err := sweepSizes(ctx, b, until)
	for sent := 1; err == nil && sent < slowSends && b.HasTime(until); sent++ {
		_, err = b.Send(ctx, b.Finding.Recipe.Slow)
	}
	if err != nil {
		return nil, err
	}
	return sweeps, b.Vary(ctx, mostRuns, until)
}

// checkWastes sends the slow sequence once more, comparing the values in these loops. Its own values are then made
// distinct, or a cart that holds one product twenty times would show the app to repeat itself.
func checkWastes(ctx context.Context, b *probing.Bench, found []*loop) error {
	var methods []string
	for _, l := range found {
		methods = append(methods, l.sheet.Method)
	}
	if len(methods) == 0 {
		return nil
	}
	if err := b.Probe(ctx, slices.Compact(methods), true); err != nil {
		return err
	}
	watched, err := b.Send(ctx, b.Distinct())
	if err != nil {
		return err
	}
	for _, l := range found {
		l.wastes = wastesOf(l, watched)
	}
	return nil
}

func describe(b *probing.Bench, l *loop, sweeps []sweep) result.Loop {
	described := result.Loop{
		Spot: b.Spot(l.sheet, l.sheet.Sites[l.site]), Method: l.sheet.Method, Score: result.Round(l.score()),
		SlowIterations: l.slow.Count, FastIterations: l.twin.Count, Starts: l.slow.Starts,
		Growth: growthOf(l, sweeps), Wastes: []result.Waste{},
	}
	described.Text = phrase.Sprintf("The loop at %s makes %d iterations, against %d in the twin", probing.Place(described.Spot), l.slow.Count, l.twin.Count)
	for i, w := range l.wastes {
		remedy := remedies[w.kind]
		described.Wastes = append(described.Wastes, result.Waste{Kind: w.kind, Spot: b.Spot(l.sheet, l.sheet.Sites[w.site]), Text: w.evidence, Fix: remedy.fix})
		if i == 0 {
			described.Text += "; " + remedy.fault
		}
	}
	described.Text += "."
	return described
}
