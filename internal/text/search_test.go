package text_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/text"
	"github.com/gaprof/gaprof/workload"
)

// longestRun returns the most repeats of a unit in a row, but for any at the end of the text.
func longestRun(text, unit string) float64 {
	longest := 0
	for at := strings.Index(text, unit); at >= 0; at = strings.Index(text, unit) {
		repeats := 0
		for text = text[at:]; strings.HasPrefix(text, unit); text = text[len(unit):] {
			repeats++
		}
		if text != "" {
			longest = max(longest, repeats)
		}
	}
	return float64(longest)
}

func linear(text string) parse { return parse{steps: 10 * float64(len(text)), function: "scan"} }

// trim looks for the end of the text from each space.
func trim(text string) parse {
	return parse{steps: math.Pow(longestRun(text, " "), 2) / 2, function: "trim"}
}

// nest goes through its stack for each bracket, and refuses any text that has one.
func nest(text string) parse {
	if depth := float64(strings.Count(text, "{")); depth > 0 {
		return parse{steps: depth * depth, status: 422, function: "nest"}
	}
	return linear(text)
}

// declare compares each key with the distinct ones before it.
func declare(text string) parse {
	keys, steps := map[string]bool{}, 0.0
	for line := range strings.Lines(text) {
		if key, _, ok := strings.Cut(line, " = "); ok {
			keys[key] = true
			steps += 20 * float64(len(keys))
		}
	}
	return parse{steps: steps, function: "declare"}
}

// pad makes as many characters as a width asks for.
func pad(text string) parse {
	_, width, _ := strings.Cut(text, "width=")
	width, _, _ = strings.Cut(width, ";")
	n, _ := strconv.ParseUint(width, 10, 63)
	if n == math.MaxInt64 {
		return parse{status: 400}
	}
	return parse{steps: float64(n), function: "pad"}
}

// like takes % and ~ for wildcards, and backtracks where they alternate.
func like(text string) parse {
	p := parse{steps: math.Pow(3, max(longestRun(text, "%~"), longestRun(text, "~%"))), function: "like"}
	if rest := strings.Trim(text, "deors"); rest == "" || rest == "%" || rest == "~" {
		p.bytes = 100
	}
	return p
}

func power(unit string, exponent float64) parser {
	return func(text string) parse {
		return parse{steps: math.Pow(longestRun(text, unit), exponent) / 4, function: "match"}
	}
}

func TestFindsEachKindOfPattern(t *testing.T) {
	for name, c := range map[string]struct {
		example string
		parser  parser
		pattern string
		law     string
	}{
		"a run within the text":    {"19.99 EUR", trim, `" " × [\d,]+ \+ "`, "quadratic"},
		"a slow refusal":           {"name", nest, `^"\{" × [\d,]+$`, "quadratic"},
		"distinct keys":            {"[db]\nhost = x\n", declare, `\{0,1,2…\} = `, "quadratic"},
		"a large number":           {"font=serif;width=12;", pad, `width=" \+ "9" × 7`, "exponential"},
		"a pair that it reacts to": {"orders", like, `"(%~|~%)" × 1\d`, "exponential"},
		"a piece of the example":   {"en-GB;q=0.8", power(";q", 2.2), `"(;q|q;)" × `, "quadratic"},
	} {
		for seed := range int64(3) {
			l := newLab(t, withExample(c.example), c.parser)
			f := l.only(t, seed)
			if !regexp.MustCompile(c.pattern).MatchString(f.Text.Pattern) || f.Growth == nil || f.Growth.Law != c.law {
				t.Errorf("%s, seed %d: got %s, %+v", name, seed, f.Text.Pattern, f.Growth)
			}
			if f.Hotspot.Package != "toy" || f.Site.Line != 7 || len(f.Curl) > 400 || l.slowest >= timeout {
				t.Errorf("%s, seed %d: got %+v at %+v after a request of %v, and the line %.500s", name, seed, f.Hotspot, f.Site, l.slowest, f.Curl)
			}
		}
	}
}

func TestTwinIsOrdinaryTextOfTheSameLength(t *testing.T) {
	// Only lines like the example's are accepted, so plain words would be quick for no merit.
	strict := func(text string) parse {
		if !strings.Contains(text, " = ") {
			return parse{status: 422}
		}
		return declare(text)
	}
	f := newLab(t, withExample("host = x\n"), strict).only(t, 1)
	slow, fast := f.Slow.Requests[0].Body, f.Fast.Requests[0].Body
	if f.Fast.Status != 200 || math.Abs(float64(len(slow)-len(fast))) > 0.1*float64(len(slow)) || !strings.Contains(f.Difference, "same length") {
		t.Errorf("the twin has %d bytes beside %d, and status %d: %s", len(fast), len(slow), f.Fast.Status, f.Difference)
	}
}

