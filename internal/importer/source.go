package importer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/phrase"
)

// What bounds the account of a huge file.
const (
	maxSkipped  = 10_000
	maxWarnings = 100
)

// Source accounts for every entry of one file: Entries = Imported + len(Skipped) + SkippedMore.
type Source struct {
	File   string `json:"file"`
	Format string `json:"format"`
	// Entries counts operations, requests or lines. One that was merged into another, or is a write, is Imported.
	Entries  int    `json:"entries"`
	Imported int    `json:"imported"`
	Skipped  []Skip `json:"skipped"`
	// SkippedMore counts the skipped entries after the first 10,000, which are not listed.
	SkippedMore int      `json:"skipped_more,omitempty"`
	Warnings    []string `json:"warnings"`
}

// Skip is an entry that was left out.
type Skip struct {
	Where  string `json:"where"`
	Reason string `json:"reason"`

	line int
}

func (s *Source) imported() {
	s.Entries++
	s.Imported++
}

func (s *Source) skip(at draft.Place, reason string) {
	s.Entries++
	if len(s.Skipped) == maxSkipped {
		s.SkippedMore++
		return
	}
	at.Name = shorten(at.Name, 80)
	s.Skipped = append(s.Skipped, Skip{Where: at.String(), Reason: shorten(reason, 200), line: at.Line})
}

func (s *Source) warn(message string) {
	message = shorten(message, 300)
	if len(s.Warnings) < maxWarnings && !slices.Contains(s.Warnings, message) {
		s.Warnings = append(s.Warnings, message)
	}
}

// finished returns the account in the order of the file, with lists that are never null in JSON.
func (s *Source) finished() Source {
	done := *s
	done.Skipped, done.Warnings = append([]Skip{}, s.Skipped...), append([]string{}, s.Warnings...)
	slices.SortStableFunc(done.Skipped, func(a, b Skip) int { return a.line - b.line })
	return done
}

// printable makes text from a file safe for one line of a terminal or a comment.
func printable(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)), " ")
}

// shorten returns printable text of at most that many characters.
func shorten(text string, most int) string { return phrase.Clip(printable(text), most) }
