package draft

import (
	"slices"
	"strings"
)

// Links makes endpoints depend on what others save. It keeps saved names distinct, and the dependencies free of
// circles, in which no request could go first.
type Links struct {
	vars  *Vars
	names map[string]bool
	needs map[*Endpoint][]*Endpoint
}

// NewLinks returns links whose names differ from those of the variables.
func NewLinks(vars *Vars) *Links {
	return &Links{vars: vars, names: map[string]bool{}, needs: map[*Endpoint][]*Endpoint{}}
}

// Link has giver save a value for taker and returns the saved name, or "" if the link would close a circle.
func (l *Links) Link(giver, taker *Endpoint, from Extractor, name string) string {
	if !l.Depend(giver, taker) {
		return ""
	}
	if i := slices.IndexFunc(giver.Saves, func(s Save) bool { return s.From == from && Find(taker.Values, s.Name) == nil }); i >= 0 {
		return giver.Saves[i].Name
	}
	name = Identifier(name)
	if giver.Method == "POST" && giver.Write && !strings.HasPrefix(name, "new_") {
		name = "new_" + name
	}
	name = Unused(name, func(n string) bool { return l.Taken(n) || Find(taker.Values, n) != nil })
	l.names[name] = true
	giver.Saves = append(giver.Saves, Save{name, from})
	return name
}

// Depend notes that taker needs giver to go first, and reports false if that would close a circle.
func (l *Links) Depend(giver, taker *Endpoint) bool {
	if slices.Contains(l.needs[taker], giver) {
		return true
	}
	if l.reaches(giver, taker, map[*Endpoint]bool{}) {
		return false
	}
	l.needs[taker] = append(l.needs[taker], giver)
	return true
}

// Taken reports whether a link or a variable has that name.
func (l *Links) Taken(name string) bool { return l.names[name] || l.vars.Has(name) }

// Local gives an endpoint a value of its own and returns its name.
func (l *Links) Local(e *Endpoint, name string, v *Value) string {
	name = Unused(Identifier(name), func(n string) bool { return l.Taken(n) || Find(e.Values, n) != nil })
	e.Values = append(e.Values, Field{name, v})
	return name
}

func (l *Links) reaches(from, to *Endpoint, seen map[*Endpoint]bool) bool {
	if from == to {
		return true
	}
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(l.needs[from], func(next *Endpoint) bool { return l.reaches(next, to, seen) })
}

var envelopes = NewVocabulary("item data result record row node edge content entry value list hit embedded element payload response")

// Owner returns the kind of record found under a key of a response: the key's own noun, or the outer one when the key
// is only an envelope, such as items or data.
func Owner(outer, key string) string {
	if noun := Noun(key); !envelopes[noun] {
		return noun
	}
	return outer
}
