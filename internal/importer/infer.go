package importer

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// maxChoice is the length of the longest recorded text that is written out. Longer text becomes its length.
const maxChoice = 2000

var (
	numberList = regexp.MustCompile(`^\d+([,;|]\d+)*$`)
	wordList   = regexp.MustCompile(`^[\w.-]+(,[\w.-]+)*$`)
	duration   = regexp.MustCompile(`^[1-9]\d{0,5}[smh]$`)
	flagWords  = draft.NewVocabulary("is has with only all enable enabled show hide debug pretty verbose active desc asc raw submit")
)

// Widen returns what a search should try for a parameter, given the texts that were seen in it.
// With typed set, they were strings in JSON and must stay strings.
func Widen(name string, seen []string, typed bool) *draft.Value {
	literal := draft.Observed
	if typed {
		literal = draft.Text
	}
	var values []*draft.Value
	for _, text := range seen {
		if len(values) < maxSeen && len(text) <= maxChoice {
			values = append(values, literal(text))
		}
	}
	filled := slices.DeleteFunc(slices.Clone(seen), func(text string) bool { return text == "" })
	all := func(is func(string) bool) bool {
		return len(filled) > 0 && !slices.ContainsFunc(filled, func(text string) bool { return !is(text) })
	}
	switch {
	case all(tree.IsNumber) && !typed:
		if len(filled) < len(seen) {
			return draft.Choice(draft.Text(""), widenNumbers(name, filled))
		}
		return widenNumbers(name, filled)
	case all(func(text string) bool { return text == "true" || text == "false" }) && !typed:
		return draft.Booleans()
	case all(numberList.MatchString) && strings.ContainsAny(strings.Join(filled, ""), ",;|"):
		return widenList(name, filled)
	case all(duration.MatchString):
		values = append(values, &draft.Value{Kind: draft.KindRange, Text: "1m..720h"})
	case all(IsDate):
		values = append(values, otherDates(name, filled[0])...)
	case all(wordList.MatchString) && strings.Contains(strings.Join(filled, ""), ","):
		values = append(values, widenList(name, filled))
	case len(values) == 0 || len(filled) > 0 && !draft.Closed(name) && !all(isFormatted):
		values = append(values, draft.String(1, min(max(200, 2*len(slices.MaxFunc(seen, byLength))), 1_000_000)))
	}
	return draft.Choice(values...)
}

func byLength(a, b string) int { return len(a) - len(b) }

// isFormatted reports whether text has a form that made-up text would not have.
func isFormatted(text string) bool {
	return isDigits(text) || secret.Opaque(text) || strings.Contains(text, "://") || strings.Contains(text, "@") && !strings.Contains(text, " ")
}

func widenNumbers(name string, seen []string) *draft.Value {
	lo, hi, whole := math.Inf(1), math.Inf(-1), true
	var exact []*draft.Value
	for _, text := range seen {
		n, _ := strconv.ParseFloat(text, 64) // too large a number reads as infinity, and stays as it was seen
		lo, hi, whole = min(lo, n), max(hi, n), whole && !strings.ContainsAny(text, ".eE")
		if len(exact) < maxSeen {
			exact = append(exact, draft.Scalar(text))
		}
	}
	switch {
	case max(-lo, hi) > draft.MaxInteger/100, draft.IsID(name) && hi > draft.SparseIDs, draft.Closed(name) && !draft.IsID(name):
		return draft.Choice(exact...)
	case whole && lo >= 0 && hi <= 1 && flagWords.In(name):
		return draft.Integers(0, 1)
	}
	from, to := draft.Reach(name, int64(math.Floor(lo)), int64(math.Ceil(hi)))
	if whole {
		return draft.Integers(from, to)
	}
	if lo >= 0 && hi <= 1 {
		return draft.Choice(draft.Decimals(0, 1), draft.Decimals(1, float64(to)))
	}
	return draft.Decimals(float64(from), float64(to))
}

// widenList turns lists such as 3,17,42 into an array that can grow.
func widenList(name string, seen []string) *draft.Value {
	all := strings.Join(seen, "")
	separator := string(all[strings.IndexAny(all, ",;|")])
	var members []string
	longest := 0
	for _, text := range seen {
		list := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == '|' })
		members, longest = append(members, list...), max(longest, len(list))
	}
	return draft.Array(1, arrayReach(longest), closed(Widen(name, members, false)), separator)
}

// closed returns a value without its made-up text, unless it has nothing else.
func closed(v *draft.Value) *draft.Value {
	return cmp.Or(draft.Choice(withoutStrings(v)...), v)
}

// withoutStrings returns the alternatives of a value that are not made-up text.
func withoutStrings(v *draft.Value) []*draft.Value {
	return slices.DeleteFunc(slices.Clone(v.Alternatives()), func(a *draft.Value) bool { return a.Kind == draft.KindString })
}

// arrayReach returns how long an array may grow, given the longest that was seen.
func arrayReach(longest int) int { return min(max(100, 10*longest), 10_000) }

// IsDate reports whether text starts with a date such as 2024-01-31.
func IsDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil
}

var endWords = draft.NewVocabulary("to end until before max till")

// otherDates returns dates that make a period longer: earlier ones for its start, and later ones for its end.
func otherDates(name, seen string) (dates []*draft.Value) {
	day, _ := time.Parse(time.DateOnly, seen[:len(time.DateOnly)]) // IsDate has read it
	direction := -1
	if endWords.In(name) {
		direction = 1
	}
	for _, years := range []int{1, 10} {
		dates = append(dates, draft.Text(day.AddDate(direction*years, 0, 0).Format(time.DateOnly)+seen[len(time.DateOnly):]))
	}
	return dates
}
