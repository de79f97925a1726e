package text

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

const (
	// Breeding starts with leastPopulation screened patterns. The families are the better guess until then.
	leastPopulation = 24
	// tournament is how many patterns compete to be a parent.
	tournament = 8
	// noveltyBonus multiplies the fitness of a pattern that was the first to reach a traced function.
	noveltyBonus = 4
	// maxBarren children in a row that may not be sent show that the field has no new ones, as with a small alphabet.
	maxBarren = 200
	// maxBredUnit is the longest unit of a child, in bytes. A longer one repeats too seldom to hurt.
	maxBredUnit = 48
)

// individual is a pattern that has been screened.
type individual struct {
	workload.Pattern
	// timePerByte and workPerByte are its extra nanoseconds and its counts, for each byte of its text.
	timePerByte, workPerByte float64
	isNovel                  bool
}

// fitness is high for a pattern that a parser works hard on, even if only in proportion. Its relatives are the likeliest to be worse.
func (i individual) fitness() float64 {
	fitness := i.timePerByte * (1 + i.workPerByte)
	if i.isNovel {
		return noveltyBonus * fitness
	}
	return fitness
}

func (f *field) noteScreened(p workload.Pattern, r reading) {
	i := individual{Pattern: p, timePerByte: float64(r.extra) / float64(r.length), workPerByte: r.work / float64(r.length)}
	for _, name := range reached(r.Sample) {
		i.isNovel, f.reached[name] = i.isNovel || !f.reached[name], true
	}
	f.screened = append(f.screened, i)
}

// operators make a child of a parent. Each is as likely as the others.
var operators = []func(*field, workload.Pattern) workload.Pattern{
	(*field).insertToken, (*field).replaceToken, (*field).dropToken, (*field).addCounter, (*field).addRun,
	(*field).crossUnits, (*field).crossRuns, (*field).crossContext,
}

// breed is the family of the children of the fittest patterns.
func (f *field) breed() (candidate, bool) {
	if len(f.screened) < leastPopulation && len(f.families) > 2 {
		return candidate{isPass: true}, true
	}
	for i := 0; i < maxBarren && len(f.screened) > 0; i++ {
		c := candidate{Pattern: operators[f.rng.IntN(len(operators))](f, f.parent())}
		c.mayBranch = len(repeatedMarks(c.Pattern)) > 1
		if max(len(c.A), len(c.B)) <= maxBredUnit && f.admits(c) {
			return c, true
		}
	}
	return candidate{}, false
}

func (f *field) parent() workload.Pattern {
	best := f.screened[f.rng.IntN(len(f.screened))]
	for range tournament - 1 {
		if rival := f.screened[f.rng.IntN(len(f.screened))]; rival.fitness() > best.fitness() {
			best = rival
		}
	}
	return best.Pattern
}

// token draws one from an example, from another fit pattern, or from all that a syntax may use.
func (f *field) token() string {
	sources := []string{f.examples[f.rng.IntN(len(f.examples))], f.parent().A, punctuation, "a 1\né"}
	all := tokens(sources[f.rng.IntN(len(sources))] + " ")
	return all[f.rng.IntN(len(all))]
}

// splice replaces so many tokens at a random place of a unit.
func (f *field) splice(unit string, dropped int, inserted string) string {
	parts := tokens(unit)
	at := f.rng.IntN(len(parts) + 1 - dropped)
	return join(slices.Replace(parts, at, at+dropped, inserted))
}

func (f *field) insertToken(p workload.Pattern) workload.Pattern {
	p.A = f.splice(p.A, 0, f.token())
	return p
}

func (f *field) replaceToken(p workload.Pattern) workload.Pattern {
	p.A = f.splice(p.A, 1, f.token())
	return p
}

func (f *field) dropToken(p workload.Pattern) workload.Pattern {
	p.A = f.splice(p.A, 1, "")
	return p
}

func (f *field) addCounter(p workload.Pattern) workload.Pattern {
	p.A = f.splice(p.A, 0, []string{workload.Counter, workload.Letter}[f.rng.IntN(2)])
	return p
}

func (f *field) addRun(p workload.Pattern) workload.Pattern {
	p.B = f.token()
	return p
}

// crossUnits repeats the units of two parents by turns.
func (f *field) crossUnits(p workload.Pattern) workload.Pattern {
	p.A += f.parent().A
	return p
}

// crossRuns follows the run of one parent with that of another.
func (f *field) crossRuns(p workload.Pattern) workload.Pattern {
	p.B = f.parent().A
	return p
}

// crossContext puts the runs of one parent in the place of another's.
func (f *field) crossContext(p workload.Pattern) workload.Pattern {
	other := f.parent()
	p.Prefix, p.Suffix = other.Prefix, other.Suffix
	return p
}
