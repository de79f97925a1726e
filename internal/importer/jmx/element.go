package jmx

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/tree"
)

// element is an XML element. Its methods accept nil, which has no properties.
type element struct {
	tag, name, label string
	off              bool
	line             int
	text             []byte
	children         []*element
}

// JMeter declares XML 1.1 in some versions, which Go's decoder refuses although nothing else differs.
var version11 = regexp.MustCompile(`^(\s*<\?xml\s+version=["'])1\.1`)

func parse(data []byte) (*element, error) {
	dec := xml.NewDecoder(bytes.NewReader(version11.ReplaceAll(data, []byte("${1}1.0"))))
	// The importer has made UTF-8 of it, whatever it declares.
	dec.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	open := []*element{{}}
	for {
		token, err := dec.Token()
		line, _ := dec.InputPos()
		if errors.Is(err, io.EOF) {
			return open[0], nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: not valid XML; save the plan again from JMeter", line)
		}
		top := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > tree.MaxDepth {
				return nil, fmt.Errorf("line %d: nested deeper than the limit of %d levels; flatten the plan", line, tree.MaxDepth)
			}
			e := newElement(token, line)
			top.children, open = append(top.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(top.children) == 0 {
				top.text = append(top.text, token...)
			}
		}
	}
}

func newElement(start xml.StartElement, line int) *element {
	e := &element{tag: start.Name.Local, line: line}
	for _, a := range start.Attr {
		switch a.Name.Local {
		case "name":
			e.name = a.Value
		case "testname":
			e.label = a.Value
		case "enabled":
			e.off = strings.EqualFold(a.Value, "false")
		}
	}
	return e
}

// property follows names through nested properties.
func (e *element) property(names ...string) *element {
	if e == nil || len(names) == 0 {
		return e
	}
	for _, child := range e.children {
		if child.name == names[0] {
			return child.property(names[1:]...)
		}
	}
	return nil
}

// value returns the text of the first of the properties that has any.
func (e *element) value(names ...string) (text string) {
	for _, name := range names {
		if p := e.property(name); p != nil {
			text = cmp.Or(text, string(p.text))
		}
	}
	return text
}

func (e *element) is(name string) bool {
	return strings.EqualFold(strings.TrimSpace(e.value(name)), "true")
}

// list returns the members of a collection property.
func (e *element) list(names ...string) []*element {
	if p := e.property(names...); p != nil {
		return p.children
	}
	return nil
}

// members iterates over a hashTree, in which each element is followed by the hashTree of its own children.
func (e *element) members() iter.Seq2[*element, *element] {
	return func(yield func(member, subtree *element) bool) {
		for i, member := range e.children {
			subtree := &element{}
			if i+1 < len(e.children) && e.children[i+1].tag == "hashTree" {
				subtree = e.children[i+1]
			}
			if member.tag != "hashTree" && !yield(member, subtree) {
				return
			}
		}
	}
}
