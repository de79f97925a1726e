// Package tree reads JSON and YAML into one kind of node that keeps the order of keys, the line of each value and
// the spelling of each scalar. Lookups never fail: what is absent is a nil node, which is empty. So a reader can take
// the parts of a document that are sound and name the line of a part that is not.
package tree

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
)

const (
	// MaxDepth is the deepest nesting that is read.
	MaxDepth = 200
	// maxNodes is the most values that a document may hold, with its aliases expanded.
	maxNodes = 5_000_000
)

// Kind is the JSON type of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// Node is a value in a document. YAML aliases share nodes, but never in a circle.
type Node struct {
	Kind Kind
	Line int
	// Text is a scalar as it was written.
	Text string
	// Keys names the Items of a Map.
	Keys  []string
	Items []*Node
}

// Is reports whether the node exists and has that kind.
func (n *Node) Is(k Kind) bool { return n != nil && n.Kind == k }

// Scalar reports whether the node is a string, a number or a boolean.
func (n *Node) Scalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// Get follows keys through nested maps. A key in another letter case serves when the exact one is absent.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		n = n.child(key)
	}
	return n
}

func (n *Node) child(key string) (found *Node) {
	if !n.Is(Map) {
		return nil
	}
	for i, k := range n.Keys {
		if k == key {
			return n.Items[i]
		}
		if found == nil && len(k) == len(key) && strings.EqualFold(k, key) {
			found = n.Items[i]
		}
	}
	return found
}

// Str returns the text of the scalar at the keys, or "".
func (n *Node) Str(keys ...string) string {
	n = n.Get(keys...)
	if n.Scalar() {
		return n.Text
	}
	return ""
}

// True reports whether the scalar at the keys says true.
func (n *Node) True(keys ...string) bool { return strings.EqualFold(n.Str(keys...), "true") }

// Each returns the items of the list at the keys. Any other value but null counts as a list of one.
func (n *Node) Each(keys ...string) []*Node {
	n = n.Get(keys...)
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Pairs iterates over a map in the order of the file.
func (n *Node) Pairs() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if !n.Is(Map) {
			return
		}
		for i, key := range n.Keys {
			if !yield(key, n.Items[i]) {
				return
			}
		}
	}
}

var number = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// IsNumber reports whether text is a number as JSON spells it, which 007 is not.
func IsNumber(text string) bool { return number.MatchString(text) }

func tooDeep(line int) error {
	return fmt.Errorf("line %d: nested deeper than the limit of %d levels; flatten the document", line, MaxDepth)
}

func tooMany(line int) error {
	return fmt.Errorf("line %d: more than the limit of %d values, counting what aliases expand to; split the document",
		line, maxNodes)
}