func TestBreedsWhatNoFamilyHas(t *testing.T) {
	// Either mark is merely expensive, and only the two by turns are quadratic. The response shows nothing.
	parser := func(text string) parse {
		pairs := float64(strings.Count(text, "&@") + strings.Count(text, "@&"))
		return parse{steps: 60*float64(strings.Count(text, "&")+strings.Count(text, "@")) + pairs*pairs, function: "entity"}
	}
	for seed := range int64(3) {
		l := newLab(t, withExample("hello"), parser)
		l.requests = 2500
		if f := l.only(t, seed); !regexp.MustCompile(`&@|@&`).MatchString(f.Text.Pattern) {
			t.Errorf("seed %d: got %s", seed, f.Text.Pattern)
		}
	}
}

func TestRunawayIsReportedFromSmallSizes(t *testing.T) {
	for name, p := range map[string]parser{
		"doubling": func(text string) parse { return parse{steps: math.Pow(2, longestRun(text, "a")), function: "match"} },
		"Fibonacci": func(text string) parse {
			return parse{steps: math.Pow(math.Phi, longestRun(text, "a")), function: "match"}
		},
		"a fourth power": power(" ", 4),
		"nested": func(text string) parse {
			return parse{steps: math.Pow(4, longestRun(text+"!", "(")), function: "match"}
		},
	} {
		l := newLab(t, withExample("one two"), p)
		f := l.only(t, 1)
		if projection := f.Text.Projection; projection == nil || projection.MS < 10_000 || l.slowest > 2*time.Second {
			t.Errorf("%s: got %s with %+v, after a request of %v", name, f.Text.Pattern, projection, l.slowest)
		}
	}
}

func TestRestOfTheSearchStaysShortOfARunaway(t *testing.T) {
	l := newLab(t, "{$string: 1..16384}", power("a", 4))
	prover, search := l.prover(1), text.New(l, 1)
	if err := search.Turn(t.Context(), prover); err != nil {
		t.Fatal(err)
	}
	r := l.campaign.Workload.Plain(0)[0]
	size := l.campaign.Workload[0].Sizes(r)[0]
	long := []workload.Sequence{{size.At(r, size.Max)}}
	if got := size.StepOf(search.Defused(long)[0][0]); got > 50 || size.StepOf(long[0][0]) != size.Max {
		t.Errorf("a text of %d characters may be sent, beside %q", got, patterns(prover.Findings))
	}
}

func TestPatternThatTimesOutIsNotSentAgain(t *testing.T) {
	// It is too slow a starter for any probe.
	l := newLab(t, withExample("a-b"), func(text string) parse { return parse{steps: math.Pow(1.2, longestRun(text, "-")), function: "match"} })
	f := l.only(t, 1)
	hung := slices.DeleteFunc(l.texts, func(text string) bool { return longestRun(text, "-") < 120 })
	if len(hung) != 1 || f.Slow.TimedOut || f.Text.Projection == nil {
		t.Errorf("%d texts hung the app, and the finding is %+v", len(hung), f.Text)
	}
}

func TestCachedTextIsNotTakenForAFastOne(t *testing.T) {
	seen := map[string]bool{}
	l := newLab(t, withExample("1.2"), func(text string) parse {
		if seen[text] {
			return parse{function: "lookup"}
		}
		seen[text] = true
		return trim(text)
	})
	f := l.only(t, 1)
	again, _ := l.Repeat(t.Context(), f.Recipe.Slow)
	if !f.Text.Cached || f.Hotspot.Name != "toy.trim" {
		t.Errorf("got %+v in %s", f.Text, f.Hotspot.Name)
	}
	if again.Steps != nil && again.Last().Time < 50*time.Millisecond {
		t.Errorf("sent again, it takes %v", again.Last().Time)
	}
}

func TestCausesAreToldApartByTheirHotspots(t *testing.T) {
	l := newLab(t, withExample("a b"), func(text string) parse {
		if strings.ContainsAny(text, "{[") {
			return nest(strings.ReplaceAll(text, "[", "{"))
		}
		return trim(text)
	})
	findings := l.search(t, 1)
	if len(findings) != 2 || findings[0].Hotspot.Name == findings[1].Hotspot.Name || findings[0].ID == findings[1].ID {
		t.Errorf("got %q", patterns(findings))
	}
}

func TestBlackBoxHasFindingsWithoutAHotspot(t *testing.T) {
	l := newLab(t, withExample("a b"), trim)
	l.isSampled = false
	if f := l.only(t, 1); f.Hotspot != nil || f.Unnamed == "" {
		t.Errorf("got %+v", f)
	}
}

func TestTimesAreTheUntracedOnes(t *testing.T) {
	l := newLab(t, withExample("a b"), trim)
	l.isSampled, l.tracedFactor = false, 20
	f := l.only(t, 1)
	if want := result.MS(time.Duration(trim(f.Slow.Requests[0].Body).steps) * step); f.Slow.MedianMS > 1.2*want || f.Hotspot.Name != "toy.trim" {
		t.Errorf("got %v ms in %+v, and it takes %v ms", f.Slow.MedianMS, f.Hotspot, want)
	}
	// This one is slow only while it is traced.
	l = newLab(t, withExample("a b"), func(text string) parse { return parse{steps: trim(text).steps / 200} })
	l.tracedFactor = 100
	if findings := l.search(t, 1); findings != nil {
		t.Errorf("got %q", patterns(findings))
	}
}

