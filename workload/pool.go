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

// Addition is something that a run adds to its workload: an endpoint, or else a value.
// Additions are only ever appended, so the same ones in the same order give the same indexes.
type Addition struct {
	// Entry is an endpoint, written as under a campaign's `requests`.
	Entry string `json:"entry,omitempty"`
	// Value joins the list that Endpoint has under the key or slot Name.
	Endpoint string `json:"endpoint,omitempty"`
	Name     string `json:"name,omitempty"`
	Value    string `json:"value,omitempty"`
}

// Learnt is one of a list of constants that can grow during a run. It has a parameter even while the list
// has one value. A Choice of several constants is a Learnt too, so most lists can grow without saying so.
type Learnt []Const

// Pool has the values of one Learnt. It grows only at its end, so a request means the same for ever.
type Pool struct {
	values []any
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
	return func(r *renderer) any { return pool.values[r.values[i]] }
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

// Learn adds a value to each list that fills the slot or key of that name, and says why if none takes it.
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
	if _, isUnquoted := pool.values[0].(json.Number); isUnquoted && p.numeric {
		typed = json.Number(value)
	}
	pool.values = append(pool.values, typed)
	p.Max++
	return nil
}

// CanSupply reports whether the workload saves all the values that another endpoint needs.
func (w Workload) CanSupply(e *Endpoint) bool {
	return !slices.ContainsFunc(e.needs, func(name string) bool {
		return !slices.ContainsFunc(w, func(supplier *Endpoint) bool { return supplier.Supplies(e, name) })
	})
}
