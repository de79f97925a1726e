package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits on one endpoint.
const (
	maxRequestBytes = 16 << 20
	maxParameters   = 2000
	maxNodes        = 100_000
	// maxPick is the last of the saved values of one response that can be picked.
	maxPick = 999
	// savedBytes is what a saved value is taken to need.
	savedBytes = 16
)

// node makes a value for one request: a string, json.Number, bool, nil, []any, object or file.
type node func(r *renderer) any

// scope maps each saved name to the parameter that picks its value. A name
// means one value throughout a request, but each element of an Array has its own.
type scope map[string]int

// compiler walks a definition once, giving each free place a parameter.
type compiler struct {
	endpoint    *Endpoint
	key, name   string
	inPath      bool
	inHeader    bool
	inText      bool
	inBody      bool
	parent      int
	when        int64
	scope       scope
	scopeParent int
	repeat      float64 // how often the current value can occur in one request
	bytes       float64
	nodes       int
	fault       string // the first thing that is wrong with a value
}

func (c *compiler) compile(v Value) node {
	c.fault = cmp.Or(c.fault, flaw(v))
	c.nodes++
	if c.nodes > maxNodes || c.fault != "" {
		return func(*renderer) any { return nil }
	}
	if _, isMadeUp := v.(String); isMadeUp {
		return c.learnable(v)
	}
	return v.compile(c)
}

// flaw says why no request could be made of a value, if that is so.
func flaw(v Value) string {
	// The number of values from low to high must itself be an int64.
	span := func(low, high, least int64) string {
		if low < least || low > high || high-low+1 <= 0 {
			return fmt.Sprintf("%d..%d runs backwards or is out of bounds", low, high)
		}
		return ""
	}
	switch v := v.(type) {
	case nil:
		return "a value is nil"
	case Choice:
		if len(v) == 0 {
			return "a choice is empty"
		}
	case Some:
		if len(v.Of) == 0 {
			return "a list to take some of is empty"
		}
	case Learnt:
		if len(v) == 0 {
			return "a list to learn needs a first value"
		}
	case Range:
		if v.Decimals < 0 || (v.Unit != 0 && unitNames[v.Unit] == "") {
			return "a range has negative decimals, or a unit other than ns, us, ms, s, m and h"
		}
		return span(v.Min, v.Max, math.MinInt64)
	case String:
		return span(v.Min, v.Max, 0)
	case Array:
		return span(v.Min, v.Max, 0)
	}
	return ""
}

func (c *compiler) check() error {
	e := c.endpoint
	_, isObject := e.Body.(Object)
	switch {
	case c.fault != "":
		return errors.New(c.fault)
	case e.Body != nil && !isObject && (e.Encoding == Form || e.Encoding == Multipart):
		return errors.New("the body of a form must be an Object")
	case slices.ContainsFunc(e.Save, func(s Save) bool { return s.From == nil }):
		return errors.New("a Save has no extractor")
	case c.nodes > maxNodes:
		return fmt.Errorf("its slots expand to more than %d values; nest fewer of them", maxNodes)
	case len(e.Parameters) > maxParameters:
		return fmt.Errorf("it has more than %d parameters; make some of them constants", maxParameters)
	case c.bytes > maxRequestBytes:
		return fmt.Errorf("it can grow to %.0f MB, and the limit is %d MB; shorten its strings or arrays",
			c.bytes/(1<<20), maxRequestBytes>>20)
	}
	return nil
}

// placeName returns the key of the value that is being compiled, as reports show it.
func (c *compiler) placeName() string {
	key := c.key
	if c.endpoint.GraphQL {
		key = strings.TrimPrefix(key, "variables.")
	}
	return cmp.Or(key, "body")
}

func (c *compiler) parameter(k kind, low, high int64) int {
	key := c.placeName()
	c.endpoint.Parameters = append(c.endpoint.Parameters,
		Parameter{Key: key, Name: cmp.Or(c.name, key), kind: k, Min: low, Max: high, Parent: c.parent, When: c.when, inBody: c.inBody})
	return len(c.endpoint.Parameters) - 1
}

// under compiles a value that is sent only while parameter parent has the value when.
func (c *compiler) under(parent int, when int64, v Value) node {
	outerParent, outerWhen := c.parent, c.when
	c.parent, c.when = parent, when
	defer func() { c.parent, c.when = outerParent, outerWhen }()
	return c.compile(v)
}

func (c *compiler) grow(bytes int) { c.bytes += c.repeat * (float64(bytes) + 1) }

func (v Const) compile(c *compiler) node {
	c.grow(len(text(v.Value)))
	return func(*renderer) any { return v.Value }
}

func (v Secret) compile(c *compiler) node {
	c.grow(len(text(v.Value)))
	return func(r *renderer) any { return r.secret(v.Name, v.Value, probe(v.Value)) }
}

func (v Login) compile(c *compiler) node {
	c.grow(savedBytes)
	name := variableName(string(v), true)
	return func(r *renderer) any {
		value := r.visit.login[string(v)]
		return r.secret(name, value, cmp.Or(probe(value), uriProbe))
	}
}

func (v Range) compile(c *compiler) node {
	c.grow(max(len(v.format(v.Min)), len(v.format(v.Max))))
	p := c.parameter(number, v.Min, v.Max)
	c.endpoint.Parameters[p].show = v.format
	if v.Unit != 0 {
		return func(r *renderer) any { return v.format(r.values[p]) }
	}
	return func(r *renderer) any { return json.Number(v.format(r.values[p])) }
}

