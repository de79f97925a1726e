package text

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

const (
	// punctuation has what most syntaxes give a meaning first.
	punctuation = "\\*/.-_,\"'`:;&|#$+=?!@%~^<>()[]{}"
	// spoiler ends a text so that a pattern which has matched so far fails, and tries every other way.
	spoiler = "!"
	// lead keeps a unit from the start of a line, where many syntaxes take it for something else.
	lead = "a "
	// maxUnit is the most tokens of an example that are repeated, and maxOpening the most that lead up to a bracket.
	maxUnit, maxOpening = 6, 12
)

// brackets are the pairs that syntaxes nest or that delimit comments, quotations and substitutions. The longer ones come last.
var brackets = [][2]string{
	{"(", ")"}, {"[", "]"}, {"{", "}"}, {"<", ">"},
	{"<!--", "-->"}, {"/*", "*/"}, {"{{", "}}"}, {"${", "}"}, {"<?", "?>"}, {"<![CDATA[", "]]>"}, {"<%", "%>"}, {"{%", "%}"},
}

// candidate is a pattern, with how it must be tried.
type candidate struct {
	workload.Pattern
	// isNumber says that its unit is a digit of a number, so that each repeat may cost ten times as much.
	isNumber bool
	// mayBranch says that each repeat may open several ways to go on, so that its first probe must be very short.
	mayBranch bool
	// isPass says that there is no pattern: the family leaves this turn to the others.
	isPass bool
}

// outline is the same for candidates that most parsers take the same way. A tag keeps its name, by which HTML nests it.
func (c candidate) outline() workload.Pattern {
	unit := func(text string) string {
		if strings.Contains(text, "<") {
			return text
		}
		return shape(text)
	}
	return workload.Pattern{Prefix: shape(c.Prefix), A: unit(c.A), Middle: shape(c.Middle), B: unit(c.B), Suffix: shape(c.Suffix), Varies: c.isNumber}
}

// A family gives its candidates one by one, the likeliest first, and false when it has no more.
type family func() (candidate, bool)

// listed returns the family of a list, which is made when it is first needed.
func listed(list func() []candidate) family {
	var rest []candidate
	isMade := false
	return func() (c candidate, ok bool) {
		if !isMade {
			rest, isMade = list(), true
		}
		if len(rest) == 0 {
			return c, false
		}
		c, rest = rest[0], rest[1:]
		return c, true
	}
}

// newFamilies lists the families in the order of their turns. One that is listed twice has twice the turns.
func (f *field) newFamilies() []family {
	each := func(list func(example string) []candidate) family {
		return listed(func() []candidate {
			var lists [][]candidate
			for _, example := range f.examples {
				lists = append(lists, list(example))
			}
			return alternate(lists...)
		})
	}
	inPlace := each(f.repeatedInPlace)
	return []family{
		each(largeNumbers), each(f.runsWithin), inPlace, each(nested), each(singleMarks), inPlace,
		each(distinctRepeats), each(f.twoRuns), listed(openings), f.reactingPairs(), f.breed,
	}
}

// alternate takes one from each list in turn.
func alternate(lists ...[]candidate) (all []candidate) {
	for i, isLeft := 0, true; isLeft; i++ {
		isLeft = false
		for _, list := range lists {
			if i < len(list) {
				all, isLeft = append(all, list[i]), true
			}
		}
	}
	return all
}

func run(prefix, unit, suffix string) candidate {
	return candidate{Pattern: workload.Pattern{Prefix: prefix, A: unit, Suffix: suffix}}
}

func twoRuns(prefix, a, middle, b, suffix string) candidate {
	return candidate{Pattern: workload.Pattern{Prefix: prefix, A: a, Middle: middle, B: b, Suffix: suffix}}
}

// novelFirst keeps the order of the candidates, but puts each after all those whose key has been met less often.
func novelFirst(all []candidate, key func(candidate) string) []candidate {
	var rounds [][]candidate
	met := map[string]int{}
	for _, c := range all {
		round := met[key(c)]
		met[key(c)]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], c)
	}
	return slices.Concat(rounds...)
}

