package campaign

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/fault"
)

// maxProblems is how many faults one message lists.
const maxProblems = 10

// reader walks a campaign and collects what is wrong with it. After a fault its
// methods return a harmless value, so that one reading finds them all.
type reader struct {
	c        *Campaign
	problems []problem
	failures int // the problems, with their repeats
	picked   map[string][]any

	values     map[string]*yaml.Node
	saves      map[string]bool
	loginSaves map[string]bool

	expansions map[*yaml.Node]expansion
	expanding  []string
	// size counts the values read, with their slots expanded, and depth is the deepest nesting of slots met.
	size, depth int
	// lenient is set while reading what nothing uses, whose variables need not be set.
	lenient bool
}

type problem struct {
	line int
	text string
}

func newReader(c *Campaign, picked map[string][]any) *reader {
	return &reader{
		c: c, picked: picked, values: map[string]*yaml.Node{}, expansions: map[*yaml.Node]expansion{},
		saves: map[string]bool{}, loginSaves: map[string]bool{},
	}
}

// full reports whether more faults have been found than will be shown, so that describing another is a waste.
func (r *reader) full() bool { return r.failures >= 10*maxProblems }

func (r *reader) fail(n *yaml.Node, key, format string, args ...any) {
	if r.full() {
		return
	}
	r.failures++
	p := problem{n.Line, fmt.Sprintf("%s:%d: %s: %s", r.c.Path, n.Line, key, fmt.Sprintf(format, args...))}
	if !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

func (r *reader) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	for _, p := range r.problems[:min(len(r.problems), maxProblems)] {
		lines = append(lines, p.text)
	}
	if len(r.problems) > maxProblems {
		lines = append(lines, "and more")
	}
	return fault.Input("%s", r.c.Redact(strings.Join(lines, "\n")))
}

// section is a mapping of gaprof's own keys. A key with no value counts as absent.
type section map[string]*yaml.Node

func (r *reader) section(n *yaml.Node, key string, known ...string) section {
	s := section{}
	if !isNull(n) && n.Kind != yaml.MappingNode {
		r.fail(n, key, "must be a mapping with the keys %s", strings.Join(known, ", "))
	}
	seen := map[string]int{}
	for k, value := range pairs(n) {
		name := strings.ToLower(k.Value)
		switch {
		case r.full():
		case !slices.Contains(known, name):
			r.fail(k, within(key, k.Value), "unknown key; %s", suggest(name, known))
		case seen[name] > 0:
			r.fail(k, within(key, k.Value), "is also on line %d; keep one of them", seen[name])
		case !isNull(value):
			s[name] = value
		}
		seen[name] = max(1, k.Line)
	}
	return s
}

func within(outer, key string) string { return strings.TrimPrefix(outer+"."+key, ".") }

// suggest names the word that was probably meant, or else all of them.
func suggest(word string, known []string) string {
	if len(known) == 0 {
		return "none is defined"
	}
	distance := func(other string) int {
		return levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), 100)]), strings.ToLower(other))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) && distance(nearest) < len(nearest) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(known[:min(len(known), 24)], ", ")
}

// text returns a scalar with ${NAME} expanded, or "" for an absent one.
func (r *reader) text(n *yaml.Node, key string) string {
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		r.fail(n, key, "must be one value, not a list or a mapping; if it starts with { or [, quote it")
		return ""
	}
	return variablePattern.ReplaceAllStringFunc(n.Value, func(reference string) string {
		_, value := r.variable(n, key, reference)
		return value
	})
}

// isVariable reports whether text is one ${NAME} and nothing else.
func isVariable(text string) bool { return text != "" && variablePattern.FindString(text) == text }

// variable reads one ${NAME} or ${NAME:-default}. The name is empty if the value is a default from the file.
func (r *reader) variable(n *yaml.Node, key, reference string) (name, value string) {
	name, fallback, hasFallback := strings.Cut(reference[2:len(reference)-1], ":-")
	value, ok := r.c.env.lookup(name)
	switch {
	case value != "" || (hasFallback && fallback == ""):
	case isVariable(fallback):
		return r.variable(n, key, fallback)
	case hasFallback:
		return "", fallback
	case !ok && !r.lenient:
		r.fail(n, key, "the environment variable %s is not set; export it first", name)
	}
	return name, value
}

// scalar reads an optional setting into dest.
func scalar[T any](r *reader, n *yaml.Node, key, want string, dest *T, parse func(string) (T, bool)) {
	if n == nil {
		return
	}
	before := len(r.problems)
	text := strings.TrimSpace(r.text(n, key))
	if value, ok := parse(text); ok {
		*dest = value
	} else if len(r.problems) == before {
		r.fail(n, key, "%q is not %s", text, want)
	}
}

func (r *reader) integer(n *yaml.Node, key string, low, high int, dest *int) {
	scalar(r, n, key, fmt.Sprintf("a whole number from %d to %d", low, high), dest, func(text string) (int, bool) {
		value, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		return value, err == nil && value >= low && value <= high
	})
}

func (r *reader) number(n *yaml.Node, key string, low, high float64, dest *float64) {
	scalar(r, n, key, fmt.Sprintf("a number from %v to %v", low, high), dest, func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value >= low && value <= high
	})
}

func (r *reader) duration(n *yaml.Node, key string, low time.Duration, dest *time.Duration) {
	scalar(r, n, key, fmt.Sprintf("a duration of %v or more, with its unit, such as 30s or 5m", low), dest, func(text string) (time.Duration, bool) {
		value, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		return value, err == nil && value >= low
	})
}

func (r *reader) flag(n *yaml.Node, key string) (value bool) {
	scalar(r, n, key, "true or false", &value, func(text string) (bool, bool) {
		text = strings.ToLower(text)
		isTrue := slices.Contains([]string{"true", "yes", "on"}, text)
		return isTrue, isTrue || slices.Contains([]string{"false", "no", "off"}, text)
	})
	return value
}
