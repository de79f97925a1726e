package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/phrase"
)

// Summary returns the account of the sources for a terminal: a line for each, and one for each reason to skip entries.
func (r *Result) Summary() string {
	const maxReasons = 10
	var b strings.Builder
	for _, s := range r.Sources {
		fmt.Fprintf(&b, "%s (%s): %d of %d entries imported\n", printable(s.File), s.Format, s.Imported, s.Entries)
		var firsts []Skip
		counts := map[string]int{}
		for _, skip := range s.Skipped {
			counts[skip.Reason]++
			if counts[skip.Reason] == 1 {
				firsts = append(firsts, skip)
			}
		}
		others := s.Entries - s.Imported
		for _, skip := range firsts[:min(len(firsts), maxReasons)] {
			more := ""
			if n := counts[skip.Reason]; n > 1 {
				more = fmt.Sprintf(" and %d more", n-1)
			}
			fmt.Fprintf(&b, "  skipped %s%s: %s\n", skip.Where, more, skip.Reason)
			others -= counts[skip.Reason]
		}
		if others > 0 {
			fmt.Fprintf(&b, "  skipped %d others; --json lists the first %d skipped entries\n", others, maxSkipped)
		}
	}
	return b.String() + r.heldSummary()
}

// Held is a request whose method only reads, but which shows a sign of harm.
type Held struct {
	// Endpoint is its name, as `allow` takes it.
	Endpoint string `json:"endpoint"`
	Reason   string `json:"reason"`
}

func held(endpoints []*draft.Endpoint) []Held {
	all := []Held{}
	for _, e := range endpoints {
		if e.Doubt.Harmful() {
			all = append(all, Held{printable(title(e)), shorten(e.Doubt.Reason(), 90)})
		}
	}
	return all
}

func (r *Result) heldSummary() string {
	const maxListed = 40
	if len(r.Held) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("These look like reads but may do harm, so each is off until `allow` names it:\n")
	for _, h := range r.Held[:min(len(r.Held), maxListed)] {
		fmt.Fprintf(&b, "  %s: %s\n", h.Endpoint, h.Reason)
	}
	if more := len(r.Held) - maxListed; more > 0 {
		fmt.Fprintf(&b, "  and %d more, which the campaign lists under `writes:`\n", more)
	}
	return b.String()
}

// Advice returns what the user should do with the campaign, once it is written to that file.
func (r *Result) Advice(file string) string {
	var b strings.Builder
	reads, writes := r.count()
	file = printable(file)
	fmt.Fprintf(&b, "Wrote %s with %s", file, phrase.Count(reads, "read"))
	if writes > 0 {
		fmt.Fprintf(&b, ", and %s that `allow` can switch on", phrase.Count(writes, "write"))
	}
	b.WriteString(".\n")
	variables := map[bool][]string{}
	for _, v := range r.Variables() {
		variables[v.Required] = append(variables[v.Required], v.Name)
	}
	list := func(lead string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&b, "%s: %s\n", lead, shorten(strings.Join(names, ", "), 200))
		}
	}
	list("Set in the environment", variables[true])
	list("Set in the environment, if the app needs them", variables[false])
	list("Check the guesses under `values:`", r.guesses())
	return b.String() + "Next: gaprof check " + file + "\n"
}

// count returns how many reads and writes were found.
func (r *Result) count() (reads, writes int) {
	for _, e := range r.endpoints {
		if e.Write {
			writes++
		} else if !slices.Contains(r.exports, e) {
			reads++
		}
	}
	return reads, writes
}
