// Package sites describes the places of a function that have counters. Package rewrite
// compiles that description into the app, and the agent returns it unread with the counts.
package sites

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind says what a site counts.
type Kind byte

// The kinds of site. True, False and Case are the arms of a branch.
const (
	True  Kind = 't'
	False Kind = 'f'
	Case  Kind = 'c'
	Loop  Kind = 'l'
	// Call is a call in a loop, whose result is used.
	Call Kind = 'k'
)

// Trait is what the syntax tells of a site.
type Trait int

// The traits. The first three are those of a loop.
const (
	// Conditional says that it has work, which an iteration may skip, and that this is more than keeping the best so far.
	Conditional Trait = 1 << iota
	// Unread says that it does nothing but store values, which the loop around it does not read.
	Unread
	// Observed says that the probes see all that it computes, and all that the loop around it tells it.
	Observed
	// Steers is the trait of an arm. It says that its branch holds a call, a loop or a jump.
	Steers
)

// PathArms is how many arms of a region can be part of its paths: one for each bit of a positive int64.
const PathArms = 63

// Site is a place with a counter. A function's sites are numbered from 0.
type Site struct {
	Kind Kind
	Line int
	// Region is the innermost loop around it, or -1. An acyclic path is the arms that one pass
	// through a region takes. Its bits are those arms, in the order of their numbers.
	Region int
	// Head is the first arm of an arm's branch.
	Head   int
	Traits Trait
	// Text is the source, on one line and without tabs.
	Text string
}

// IsArm reports whether s is one way out of a branch.
func (s Site) IsArm() bool { return s.Kind != Loop && s.Kind != Call }

// Format writes a line for each site. Every binary carries these, so what can be derived is left out.
func Format(list []Site) string {
	var out strings.Builder
	for _, s := range list {
		if s.Kind == False {
			out.WriteString("f\n")
		} else {
			fmt.Fprintf(&out, "%c\t%d\t%d\t%d\t%d\t%s\n", s.Kind, s.Line, s.Region, s.Head, s.Traits, s.Text)
		}
	}
	return out.String()
}

// Parse reads what Format wrote. In its result, regions and heads refer to earlier sites of the right kind.
func Parse(text string) (list []Site, ok bool) {
	for line := range strings.Lines(text) {
		if last := len(list) - 1; line == "f\n" && last >= 0 && list[last].Kind == True {
			list = append(list, list[last])
			list[last+1].Kind = False
			continue
		}
		s, ok := parseSite(strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		if !ok || s.Head < 0 || s.Head > len(list) || s.Region < -1 || s.Region >= len(list) || s.Region >= 0 && list[s.Region].Kind != Loop {
			return nil, false
		}
		list = append(list, s)
	}
	return list, true
}

func parseSite(fields []string) (Site, bool) {
	var numbers [4]int
	if len(fields) != len(numbers)+2 || len(fields[0]) != 1 {
		return Site{}, false
	}
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.Atoi(fields[i+1]); err != nil {
			return Site{}, false
		}
	}
	return Site{Kind(fields[0][0]), numbers[0], numbers[1], numbers[2], Trait(numbers[3]), fields[5]}, true
}
