package report

import (
	"cmp"
	"fmt"

	"github.com/gaprof/gaprof/internal/result"
)

// kinds has the plain words for each kind of finding or note, and for a finding's what it means.
var kinds = map[string]struct{ words, meaning string }{
	result.Cliff:          {"jumps at a value", "The time jumps at one value."},
	result.Superlinear:    {"grows steeply", "The time grows faster than the size of the input."},
	result.RepeatedCalls:  {"repeated calls", "It makes a call or runs a statement many times over."},
	result.HiddenWork:     {"hidden work", "It does more work than its response shows."},
	result.Amplified:      {"much more output", "It gets many times the output, without asking for a size."},
	result.StateDependent: {"after other requests", "It is slow only after earlier requests."},
	result.ColdCache:      {"first time only", "It is slow only the first time that its values are sent."},
	result.Wait:           {"waits", "It spends the time blocked."},
	result.Contention:     {"beside other users", "It is slow only while other users send requests."},
	result.Timeout:        {"times out", "It takes longer than the campaign's timeout."},
	result.Regression:     {"slower than before", "It is slower than in the earlier build."},

	result.AlwaysSlow:        {words: "always slow"},
	result.Proportional:      {words: "follows its output"},
	result.Uncontrolled:      {words: "slow at random"},
	result.Drift:             {words: "slower over time"},
	result.NoTwin:            {words: "no fast form known"},
	result.RepeatedStatement: {words: "repeated statement"},
	result.Unproved:          {words: "not examined"},
}

// KindWords names a kind of finding or note for a reader who has not seen the manual.
func KindWords(kind string) string { return cmp.Or(kinds[kind].words, kind) }

// Meaning says in a sentence what a kind of finding is.
func Meaning(kind string) string { return kinds[kind].meaning }

// Law says in a sentence how a finding's time follows a size. It is empty for nil.
func Law(g *result.Growth) string {
	switch {
	case g == nil:
		return ""
	case g.Law == result.Cliff:
		return fmt.Sprintf("It is slow from %s=%s on.", g.Parameter, g.Threshold)
	}
	return fmt.Sprintf("It is %s in %s.", g.Law, g.Parameter)
}

// Kind is a finding's kind, with its growth.
func Kind(f result.Finding) string {
	g := f.Growth
	switch {
	case g == nil:
		return f.Kind
	case g.Law == result.Cliff && f.Kind == result.Cliff:
		return fmt.Sprintf("cliff at %s=%s", g.Parameter, g.Threshold)
	case g.Law == result.Cliff:
		return fmt.Sprintf("%s, from %s = %s", f.Kind, g.Parameter, g.Threshold)
	case g.Law == "exponential":
		return fmt.Sprintf("%s, exponential in %s", f.Kind, g.Parameter)
	case len(g.Interval) < 2:
		return fmt.Sprintf("%s, %s in %s (by its calls and loops)", f.Kind, g.Law, g.Parameter)
	}
	// An interval that rounds to nothing would claim more than a few sizes can show.
	law := fmt.Sprintf("%s in %s (exponent %.1f ± %.2f)", g.Law, g.Parameter, g.Exponent, max(0.01, g.Interval[1]-g.Exponent))
	if g.Law == f.Kind {
		return law
	}
	return f.Kind + ", " + law
}
