// Package subject generates web apps with known answers, to measure gaprof
// against. A seed gives 36 endpoints, ten causes and four decoys. The app can be
// simulated, with no sockets and no real time, or written out as a Go program.
// Both follow one description, which package model interprets.
//
// A campaign tells nothing about the answers: harmless endpoints take the same
// sorts of parameters and have the same sorts of conditional methods, and all
// names are drawn at random.
package subject

import "github.com/gaprof/gaprof/internal/bench/subject/model"

// Options vary a subject. The zero value gives ten causes and four decoys.
type Options struct {
	// DecoysOnly leaves the endpoints as they are, but makes the causes harmless.
	DecoysOnly bool
	// PileUp makes three harmless reads slower for everyone, by 10 µs with
	// each write up to 30 ms. Their methods are listed as decoys.
	PileUp bool
}

// Cause is a method that was made slow on purpose.
type Cause struct {
	// Kind says what makes it slow. For causes: superlinear, cliff, band, pair,
	// triple, one-of-many, after-cookie, after-create, growing, sorted, equal,
	// nested, backtracking, deep, shared-helper (always two) and expensive. For
	// decoys: hot, always-slow, randomly-slow, proportional and pile-up.
	Kind string
	// Method is spelt as the agent does, such as main.mergeLedger.
	Method string
	// Deep causes lie behind three to five conditions, each of which leads to a method of its own.
	Deep bool
	// Endpoint is the verb and the campaign's path, such as "GET /orders". It is empty for the hot decoy.
	Endpoint string
}

// Subject is a generated app. It never changes, so simulations may share it.
type Subject struct {
	// Causes should all become findings, and Decoys none.
	Causes, Decoys []Cause

	endpoints []*model.Endpoint
}

// New generates a subject. The same seed and options always give the same one.
func New(seed uint64, o Options) *Subject {
	g := newGenerator(seed, o)
	g.addState()
	g.addCauses()
	g.addDecoys()
	g.addHarmless()
	g.finish()
	if o.PileUp {
		g.addPileUp()
	}
	return g.subject
}
