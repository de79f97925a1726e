package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	// maxPick is the last of the saved values of one answer that can be picked.
	maxPick = 999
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
	inText      bool
	parent      int
	when        int64
	scope       scope
	scopeParent int
	repeat      float64 // how often the current value can occur in one request
	bytes       float64
	nodes       int
}

func (c *compiler) compile(v Value) node {
	if c.nodes++; c.nodes > maxNodes {
		return func(*renderer) any { return nil }
	}
	return v.compile(c)
}

func (c *compiler) check() error {
	switch {
	case c.nodes > maxNodes:
		return fmt.Errorf("its slots expand to more than %d values; nest fewer of them", maxNodes)
	case len(c.endpoint.Parameters) > maxParameters:
		return fmt.Errorf("it has more than %d parameters; make some of them constants", maxParameters)
	case c.bytes > maxRequestBytes:
		return fmt.Errorf("it can grow to %.0f MB, and the limit is %d MB; shorten its strings or arrays",
			c.bytes/(1<<20), maxRequestBytes>>20)
	}
	return nil
}

func (c *compiler) parameter(kind Kind, low, high int64) int {
	key := c.key
	if c.endpoint.GraphQL {
		key = strings.TrimPrefix(key, "variables.")
	}
	if key == "" {
		key = "body"
	}
	c.endpoint.Parameters = append(c.endpoint.Parameters,
		Parameter{Key: key, Name: cmp.Or(c.name, key), Kind: kind, Min: low, Max: high, Parent: c.parent, When: c.when})
	return len(c.endpoint.Parameters) - 1
}

// under compiles a value that is sent only while parameter parent has the value when.
func (c *compiler) under(parent int, when int64, v Value) node {
	outerParent, outerWhen := c.parent, c.when
	c.parent, c.when = parent, when
	defer func() { c.parent, c.when = outerParent, outerWhen }()
	return c.compile(v)
}

func (c *compiler) grow(bytes int) { c.bytes += c.repeat * float64(bytes+1) }

func (v Const) compile(c *compiler) node {
	c.grow(len(text(v.Value)))
	return func(*renderer) any { return v.Value }
}

func (v Secret) compile(c *compiler) node {
	c.grow(len(text(v.Value)))
	return func(r *renderer) any { return r.secret(v.Name, v.Value) }
}

func (v Login) compile(*compiler) node {
	return func(r *renderer) any { return r.secret(strings.ToUpper(string(v)), r.visit.login[string(v)]) }
}

func (v Range) compile(c *compiler) node {
	c.grow(len(v.format(v.Max)))
	p := c.parameter(Number, v.Min, v.Max)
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
	p := c.parameter(Option, 0, int64(len(v)-1))
	c.endpoint.Parameters[p].Numeric = !slices.ContainsFunc(v, func(option Value) bool {
		constant, _ := option.(Const)
		_, err := strconv.ParseFloat(text(constant.Value), 64)
		return err != nil
	})
	c.endpoint.Parameters[p].show = v.format
	options := make([]node, len(v))
	before, largest := c.bytes, c.bytes
	for i, option := range v {
		c.bytes = before
		options[i] = c.under(p, int64(i), option)
		largest = max(largest, c.bytes)
	}
	c.bytes = largest
	return func(r *renderer) any { return options[r.values[p]](r) }
}

func (v Choice) format(i int64) string {
	if constant, ok := v[i].(Const); ok {
		return text(constant.Value)
	}
	return fmt.Sprintf("<choice %d>", i+1)
}

func (v Text) compile(c *compiler) node {
	outer := c.inText
	c.inText = true
	parts := List(v).compile(c)
	c.inText = outer
	return func(r *renderer) any { return join(parts(r).([]any), "") }
}

func (v List) compile(c *compiler) node {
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
	outer := c.key
	defer func() { c.key = outer }()
	values, presence := make([]node, len(v)), make([]int, len(v))
	for i, field := range v {
		c.key = strings.TrimPrefix(outer+"."+field.Key, ".")
		c.grow(len(field.Key) + 3)
		if presence[i] = -1; field.Optional {
			presence[i] = c.parameter(Presence, 0, 1)
			values[i] = c.under(presence[i], 1, field.Value)
		} else {
			values[i] = c.compile(field.Value)
		}
	}
	return func(r *renderer) any {
		members := make(object, 0, len(v))
		for i, field := range v {
			if presence[i] < 0 || r.values[presence[i]] == 1 {
				members = append(members, member{field.Key, values[i](r)})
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
		p := c.parameter(Pick, 0, maxPick)
		picker := &c.endpoint.Parameters[p]
		if picker.Parent, picker.When = c.scopeParent, arrayEqual; c.inPath {
			picker.Key, picker.Name = name, name
		}
		c.scope[name] = p
	}
	c.grow(16)
	return func(r *renderer) any { return r.saved(name) }
}

func (v Unique) compile(c *compiler) node {
	prefix := c.compile(v.Prefix)
	c.grow(13)
	return func(r *renderer) any {
		if r.mode == script {
			return text(prefix(r)) + r.variable(UniqueVariable)
		}
		return text(prefix(r)) + strconv.FormatUint(r.unique.Uint64(), 36)
	}
}

// UniqueVariable stands for the suffix of a Unique in a script.
const UniqueVariable = "UNIQUE"

func (v File) compile(c *compiler) node {
	content := c.compile(v.Content)
	return func(r *renderer) any { return file{v.Name, v.Type, text(content(r))} }
}

// seeded returns the generator of made-up content. Content is drawn in order,
// so a shorter string or array is the start of a longer one.
func seeded(seed int64) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x9e3779b97f4a7c15)) }
