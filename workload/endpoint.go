// Package workload says what may be sent to an app. An Endpoint is a request
// template; every free place in it is a Parameter, so that a Request is a
// vector of integers that can be searched, shrunk and stored without knowing
// what it means. A Visit turns a Sequence of them into messages. Nothing here
// sends anything.
package workload

import (
	"slices"
)

// Encoding is how an endpoint's body is written.
type Encoding uint8

// The encodings of a body. Form and Multipart need an Object.
const (
	JSON Encoding = iota
	Form
	Multipart
	Raw
)

// Definition is an endpoint as its author describes it.
type Definition struct {
	// Name identifies the endpoint in reports.
	Name   string
	Method string
	// Origin is set, as scheme://host[:port], for a step of a login whose Path is a whole URL on that origin.
	Origin string
	// Path is relative to the target. Its constants are sent as they are; every other part is escaped.
	Path   Text
	Query  Object
	Header Object
	// Body is nil for none.
	Body     Value
	Encoding Encoding
	// GraphQL makes a response with "errors" a failure, whatever its status.
	GraphQL bool
	// Write says that the request may change the app's data.
	Write bool
	// Own lists the saved names whose values must come from a write of the same sequence.
	Own []string
	// Follow says to follow redirects within the target.
	Follow bool
	Save   []Save
	// Expect is what a useful response holds. Nil accepts any content.
	Expect *Extractor
}

// Save keeps part of a response for later requests.
type Save struct {
	Name string
	From *Extractor
	// Secret keeps every value out of transcripts. Without it, only those that look private are.
	Secret bool
}

// Endpoint is a compiled Definition. It is read-only, and safe for concurrent use.
type Endpoint struct {
	Definition
	Parameters []Parameter

	path          []node
	query, header node
	body          node
	texts         []*TextField
	picks         scope
	needs         []string
	inPath        []string
	cursor        *cursor
}

// Compile checks a definition against the limits on size, and finds its parameters.
func Compile(d Definition) (*Endpoint, error) {
	e := &Endpoint{Definition: d, picks: scope{}}
	c := &compiler{endpoint: e, parent: -1, scope: e.picks, scopeParent: -1, repeat: 1}
	c.inPath = true
	for _, part := range d.Path {
		c.key = "path"
		e.path = append(e.path, c.compile(part))
	}
	c.inPath, c.key = false, ""
	e.query = c.compile(d.Query)
	c.inHeader = true
	e.header = c.compile(d.Header)
	c.inHeader, c.inBody = false, true
	if d.Body != nil {
		e.body = c.compile(d.Body)
	}
	return e, c.check()
}

// Needs lists the saved names that the endpoint uses.
func (e *Endpoint) Needs() []string { return slices.Clone(e.needs) }

// InPath reports whether a slot of that name is part of the path.
func (e *Endpoint) InPath(name string) bool { return slices.Contains(e.inPath, name) }

// Supplies reports whether e saves name in a way that consumer may use.
func (e *Endpoint) Supplies(consumer *Endpoint, name string) bool {
	if slices.Contains(consumer.Own, name) && (!e.Write || e.Method != "POST") {
		return false
	}
	return slices.ContainsFunc(e.Save, func(s Save) bool { return s.Name == name })
}

// save returns the Save of a name that the endpoint saves.
func (e *Endpoint) save(name string) Save {
	return e.Save[slices.IndexFunc(e.Save, func(s Save) bool { return s.Name == name })]
}

// Active reports whether parameter i has any effect on a request with these values.
func (e *Endpoint) Active(values []int64, i int) bool {
	if shape := e.Parameters[i].shape; shape != nil && e.Parameters[*shape].isLearnt(values[*shape]) {
		return false
	}
	for p := &e.Parameters[i]; p.Parent >= 0; p = &e.Parameters[p.Parent] {
		if values[p.Parent] != p.When {
			return false
		}
	}
	return true
}

// Least returns the values that make the smallest request: every parameter at its minimum, and the first of the saved values.
func (e *Endpoint) Least() []int64 {
	values := make([]int64, len(e.Parameters))
	for i, p := range e.Parameters {
		values[i] = p.Min
		if p.picksRecord() {
			values[i] = 0
		}
	}
	return values
}
