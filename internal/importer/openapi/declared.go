package openapi

import (
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// declaredLinks returns the givers that the description's own `links` name, by operation and parameter.
func (d *description) declaredLinks() map[*operation]map[string][]giver {
	byID, byNode := map[string]*operation{}, map[*tree.Node]*operation{}
	for _, op := range d.operations {
		byID[op.node.Str("operationId")], byNode[op.node] = op, op
	}
	delete(byID, "")
	declared := map[*operation]map[string][]giver{}
	for _, op := range d.operations {
		d.steps = 0
		for _, response := range d.at(op.node, "responses").Pairs() {
			response, _ = d.resolve(response) // without its response an operation merely links nothing
			for _, link := range response.Get("links").Pairs() {
				link, _ = d.resolve(link)
				taker := byID[link.Str("operationId")]
				if ref := link.Get("operationRef"); taker == nil && ref.Is(tree.String) {
					named, _ := d.target(ref) // nor does a link to nowhere
					taker = byNode[d.at(named)]
				}
				for name, expression := range link.Get("parameters").Pairs() {
					if from, ok := extractor(expression.Str()); ok && taker != nil {
						if declared[taker] == nil {
							declared[taker] = map[string][]giver{}
						}
						name = strings.TrimPrefix(strings.TrimPrefix(name, "path."), "query.")
						declared[taker][name] = append(declared[taker][name], giver{op: op, from: from})
					}
				}
			}
		}
	}
	return declared
}

// extractor translates a runtime expression such as $response.body#/items/0/id.
func extractor(expression string) (draft.Extractor, bool) {
	if header, ok := strings.CutPrefix(expression, "$response.header."); ok {
		return draft.Extractor{Header: header}, draft.ValidHeader(header)
	}
	pointer, ok := strings.CutPrefix(expression, "$response.body#/")
	path := "$"
	for key := range strings.SplitSeq(pointer, "/") {
		if _, err := strconv.ParseUint(key, 10, 16); err == nil {
			path += "[*]"
		} else if ok {
			path, ok = draft.Member(path, pointerEscapes.Replace(key))
		}
	}
	return draft.Extractor{JSONPath: path}, ok
}
