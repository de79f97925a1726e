package workload

import "slices"

// Some is any subset of constants, in their order, as a form sends the boxes that are ticked.
// With a Join, it is one string. An optional field with an empty subset is left out.
type Some struct {
	Of   []Const
	Join *string
}

// compile makes each constant an optional field of its own, named like "columns=author".
// So it is searched, shrunk and blamed apart from the others.
func (v Some) compile(c *compiler) node {
	key, name, first := c.key, c.name, len(c.endpoint.Parameters)
	prefix := c.placeName()
	for _, constant := range v.Of {
		c.key, c.name = prefix+"="+text(constant.Value), ""
		c.grow(len(c.key))
		member := c.parameter(presence, 0, 1)
		c.endpoint.Parameters[member].Set = prefix
	}
	c.key, c.name = key, name
	c.nodes += len(v.Of)
	return func(r *renderer) any {
		elements := []any{}
		for i, constant := range v.Of {
			if r.values[first+i] == 1 {
				elements = append(elements, constant.Value)
			}
		}
		if v.Join != nil {
			return joined{elements, *v.Join}
		}
		return elements
	}
}

// compileOptional returns a field's value, and whether a request gives the field.
func (c *compiler) compileOptional(v Value) (value node, isGiven func(*renderer) bool) {
	first := len(c.endpoint.Parameters)
	if some, ok := v.(Some); ok {
		return c.compile(some), func(r *renderer) bool { return slices.Contains(r.values[first:first+len(some.Of)], 1) }
	}
	given := c.parameter(presence, 0, 1)
	value = c.under(given, 1, v)
	isOwn := func(p Parameter) bool { return p.Parent == given && !p.Arbitrary() }
	c.endpoint.Parameters[given].hasValues = slices.ContainsFunc(c.endpoint.Parameters[given+1:], isOwn)
	return value, func(r *renderer) bool { return r.values[given] == 1 }
}
