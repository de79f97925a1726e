package openapi

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// linkETags gives each write that requires If-Match the ETag of the record that it changes.
func (d *description) linkETags() {
	readers := map[string]*operation{}
	for _, op := range d.operations {
		if op.Method == "GET" && !op.Write {
			readers[route(op.template)] = op
		}
	}
	for _, op := range d.operations {
		if draft.Find(op.Headers, "If-Match") == nil {
			continue
		}
		giver := d.etagGiver(op, readers[route(op.template)])
		if giver == nil {
			continue
		}
		if name := d.sink.Links.Link(giver.Endpoint, op.Endpoint, draft.Extractor{Header: "ETag", Optional: true}, "etag"); name != "" {
			op.Headers = draft.Set(op.Headers, "If-Match", draft.Slot(name))
		}
	}
}

// etagGiver returns the operation that creates an operation's record if that gives its ETag, and otherwise one that reads it.
func (d *description) etagGiver(op, reader *operation) *operation {
	var creator *operation
	for _, w := range op.wants {
		if w.local != "" {
			creator = w.giver
		}
	}
	if creator != nil && creator.Write && (reader == nil || d.declaresHeader(creator, "ETag")) {
		return creator
	}
	// Values of an entry's own vary apart from another entry's, so the two would name different records.
	hasOwnValues := slices.ContainsFunc(op.Path, func(p draft.Part) bool { return draft.Find(op.Values, p.Slot) != nil })
	if reader == nil || hasOwnValues {
		return nil
	}
	if slices.Equal(reader.Path, op.Path) {
		return reader
	}
	// The read takes a listed record, and the write one that its sequence has created.
	same := func(other *operation) bool { return other.IsAdded && slices.Equal(other.Path, op.Path) }
	if i := slices.IndexFunc(d.operations, same); i >= 0 {
		return d.operations[i]
	}
	added := &operation{template: op.template, Endpoint: &draft.Endpoint{Method: "GET", Path: slices.Clone(op.Path), Comment: "Reads the ETag", IsAdded: true}}
	d.operations = append(d.operations, added)
	return added
}
