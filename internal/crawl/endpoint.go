package crawl

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// describe adds the site's routes to what the crawl has found, each as an endpoint or with the reason to skip it.
func (s *site) describe(found *importer.Crawl) {
	routes := s.fold()
	pages, exports, others := sortRoutes(routes)
	searches := s.words.searches()
	skip := func(r *route, reason string) {
		found.Skipped = append(found.Skipped, importer.Skip{Where: r.name(), Reason: reason})
	}
	reads := map[*route]*draft.Endpoint{}
	for _, r := range pages {
		doubted := slices.IndexFunc(r.links, func(l *link) bool { return l.doubt.Harmful() && l.refusal == "" })
		failed := slices.IndexFunc(r.links, func(l *link) bool { return l.visit != nil && l.visit.failure != "" })
		switch {
		case r.works() || len(r.usable) > 0 && failed < 0:
			reads[r] = r.read(searches)
			found.Endpoints = append(found.Endpoints, reads[r])
		case doubted >= 0:
			found.Endpoints = append(found.Endpoints, r.held(r.links[doubted]))
		case failed >= 0:
			skip(r, r.links[failed].visit.failure)
		default:
			skip(r, r.links[0].refusal)
		}
	}
	s.shareParameters(pages, reads)
	for _, r := range exports {
		e := r.read(searches)
		found.Endpoints, found.Exports = append(found.Endpoints, e), append(found.Exports, e)
	}
	for _, r := range routes {
		if reason := others[r]; reason != "" {
			skip(r, reason)
		}
	}
}

// read returns the endpoint of a route that only reads.
func (r *route) read(searches []string) *draft.Endpoint {
	e := r.endpoint(r.byWeight(r.usable))
	r.query(e, searches)
	switch {
	case !r.works():
		e.Comment = "Seen, but not fetched"
	case slices.ContainsFunc(r.usable, func(l *link) bool { return l.visit != nil && l.visit.timedOut }):
		e.Comment = "Took longer than the crawl waits"
	}
	return e
}

// held returns the endpoint of a link that may do harm. It is not sent until the user allows it.
func (r *route) held(l *link) *draft.Endpoint {
	e := r.endpoint([]*link{l})
	for _, p := range l.options {
		if draft.Usable(p.Name) && draft.Find(e.Query, p.Name) == nil {
			e.Query, e.Required = append(e.Query, draft.Field{Name: p.Name, Value: draft.Observed(p.Value)}), append(e.Required, p.Name)
		}
	}
	e.Hold(l.doubt)
	return e
}

// endpoint returns the route with records in its slots, which come from links with the heaviest first.
func (r *route) endpoint(links []*link) *draft.Endpoint {
	e := &draft.Endpoint{Method: "GET"}
	choices, slot := r.choices(links), 0
	var operations []string
	for i, p := range r.parts {
		v := draft.Observed(p.word)
		if p.isSlot {
			v = draft.Choice(literals(choices[slot])...)
			slot++
		}
		switch {
		case p.key != "":
			e.Query, e.Required = append(e.Query, draft.Field{Name: p.key, Value: v}), append(e.Required, p.key)
			operations = append(operations, cmp.Or(p.word, p.key))
		case p.isSlot:
			name := draft.Unused(r.slotName(i, links[0]), func(name string) bool { return draft.Find(e.Values, name) != nil })
			e.Values = append(e.Values, draft.Field{Name: name, Value: v})
			e.Path = append(e.Path, draft.Part{Text: "/"}, draft.Part{Slot: name}, draft.Part{Text: p.suffix})
		default:
			e.Path = append(e.Path, draft.Part{Text: "/" + strings.ReplaceAll((&url.URL{Path: p.word + p.suffix}).EscapedPath(), "/", "%2F")})
		}
	}
	if operations != nil {
		e.Name = "GET " + e.Route() + " " + strings.Join(operations, " ")
	}
	return e
}

// slotName names a slot after the word before it, as in /projects/{project}.
func (r *route) slotName(i int, example *link) string {
	if i == len(r.parts)-1 && slices.ContainsFunc(example.node.parent.children, (*node).isLeafFile) {
		return "file"
	}
	if i == 0 || r.parts[i-1].suffix != "" || draft.Noun(r.parts[i-1].word) == "" {
		return "name"
	}
	return draft.Identifier(draft.Noun(r.parts[i-1].word))
}

// choices returns the words for each slot: a few heavy records and then a light one. The search combines the slots
// freely, and a page belongs to its project. So only the last slot that has a choice varies.
func (r *route) choices(links []*link) [][]string {
	heaviest := r.records(links[0])
	choices := make([][]string, len(heaviest))
	var varied []string
	varying := 0
	for slot, n := range heaviest {
		choices[slot] = []string{n.word}
		if words := r.alternatives(links, slot); len(words) > 1 {
			varied, varying = words, slot
		}
	}
	if len(varied) > heavyRecords {
		varied = append(varied[:heavyRecords-1], varied[len(varied)-1])
	}
	if len(varied) > 0 {
		choices[varying] = varied
	}
	return choices
}

// alternatives returns the words in one slot of the links that equal the first in all other slots.
func (r *route) alternatives(links []*link, slot int) (words []string) {
	first := r.records(links[0])
	lightest := ""
	for _, l := range links {
		records, differs := r.records(l), false
		for i := range records {
			differs = differs || i != slot && records[i].word != first[i].word
		}
		if differs {
			continue
		}
		words = append(words, records[slot].word)
		if l.hasContent() && len(words) >= heavyRecords {
			lightest = records[slot].word
		}
	}
	// A light record that was fetched is known to work, and so makes a surer twin.
	if lightest != "" {
		words = words[:slices.Index(words, lightest)+1]
	}
	return words
}
