package tree

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// YAML reads the first document of a YAML stream. Dates and numbers such as 007 stay the text that they were.
func YAML(data []byte) (*Node, error) {
	var doc yaml.Node
	if err := yaml.NewDecoder(bytes.NewReader(data)).Decode(&doc); err != nil {
		var at *yaml.LoadError
		if errors.As(err, &at) {
			return nil, fmt.Errorf("line %d: not valid YAML (%s); correct it", max(at.Mark.Line, 1), at.Message)
		}
		return nil, fmt.Errorf("not valid YAML: %w", err)
	}
	if len(doc.Content) == 0 {
		return &Node{Line: 1}, nil
	}
	c := converter{anchors: map[*yaml.Node]anchor{}}
	return c.convert(doc.Content[0], 0)
}

// An anchor is converted once. Each alias of it is charged its size and height, as if it were a copy.
type anchor struct {
	node         *Node
	size, height int
}

type converter struct {
	anchors        map[*yaml.Node]anchor
	nodes, deepest int
}

func (c *converter) convert(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		a, ok := c.anchors[y.Alias]
		if !ok {
			return nil, fmt.Errorf("line %d: an alias refers to the value that holds it; use $ref for a circle", y.Line)
		}
		return a.node, c.charge(a.size, depth+a.height, y.Line)
	}
	before, deepest := c.nodes, c.deepest
	c.deepest = depth
	if err := c.charge(1, depth, y.Line); err != nil {
		return nil, err
	}
	n := scalar(y)
	for _, child := range y.Content {
		item, err := c.convert(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	if n.Kind == Map {
		pairUp(n)
	}
	if y.Anchor != "" {
		c.anchors[y] = anchor{n, c.nodes - before, c.deepest - depth}
	}
	c.deepest = max(c.deepest, deepest)
	return n, nil
}

func (c *converter) charge(nodes, depth, line int) error {
	c.nodes += nodes
	c.deepest = max(c.deepest, depth)
	switch {
	case depth > MaxDepth:
		return tooDeep(line)
	case c.nodes > maxNodes:
		return tooMany(line)
	}
	return nil
}

// scalar converts a node without its children.
func scalar(y *yaml.Node) *Node {
	n := &Node{Kind: String, Line: y.Line, Text: y.Value}
	switch tag := y.ShortTag(); {
	case y.Kind == yaml.MappingNode:
		n.Kind = Map
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
	case tag == "!!null":
		n.Kind = Null
	case tag == "!!bool" && (strings.EqualFold(y.Value, "true") || strings.EqualFold(y.Value, "false")):
		n.Kind, n.Text = Bool, strings.ToLower(y.Value)
	case (tag == "!!int" || tag == "!!float") && IsNumber(y.Value):
		n.Kind = Number
	}
	return n
}

// pairUp splits a map's alternating keys and values, and applies its merge keys.
func pairUp(n *Node) {
	flat := n.Items
	n.Items = nil
	var merged []*Node
	for i := 0; i+1 < len(flat); i += 2 {
		if flat[i].Text == "<<" {
			merged = append(merged, flat[i+1].Each()...)
			continue
		}
		n.Keys, n.Items = append(n.Keys, flat[i].Text), append(n.Items, flat[i+1])
	}
	if merged == nil {
		return
	}
	has := map[string]bool{}
	for _, key := range n.Keys {
		has[key] = true
	}
	for _, other := range merged {
		for key, item := range other.Pairs() {
			if !has[key] {
				has[key] = true
				n.Keys, n.Items = append(n.Keys, key), append(n.Items, item)
			}
		}
	}
}
