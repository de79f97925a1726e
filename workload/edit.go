package workload

import (
	"fmt"
	"slices"
)

// Edit is one change to a request that a person could name: a field left out or added, or one value replaced.
type Edit struct {
	// Key is the query key, header, body field or path slot that changes.
	Key string
	// Text describes the result, as "without sort" or "with limit=9".
	Text string
	// Place tells the free places of an endpoint apart. Two edits of one place exclude each other.
	Place int
	// Omits and Adds say that an optional field is left out, or is given.
	Omits, Adds bool

	value int64
	// field has, if a field is added, the values of the parameters that follow Place and belong to it.
	field []int64
}

// Apply returns a request with the edit made.
func (d Edit) Apply(r Request) Request {
	r = r.With(d.Place, d.value)
	copy(r.Values[d.Place+1:], d.field)
	return r
}

func (e *Endpoint) edit(place int, value int64) Edit {
	p := e.Parameters[place]
	if p.kind == presence && value == 0 {
		return Edit{Key: p.Key, Text: "without " + p.Key, Place: place, Omits: true}
	}
	if p.kind == presence {
		return Edit{Key: p.Key, Text: "with " + p.Key, Place: place, value: value}
	}
	return Edit{Key: p.Key, Text: fmt.Sprintf("with %s=%s", p.Name, p.Format(value)), Place: place, value: value}
}

// Changes reports whether an edit would make any difference to what a request sends.
func (e *Endpoint) Changes(r Request, d Edit) bool {
	return r.Values[d.Place] != d.value && e.Active(r.Values, d.Place)
}

// Simpler returns the edits that each make a request simpler in one place: they leave
// out an optional field, or take the least value. Which saved value is picked is no matter of simplicity.
func (e *Endpoint) Simpler(r Request) (edits []Edit) {
	for i, p := range e.Parameters {
		if p.kind != pick && r.Values[i] != p.Min && e.Active(r.Values, i) {
			edits = append(edits, e.edit(i, p.Min))
		}
	}
	return edits
}

// Others returns, for each value that a request sends, an edit to a clearly different one: the next option, or the other end of a range.
func (e *Endpoint) Others(r Request) (edits []Edit) {
	// The least value of a range is often special, such as an empty list, so this stops just short of it.
	const nearLeast = 16
	for i, p := range e.Parameters {
		now := r.Values[i]
		other := p.Min + (now-p.Min+1)%(p.Max-p.Min+1)
		if p.Ordered() {
			other = p.Min + 1 + (now-p.Min)/nearLeast
		}
		if p.Ordered() && now == p.Min {
			other = p.Max
		}
		switch {
		case p.picksRecord() && now != lightestPick:
			other = lightestPick
		case p.isLearnt(now) && !p.isLearnt(other): // the app has refused made-up text here
			other = p.FirstAccepted()
		}
		if p.kind != presence && other != now && e.Active(r.Values, i) {
			edits = append(edits, e.edit(i, other))
		}
	}
	return edits
}

// Toward returns the edits that each make a request like another of the same endpoint in one place.
func (e *Endpoint) Toward(r, other Request) (edits []Edit) {
	for i, p := range e.Parameters {
		if r.Values[i] == other.Values[i] || !e.Active(r.Values, i) || !e.Active(other.Values, i) {
			continue
		}
		d := e.edit(i, other.Values[i])
		if p.kind == presence && !d.Omits {
			d.Adds, d.field = true, slices.Clone(other.Values[i+1:e.fieldEnd(i)])
		}
		if len(d.field) > 0 { // an added field is told by its value
			d.Text = e.edit(i+1, d.field[0]).Text
		}
		edits = append(edits, d)
	}
	return edits
}

// fieldEnd returns the index after the last parameter of the optional field whose presence is parameter i.
func (e *Endpoint) fieldEnd(i int) int {
	end := i + 1
	for end < len(e.Parameters) && e.Parameters[end].Parent >= i {
		end++
	}
	return end
}

// Choice returns the value that a request sends under a key, if that is one of a list of words and nothing more.
// A choice of numbers is a size, and gives the empty string like any other kind of value.
func (e *Endpoint) Choice(r Request, key string) (choice string) {
	values := 0
	for i, p := range e.Parameters {
		if p.Key != key || p.kind == presence {
			continue
		}
		if p.isLearnt(r.Values[i]) && e.Active(r.Values, i) {
			return p.Format(r.Values[i])
		}
		values++
		if p.kind == option && !p.numeric && e.Active(r.Values, i) {
			choice = p.Format(r.Values[i])
		}
	}
	if values != 1 {
		return ""
	}
	return choice
}

// Fields counts the optional fields that a request sends.
func (e *Endpoint) Fields(r Request) (count int) {
	for i, p := range e.Parameters {
		if p.kind == presence && r.Values[i] == 1 && e.Active(r.Values, i) {
			count++
		}
	}
	return count
}

// Describe lists the values that a request sends, each as name=value.
func (e *Endpoint) Describe(r Request) (values []string) {
	for i, p := range e.Parameters {
		if p.kind != presence && p.kind != pick && e.Active(r.Values, i) {
			values = append(values, p.Name+"="+e.Format(r.Values, i))
		}
	}
	return values
}

// Redraw gives a request random values, and returns the keys that it drew. It keeps the
// optional fields as they are, and unless told otherwise the choices, since those select the code that runs.
func (e *Endpoint) Redraw(r Request, choicesToo bool, draw func(n int64) int64) (_ Request, keys []string) {
	for i, p := range e.Parameters {
		isKept := p.kind == presence || (p.kind == option && !choicesToo)
		if isKept || !e.Active(r.Values, i) {
			continue
		}
		r = r.With(i, p.Min+draw(p.Max-p.Min+1))
		if !slices.Contains(keys, p.Key) {
			keys = append(keys, p.Key)
		}
	}
	return r, keys
}
