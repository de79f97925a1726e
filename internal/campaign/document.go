package campaign

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/fault"
)

// Limits on the YAML, with its aliases expanded.
const (
	maxDepth = 64
	maxNodes = 1_000_000
	// nodeBytes is the length of text that counts as one more value.
	nodeBytes = 32
)

// parseDocument returns the campaign's top mapping, free of aliases and comments.
func parseDocument(path string, data []byte) (*yaml.Node, error) {
	if len(data) > maxFileBytes {
		return nil, fault.Input("%s: is larger than %d MB; is it a campaign? `gaprof init` makes one from other files", path, maxFileBytes>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(path, data, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, fault.Input("%s:%d: a second YAML document starts here; a campaign is one, so remove the `---`", path, document.Line)
		}
		root = document.Content[0]
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, fault.Input("%s:1: this is no campaign; it needs at least `target: URL` and `requests:`", path)
	}
	left := maxNodes
	root = flatten(root, 0, &left)
	if left < 0 {
		return nil, fault.Input("%s: with its aliases expanded it has more than %d values, or more than %d levels; simplify it", path, maxNodes, maxDepth)
	}
	return root, nil
}

// flatten copies a node with its aliases and merge keys expanded. It drops
// comments, which may hold secrets. It makes left negative past the limits.
func flatten(n *yaml.Node, depth int, left *int) *yaml.Node {
	*left -= 1 + len(n.Value)/nodeBytes
	if depth > maxDepth {
		*left = -1
	}
	if *left < 0 {
		return &yaml.Node{}
	}
	if n.Kind == yaml.AliasNode {
		return flatten(n.Alias, depth+1, left)
	}
	flat := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	for _, child := range n.Content {
		flat.Content = append(flat.Content, flatten(child, depth+1, left))
	}
	if merged := remove(flat, "<<"); merged != nil {
		*left -= len(flat.Content) * len(listOf(merged))
		for _, base := range listOf(merged) {
			if *left >= 0 {
				fillIn(flat, base, false)
			}
		}
	}
	return flat
}

// encodeDocument writes a campaign so that it reads back the same.
func encodeDocument(path string, root *yaml.Node) ([]byte, error) {
	data, err := yaml.Dump(inBlocks(root), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fault.Input("%s: cannot be stored: %w", path, err)
	}
	if len(data) > maxFileBytes {
		return nil, fault.Input("%s: with its aliases and imports expanded it is larger than %d MB; split it", path, maxFileBytes>>20)
	}
	return data, nil
}

// inBlocks copies a node without {...} and [...], within which a bare ${N} would be quoted, and so become text.
func inBlocks(n *yaml.Node) *yaml.Node {
	block := &yaml.Node{Kind: n.Kind, Style: n.Style &^ yaml.FlowStyle, Tag: n.Tag, Value: n.Value}
	if isBareSlot(n) {
		block.Tag, block.Style = slotTag, yaml.TaggedStyle
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		block.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle // keeps every space and line end
	}
	for _, child := range n.Content {
		block.Content = append(block.Content, inBlocks(child))
	}
	return block
}

// slotTag marks a bare slot in a Source.
const slotTag = "!slot"

// isBareSlot reports whether n is an unquoted {name}, which YAML reads as a mapping with one key and no value.
func isBareSlot(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && isNull(n.Content[1]) && n.Content[1].Value == "" &&
		(n.Style&yaml.FlowStyle != 0 || n.Tag == slotTag)
}

func isNull(n *yaml.Node) bool {
	return n == nil || (n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null")
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// lookup returns the value of one of gaprof's own keys, in whatever letter case, or nil.
func lookup(n *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(n) {
		if strings.EqualFold(key.Value, name) {
			return value
		}
	}
	return nil
}

// remove deletes a key from a mapping, and returns its value or nil.
func remove(n *yaml.Node, name string) *yaml.Node {
	value := lookup(n, name)
	if value != nil {
		i := slices.Index(n.Content, value)
		n.Content = slices.Delete(n.Content, i-1, i+1)
	}
	return value
}

// listOf reads a key that takes one value or a list of them.
func listOf(n *yaml.Node) []*yaml.Node {
	switch {
	case isNull(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// hasKey reports whether a mapping has one of the user's or the app's names, in which letter case matters.
func hasKey(n *yaml.Node, name string) bool {
	for key := range pairs(n) {
		if key.Value == name {
			return true
		}
	}
	return false
}

// removeFunc deletes from a mapping the keys for which del is true.
func removeFunc(n *yaml.Node, del func(key string) bool) {
	if n == nil {
		return
	}
	var kept []*yaml.Node
	for key, value := range pairs(n) {
		if !del(key.Value) {
			kept = append(kept, key, value)
		}
	}
	n.Content = kept
}

// child returns the value of a key, which it adds if need be.
func child(n *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	if isNull(lookup(n, key)) {
		remove(n, key)
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: n.Line}, &yaml.Node{Kind: kind, Line: n.Line})
	}
	return lookup(n, key)
}

// fillIn adds to a mapping the keys of another that it lacks.
func fillIn(mine, theirs *yaml.Node, foldCase bool) {
	has := map[string]bool{}
	for key := range pairs(mine) {
		has[key.Value] = true
	}
	for key, value := range pairs(theirs) {
		if mine.Kind == yaml.MappingNode && !has[key.Value] && (!foldCase || lookup(mine, key.Value) == nil) {
			mine.Content = append(mine.Content, key, value)
		}
	}
}