func shuffled[T any](f *field, list []T) []T {
	f.rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// largeNumbers grows each number of an example, plainly and as an exponent.
func largeNumbers(example string) (all []candidate) {
	const maxNumbers = 4
	places := number.FindAllStringIndex(example, -1)
	if len(places) > maxNumbers {
		places = append(places[:maxNumbers-1], places[len(places)-1])
	}
	for i, at := range places {
		before, after := example[:at[0]], example[at[1]:]
		all = append(all, run(before, "9", after))
		if i == 0 || i == len(places)-1 {
			all = append(all, run(before+"1e", "9", after))
		}
	}
	if len(places) > 0 {
		all = append(all, run("1e", "9", ""), run("1e-", "9", ""))
	}
	for i := range all {
		all[i].isNumber = true
	}
	return all
}

// runsWithin puts a run of spaces, letters or digits at each place of an example. A pattern that trims or splits tries every start of such a run.
func (f *field) runsWithin(example string) []candidate {
	parts := tokens(example)
	var spaces, others []candidate
	for _, i := range f.rng.Perm(len(parts) + 1) {
		before, after := join(parts[:i]), join(parts[i:])
		spaces = append(spaces, run(before, " ", after+spoiler))
		if i > 0 && !isMark([]rune(parts[i-1])[0]) {
			others = append(others, run(before, strings.NewReplacer("0", "1").Replace(shape(parts[i-1])), spoiler))
		}
		others = append(others, run(before, "\n", after+spoiler))
	}
	// Places differ by what stands before them.
	byPlace := func(c candidate) string { return c.A + last(shape(c.Prefix)) }
	bare := []candidate{run("a", " ", "a"), run("", "a", spoiler), run("", "1", spoiler), run("a", "\n", "a"), run("", " ", spoiler), run("a", "\t", "a"), run("a", "\r\n", "a")}
	return alternate(bare, novelFirst(spaces, byPlace), novelFirst(others, byPlace))
}

func last(text string) string { return text[max(0, len(text)-1):] }

// repeatedInPlace repeats each short stretch of an example where it stands, with the rest and without. Short and new shapes come first.
func (f *field) repeatedInPlace(example string) []candidate {
	parts := tokens(example)
	var whole, cut []candidate
	for size := 1; size <= min(maxUnit, len(parts)); size++ {
		for _, i := range f.rng.Perm(len(parts) - size + 1) {
			before, unit := join(parts[:i]), join(parts[i:i+size])
			if len(marks(unit)) > 0 {
				whole, cut = append(whole, run(before, unit, join(parts[i+size:]))), append(cut, run(before, unit, spoiler))
			}
		}
	}
	// A unit and its rotations, such as "a." and ".a", make nearly the same text.
	byTokens := func(c candidate) string { return join(slices.Sorted(slices.Values(tokens(shape(c.A))))) }
	all := slices.Concat([]candidate{run("", example, ""), run("", example+" ", spoiler)}, lines(example), whole, cut)
	return novelFirst(all, byTokens)
}

// lines repeats each line of an example that has several.
func lines(example string) (all []candidate) {
	start := 0
	for line := range strings.Lines(example) {
		if line != example && strings.TrimSpace(line) != "" {
			all = append(all, run(example[:start], line, example[start+len(line):]))
		}
		start += len(line)
	}
	return all
}

var element = regexp.MustCompile(`<(\w+)[^<>]*>`)

// nested opens brackets and elements many times, and closes them as often or never.
func nested(example string) []candidate {
	var plain, own []candidate
	for _, pair := range brackets[:4] {
		plain = append(plain, twoRuns("", pair[0], "a", pair[1], ""), run("", pair[0], ""))
	}
	for _, tag := range element.FindAllStringSubmatch(example, -1) {
		own = append(own, run("", "<"+tag[1]+">", ""), twoRuns("", tag[0], "a", "</"+tag[1]+">", ""))
	}
	if own != nil { // an example shows elements that hold text, and seldom those that hold each other
		own = slices.Insert(own, 0, run("", "<div>", ""), run("", "<table>", ""), run("", "<ul><li>", ""))
	}
	return alternate(branching(plain), own, branching(nestedInPlace(example)))
}

// nestedInPlace nests each bracket of an example where it stands, with more and more of what leads up to it.
func nestedInPlace(example string) (all []candidate) {
	parts := tokens(example)
	for size := 1; size <= maxOpening; size++ {
		for end := size; end <= len(parts); end++ {
			at := slices.IndexFunc(brackets[:3], func(pair [2]string) bool { return pair[0] == parts[end-1] })
			if at < 0 {
				continue
			}
			closer := brackets[at][1]
			inside, after, _ := strings.Cut(join(parts[end:]), closer)
			all = append(all, twoRuns(join(parts[:end-size]), join(parts[end-size:end]), inside, closer, after))
			// A value may hold the start of the structure that holds it, as {"a": does.
			if end+size <= len(parts) && size > 1 {
				all = append(all, twoRuns(join(parts[:end-1]), join(parts[end-1:end+size]), "1", closer, ""))
			}
		}
	}
	return all
}

func branching(all []candidate) []candidate {
	for i := range all {
		all[i].mayBranch = true
	}
	return all
}

// singleMarks repeats each punctuation mark: after a word, then at the start, and then after the example.
func singleMarks(example string) []candidate {
	var after, bare, behind []candidate
	for _, mark := range marks(strings.Join(strings.Fields(example), "") + punctuation) {
		after, bare, behind = append(after, run("a", mark, "a"+spoiler)), append(bare, run("", mark, "")), append(behind, run(example, mark, spoiler))
	}
	return slices.Concat(after, alternate(bare, behind))
}

// openings repeats what opens a construct and never closes it, so that a parser looks for each end in all the rest.
func openings() []candidate {
	var long, short, escaped []candidate
	for _, pair := range brackets[4:] {
		long = append(long, run("", lead+pair[0], ""))
	}
	for _, mark := range marks("[<(*_`{\"" + punctuation) {
		short = append(short, run("", mark+lead, ""))
	}
	// An escaped delimiter is text to one part of a parser, and a delimiter to another.
	for _, mark := range marks("\"'`*[$" + punctuation) {
		escaped = append(escaped, run(lead+mark, `\`+mark, ""), run("", `\`+mark+mark, ""))
	}
	return alternate(long, short, escaped)
}

// distinctRepeats makes each repeat differ from the others, for a parser that looks each new name up among all the earlier ones.
func distinctRepeats(example string) []candidate {
	all := []candidate{run("", workload.Letter, "")}
	units := lines(example)
	parts := tokens(example)
	for size := 2; size <= maxUnit+2; size++ {
		for i := 0; i+size <= len(parts); i++ {
			// Units that start at a word and end just before another are the items of a list.
			if word.MatchString(parts[i]) && isMark([]rune(parts[i+size-1])[0]) && (i+size == len(parts) || word.MatchString(parts[i+size])) {
				units = append(units, run(join(parts[:i]), join(parts[i:i+size]), join(parts[i:])))
			}
		}
	}
	for _, c := range novelFirst(units, func(c candidate) string { return shape(c.A) }) {
		if at := word.FindStringIndex(c.A); at != nil {
			c.A = c.A[:at[0]+1] + workload.Counter + c.A[at[1]:]
			all = append(all, c)
		}
	}
	return append(all, run("", "é", spoiler), run(example, workload.Letter, ""), run("a", "\u0301", ""))
}

// twoRuns repeats one piece of an example and then another. The first builds up state, which the second searches.
func (f *field) twoRuns(example string) []candidate {
	var closing, others []candidate
	for _, pair := range brackets[:4] {
		if strings.Contains(example, pair[0]) {
			closing = append(closing, twoRuns("", pair[0]+"a", "", pair[1], ""), twoRuns("", pair[0]+"é", "", pair[1], ""))
		}
	}
	tags := element.FindAllStringSubmatch(example, -1)
	for _, a := range tags {
		for _, b := range tags {
			closing = append(closing, twoRuns("", "<"+a[1]+">", "", "</"+b[1]+">", ""))
		}
	}
	pieces := marks(example)
	for _, a := range pieces {
		before, _, _ := strings.Cut(example, a)
		for _, b := range pieces {
			if a != b {
				others = append(others, twoRuns(before, cmp.Or(strings.TrimSpace(a), "a"), "", b, spoiler), twoRuns("", a+lead, "", "a"+b+" ", ""))
			}
		}
	}
	return alternate(shuffled(f, closing), shuffled(f, others))
}
