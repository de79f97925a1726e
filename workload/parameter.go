package workload

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
)

// kind says what a parameter's integer stands for. Other packages ask a parameter
// for its traits instead, so that a new kind needs no change outside this one.
type kind uint8

const (
	// number is a point in a Range.
	number kind = iota
	// length is the size of a String or an Array.
	length
	// option is the index of a value of a Choice or a Pool, or of the shape of a String or an Array.
	option
	// presence is 1 if an optional field is sent, and 0 if not.
	presence
	// pick selects a saved value, or seeds made-up content. Its order means nothing.
	pick
)

// Parameter is one free place of an endpoint.
type Parameter struct {
	// Key is the query key, header, body field or path slot that the parameter is part of.
	Key string
	// Name is the slot that it fills in a Text, or else Key.
	Name string
	// Set is the key of the Some that it is a member of, if any.
	Set string
	// Min and Max bound its values. Max rises when a value is added to its pool.
	Min, Max int64
	// The parameter matters only while parameter Parent, an earlier one, does
	// and has the value When. Parent is -1 if it always matters.
	Parent int
	When   int64

	kind kind
	// numeric marks an option whose values are all numbers, and so may be sizes.
	numeric bool
	// isShape marks an option that says how a String or an Array is filled.
	isShape bool
	// hasValues marks the presence of a field whose value has parameters of its own.
	hasValues bool
	inBody    bool
	// shape is the shape of the String that this parameter helps to make up. A value that is learnt there needs no such help.
	shape *int
	pool  *Pool
	show  func(int64) string
}

// Count is the number of values that the parameter has.
func (p Parameter) Count() int64 { return p.Max - p.Min + 1 }

// Ordered reports whether larger values mean more of something.
func (p Parameter) Ordered() bool { return p.kind == number || p.kind == length }

// Listed reports whether the values are alternatives, of which each may take the app another way.
func (p Parameter) Listed() bool { return p.kind == option }

// Numeric reports whether the alternatives are all numbers.
func (p Parameter) Numeric() bool { return p.numeric }

// Optional reports whether the parameter leaves a field out at Min, and gives it at Max.
func (p Parameter) Optional() bool { return p.kind == presence }

// Arbitrary reports whether one value is as good as another, so that none can be covered or called simpler.
func (p Parameter) Arbitrary() bool { return p.kind == pick }

// picksRecord reports whether the parameter picks a saved value for the whole request, which it can do by weight.
func (p Parameter) picksRecord() bool { return p.kind == pick && p.Min < 0 }

// MadeUp reports whether the parameter says how gaprof fills a value, and not what the user has listed.
func (p Parameter) MadeUp() bool { return p.isShape || p.kind == pick }

// OrderedLevels are the two ends of a range, and the thirds between them.
const OrderedLevels = 5

// Levels counts the classes of values that are worth telling apart.
func (p Parameter) Levels() int64 {
	if p.Ordered() {
		return min(p.Count(), OrderedLevels)
	}
	return p.Count()
}

// Level returns the class of a value, from 0. It does not change when values are added.
func (p Parameter) Level(value int64) int64 {
	switch span := p.Max - p.Min; {
	case !p.Ordered() || span < OrderedLevels || value == p.Min:
		return value - p.Min
	case value == p.Max:
		return OrderedLevels - 1
	default:
		return 1 + int64(float64(OrderedLevels-2)*math.Nextafter(p.Distance(p.Min, value), 0))
	}
}

// Distance says how unlike two values are, from 0 to 1. Alternatives are all equally unlike.
func (p Parameter) Distance(a, b int64) float64 {
	switch {
	case a == b:
		return 0
	case p.Ordered():
		return math.Abs(float64(a-b)) / float64(p.Max-p.Min)
	}
	return 1
}

// IsNotable reports whether a search has left a gap unless it has sent a value: each alternative, and the ends of a range.
func (p Parameter) IsNotable(value int64) bool {
	return p.Listed() || (p.Ordered() && (value == p.Min || value == p.Max))
}

