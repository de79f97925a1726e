package workload

import (
	"cmp"
	"slices"
	"strconv"
)

// Size is a way in which a request can ask for more or less of something: a number, a length, or a choice
// of numbers. Its steps run from Min to Max in rising order, and need not be the numbers that are sent.
type Size struct {
	// Name is that of the number, or "length of" a string or an array.
	Name string
	// Key and Place are those of the edits that change it.
	Key   string
	Place int
	// Now is the step of the request that the size was taken from.
	Min, Max, Now int64

	parameter Parameter
	// options has the option at each step, for a choice.
	options []int64
}

// Sizes returns those of the values that a request sends.
func (e *Endpoint) Sizes(r Request) (sizes []Size) {
	for i := range e.Parameters {
		if size, ok := e.sizeAt(r, i); ok {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// SizeOf returns the size of a request that an edit changes or leaves out, if there is one.
func (e *Endpoint) SizeOf(r Request, d Edit) (Size, bool) {
	if (d.Omits || d.Adds) && e.fieldEnd(d.Place) > d.Place+1 {
		return e.sizeAt(r, d.Place+1)
	}
	return e.sizeAt(r, d.Place)
}

func (e *Endpoint) sizeAt(r Request, place int) (Size, bool) {
	p := e.Parameters[place]
	s := Size{Name: p.Name, Key: p.Key, Place: place, Min: p.Min, Max: p.Max, Now: r.Values[place], parameter: p}
	if p.kind == length {
		s.Name = "length of " + p.Name
	}
	if p.numeric {
		for option := range p.Max + 1 {
			s.options = append(s.options, option)
		}
		slices.SortStableFunc(s.options, func(a, b int64) int { return cmp.Compare(p.amount(a), p.amount(b)) })
		s.Now = s.StepOf(r)
	}
	return s, (p.Ordered() || p.numeric) && e.Active(r.Values, place)
}

// amount is the number that a value stands for. A duration counts in its unit.
func (p Parameter) amount(value int64) float64 {
	if amount, err := strconv.ParseFloat(p.Format(value), 64); err == nil {
		return amount
	}
	return float64(value)
}

func (s Size) value(step int64) int64 {
	if s.options != nil {
		return s.options[step]
	}
	return step
}

// StepOf returns the step that a request has.
func (s Size) StepOf(r Request) int64 {
	if s.options != nil {
		return int64(slices.Index(s.options, r.Values[s.Place]))
	}
	return r.Values[s.Place]
}

// At returns a request with this size at a step, and all else as it was.
func (s Size) At(r Request, step int64) Request { return r.With(s.Place, s.value(step)) }

// Amount returns the number or the length that a step sends.
func (s Size) Amount(step int64) float64 { return s.parameter.amount(s.value(step)) }

// Format writes a step as the app receives it, or a length as a number.
func (s Size) Format(step int64) string {
	if s.parameter.kind == length {
		return strconv.FormatInt(step, 10)
	}
	return s.parameter.Format(s.value(step))
}
