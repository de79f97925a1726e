package openapi

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

const maxExamples = 6

// bound returns the innermost end of a number's range. An exclusive end is a flag beside it in 3.0, and a number in 3.1.
func bound(s schema, key, exclusiveKey string, inwards float64) (float64, bool) {
	var ends []float64
	for _, n := range s {
		ends = append(ends, schema{n}.numbers(key)...)
		exclusive := exclusiveKey
		if n.True(exclusiveKey) {
			exclusive = key
		}
		for _, end := range (schema{n}).numbers(exclusive) {
			ends = append(ends, end+inwards)
		}
	}
	switch {
	case ends == nil:
		return 0, false
	case inwards > 0:
		return slices.Max(ends), true
	}
	return slices.Min(ends), true
}

func clamp(f float64) int64 { return int64(min(max(f, -draft.MaxInteger), draft.MaxInteger)) }

// number keeps the declared ends whole, since cliffs sit at the edges, and guesses the others.
func number(s schema, at site, integer bool) *draft.Value {
	inwards := 0.001
	if integer {
		inwards = 0.5
	}
	lo, hasLo := bound(s, "minimum", "exclusiveMinimum", inwards)
	hi, hasHi := bound(s, "maximum", "exclusiveMaximum", -inwards)
	var seen []int64
	var exact []*draft.Value
	for _, example := range at.examples {
		if f, err := strconv.ParseFloat(example.Str(), 64); err == nil && tree.IsNumber(example.Text) {
			seen, exact = append(seen, clamp(f)), append(exact, draft.Scalar(example.Text))
		}
	}
	guessLo, guessHi := draft.Guess(at.name)
	if len(seen) > 0 {
		if draft.IsID(at.name) && !hasHi && slices.Max(seen) > draft.SparseIDs {
			return draft.Choice(exact...)
		}
		reachLo, reachHi := draft.Reach(at.name, slices.Min(seen), slices.Max(seen))
		guessLo, guessHi = reachLo, max(reachHi, guessHi)
		if draft.IsID(at.name) {
			guessLo = min(guessLo, 1)
		}
	}
	span := float64(guessHi - guessLo)
	if !hasLo {
		lo = float64(guessLo)
		if hasHi && lo >= hi {
			lo = hi - span
		}
	}
	if !hasHi {
		hi = float64(guessHi)
		if hi <= lo {
			hi = lo + span
		}
	}
	if steps := s.numbers("multipleOf"); steps != nil && steps[0] > 0 && steps[0] != 1 {
		return multiples(lo, hi, steps[0])
	}
	if integer || s.get("multipleOf").Str() == "1" {
		return draft.Integers(clamp(math.Ceil(lo)), clamp(math.Floor(hi)))
	}
	return draft.Decimals(lo, hi)
}

// multiples returns both ends of a range that only multiples may fill, and a few between.
func multiples(lo, hi, step float64) *draft.Value {
	first, last := clamp(math.Ceil(decimal(lo/step))), clamp(math.Floor(decimal(hi/step)))
	var values []*draft.Value
	for _, share := range []float64{0, 0.01, 0.1, 0.25, 0.5, 0.75, 1} {
		n := float64(first) + math.Round(share*float64(max(last-first, 0)))
		values = append(values, draft.Scalar(strconv.FormatFloat(min(max(decimal(n*step), -1e18), 1e18), 'f', -1, 64)))
	}
	return draft.Choice(values...)
}

// decimal hides a float's error, by which 0.3 / 0.1 is below 3.
func decimal(f float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', 15, 64), 64)
	return rounded
}

// isFile reports whether a string is raw bytes. 3.1 says so by a media type without an encoding, and 3.0 by a format.
func isFile(s schema, format string) bool {
	mediaType := s.get("contentMediaType").Str()
	isBinary := mediaType != "" && encoding(mediaType) == draft.Raw && !strings.HasPrefix(mediaType, "text/")
	transfer := s.get("contentEncoding").Str()
	return format == "binary" || s.kind() == "file" || transfer == "binary" || (isBinary && transfer == "")
}

