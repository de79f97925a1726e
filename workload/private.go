package workload

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/theory/jsonpath/spec"

	"github.com/gaprof/gaprof/internal/secret"
)

// isPrivate reports whether a saved value must be neither shown nor stored. It is judged under the save's name and its
// own key together, so that {post: $.id} is an id and {share: $.id} is not.
func (s Save) isPrivate(found item) bool {
	name := s.Name
	for _, step := range slices.Backward(found.at) {
		if key, ok := step.(spec.Name); ok {
			name += " " + string(key)
			break
		}
	}
	return s.Secret || secret.IsPrivate(name, text(found.value))
}

// Private is a value that a lookup took from a response before the search, and that is neither shown nor stored.
// A transcript has a variable for it, and the request that sets that variable. Its JSON holds only what finds it again.
type Private struct {
	// Variable ends in a few digits of the value's hash, by which the value is known when the response's order has
	// changed. That of a credential does not, since a short one could be guessed from them.
	Variable string `json:"$private"`

	value any
	// source is nil for a value that was read from JSON, until Recover has found it again.
	source *Line
}

func (v Private) compile(c *compiler) node {
	c.grow(len(text(v.value)))
	return func(r *renderer) any {
		if r.mode == script && v.source != nil {
			r.visit.lookups[v.Variable] = v.source
		}
		return r.secret(v.Variable, v.value, cmp.Or(probe(v.value), uriProbe))
	}
}

// Picked returns what the first request of a visit saved under a name, with a Private for each value that is one.
func (v *Visit) Picked(name string) (values []any) {
	items := v.steps[0].saved[name]
	if len(items) == 0 {
		return nil
	}
	save, request := v.Endpoint(0).save(name), v.Transcript()[0]
	for _, found := range items {
		if !save.isPrivate(found) {
			values = append(values, found.value)
			continue
		}
		capture, source := v.capture(0, save, found), request
		if !save.Secret {
			capture.Variable = fmt.Sprintf("%s_%.3x", name, sha256.Sum256([]byte(text(found.value))))
		}
		source.Captures = []Capture{capture}
		values = append(values, Private{capture.Variable, found.value, &source})
	}
	return values
}

// PickedValue returns the Value for one of the values of Picked, also after they have been stored as JSON.
func PickedValue(picked any) Value {
	if private, ok := asPrivate(picked); ok {
		return private
	}
	return Const{picked}
}

func asPrivate(picked any) (Private, bool) {
	if stored, ok := picked.(map[string]any); ok {
		variable, isPrivate := stored["$private"].(string)
		return Private{Variable: variable}, isPrivate
	}
	private, ok := picked.(Private)
	return private, ok
}

func isWithheld(picked any) bool {
	private, ok := asPrivate(picked)
	return ok && private.source == nil
}

// Withheld reports whether stored values of Picked lack one that was private, so that their lookup must be sent again.
func Withheld(stored []any) bool { return slices.ContainsFunc(stored, isWithheld) }

// Recover returns stored values of Picked with each that was withheld taken from fresh ones, which must not be empty.
// A value that is no longer among them gives way to the one at its position, as a renewed token does.
func Recover(stored, fresh []any) []any {
	byVariable := map[string]Private{}
	for _, picked := range fresh {
		if private, ok := picked.(Private); ok {
			byVariable[private.Variable] = private
		}
	}
	recovered := slices.Clone(stored)
	for i, picked := range stored {
		withheld, _ := asPrivate(picked)
		if found, ok := byVariable[withheld.Variable]; ok {
			recovered[i] = found
		} else if isWithheld(picked) {
			recovered[i] = fresh[i%len(fresh)]
		}
	}
	return recovered
}
