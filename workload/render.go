package workload

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// mode says whom a message is written for.
type mode uint8

const (
	wire   mode = iota // the app
	shown              // a reader: secrets are variables
	script             // a shell: so are the values that a write created
	modes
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
	// around is what the request, and any outer elements, picked before this element of an array.
	around []binding
	// inShared is set within a Named value that later requests may repeat.
	inShared bool
	unique   *rand.Rand
	notes    *notes
}

// notes is what rendering learns about the whole request.
type notes struct {
	missing  bool
	named    map[string]binding
	uniques  int
	captures map[int][]Capture // by the step whose response holds the value
	// open has the text of each value that can be learnt, by its name. It is nil unless that is wanted.
	open map[string]string
}

func (n *notes) capture(step int, c Capture) {
	if n.captures == nil {
		n.captures = map[int][]Capture{}
	}
	n.captures[step] = append(n.captures[step], c)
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
		maps.Copy(used, r.supplier(name).used[r.mode])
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
	outer := r.inShared
	r.inShared = true
	own := binding{item{value: value(r)}, -1, slices.Contains(r.endpoint.inPath, name)}
	r.inShared = outer
	for _, need := range r.endpoint.needs {
		if kept, ok := r.supplier(need).used[r.mode][name]; ok && (isIdentity || kept.inPath) {
			own = kept
		}
	}
	if r.notes.named == nil {
		r.notes.named = map[string]binding{}
	}
	// Of a name that is used twice, the first stays: the path comes first, and says whose the saved values are.
	if _, ok := r.notes.named[name]; !ok {
		r.notes.named[name] = own
	}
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
	save := supplier.save(name)
	// Outside JSON, a script finds only the first value simply, and HTML takes a tool that few have.
	canFind := b.at != nil || (save.From.css == nil && b.value == r.visit.steps[b.step].saved[name][0].value)
	isCreated := r.mode == script && supplier.Write && canFind
	if !isCreated && !save.isPrivate(b.item) {
		return b.value
	}
	capture := r.visit.capture(b.step, save, b.item)
	r.notes.capture(b.step, capture)
	if save.Secret {
		return r.secret(capture.Variable, b.value, cmp.Or(probe(b.value), uriProbe))
	}
	return r.secret(capture.Variable, b.value, probe(b.value))
}

// choose picks a saved value. Names from one response are picked innermost first,
// and the others then come from the same array element.
func (r *renderer) choose(name string) (binding, bool) {
	if b, ok := r.chosen[name]; ok {
		return b, true
	}
	from, supplier := r.visit.sources[r.step].from, r.supplier(name)
	if supplier.saved == nil {
		return binding{}, false
	}
	origin := r.visit.origin(from[name], name)
	if b, ok := supplier.used[r.mode][name]; ok && origin != from[name] {
		return b, true
	}
	items := r.visit.steps[origin].saved[name]
	if len(items) == 0 {
		return binding{}, false
	}
	for _, other := range r.endpoint.needs {
		_, inScope := r.picks[other]
		if theirs := r.supplier(other).saved[other]; inScope && from[other] == origin &&
			len(theirs) > 0 && theirs[0].nesting() > items[0].nesting() {
			r.choose(other)
		}
	}
	for _, b := range r.relatives(supplier, items[0]) {
		if b.step == origin {
			items = closest(items, b.item)
		}
	}
	if r.chosen == nil {
		r.chosen = map[string]binding{}
	}
	r.chosen[name] = binding{item: picked(items, r.values[r.picks[name]]), step: origin}
	return r.chosen[name], true
}

// origin returns the step that saved a name which step i gives: i itself, or one that supplied it.
func (v *Visit) origin(i int, name string) int {
	e := v.Endpoint(i)
	if !slices.ContainsFunc(e.Save, func(s Save) bool { return s.Name == name }) {
		for _, need := range e.needs {
			if j := v.sources[i].from[need]; slices.Contains(v.sources[j].gives, name) {
				return v.origin(j, name)
			}
		}
	}
	return i
}

// relatives lists the values that one like sample must stay with: those that its supplier
// used, those that hold the array which it is an element of, and those picked beside it.
func (r *renderer) relatives(supplier *step, sample item) []binding {
	var relatives []binding
	for _, name := range slices.Sorted(maps.Keys(supplier.used[r.mode])) {
		relatives = append(relatives, supplier.used[r.mode][name])
	}
	for _, b := range r.around {
		if b.nesting() < sample.nesting() {
			relatives = append(relatives, b)
		}
	}
	return append(relatives, r.picked()...)
}

// picked lists the saved values that have been chosen so far, in a fixed order.
func (r *renderer) picked() (picked []binding) {
	for _, name := range r.endpoint.needs {
		if b, ok := r.chosen[name]; ok {
			picked = append(picked, b)
		}
	}
	return picked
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