func text(s schema, at site) *draft.Value {
	format := strings.ToLower(s.get("format").Str())
	if isFile(s, format) {
		return draft.File("", s.get("contentMediaType").Str())
	}
	if strings.HasPrefix(s.get("contentEncoding").Str(), "base64") {
		format = "byte" // its name in 3.0
	}
	var examples []*draft.Value
	for _, example := range at.examples {
		if example.Scalar() && len(examples) < maxExamples {
			examples = append(examples, draft.Text(example.Text))
		}
	}
	lo, hi := lengths(s, "minLength", "maxLength", at.filled || len(examples) > 0, 200)
	more := draft.String(lo, hi)
	switch formatted, pattern := draft.Formatted(format), s.get("pattern").Str(); {
	case formatted != nil && (len(examples) == 0 || strings.HasPrefix(format, "date")):
		more = formatted
	case formatted != nil, len(examples) > 0 && draft.Closed(at.name) && s.get("maxLength") == nil:
		more = nil
	case draft.IsID(at.name) && s.get("maxLength") == nil && lo <= 1 && (pattern == "" || matches(pattern, "12")):
		more = &draft.Value{Kind: draft.KindString, Min: 1, Max: 2, Alphabet: "123456789"}
	case pattern != "":
		more = matching(pattern, lo, hi)
		if more == nil && len(examples) == 0 {
			more = draft.String(lo, hi)
		}
	}
	return draft.Choice(append(examples, more)...)
}

func matches(pattern, text string) bool {
	ok, err := regexp.MatchString(pattern, text)
	return ok && err == nil
}

// matching returns text that fits a pattern: of any length for one such as ^[a-z]+$, else a short and a long sample.
func matching(pattern string, lo, hi int) *draft.Value {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = slices.DeleteFunc(slices.Clone(re.Sub), func(r *syntax.Regexp) bool {
			return r.Op == syntax.OpBeginText || r.Op == syntax.OpEndText
		})
	}
	if len(parts) == 1 {
		if least, most, ok := repeats(parts[0], hi); ok && alphabet(parts[0].Sub[0]) != "" {
			v := draft.String(max(lo, least), min(hi, most))
			v.Alphabet = alphabet(parts[0].Sub[0])
			return v
		}
	}
	var values []*draft.Value
	for _, times := range []int{1, 16} {
		var b strings.Builder
		sample(&b, re, times)
		if b.Len() >= lo && b.Len() <= hi && matches(pattern, b.String()) {
			values = append(values, draft.Text(b.String()))
		}
	}
	return draft.Choice(values...)
}

// repeats returns how often a repetition may occur, with unbounded in place of no limit.
func repeats(re *syntax.Regexp, unbounded int) (least, most int, ok bool) {
	switch {
	case re.Op == syntax.OpStar:
		return 0, unbounded, true
	case re.Op == syntax.OpPlus:
		return 1, unbounded, true
	case re.Op == syntax.OpQuest:
		return 0, 1, true
	case re.Op == syntax.OpRepeat && re.Max < 0:
		return re.Min, max(re.Min, unbounded), true
	}
	return re.Min, re.Max, re.Op == syntax.OpRepeat
}

// alphabet returns the harmless characters of a class.
func alphabet(re *syntax.Regexp) string {
	const harmless = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ_-.,:+@ "
	return strings.Map(func(c rune) rune {
		for i := 0; re.Op == syntax.OpCharClass && i < len(re.Rune); i += 2 {
			if re.Rune[i] <= c && c <= re.Rune[i+1] {
				return c
			}
		}
		return -1
	}, harmless)
}

// sample writes a match of a pattern in which each repetition occurs about that many times.
func sample(b *strings.Builder, re *syntax.Regexp, times int) {
	const longest = 2000
	least, most, repeated := repeats(re, times)
	switch {
	case b.Len() > longest:
	case repeated:
		for range min(max(times, least), most) {
			sample(b, re.Sub[0], 1)
		}
	case re.Op == syntax.OpLiteral:
		b.WriteString(string(re.Rune))
	case re.Op == syntax.OpCharClass:
		b.WriteString((alphabet(re) + "a")[:1])
	case re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL:
		b.WriteByte('a')
	case re.Op == syntax.OpAlternate:
		sample(b, re.Sub[len(re.Sub)-1], times)
	default:
		for _, sub := range re.Sub {
			sample(b, sub, times)
		}
	}
}
