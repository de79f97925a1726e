package workload

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The shapes of an Array: those on which sorting, hashing and deduplicating go wrong.
const (
	arrayRandom = iota
	arraySorted
	arrayEqual
	arrayReversed
)

func (v Array) compile(c *compiler) node {
	size := c.parameter(length, v.Min, v.Max)
	shape := c.parameter(option, arrayRandom, arrayReversed)
	c.endpoint.Parameters[shape].isShape = true
	c.endpoint.Parameters[shape].show = func(i int64) string { return [...]string{"<random>", "<sorted>", "<all equal>", "<reversed>"}[i] }
	seed := c.parameter(pick, 0, maxPick)

	// The element's own parameters give the value that an all-equal array repeats.
	// In the other shapes they are drawn afresh for each element.
	outerScope, outerParent, outerRepeat, picks := c.scope, c.scopeParent, c.repeat, scope{}
	c.scope, c.scopeParent, c.repeat = picks, shape, c.repeat*float64(v.Max)
	if v.Join != nil {
		c.grow(len(*v.Join))
	}
	first := len(c.endpoint.Parameters)
	element := c.under(shape, arrayEqual, v.Of)
	inner := slices.Clone(c.endpoint.Parameters[first:])
	c.scope, c.scopeParent, c.repeat = outerScope, outerParent, outerRepeat
	c.grow(0)

	return func(r *renderer) any {
		rng, each := seeded(r.values[seed]), *r
		each.values, each.picks = slices.Clone(r.values), picks
		each.around = slices.Concat(r.around, r.picked())
		elements := make([]any, r.values[size])
		for i := range elements {
			if r.values[shape] != arrayEqual {
				for j, p := range inner {
					each.values[first+j] = p.Min + rng.Int64N(p.Max-p.Min+1)
				}
			}
			each.chosen = nil
			elements[i] = element(&each)
		}
		switch r.values[shape] {
		case arraySorted:
			slices.SortStableFunc(elements, compareValues)
		case arrayReversed:
			slices.SortStableFunc(elements, func(a, b any) int { return compareValues(b, a) })
		}
		if v.Join != nil {
			return joined{elements, *v.Join}
		}
		return elements
	}
}

func compareValues(a, b any) int {
	x, xIsNumber := a.(json.Number)
	y, yIsNumber := b.(json.Number)
	if xIsNumber && yIsNumber {
		xf, _ := x.Float64()
		yf, _ := y.Float64()
		return cmp.Compare(xf, yf)
	}
	return strings.Compare(text(a), text(b))
}

// stringShape fills out with characters of an alphabet.
type stringShape struct {
	name string
	fill func(out, alphabet []rune, seed int64)
}

func (v String) compile(c *compiler) node {
	alphabet := []rune(v.Alphabet)
	shapes := []stringShape{
		{"<random>", randomText}, {"<all equal>", equalText}, {"<all equal but the last>", spoiledText},
		{"<sorted>", sortedText}, {"<reversed>", reversedText},
	}
	if len(alphabet) == 0 {
		for char := ' '; char <= '~'; char++ {
			alphabet = append(alphabet, char)
		}
		// Plain words come first: most apps accept them, and shrinking prefers them.
		shapes = slices.Insert(shapes, 0, stringShape{"<words>", wordsText})
	}
	if len(bracketsIn(alphabet)) > 0 {
		shapes = append(shapes, stringShape{"<nested>", nestedText})
	}
	c.grow(int(min(v.Max, math.MaxInt32/utf8.UTFMax)) * utf8.RuneLen(slices.Max(alphabet)))
	size := c.parameter(length, v.Min, v.Max)
	shape := c.parameter(option, 0, int64(len(shapes)-1))
	c.endpoint.Parameters[shape].isShape = true
	c.endpoint.Parameters[shape].show = func(i int64) string { return shapes[i].name }
	seed := c.parameter(pick, 0, maxPick)
	c.addText(v, size, shape, int64(slices.IndexFunc(shapes, func(s stringShape) bool { return s.name == "<all equal>" })))
	return func(r *renderer) any {
		if sent, ok := r.endpoint.patternAt(r.values, shape); ok {
			return r.pattern(sent)
		}
		out := make([]rune, r.values[size])
		if len(out) > 0 {
			shapes[r.values[shape]].fill(out, alphabet, r.values[seed])
		}
		return string(out)
	}
}

func randomText(out, alphabet []rune, seed int64) {
	rng := seeded(seed)
	for i := range out {
		out[i] = alphabet[rng.IntN(len(alphabet))]
	}
}

func wordsText(out, _ []rune, seed int64) {
	randomText(out, []rune("abcdefghijklmnopqrstuvwxyz     "), seed)
	for i, char := range out {
		if char == ' ' && (i == 0 || i == len(out)-1 || out[i-1] == ' ') {
			out[i] = 'e'
		}
	}
}

// equalText repeats one character. Even seeds take a letter or digit, which more patterns match.
func equalText(out, alphabet []rune, seed int64) {
	if words := slices.DeleteFunc(slices.Clone(alphabet), isPunctuation); seed%2 == 0 && len(words) > 0 {
		alphabet = words
	}
	char := alphabet[int(seed/2)%len(alphabet)]
	for i := range out {
		out[i] = char
	}
}

// spoiledText is a run that ends in another character: the input on which a pattern backtracks.
func spoiledText(out, alphabet []rune, seed int64) {
	equalText(out, alphabet, seed)
	run := out[0]
	others := slices.DeleteFunc(slices.Clone(alphabet), func(char rune) bool { return char == run })
	if unlike := slices.DeleteFunc(slices.Clone(others), func(char rune) bool {
		return isPunctuation(char) == isPunctuation(run)
	}); len(unlike) > 0 {
		others = unlike
	}
	if len(others) > 0 {
		out[len(out)-1] = others[seeded(seed).IntN(len(others))]
	}
}

func isPunctuation(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }

func sortedText(out, alphabet []rune, seed int64) {
	randomText(out, alphabet, seed)
	slices.Sort(out)
}

func reversedText(out, alphabet []rune, seed int64) {
	sortedText(out, alphabet, seed)
	slices.Reverse(out)
}

// nestedText opens a bracket as often as it then closes it.
func nestedText(out, alphabet []rune, seed int64) {
	pairs := bracketsIn(alphabet)
	pair := pairs[int(seed)%len(pairs)]
	equalText(out, alphabet, 0)
	for i := range len(out) / 2 {
		out[i], out[len(out)-1-i] = pair[0], pair[1]
	}
}

func bracketsIn(alphabet []rune) [][2]rune {
	return slices.DeleteFunc([][2]rune{{'(', ')'}, {'[', ']'}, {'{', '}'}, {'<', '>'}}, func(pair [2]rune) bool {
		return !slices.Contains(alphabet, pair[0]) || !slices.Contains(alphabet, pair[1])
	})
}
