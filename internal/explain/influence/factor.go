package influence

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// form is the way in which a factor depends on its variable x.
type form uint8

const (
	// among is 1 if the level of a choice is in the mask. The bit after the last level stands for a choice that is not sent.
	among form = iota
	// atLeast and below are the two sides of a cliff at from.
	atLeast
	below
	// power is (min(x, upTo) - from)^degree, and exponential is degree^min(x, upTo).
	power
	exponential
)

// factor is a function of one variable. It is never negative, and for a size that is not sent it is 0.
type factor struct {
	variable           int
	form               form
	mask               uint32
	degree, from, upTo float64
}

// row has the value of each variable: a size or the index of a level, and NaN if it is not sent.
type row []float64

var unbounded = math.Inf(1)

func (f factor) at(vars []variable, r row) float64 {
	x := r[f.variable]
	switch {
	case f.form == among && math.IsNaN(x):
		return float64(f.mask >> len(vars[f.variable].levels) & 1)
	case f.form == among:
		return float64(f.mask >> int(x) & 1)
	case f.form == atLeast && x >= f.from, f.form == below && x < f.from:
		return 1
	case f.form == power && x > f.from:
		return math.Pow(max(0, min(x, f.upTo)-f.from), f.degree)
	case f.form == exponential && !math.IsNaN(x):
		return math.Pow(f.degree, min(x, f.upTo))
	}
	return 0
}

// constants counts what has been tuned in a factor, beyond choosing its variable.
func (f factor) constants(v *variable) (n int) {
	if f.form == among {
		in := bits.OnesCount32(f.mask)
		return max(0, min(in, v.states()-in)-1)
	}
	for _, isTuned := range []bool{f.from != 0, f.degree != math.Round(f.degree), f.form >= power && f.upTo != unbounded, f.form == exponential} {
		if isTuned {
			n++
		}
	}
	return n
}

// maxBits keeps an exponential and its square within a float64.
const maxBits = 200

// basicFactors are those that a search starts from. seen has the different values of a size, ascending.
func basicFactors(i int, v *variable, seen []float64) (all []factor) {
	if !v.isSize() {
		for state := range v.states() {
			all = append(all, factor{variable: i, mask: 1 << state})
		}
		for state := range v.states() {
			all = append(all, factor{variable: i, mask: (1<<v.states() - 1) &^ (1 << state)})
		}
		return all
	}
	if len(seen) < 2 {
		return nil
	}
	for _, degree := range []float64{1, 2, 3, -1} {
		all = append(all, factor{variable: i, form: power, degree: degree, upTo: unbounded})
	}
	for n, x := range seen[1:] {
		all = append(all, factor{variable: i, form: atLeast, from: x}, factor{variable: i, form: below, from: x})
		if n == len(seen)-2 {
			x = unbounded
		}
		if seen[n+1] <= maxBits {
			all = append(all, factor{variable: i, form: exponential, degree: 2, upTo: x})
		}
	}
	return all
}

// fitsLaw reports whether a factor grows no faster than the finding has shown its size to.
func (f factor) fitsLaw(v *variable) bool {
	return v.law == nil || f.form < power || (f.form == power && f.degree <= max(1, v.law.Exponent, math.Round(v.law.Exponent)))
}

// variants differ from f in one constant.
func (f factor) variants(v *variable, seen []float64) (all []factor) {
	vary := func(change func(*factor)) {
		other := f
		change(&other)
		if other.form != exponential || (other.degree > 1 && min(other.upTo, slices.Max(seen))*math.Log2(other.degree) <= maxBits) {
			all = append(all, other)
		}
	}
	if f.form == among {
		for state := range v.states() {
			vary(func(o *factor) { o.mask ^= 1 << state })
		}
	}
	if f.form < power {
		return all
	}
	for _, step := range []float64{-1, -0.5, -0.1, -0.05, 0.05, 0.1, 0.5, 1} {
		vary(func(o *factor) { o.degree = math.Round(20*(f.degree+step)) / 20 })
	}
	for _, x := range slices.Concat(seen, []float64{unbounded, math.Round(f.upTo * 0.9), f.upTo - 1, f.upTo + 1, math.Round(f.upTo * 1.1)}) {
		vary(func(o *factor) { o.upTo = x })
	}
	if f.form == power && f.degree > 0 {
		for _, x := range slices.Concat(seen, []float64{0, math.Round(f.from * 0.9), f.from - 1, f.from + 1, math.Round(f.from * 1.1)}) {
			vary(func(o *factor) { o.from = x })
		}
	}
	return all
}

// text writes a factor as a formula has it.
func (f factor) text(v *variable) string {
	if f.form < power {
		return "[" + f.words(v) + "]"
	}
	x := v.name
	if f.upTo != unbounded {
		x = fmt.Sprintf("min(%s, %s)", x, decimal(f.upTo))
	}
	if f.from != 0 {
		x = strings.Replace(fmt.Sprintf("max(%s - %s, 0)", x, decimal(f.from)), " - -", " + ", 1)
	}
	switch {
	case f.form == exponential:
		return decimal(f.degree) + "^" + x
	case f.degree == 1:
		return x
	}
	return x + "^" + decimal(f.degree)
}

// words writes a factor as a sentence has it.
func (f factor) words(v *variable) string {
	switch {
	case f.form == among:
		return f.condition(v)
	case f.form == atLeast:
		return v.name + "≥" + decimal(f.from)
	case f.form == below:
		return v.name + "<" + decimal(f.from)
	case v.law != nil:
		return v.name + " (" + v.law.Law + ")"
	case f.form == exponential:
		return v.name + " (exponentially)"
	case f.degree == 1:
		return v.name
	}
	return fmt.Sprintf("%s (to the power of %s)", v.name, decimal(f.degree))
}

// condition names the levels in the mask, or those outside it if that is shorter or takes in a choice that is not sent.
func (f factor) condition(v *variable) string {
	var in, out []string
	for i, level := range v.levels {
		if f.mask>>i&1 == 1 {
			in = append(in, v.format(level))
		} else {
			out = append(out, v.format(level))
		}
	}
	takesAbsent := f.mask>>len(v.levels) != 0
	switch {
	case len(in) == 0 || (v.isPresence && f.mask&1 == 1):
		return "no " + v.name
	case len(out) == 0 || v.isPresence:
		return v.given()
	case takesAbsent || (v.parent < 0 && len(out) < len(in)):
		return v.name + "≠" + strings.Join(out, "|")
	}
	return v.name + "=" + strings.Join(in, "|")
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
