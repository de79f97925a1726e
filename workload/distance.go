package workload

import "slices"

// Distance says how much two requests of the endpoint differ: 1 for each other option, and for a range the share of it that lies between them.
func (e *Endpoint) Distance(a, b Request) (distance float64) {
	for i := range e.Parameters {
		if e.Active(a.Values, i) {
			distance += e.DistanceAt(a, b, i)
		}
	}
	return distance
}

// DistanceAt is the part of Distance that one place of an Edit makes, from 0 to 1.
func (e *Endpoint) DistanceAt(a, b Request, place int) float64 {
	first, _ := e.patternAt(a.Values, place)
	second, _ := e.patternAt(b.Values, place)
	if first.Pattern != second.Pattern {
		return 1
	}
	return e.Parameters[place].Distance(a.Values[place], b.Values[place])
}

// Resembles reports whether a request has about the values that a model has under some keys:
// the same choices, and sizes of at least a quarter of the model's.
func (e *Endpoint) Resembles(r, model Request, keys []string) bool {
	for i, p := range e.Parameters {
		if p.kind == pick || !slices.Contains(keys, p.Key) || !e.Active(model.Values, i) {
			continue
		}
		isNear := p.Ordered() && 4*(r.Values[i]-p.Min) >= model.Values[i]-p.Min
		// Shrinking leaves the shape of a made-up value at its least if any will do.
		isAnyShape := p.isShape && model.Values[i] == p.Min
		if r.Values[i] != model.Values[i] && !isNear && !isAnyShape && !p.numeric {
			return false
		}
	}
	return true
}

// Trait is something that requests of one endpoint can have in common: one option, or one eighth of a range.
type Trait struct {
	// Place is that of an Edit.
	Place int
	band  int64
}

// Traits returns those of a request.
func (e *Endpoint) Traits(r Request) (traits []Trait) {
	const bands = 8
	for i, p := range e.Parameters {
		if !e.Active(r.Values, i) {
			continue
		}
		trait := Trait{i, r.Values[i]}
		if p.Ordered() {
			trait.band = (trait.band - p.Min) / (1 + (p.Max-p.Min)/bands)
		}
		traits = append(traits, trait)
	}
	return traits
}
