package workload

import "time"

// Value describes what may stand in one place of a request. Private, Learnt, Some, Cursor and the types of
// this file are its only implementations.
type Value interface {
	compile(c *compiler) node
}

// Const is always itself: a string, a json.Number, a bool or nil.
type Const struct{ Value any }

// Secret is a constant that transcripts show as the variable Name.
type Secret struct {
	Name string
	// Value is a string, a json.Number or a bool.
	Value any
}

// Range is a number from Min to Max, ends included.
type Range struct {
	Min, Max int64
	// Decimals is the number of digits after the point: 150 with 2 is sent as 1.5.
	Decimals int
	// Unit, if not zero, makes the number a duration of that many units.
	Unit time.Duration
}

// Choice is one of its values.
type Choice []Value

// Text is its values, written one after the other.
type Text []Value

// Named is a value that has a name of its own.
type Named struct {
	Name  string
	Value Value
	// Shared says that the name means the same in every endpoint, so that a
	// saved value keeps the one that its request used.
	Shared bool
}

// Saved is the value that an earlier request of the sequence saved under this name.
type Saved string

// Login is the value that the login saved under this name. It is secret.
type Login string

// String is text with Min to Max characters of Alphabet, or of printable ASCII if that is empty.
type String struct {
	Min, Max int64
	Alphabet string
}

// Array is Min to Max elements. With a Join, it is one string.
type Array struct {
	Min, Max int64
	Of       Value
	Join     *string
}

// Unique is Prefix with a suffix that is new on every send: twelve hex digits, which can end a UUID.
type Unique struct{ Prefix Value }

// List is an array with exactly these elements.
type List []Value

// Object is a JSON object, or the fields of a form.
type Object []Field

// Field is one key of an object, a query or a header.
type Field struct {
	Key   string
	Value Value
	// Optional fields may be left out by the search.
	Optional bool
}

// File is a file in a multipart form.
type File struct {
	Name, Type string
	Content    Value
}
