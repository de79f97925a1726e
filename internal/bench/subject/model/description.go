// Package model describes a benchmark subject as data, and decides from that
// what each request is answered and what it costs. It performs none of the
// work. A simulation turns its plans into traces; a real subject, which gets a
// copy of this package, carries them out. So it imports only the standard library.
package model

import (
	"math"
	"time"
)

// Iteration is the CPU time of one turn of any method's loop.
const Iteration = time.Microsecond

// Role is what an endpoint does to the app's state.
type Role int

// The roles.
const (
	// Plain endpoints keep nothing.
	Plain Role = iota
	// Create makes a record, which remembers the first parameter, and answers with its id.
	Create
	// Append adds an item to the record that the path names.
	Append
	// Remember keeps the first parameter in a cookie, named after the path.
	Remember
	// Export answers with as many rows as the first parameter says.
	Export
)

// Endpoint is one route. A record's id is the second segment of the path, as in /orders/{orders_id}.
type Endpoint struct {
	Verb, Path string
	Role       Role
	// Params are in the query of a GET, and in the JSON body of a POST.
	Params  []Param
	Handler *Step
}

// Name is the endpoint's identity, such as "GET /orders".
func (e *Endpoint) Name() string { return e.Verb + " " + e.Path }

// Type is a parameter's type.
type Type int

// The types. Each gives a fact that has the parameter's name.
const (
	// Number gives its value.
	Number Type = iota
	// Choice gives its index.
	Choice
	// Text gives its length, and the facts Nesting and Run.
	Text
	// List is numbers up to MaxItem, joined by commas. It gives its length, and the facts Ascent and Repeats.
	List
)

// MaxItem is the largest number in a List.
const MaxItem = 9999

// Param is one input of an endpoint.
type Param struct {
	Name string
	Type Type
	// Low and High bound the parameter's own fact, ends included.
	Low, High int
	Choices   []string
	Alphabet  string
	Optional  bool
}

// Facts are the numbers that steer a request, by name. What does not apply is absent.
type Facts map[string]int

// The facts beside the parameters' own. Those with a dot follow a parameter's name.
const (
	Nesting = ".nesting" // the deepest nesting of round brackets
	Run     = ".run"     // the longest run of one letter that another letter ends
	Ascent  = ".ascent"  // the longest stretch that never descends
	Repeats = ".repeats" // how often the commonest item occurs
	Cookie  = "cookie "  // followed by the path of a Remember endpoint: what it kept
	Origin  = "#origin"  // what the record remembers of its creation
	Items   = "#items"   // how often the record was appended to
	Writes  = "#writes"  // everyone's writes since the last reset
	Luck    = "#luck"    // 0 to 99, at random
)

// Gate holds if a fact is present and within a range, ends included.
type Gate struct {
	Fact      string
	Low, High int
}

func (f Facts) pass(gates []Gate) bool {
	for _, g := range gates {
		if v, ok := f[g.Fact]; !ok || v < g.Low || v > g.High {
			return false
		}
	}
	return true
}

// Cost is time that a method spends in itself.
type Cost struct {
	// When must all hold, or the cost is nothing.
	When []Gate
	Peak time.Duration
	// Fact, if named, scales the cost: from nothing at From to Peak at To, along a curve of that Power.
	Fact            string
	From, To, Power int
	// Sleep makes it a wait, where otherwise it is turns of the loop.
	Sleep bool
}

func (c Cost) of(f Facts) time.Duration {
	if !f.pass(c.When) {
		return 0
	}
	if c.Fact == "" {
		return c.Peak
	}
	share := min(1, max(0, float64(f[c.Fact]-c.From)/float64(c.To-c.From)))
	return time.Duration(float64(c.Peak) * math.Pow(share, float64(c.Power)))
}

// Step is a call of a method. Steps that share a method have no callees.
type Step struct {
	Method string
	// When must all hold, or the call is not made.
	When    []Gate
	Costs   []Cost
	Callees []*Step
	// Repeat calls the callees on every turn of the loop, where otherwise they are called once.
	Repeat bool
}

// Call is a step as one request takes it.
type Call struct {
	Step  *Step
	Loops int
	Sleep time.Duration
	// Callees matches Step.Callees, with nil for those not called.
	Callees []*Call
}

func (s *Step) plan(f Facts) *Call {
	if !f.pass(s.When) {
		return nil
	}
	call := &Call{Step: s, Callees: make([]*Call, len(s.Callees))}
	for _, cost := range s.Costs {
		if cost.Sleep {
			call.Sleep += cost.of(f)
		} else {
			call.Loops += int(cost.of(f) / Iteration)
		}
	}
	for i, callee := range s.Callees {
		call.Callees[i] = callee.plan(f)
	}
	return call
}
