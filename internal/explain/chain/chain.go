// Package chain follows a finding's parameters to its method: the call paths that differ between the slow request and
// its twin, and the source lines in between, by a forward slice on go/ssa. The traces stand in for a pointer analysis:
// only functions that ran are searched, and a dynamic call goes where it was seen to go.
package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sendShare of the time is the most that the slow request may take, to be sent again.
const sendShare = 0.2

// Explain is a subject.Analysis.
func Explain(ctx context.Context, s *subject.Subject, e *result.Explanation) error {
	f := s.Finding
	paths := differingPaths(f.Tree, f.Method)
	if len(paths) == 0 && len(f.SQL) > 0 {
		return errors.New("the app gives its statements and their lines, but no call tree to follow")
	}
	if len(paths) == 0 {
		return errors.New("the finding has no call tree; it needs a source of traces")
	}
	trails, err := findTrails(ctx, s, parameters(f, e.Hotspots))
	if err != nil {
		e.Missing = append(e.Missing, result.Missing{Analysis: "source lines", Reason: s.Campaign.Redact(err.Error())})
	}
	e.Chain = &result.Chain{Paths: paths, Trails: append([]result.Trail{}, trails...)}
	e.Chain.Sentence = sentence(e.Chain, f)
	return nil
}

// parameters are the finding's own, and those that interact with them in the model of its method.
func parameters(f result.Finding, hotspots []result.Hotspot) []string {
	names := slices.Clone(f.Parameters)
	for _, h := range hotspots {
		if h.Method == nil || h.Method.Name != f.Method.Name {
			continue
		}
		for _, term := range h.Terms {
			if term.MaxMS >= h.MaxMS/10 && slices.ContainsFunc(term.Parameters, func(name string) bool { return slices.Contains(f.Parameters, name) }) {
				names = append(names, term.Parameters...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func findTrails(ctx context.Context, s *subject.Subject, names []string) ([]result.Trail, error) {
	f := s.Finding
	switch {
	case s.Agent == nil:
		return nil, errors.New("they need the Go agent")
	case len(names) == 0 || f.Recipe.Fast == nil:
		return nil, errors.New("the finding has no parameter to follow")
	}
	// Reading the source cannot be planned to fit, so it may take its share twice over.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Until(s.Until), errors.New("reading the source took too long; raise --time"))
	defer cancel()
	ran, err := observe(ctx, s)
	if err != nil {
		return nil, err
	}
	where, err := locate(ctx, s)
	if err != nil {
		return nil, err
	}
	p, err := load(ctx, where, ran, f.Method.Name)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	last := s.Campaign.Workload[f.Recipe.Slow[len(f.Recipe.Slow)-1].Endpoint]
	var trails []result.Trail
	for _, name := range names {
		trail := result.Trail{Parameter: name, Steps: []result.TrailStep{}, Lost: "it is no part of the slow request itself, and what the app keeps between requests is not followed"}
		if slices.ContainsFunc(last.Parameters, func(p workload.Parameter) bool { return p.Key == name }) {
			trail = p.trail(query{name: name, inBody: last.Body != nil, effect: effectOf(f, name)})
		}
		trails = append(trails, trail)
	}
	return trails, nil
}

// effectOf is known for the parameter that the twin changes.
func effectOf(f result.Finding, name string) effect {
	var slow, fast int64
	for _, frame := range f.Tree {
		if frame.Method.Name == f.Method.Name {
			slow, fast = slow+frame.SlowCalls, fast+frame.FastCalls
		}
	}
	switch {
	case name != f.Recipe.Key:
		return unknownEffect
	case slow > fast:
		return moreCalls
	}
	return slowerCalls
}

// run is what is known to have run. Methods go by their names.
type run struct {
	methods map[string]*traces.Method
	// calls has pairs of a caller and its callee.
	calls map[[2]string]bool
	// leads has the finding's method, and those above it.
	leads map[string]bool
	// passesOn has, for a method that spends most of its extra time in one callee, the name of that.
	passesOn map[string]string
}

// observe adds to the finding's tree, which lacks the quick calls, a trace of the twin and, unless that is expensive, one of the slow request.
func observe(ctx context.Context, s *subject.Subject) (run, error) {
	f := s.Finding
	r := run{map[string]*traces.Method{}, map[[2]string]bool{}, map[string]bool{}, map[string]string{}}
	var stored []traces.Node
	for _, frame := range f.Tree {
		stored = append(stored, traces.Node{Method: frame.Method, Parent: int32(frame.Parent)})
		if frame.Parent >= 0 && extra(frame) > max(extra(f.Tree[frame.Parent])/2, leastShare*extra(f.Tree[0])) {
			r.passesOn[f.Tree[frame.Parent].Method.Name] = frame.Method.Name
		}
	}
	r.add(stored, f.Method.Name)
	seqs, runner := []workload.Sequence{f.Recipe.Fast}, s.Runner(ctx, s.Lab)
	if f.Kind != result.Timeout && f.Slow.MedianMS < sendShare*result.MS(time.Until(s.Until)) {
		seqs = append(seqs, f.Recipe.Slow)
	}
	for _, seq := range seqs {
		if trace := runner.Send(s.Arm(seq)).Trace; trace != nil {
			r.add(trace.Nodes, f.Method.Name)
		}
	}
	return r, runner.Err()
}

func (r run) add(nodes []traces.Node, hotspot string) {
	for _, node := range nodes[1:] {
		r.methods[node.Method.Name], r.calls[[2]string{nodes[node.Parent].Method.Name, node.Method.Name}] = node.Method, true
		for above := node; node.Method.Name == hotspot && above.Parent >= 0; above = nodes[above.Parent] {
			r.leads[above.Method.Name] = true
		}
	}
}

// sentence tells the end of each trail that arrives, or else the slowest path.
func sentence(c *result.Chain, f result.Finding) string {
	var phrases []string
	for _, trail := range c.Trails {
		if trail.Lost == "" && len(phrases) < 2 {
			phrases = append(phrases, clause(trail, f.Method))
		}
	}
	if len(phrases) > 0 {
		return "The value of " + strings.Join(phrases, "; that of ") + "."
	}
	methods := c.Paths[0].Methods
	last := methods[len(methods)-1]
	if len(methods) == 1 {
		return fmt.Sprintf("%s goes to %s.", TimeOf(f), phrase.Method(last))
	}
	return fmt.Sprintf("%s goes to %s, by way of %s.", TimeOf(f), phrase.Method(last), phrase.Method(methods[len(methods)-2]))
}

// TimeOf names the time that an explanation is about, as the start of a sentence.
func TimeOf(f result.Finding) string {
	what := "extra time"
	if f.Recipe.Fast == nil {
		what = "time"
	}
	if ms := f.MinorPartMS(); ms > 0 {
		return fmt.Sprintf("Of the %s, %s", what, phrase.MS(ms))
	}
	return "The " + what
}

func clause(trail result.Trail, hotspot *traces.Method) string {
	at := func(step result.TrailStep) string {
		return fmt.Sprintf("%s:%d", step.File[strings.LastIndex(step.File, "/")+1:], step.Line)
	}
	last := trail.Steps[len(trail.Steps)-1]
	does := map[string]string{result.StepLoop: "bounds the loop", result.StepBranch: "decides the branch", result.StepCall: "decides the call"}[last.Role]
	where := "in"
	if last.Role == result.StepCall && !strings.HasPrefix(last.Method, hotspot.Name) {
		where = "that leads to"
	} else if !strings.HasPrefix(last.Method, hotspot.Name) {
		where = "under"
	}
	return fmt.Sprintf("%s is read at %s and %s at %s %s %s",
		trail.Parameter, at(trail.Steps[0]), cmp.Or(does, "goes into the call"), at(last), where, phrase.Method(hotspot))
}