func (v Range) format(n int64) string {
	switch {
	case v.Unit != 0:
		// One unit alone ("90m") is read by more parsers than Go's "1h30m0s".
		return strconv.FormatInt(n, 10) + unitNames[v.Unit]
	case v.Decimals == 0:
		return strconv.FormatInt(n, 10)
	}
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Decimals)), nil)
	digits := new(big.Rat).SetFrac(big.NewInt(n), scale).FloatString(v.Decimals)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}

var unitNames = map[time.Duration]string{
	time.Nanosecond: "ns", time.Microsecond: "us", time.Millisecond: "ms",
	time.Second: "s", time.Minute: "m", time.Hour: "h",
}

func (v Choice) compile(c *compiler) node {
	if len(v) == 1 {
		return c.compile(v[0])
	}
	if constants, ok := v.learnt(); ok {
		return constants.compile(c)
	}
	p := c.parameter(option, 0, int64(len(v)-1))
	c.endpoint.Parameters[p].show = v.format
	options := make([]node, len(v))
	before, largest := c.bytes, c.bytes
	for i, option := range v {
		c.bytes = before
		options[i] = c.under(p, int64(i), option)
		largest = max(largest, c.bytes)
	}
	c.bytes = largest
	c.offerExamples(v, p)
	return func(r *renderer) any { return options[r.values[p]](r) }
}

func (v Choice) format(i int64) string {
	if constant, ok := v[i].(Const); ok {
		return text(constant.Value)
	}
	if private, ok := v[i].(Private); ok {
		return "${" + private.Variable + "}"
	}
	return fmt.Sprintf("<choice %d>", i+1)
}

func (v Text) compile(c *compiler) node {
	outer := c.inText
	c.inText = true
	parts := List(v).compile(c)
	c.inText = outer
	return func(r *renderer) any { return joined{parts(r).([]any), ""}.String() }
}

func (v List) compile(c *compiler) node {
	c.grow(0)
	elements := make([]node, len(v))
	for i, element := range v {
		elements[i] = c.compile(element)
	}
	return func(r *renderer) any {
		list := make([]any, len(elements))
		for i, element := range elements {
			list[i] = element(r)
		}
		return list
	}
}

func (v Object) compile(c *compiler) node {
	c.grow(0)
	outer := c.key
	defer func() { c.key = outer }()
	values, given := make([]node, len(v)), make([]func(*renderer) bool, len(v))
	for i, field := range v {
		c.key = strings.TrimPrefix(outer+"."+field.Key, ".")
		c.grow(len(field.Key) + 3)
		if field.Optional {
			values[i], given[i] = c.compileOptional(field.Value)
		} else {
			values[i] = c.compile(field.Value)
		}
	}
	return func(r *renderer) any {
		members := make(object, 0, len(v))
		for i, field := range v {
			if given[i] == nil || given[i](r) {
				if value := values[i](r); value != (absent{}) {
					members = append(members, member{field.Key, value})
				}
			}
		}
		return members
	}
}

func (v Named) compile(c *compiler) node {
	inPath := c.inPath
	if inPath && c.key == "path" {
		c.key = v.Name
		c.endpoint.inPath = append(c.endpoint.inPath, v.Name)
	}
	outer := c.name
	if c.inText {
		c.name = v.Name
	}
	value := c.compile(v.Value)
	c.name = outer
	if !v.Shared || c.scopeParent >= 0 {
		return value
	}
	// Outside a path, a range is a size that endpoints merely have in common, not an identity.
	_, isSize := v.Value.(Range)
	return func(r *renderer) any { return r.shared(v.Name, value, inPath || !isSize) }
}

func (v Saved) compile(c *compiler) node {
	name := string(v)
	if !slices.Contains(c.endpoint.needs, name) {
		c.endpoint.needs = append(c.endpoint.needs, name)
	}
	if _, ok := c.scope[name]; !ok {
		p := c.parameter(pick, 0, maxPick)
		picker := &c.endpoint.Parameters[p]
		picker.Parent, picker.When = c.scopeParent, arrayEqual
		if c.scopeParent < 0 { // the elements of an array are drawn from all records alike
			picker.Min = heaviestPick
		}
		if c.inPath {
			picker.Key, picker.Name = name, name
		}
		c.scope[name] = p
	}
	c.grow(savedBytes)
	return func(r *renderer) any { return r.saved(name) }
}

func (v Unique) compile(c *compiler) node {
	prefix := c.compile(v.Prefix)
	c.grow(13)
	return func(r *renderer) any {
		if r.mode == script {
			return text(prefix(r)) + r.uniqueVariable()
		}
		return fmt.Sprintf("%s%012x", text(prefix(r)), r.unique.Uint64()>>16)
	}
}

// UniqueVariable stands for the first eight digits of the suffix of a Unique in a script,
// and is set afresh for each request.
// A suffix that later requests may repeat is this name, "_" and a number, and is set once.
const UniqueVariable = "UNIQUE"

func (v File) compile(c *compiler) node {
	content := c.compile(v.Content)
	return func(r *renderer) any { return file{v.Name, v.Type, text(content(r))} }
}

// seeded returns the generator of made-up content. Content is drawn in order,
// so a shorter string or array is the start of a longer one.
func seeded(seed int64) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x9e3779b97f4a7c15)) }
