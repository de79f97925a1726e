package openapi

import (
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// maxTokenDepth is how deep a token lies in a response at most, as in $.data.user.tokens.access.
const maxTokenDepth = 4

// noteReturns lists the fields and the headers of the response to a POST that takes a credential, for the importer
// to find a login's token among them. The shallowest come first.
func (d *description) noteReturns(op *operation) {
	takesCredential := false
	op.Body.Walk(func(v *draft.Value) {
		takesCredential = takesCredential || slices.ContainsFunc(v.Fields, func(f draft.Field) bool { return secret.Named(f.Name) })
	})
	if op.Method != "POST" || !takesCredential {
		return
	}
	for status, response := range d.at(op.node, "responses").Pairs() {
		response, _ = d.resolve(response) // without its response an operation merely returns nothing
		if !strings.HasPrefix(status, "2") && status != "default" {
			continue
		}
		d.noteFields(op, response.Get("schema"), "$", 0)
		for _, media := range response.Get("content").Pairs() {
			d.noteFields(op, d.at(media).Get("schema"), "$", 0)
		}
		for name := range response.Get("headers").Pairs() {
			if draft.ValidHeader(name) {
				op.Returns = append(op.Returns, draft.Save{Name: name, From: draft.Extractor{Header: name, Regex: `\S+$`}})
			}
		}
	}
	slices.SortStableFunc(op.Returns, func(a, b draft.Save) int {
		return strings.Count(a.From.JSONPath, ".") - strings.Count(b.From.JSONPath, ".")
	})
}

func (d *description) noteFields(op *operation, n *tree.Node, path string, depth int) {
	s, err := d.flatten(nil, n)
	if n == nil || err != nil || depth == maxTokenDepth {
		return
	}
	for _, p := range d.properties(s) {
		member, ok := draft.Member(path, p.name)
		inner, err := d.flatten(nil, p.nodes[0])
		switch {
		case !ok || err != nil:
		case inner.kind() == "object":
			d.noteFields(op, p.nodes[0], member, depth+1)
		case inner.kind() == "string":
			op.Returns = append(op.Returns, draft.Save{Name: p.name, From: draft.Extractor{JSONPath: member}})
		}
	}
}