// Notable yields the values for which IsNotable holds, in order.
func (p Parameter) Notable() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		step := int64(1)
		if !p.Listed() {
			step = max(1, p.Max-p.Min)
		}
		for offset := int64(0); offset >= 0 && offset < p.Count(); offset += step {
			if p.IsNotable(p.Min+offset) && !yield(p.Min+offset) {
				return
			}
		}
	}
}

// Format writes a value for people: as the app receives it, or else as a description in angle brackets.
func (p Parameter) Format(value int64) string {
	switch {
	case p.show != nil:
		return p.show(value)
	case p.kind == length:
		return fmt.Sprintf("<length %d>", value)
	case p.kind == presence && value == 0:
		return "<left out>"
	case p.kind == presence:
		return "<given>"
	case p.kind == pick && value < 0:
		return formatPick(value)
	}
	return "<another>"
}

// Term returns the parameter's name in a formula, such as len(q), and a function that writes its values there.
func (p Parameter) Term() (name string, format func(int64) string) {
	switch {
	case p.kind == length:
		return "len(" + p.Name + ")", func(n int64) string { return fmt.Sprint(n) }
	case p.isShape:
		return "shape(" + p.Name + ")", p.Format
	case p.kind == pick:
		return p.Name, func(n int64) string {
			if n < 0 {
				return formatPick(n)
			}
			return fmt.Sprintf("<pick %d>", n+1)
		}
	}
	return p.Name, p.Format
}

// Tells reports whether parameter i says something about a request that no other does.
// That an optional field is given goes without saying if its value has parameters.
func (e *Endpoint) Tells(values []int64, i int) bool {
	p := &e.Parameters[i]
	isImplied := p.hasValues && values[i] == p.Max
	return p.kind != pick && !isImplied && e.Active(values, i)
}

// IsInput reports whether parameter i stands for something that the campaign's author has listed: a value, a
// size, a field without further parameters, or which saved value is used. How gaprof fills a text or an array is none.
func (e *Endpoint) IsInput(i int) bool {
	p := &e.Parameters[i]
	if p.kind == pick {
		return slices.Contains(slices.Collect(maps.Values(e.picks)), i)
	}
	return !p.isShape && !p.hasValues
}

// Set gives parameter i a value, in place, and gives those that it depends on the values that make it matter.
func (e *Endpoint) Set(values []int64, i int, value int64) {
	values[i] = value
	for p := &e.Parameters[i]; p.Parent >= 0; p = &e.Parameters[p.Parent] {
		values[p.Parent] = p.When
	}
}

// IsCompound reports whether a key is optional and put together from several parameters, as a filter is.
func (e *Endpoint) IsCompound(key string) bool {
	parts, isOptional := 0, false
	for _, p := range e.Parameters {
		if p.Key == key && p.Optional() {
			isOptional = true
		} else if p.Key == key && !p.MadeUp() {
			parts++
		}
	}
	return isOptional && parts > 1
}

// Plain returns up to four small requests that an app is likely to accept, plainest first: with a whole body, without
// any optional field, with all, and with other values. They avoid zero and empty text, which many apps refuse.
func (w Workload) Plain(endpoint int) (requests []Request) {
	seen := map[uint64]bool{}
	for n, wanted := range []map[kind]int64{
		{number: 1, length: 3},
		{number: 1, length: 3},
		{number: 1, length: 3, presence: 1},
		{number: 10, length: 10, presence: 1, option: 1, pick: 1},
	} {
		r := Request{Endpoint: endpoint}
		for _, p := range w[endpoint].Parameters {
			value := wanted[p.kind]
			if n == 0 && p.Optional() && p.inBody {
				value = 1
			}
			if p.kind == number && value > 1 {
				value = max(value, p.Min+1)
			}
			r.Values = append(r.Values, min(max(value, p.Min), p.Max))
		}
		if hash := w.Hash(Sequence{r}); !seen[hash] {
			requests, seen[hash] = append(requests, r), true
		}
	}
	return requests
}