func TestNoFindingWithoutAPatternThatGrowsTooFast(t *testing.T) {
	for name, p := range map[string]parser{
		"linear":                 linear,
		"linear, but expensive":  func(text string) parse { return parse{steps: 2000 * float64(strings.Count(text, "*"))} },
		"a branch that is slow":  func(text string) parse { return parse{steps: 4e6 * float64(min(1, strings.Count(text, "<")))} },
		"slow for any long text": func(text string) parse { return parse{steps: math.Pow(float64(len(text)), 2) / 10} },
	} {
		for seed := range int64(4) {
			l := newLab(t, withExample("Some *text* with <b>tags</b>"), p)
			l.stalls = 0.1
			if findings := l.search(t, seed); findings != nil {
				t.Errorf("%s, seed %d: got %q", name, seed, patterns(findings))
			}
		}
	}
}

func TestKeepsToTheAlphabetAndTheLengths(t *testing.T) {
	l := newLab(t, `{$string: 20..9000, $alphabet: "xy {"}`, nest)
	l.only(t, 1)
	for _, sent := range l.texts {
		if n := utf8.RuneCountInString(sent); n < 20 || n > 9000 || strings.Trim(sent, "xy {") != "" {
			t.Fatalf("sent %d characters: %.80q", n, sent)
		}
	}
}

func TestMakesUpNoHost(t *testing.T) {
	l := newLab(t, withExample("see https://app.example/a?b=1"), linear)
	l.requests = 2000
	l.search(t, 1)
	hosts := regexp.MustCompile(`//(\w+\.\w+)`)
	for _, sent := range l.texts {
		for _, match := range hosts.FindAllStringSubmatch(sent, -1) {
			if match[1] != "app.example" {
				t.Fatalf("sent the host %.80s", match[1])
			}
		}
	}
}

func TestTakesOnlyItsShare(t *testing.T) {
	other := "{post: /%d, json: {text: {$string: 1..600}}}"
	alone := newLab(t, "{$string: 1..600}", linear, fmt.Sprintf(other, 1), fmt.Sprintf(other, 2))
	alone.requests = 5000
	alone.search(t, 1)
	if sent := len(alone.texts); sent < 4400 || sent > 4600 {
		t.Errorf("where all inputs are text, it sent %d of 5,000 requests", sent)
	}
	var routes []string
	for i := range 5 {
		routes = append(routes, fmt.Sprintf("{get: /list%d, query: {page: 1..9}}", i))
	}
	for _, usual := range []time.Duration{time.Millisecond, time.Second} {
		l := newLab(t, withExample("a b"), linear, routes...)
		l.usual, l.requests, l.left = usual, 2000, 15*time.Minute
		prover, search, others := l.prover(1), text.New(l, 1), 0
		for range 8 {
			if err := search.Turn(t.Context(), prover); err != nil {
				t.Fatal(err)
			}
			for range 100 {
				_, _ = l.Repeat(t.Context(), workload.Sequence{l.campaign.Workload.Plain(1)[0]})
				others++
			}
		}
		if own := len(l.texts) - others; own < 20 || own > others/10 {
			t.Errorf("at %v a request, it sent %d beside %d others", usual, own, others)
		}
	}
}

func TestRouteThatRefusesEverythingGetsFewRequests(t *testing.T) {
	for status, most := range map[int]int{404: 4, 400: 40} {
		l := newLab(t, withExample("a b"), func(string) parse { return parse{status: status} })
		if l.search(t, 1); len(l.texts) > most {
			t.Errorf("status %d got %d requests", status, len(l.texts))
		}
	}
}

func TestFarSlowerPatternTakesThePlaceOfOneWithItsCause(t *testing.T) {
	l := newLab(t, withExample("a b"), func(text string) parse {
		return parse{steps: trim(text).steps/20 + 4*math.Pow(longestRun(text, ";"), 2), function: "match"}
	})
	if f := l.only(t, 1); !strings.Contains(f.Text.Pattern, `";" ×`) || !strings.Contains(strings.Join(l.texts, ""), strings.Repeat(" ", 16000)) {
		t.Errorf("got %s", f.Text.Pattern)
	}
}

func TestResumedSearchKeepsItsFinding(t *testing.T) {
	l := newLab(t, withExample("a b"), trim)
	first := l.only(t, 1)
	l.requests, l.slowest = 800, 0
	prover := l.prover(2)
	prover.Findings = []result.Finding{first}
	if err := text.New(l, 2).Turn(t.Context(), prover); err != nil || len(prover.Findings) != 1 || l.slowest > 50*time.Millisecond {
		t.Errorf("got %q and %v, after a request of %v", patterns(prover.Findings), err, l.slowest)
	}
}
