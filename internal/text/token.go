package text

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/workload"
)

var (
	tokenPattern = regexp.MustCompile(`(?s)[a-zA-Z]+|\d+|.`)
	word         = regexp.MustCompile(`[a-zA-Z]+`)
	number       = regexp.MustCompile(`\d+`)
)

// tokens splits text into words, numbers and single other characters. A non-ASCII letter is a token, since parsers take it another way.
func tokens(text string) []string { return tokenPattern.FindAllString(text, -1) }

func join(parts []string) string { return strings.Join(parts, "") }

// shape returns text with each word as "a" and each number as "0". Most parsers do the same work for texts of one shape.
func shape(text string) string {
	return number.ReplaceAllString(word.ReplaceAllString(text, "a"), "0")
}

func isDigits(text string) bool { return shape(text) == "0" }

func isMark(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }

// marks returns the characters of a text that are neither letters nor digits, each once, in the order met.
func marks(text string) (found []string) {
	for _, char := range text {
		if isMark(char) && !slices.Contains(found, string(char)) {
			found = append(found, string(char))
		}
	}
	return found
}

// clip returns the start of a text, up to so many bytes.
func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// cause stands for the patterns that are slow for the same reason as one that is known, going by what they repeat.
type cause struct {
	marks []string
	// isSteep says that it runs away within a few repeats, so that nothing may be sent that repeats its marks among others.
	isSteep bool
}

// repeatedMarks returns what tells a pattern's units from others: their punctuation, or failing that their spaces, or else their shape.
func repeatedMarks(p workload.Pattern) []string {
	all := marks(p.A + p.B)
	if visible := slices.DeleteFunc(slices.Clone(all), func(mark string) bool { return mark == " " }); len(visible) > 0 {
		all = visible
	}
	if len(all) == 0 {
		return []string{shape(p.A + p.B)}
	}
	return slices.Sorted(slices.Values(all))
}

func (f *field) noteCause(p workload.Pattern, isSteep bool) {
	f.causes = append(f.causes, cause{repeatedMarks(p), isSteep})
}

// covers reports whether a pattern's units, or either of them alone, repeat what the cause does.
func (c cause) covers(p workload.Pattern) bool {
	return slices.ContainsFunc([]string{p.A + p.B, p.A, p.B}, c.coversUnit)
}

func (f *field) isKnown(p workload.Pattern) bool {
	return slices.ContainsFunc(f.causes, func(known cause) bool { return known.covers(p) })
}

func (c cause) coversUnit(unit string) bool {
	other := repeatedMarks(workload.Pattern{A: unit})
	hasAll := !slices.ContainsFunc(c.marks, func(mark string) bool { return !slices.Contains(other, mark) })
	return hasAll && (c.isSteep || len(other) == len(c.marks))
}
