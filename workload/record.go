package workload

import (
	"regexp"
	"slices"
	"strings"

	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"
)

const (
	// maxRecordDepth is how deep Rule.Key looks for records, as in $.data.teams[*].node.
	maxRecordDepth = 5
	// maxLevel bounds the values that are looked at on one level of a document: twenty fields of each record that can be picked.
	maxLevel = 20 * (maxPick + 1)
)

// below returns the children of the objects and arrays of one level of a document.
func below(level []match) (next []match) {
	for _, m := range level {
		if m.node.Type != gjson.JSON {
			continue
		}
		for step, child := range children(m.node) {
			if len(next) == maxLevel {
				return next
			}
			next = append(next, match{node: child, at: append(slices.Clip(m.at), step), parent: m.node})
		}
	}
	return next
}

// identifiers finds what names the records of a response whose form is not known: the first of the keys that the
// shallowest records have.
func (x *Extractor) identifiers(a *reading) (items []item) {
	level := []match{{node: gjson.Parse(a.document())}}
	for range maxRecordDepth {
		level = below(level)
		for _, key := range strings.Fields(x.rule.Key) {
			for _, m := range level {
				isIdentifier := m.name() == key && (m.node.Type == gjson.String || m.node.Type == gjson.Number)
				if isIdentifier && len(items) <= maxPick && (items == nil || isSameList(items[0].at, m.at)) {
					items = append(items, m.item(a.weighs))
				}
			}
			if items != nil {
				return items
			}
		}
	}
	return nil
}

// isSameList reports whether two places of one depth differ only in their indexes.
func isSameList(a, b spec.NormalizedPath) bool {
	return slices.EqualFunc(a, b, func(x, y spec.NormalSelector) bool {
		_, isIndex := x.(spec.Index)
		return isIndex || x == y
	})
}

// location finds a record's name in the Location header: after the name of its collection, or else at the end.
func (x *Extractor) location(a *reading) []item {
	patterns := []string{`\b` + regexp.QuoteMeta(x.rule.After) + `/([^/?#\s]+)`, `^(?:[^?#]*/)?([^/?#\s]+)`}
	if x.rule.After == "" {
		patterns = patterns[1:]
	}
	for _, pattern := range patterns {
		inHeader, _ := NewExtractor(Rule{Header: "Location", Regex: pattern, Decode: true}) // both patterns are valid
		if found := firstFilled(inHeader, a); found.value != nil {
			return []item{found}
		}
	}
	return nil
}

// segmentAfter returns the pattern for the segment of a path that follows a collection's name, or else for the whole value.
func segmentAfter(collection string) string {
	return `^(?:(?:.*/)?` + regexp.QuoteMeta(collection) + `/([^/?#\n]+))?.*`
}
