package workload

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// mode says whom a message is written for.
type mode uint8

const (
	wire   mode = iota // the app
	shown              // a reader: secrets are variables
	script             // a shell: so are the values that a write created
)

// renderer makes the values of one request, or of one element of an array in it.
type renderer struct {
	visit    *Visit
	step     int
	endpoint *Endpoint
	mode     mode
	values   []int64
	picks    scope
	chosen   map[string]binding
	unique   *rand.Rand
	notes    *notes
}

// notes is what rendering learns about the whole request.
type notes struct {
	missing   bool
	named     map[string]binding
	variables []string
	captures  map[int][]Capture // by the step whose answer holds the value
}

func (v *Visit) renderer(i int, m mode) *renderer {
	e := v.Endpoint(i)
	return &renderer{
		visit: v, step: i, endpoint: e, mode: m, values: v.seq[i].Values, picks: e.picks,
		unique: rand.New(rand.NewPCG(v.nonce, uint64(i))), notes: &notes{},
	}
}

// uses returns the values that stay with whatever this request saves.
func (r *renderer) uses() map[string]binding {
	if len(r.endpoint.Save) == 0 {
		return nil
	}
	used := map[string]binding{}
	for _, name := range r.endpoint.needs {
		maps.Copy(used, r.supplier(name).used)
	}
	maps.Copy(used, r.notes.named)
	maps.Copy(used, r.chosen)
	return used
}

func (r *renderer) supplier(name string) *step {
	return &r.visit.steps[r.visit.sources[r.step].from[name]]
}

// shared gives a Named value: the one that a supplier of this request used, if it is an identity.
func (r *renderer) shared(name string, value node, isIdentity bool) any {
	own := binding{item{value: value(r)}, -1, slices.Contains(r.endpoint.inPath, name)}
	if len(r.notes.variables) > 0 && strings.Contains(text(own.value), markStart) {
		return own.value // holds a secret, which must not be replaced by the value that was sent
	}
	for _, need := range r.endpoint.needs {
		if kept, ok := r.supplier(need).used[name]; ok && (isIdentity || kept.inPath) {
			own = kept
		}
	}
	if r.notes.named == nil {
		r.notes.named = map[string]binding{}
	}
	r.notes.named[name] = own
	return own.value
}

func (r *renderer) saved(name string) any {
	b, ok := r.choose(name)
	if !ok {
		r.notes.missing = true
		return nil
	}
	if r.mode == wire || b.step < 0 {
		return b.value
	}
	supplier := r.visit.Endpoint(b.step)
	isSecret := slices.ContainsFunc(supplier.Save, func(s Save) bool { return s.Name == name && s.Secret })
	if !isSecret && (r.mode != script || !supplier.Write || b.at == nil) {
		return b.value
	}
	if r.notes.captures == nil {
		r.notes.captures = map[int][]Capture{}
	}
	capture := r.visit.capture(b.step, name, b.item)
	r.notes.captures[b.step] = append(r.notes.captures[b.step], capture)
	if _, isText := b.value.(string); isText || isSecret {
		return r.variable(capture.Variable)
	}
	return bare(r.variable(capture.Variable))
}

// choose picks a saved value. Names from one answer are picked innermost first,
// and the others then come from the same array element.
func (r *renderer) choose(name string) (binding, bool) {
	if b, ok := r.chosen[name]; ok {
		return b, true
	}
	from := r.visit.sources[r.step].from
	items, savedThere := r.supplier(name).saved[name]
	if !savedThere {
		b, ok := r.supplier(name).used[name]
		return b, ok && r.supplier(name).saved != nil
	}
	if len(items) == 0 {
		return binding{}, false
	}
	for _, other := range r.endpoint.needs {
		_, inScope := r.picks[other]
		if theirs := r.supplier(other).saved[other]; inScope && from[other] == from[name] &&
			len(theirs) > 0 && len(theirs[0].at) > len(items[0].at) {
			r.choose(other)
		}
	}
	for _, other := range r.endpoint.needs {
		if b, ok := r.chosen[other]; ok && b.step == from[name] {
			items = closest(items, b.item)
		}
	}
	if r.chosen == nil {
		r.chosen = map[string]binding{}
	}
	r.chosen[name] = binding{item: items[int(r.values[r.picks[name]])%len(items)], step: from[name]}
	return r.chosen[name], true
}

// closest keeps the items that share the most array elements with another.
func closest(items []item, to item) []item {
	best, kept := 0, []item(nil)
	for _, candidate := range items {
		switch k := kinship(candidate.at, to.at); {
		case k > best:
			best, kept = k, []item{candidate}
		case k == best:
			kept = append(kept, candidate)
		}
	}
	return kept
}

func (r *renderer) secret(name string, value any) any {
	if r.mode == wire {
		return value
	}
	if _, isText := value.(string); isText || value == nil {
		return r.variable(name)
	}
	return bare(r.variable(name))
}
