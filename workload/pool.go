package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

const (
	// MaxPool is the most values that a pool grows to. A search tries pairs of values, which grow with the square.
	MaxPool = 1000
	// maxLearntBytes is the most that one learnt value may add to a request, with its repeats in an array.
	maxLearntBytes = 1 << 20
)

// Addition is something that a run adds to its workload: an endpoint, the next pages of one, or else a value.
// Additions are only ever appended, so the same ones in the same order give the same indexes.
type Addition struct {
	// Entry is an endpoint, written as under a campaign's `requests`.
	Entry string `json:"entry,omitempty"`
	// Value joins the list that Endpoint has under the key or slot Name.
	Endpoint string `json:"endpoint,omitempty"`
	Name     string `json:"name,omitempty"`
	Value    string `json:"value,omitempty"`
	// NextPage adds instead an endpoint like Endpoint, whose query has a Cursor under Name.
	NextPage bool `json:"next_page,omitempty"`
}

// Learnt is one of a list of constants that can grow during a run. It has a parameter even while the list
// has one value. A Choice of several constants is a Learnt too, so most lists can grow without saying so.
type Learnt []Const

// Pool has the values of one Learnt, or those that have been learnt in the place of a String. It grows only at its end, so a request means the same for ever.
type Pool struct {
	values []any
	// first is the parameter's value for values[0]. Those before it are the shapes of a String.
	first int64
	// repeat is how often its value can occur in one request.
	repeat float64
}

func (v Learnt) compile(c *compiler) node {
	pool, isNumeric, longest := &Pool{repeat: c.repeat}, true, 0
	for _, constant := range v {
		pool.values = append(pool.values, constant.Value)
		isNumeric, longest = isNumeric && isNumber(text(constant.Value)), max(longest, len(text(constant.Value)))
	}
	c.grow(longest)
	c.nodes += len(v)
	i := c.parameter(option, 0, int64(len(v)-1))
	p := &c.endpoint.Parameters[i]
	p.pool, p.numeric, p.show = pool, isNumeric, func(n int64) string { return text(pool.values[n]) }
	return func(r *renderer) any { return r.noteOpen(i, pool.values[r.values[i]]) }
}

// learnable compiles made-up text, whose list of shapes can take values at its end.
// That needs no parameter of its own, so the requests of stored runs keep their meaning.
func (c *compiler) learnable(v Value) node {
	start := len(c.endpoint.Parameters)
	madeUp := v.compile(c)
	own := c.endpoint.Parameters[start:]
	at := slices.IndexFunc(own, func(p Parameter) bool { return p.isShape })
	shape, pool, showShape := start+at, &Pool{first: own[at].Max + 1, repeat: c.repeat}, own[at].show
	for i := range own {
		own[i].shape = &shape
	}
	own[at].shape, own[at].pool = nil, pool
	own[at].show = func(n int64) string {
		if n < pool.first {
			return showShape(n)
		}
		return text(pool.values[n-pool.first])
	}
	return func(r *renderer) any {
		if n := r.values[shape]; n >= pool.first {
			return r.noteOpen(shape, pool.values[n-pool.first])
		}
		return r.noteOpen(shape, madeUp(r))
	}
}

// isLearnt reports whether a value of the parameter stands in the place of made-up text.
func (p Parameter) isLearnt(value int64) bool {
	return p.pool != nil && p.pool.first > 0 && value >= p.pool.first
}

// FirstAccepted returns the least value that is worth an experiment. Where values have been learnt, the app has refused made-up text.
func (p Parameter) FirstAccepted() int64 {
	if p.isLearnt(p.Max) {
		return p.pool.first
	}
	return p.Min
}

func (r *renderer) noteOpen(parameter int, value any) any {
	if r.notes.open != nil {
		r.notes.open[r.endpoint.Parameters[parameter].Name] = text(value)
	}
	return value
}

// Open returns the texts that step i sent in the places for which values can be learnt, by the names that Learn takes.
func (v *Visit) Open(i int) map[string]string {
	r := v.renderer(i, wire)
	r.notes.open = map[string]string{}
	if v.steps[i].sent {
		r.message()
	}
	return r.notes.open
}

// MakesUp reports whether the key or slot of that name is filled with made-up text, and not only from a list.
func (e *Endpoint) MakesUp(name string) bool {
	return slices.ContainsFunc(e.Parameters, func(p Parameter) bool { return p.Name == name && p.pool != nil && p.pool.first > 0 })
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// learnt returns a choice as a Learnt, if it has only constants.
func (v Choice) learnt() (constants Learnt, ok bool) {
	for _, value := range v {
		constant, ok := value.(Const)
		if !ok {
			return nil, false
		}
		constants = append(constants, constant)
	}
	return constants, true
}

// Learn adds a value to each list or made-up text that fills the slot or key of that name, and says why if none takes it.
// It must not be called while the endpoint is in use. Arrays of mixed elements keep drawing from the first values.
func (e *Endpoint) Learn(name, value string) error {
	err := fmt.Errorf("%s has no list of values named %s", e.Name, name)
	isTaken := false
	for i := range e.Parameters {
		if p := &e.Parameters[i]; p.pool != nil && p.Name == name {
			err = p.learn(value)
			isTaken = isTaken || err == nil
		}
	}
	if isTaken {
		return nil
	}
	return err
}

func (p *Parameter) learn(value string) error {
	pool := p.pool
	switch {
	case slices.ContainsFunc(pool.values, func(known any) bool { return text(known) == value }):
		return errors.New("the list has that value already")
	case len(pool.values) >= MaxPool:
		return fmt.Errorf("the list has %d values already", MaxPool)
	case pool.repeat*float64(len(value)) > maxLearntBytes:
		return errors.New("the value is too long")
	case p.numeric && (!isNumber(value) || !json.Valid([]byte(value))):
		return errors.New("the list has only numbers")
	}
	var typed any = value
	if p.numeric {
		if _, isUnquoted := pool.values[0].(json.Number); isUnquoted {
			typed = json.Number(value)
		}
	}
	pool.values = append(pool.values, typed)
	p.Max++
	p.isShape = false // its values are now the app's own, and as worth trying as any listed ones
	return nil
}

// CanSupply reports whether the workload saves all the values that another endpoint needs.
func (w Workload) CanSupply(e *Endpoint) bool {
	return !slices.ContainsFunc(e.needs, func(name string) bool {
		return !slices.ContainsFunc(w, func(supplier *Endpoint) bool { return supplier.Supplies(e, name) })
	})
}
