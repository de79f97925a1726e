package crawl

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// This file finds the parameters that would cost the search requests and show it nothing new.

// plainPageOf returns the fetched link that is l without its one parameter, or nil.
func plainPageOf(l *link) *link {
	if len(l.options) != 1 || !l.hasContent() || l.visit.outline == nil {
		return nil
	}
	if i := slices.IndexFunc(l.node.links, func(other *link) bool { return len(other.options) == 0 && other.hasContent() }); i >= 0 {
		return l.node.links[i]
	}
	return nil
}

// repeatsPlainPage reports whether a link with one parameter gave the same text as the page without it.
func repeatsPlainPage(l *link) bool {
	plain := plainPageOf(l)
	return plain != nil && plain.visit.text == l.visit.text
}

// trials returns the values of a parameter that changed nothing, and whether any did change the page.
func (r *route) trials(name string) (idle []string, changes bool) {
	for _, l := range r.usable {
		switch {
		case plainPageOf(l) == nil || l.options[0].Name != name:
		case repeatsPlainPage(l):
			idle = append(idle, l.options[0].Value)
		default:
			changes = true
		}
	}
	return idle, changes
}

// isIdle reports whether a parameter is known to change nothing. One value that does not may be the default, so it takes two.
func (r *route) isIdle(p *parameter) bool {
	idle, changes := r.trials(p.name)
	return !changes && len(idle) > 0 && len(idle) >= min(len(p.values), 2) && !onlyArranges(p.name)
}

// withSecondValue returns a link that tries another value of a parameter whose first changed nothing, or nil.
func (r *route) withSecondValue(open []*link) *link {
	for _, tried := range r.usable {
		if !repeatsPlainPage(tried) {
			continue
		}
		name := tried.options[0].Name
		hasName := func(l *link) bool {
			return l.node == tried.node && len(l.options) == 1 && l.options[0].Name == name
		}
		fetched := slices.DeleteFunc(r.visited(), func(l *link) bool { return !hasName(l) })
		if i := slices.IndexFunc(open, hasName); i >= 0 && len(fetched) == 1 {
			return open[i]
		}
	}
	return nil
}

// leastShared is how many parameters two routes must share before one is taken for a narrower view of the other.
const leastShared = 5

// shareParameters leaves each parameter of a large form to one route, where the same page is served for all the data
// and for one record's, as /issues and /projects/{project}/issues are. Both run the same code.
func (s *site) shareParameters(routes []*route, reads map[*route]*draft.Endpoint) {
	for _, wide := range routes {
		for _, narrow := range routes {
			if reads[wide] == nil || reads[narrow] == nil || !s.narrows(narrow, wide) {
				continue
			}
			e := reads[narrow]
			own := slices.DeleteFunc(slices.Clone(e.Query), func(f draft.Field) bool {
				return draft.Find(reads[wide].Query, f.Name) != nil && !slices.Contains(e.Required, f.Name)
			})
			if len(e.Query)-len(own) >= leastShared {
				e.Query, e.Comment = own, "Its other parameters are searched on "+reads[wide].Route()
			}
		}
	}
}

// narrows reports whether a route is another one below a record, with the same template.
func (s *site) narrows(narrow, wide *route) bool {
	extra := len(narrow.parts) - len(wide.parts)
	if wide.slots() > 0 || narrow.slots() == 0 || extra <= 0 || !slices.Equal(narrow.parts[extra:], wide.parts) {
		return false
	}
	a, b := slices.IndexFunc(narrow.usable, (*link).hasContent), slices.IndexFunc(wide.usable, (*link).hasContent)
	if a < 0 || b < 0 || narrow.usable[a].visit.outline == nil || wide.usable[b].visit.outline == nil {
		return false
	}
	// The wider list has a column for the record, so the columns are not compared.
	return s.likeness(&outline{features: narrow.usable[a].visit.outline.features}, wide.usable[b].visit.outline) >= sameTemplate
}
