package confirm

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// A slow text is no suspect of the table: package text has found it, shrunk it and chosen its twin. What is left
// is to lay the blame, to tell it from the known causes, and to prove it as any other pair is proved.

const (
	// TextGaps is how many times the threshold's gap a slow text must cost. A search of thousands of long texts
	// finds many that come near one gap, and a busy machine would lift some of those over it.
	TextGaps = 2
	// A pattern takes the place of another with the same cause if it costs worseText times as much for its length. Noise gives less.
	worseText = 5
)

// TextBlame says where the app spends the time of a slow text.
type TextBlame struct {
	draft result.Finding
	// seen is the slow request's profile, or else its exact tree. It is nil for a black box.
	seen *traces.Trace
	// ms is the request's time, and length that of its text.
	ms     float64
	length int
}

// Text is a slow text with its twin.
type Text struct {
	Blame      TextBlame
	Slow, Fast experiment.Sample
	// Unit tells the text from other slow ones of its field, where no hotspot does.
	Unit string
	// Worst has samples of a longer text of the same pattern, or none.
	Worst experiment.Samples
	// The rest goes into the finding as it is.
	Difference string
	Growth     *result.Growth
	Text       result.Text
}

// BlameText watches the app serve a request that is slow for a text of some length under a key.
func (p *Prover) BlameText(r *experiment.Runner, key string, slow experiment.Sample, length int) TextBlame {
	endpoint := slow.Sequence.Last().Endpoint
	b := TextBlame{seen: p.watch(r, slow.Sequence, slow.Time), ms: result.MS(slow.Time), length: length}
	cause := mining.Cause{Unnamed: mining.NothingSeen}
	if b.seen != nil {
		// The twin takes a fraction of the time, so the blame needs no profile of it.
		cause = p.table.Blame(&mining.Suspect{Endpoint: endpoint}, traces.Evidence{Profile: b.seen}, traces.Evidence{})
	}
	b.draft = result.Finding{
		Kind: result.Superlinear, Endpoint: p.Workload[endpoint].Name, Parameters: []string{key}, SQL: []result.Statement{},
		Method: cause.Method, Unnamed: string(cause.Unnamed), Hotspot: cause.Hotspot, Site: siteOf(cause.Line), Path: append([]*traces.Method{}, cause.Path...),
		Recipe: result.Recipe{Slow: slow.Sequence, Useful: slow.Outcome == traces.Useful, Key: key},
	}
	return b
}

// watch returns the profile of a sequence's last request, repeated as often as one of some latency needs, or else its exact tree, or nil.
func (p *Prover) watch(r *experiment.Runner, seq workload.Sequence, latency time.Duration) *traces.Trace {
	switch arm := (experiment.Arm{Sequence: seq}); {
	case p.Sampling != nil:
		return p.profileLast(r, arm, p.repeats(latency))
	case p.Untraced != nil:
		return r.Send(arm).Trace
	}
	return nil
}

// sharesCause reports whether a finding has the cause of a slow text: the same input or line leads to a hotspot that holds a third
// of the text's time. A half would part the patterns of one cause whose time two functions share.
func (b TextBlame) sharesCause(other result.Finding) bool {
	f := b.draft
	isSameInput := f.Endpoint == other.Endpoint && shareKey(f, other)
	isSameLine := f.Site != nil && other.Site != nil && *f.Site == *other.Site
	switch {
	case other.Recipe.InSQL, other.Kind == result.Contention:
		return false
	case b.seen == nil || other.Hotspot == nil:
		return isSameInput && other.Text == nil // two patterns that repeat other marks are two causes, for all that can be seen
	}
	isSameFunction := nameOf(f.Hotspot) == nameOf(other.Hotspot) && other.Hotspot.Package == "" && len(other.Path) > 1
	return isSameFunction || ((isSameInput || isSameLine) && 3*b.seen.Within(other.Hotspot) > b.seen.Nodes[0].Time)
}

// showsBetter reports whether a slow text would show a finding's cause better: the finding has no pattern,
// or one of the same endpoint that costs far less, taking the costs of both to be quadratic.
func (b TextBlame) showsBetter(than result.Finding) bool {
	if than.Text == nil {
		return true
	}
	ratio := float64(than.Text.Length) / float64(b.length)
	return than.Endpoint == b.draft.Endpoint && b.ms*ratio*ratio >= worseText*than.Slow.MedianMS
}

// KnowsText reports whether the cause of a slow text has been shown as well, and in the same endpoint.
func (p *Prover) KnowsText(b TextBlame) bool {
	return slices.ContainsFunc(p.Findings, func(other result.Finding) bool {
		isListed := slices.ContainsFunc(other.Also, func(also result.Side) bool { return also.Endpoint == b.draft.Endpoint })
		return (other.Endpoint == b.draft.Endpoint || isListed) && !b.showsBetter(other) && b.sharesCause(other)
	})
}

// ProveText compares a slow text with its twin afresh, untraced, and reports whether it has entered the ledger. It takes the place
// of a finding that shows its cause less well, and is listed under one that shows it by a pattern in another endpoint.
func (p *Prover) ProveText(r *experiment.Runner, t Text) bool {
	proof := r.Prove(experiment.Pair{
		Slow: experiment.Arm{Sequence: t.Slow.Sequence, Lab: p.Untraced}, Fast: experiment.Arm{Sequence: t.Fast.Sequence, Lab: p.Untraced},
		SlowTime: t.Slow.Time, FastTime: t.Fast.Time,
	})
	least := proof.Slow.Times(experiment.Latency).Least() - proof.Fast.Times(experiment.Latency).Least()
	if proof.Verdict != experiment.Slower || least < TextGaps*p.Threshold.Gap {
		return false
	}
	f := t.Blame.draft
	fill(&f, proof, proof, p.Target)
	f.Difference, f.Growth, f.Text, f.Recipe.Choice = t.Difference, t.Growth, &t.Text, t.Unit
	if f.Hotspot != nil {
		f.Recipe.Choice = f.Hotspot.Name
	}
	f.Tree = fitTree(profile.Tree(t.Blame.seen, p.watch(r, t.Fast.Sequence, t.Slow.Time)), f)
	p.raiseWorst(&f, t.Worst)
	if f.Method != nil && p.Sampling != nil {
		slow, fast := profile.Traces(f.Tree)
		p.table.CreditProfile(f.Recipe.Slow, slow, f.Method)
		p.table.CreditProfile(f.Recipe.Fast, fast, f.Method)
	}
	p.enterText(f, t.Blame)
	return true
}

func (p *Prover) enterText(f result.Finding, b TextBlame) {
	same := slices.IndexFunc(p.Findings, b.sharesCause)
	switch {
	case same < 0:
		f.ID = p.identify(f, same)
		p.Findings, same = append(p.Findings, f), len(p.Findings)
	case !b.showsBetter(p.Findings[same]):
		known := &p.Findings[same]
		known.Also, known.Recipe.Also = append(known.Also, f.Slow), append(known.Recipe.Also, f.Recipe.Slow)
		return
	default:
		f.ID = p.Findings[same].ID
		p.Findings[same] = inherit(f, p.Findings[same])
	}
	p.Proved(&p.Findings[same])
}
