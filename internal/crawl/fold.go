package crawl

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer"
)

// When the words at one step of a path are taken for records, and not for routes. A route that is wrongly folded is
// lost to the search, while a record that is wrongly kept apart only costs some requests, so each rule asks for much.
const (
	// leastList is the fewest words that make a list of records, and the fewest pages of it that are compared.
	leastList = 3
	// longMenu is more entries than a menu of routes has at one level. A longer one lists tags or projects.
	longMenu = 16
	// endlessList is so many words that they are records whatever their pages look like.
	endlessList = 60
	// leastSharedRoutes is how many routes two words must both have below them. Any two resources share new and edit.
	leastSharedRoutes = 4

	// sameTemplate is the likeness of pages that one template has drawn from different records.
	sameTemplate = 0.7
	// similarTemplate is enough when the routes below the pages are the same too.
	similarTemplate = 0.4
)

// part is a step of a route: a fixed one, or a slot for records.
type part struct {
	step
	isSlot bool
}

// fold returns the routes of all links. It is worked out anew each time, since each page may show that two routes are one.
func (s *site) fold() (routes []*route) {
	var descend func(group []*node, parts []part)
	descend = func(group []*node, parts []part) {
		var links []*link
		var children []*node
		for _, n := range group {
			links, children = append(links, n.links...), append(children, n.children...)
		}
		// Each folder of a tree of files would repeat the same routes, so the files at its top stand for all.
		if slices.ContainsFunc(group, (*node).isLeafFile) {
			children = nil
		}
		if len(links) > 0 {
			routes = append(routes, newRoute(parts, links))
		}
		order, groups := s.split(children)
		for _, p := range order {
			if p.isSlot {
				rank(groups[p])
			}
			descend(groups[p], append(slices.Clip(parts), p))
		}
	}
	descend([]*node{s.root}, nil)
	slices.SortFunc(routes, func(a, b *route) int { return a.links[0].order - b.links[0].order })
	return routes
}

// split groups the nodes at one step of a route: all records together, and each fixed word apart.
func (s *site) split(nodes []*node) (order []part, groups map[part][]*node) {
	if len(nodes) == 0 {
		return nil, nil
	}
	isRecordWord, isRoute := s.recordWords(nodes), withOwnForm(nodes)
	inTree := filesAndFolders(nodes)
	groups = map[part][]*node{}
	for _, n := range nodes {
		p := part{step: n.step}
		isRecord := n.isRecord || n.key == "" && isRecordWord[n.word] || inTree[n]
		if n.isID || isRecord && !isRoute[n.word] {
			p.word, p.isFile, p.isSlot = "", false, true
		}
		if groups[p] == nil {
			order = append(order, p)
		}
		groups[p] = append(groups[p], n)
	}
	return order, groups
}

// hasRoutes reports whether a node has enough below it to be compared with another, as a project has.
func (n *node) hasRoutes() bool { return len(n.children) >= leastSharedRoutes }

// isLeafFile reports whether a node is a file. A name such as ann.lee, with routes below it, is none.
func (n *node) isLeafFile() bool { return n.isFile && len(n.children) == 0 }

// filesAndFolders returns the files among the nodes, and the words that were listed together with them.
func filesAndFolders(nodes []*node) map[*node]bool {
	found, lists := map[*node]bool{}, map[place]bool{}
	for _, n := range nodes {
		if n.isLeafFile() {
			found[n] = true
			for at := range n.places {
				lists[at] = !at.inMenu
			}
		}
	}
	for _, n := range nodes {
		for at := range n.places {
			if lists[at] && n.key == "" && n.word != "" {
				found[n] = true
			}
		}
	}
	return found
}

// withOwnForm returns the words to which a form is sent that no other word at their step has. Such a word is a route
// among records, as a wiki's search is among its pages. Two records of one template have the same form.
func withOwnForm(nodes []*node) map[string]bool {
	words := map[string][]string{}
	for _, n := range nodes {
		i := slices.IndexFunc(n.links, func(l *link) bool { return l.form != nil })
		if i < 0 || n.hasRoutes() || slices.ContainsFunc(n.children, (*node).hasRoutes) || importer.IsIdentifier(n.word) {
			continue
		}
		if names := n.links[i].form.shownNames(); names != "" && !slices.Contains(words[names], n.word) {
			words[names] = append(words[names], n.word)
		}
	}
	found := map[string]bool{}
	for _, same := range words {
		found[same[0]] = len(same) == 1
	}
	return found
}

// list is the words at one step whose links stood in the same place of a page, each with its page's outline or nil.
type list struct {
	pages map[string]*outline
	slugs int
}

// recordWords returns the words among the nodes that name records although they do not look like ids.
func (s *site) recordWords(all []*node) map[string]bool {
	nodes := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return n.isID || n.key != "" || n.word == "" })
	found := s.sharingRoutes(nodes)
	for at, l := range listsOf(nodes) {
		if s.listsRecords(l, at.inMenu) {
			for word := range l.pages {
				found[word] = true
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	// Once the step is known to have records, a word outside the lists is one if it looks like one, or if its page does.
	var examples []*outline
	for _, n := range nodes {
		if v := n.shown(); found[n.word] && v != nil && len(examples) < leastList {
			examples = append(examples, v.outline)
		}
	}
	for _, n := range nodes {
		v := n.shown()
		isAlike := v != nil && slices.ContainsFunc(examples, func(o *outline) bool { return s.likeness(o, v.outline) >= sameTemplate })
		found[n.word] = found[n.word] || n.isSlug || isAlike
	}
	return found
}

func listsOf(nodes []*node) map[place]*list {
	lists := map[place]*list{}
	for _, n := range nodes {
		for at, shown := range n.places {
			if lists[at] == nil {
				lists[at] = &list{pages: map[string]*outline{}}
			}
			l := lists[at]
			known, isListed := l.pages[n.word]
			if !isListed && n.isSlug {
				l.slugs++
			}
			if known == nil {
				l.pages[n.word] = shown
			}
		}
	}
	return lists
}

// listsRecords reports whether a list is one of records: it is very long, its words are titles, or its pages are alike.
func (s *site) listsRecords(l *list, inMenu bool) bool {
	switch size := len(l.pages); {
	case size < leastList, inMenu && size < longMenu:
		return false
	case size >= endlessList, 3*l.slugs > 2*size:
		return true
	}
	var pages []*outline
	for _, o := range l.pages {
		if o != nil {
			pages = append(pages, o)
		}
	}
	alike := 0
	for i, a := range pages {
		others := slices.Concat(pages[:i], pages[i+1:])
		if slices.ContainsFunc(others, func(b *outline) bool { return s.likeness(a, b) >= sameTemplate }) {
			alike++
		}
	}
	return alike >= leastList && 4*alike >= 3*len(pages)
}

// sharingRoutes returns the words whose pages are similar and have the same routes below them, as two projects do.
// Two owners of such projects are records too, as in /{owner}/{project}.
func (s *site) sharingRoutes(nodes []*node) map[string]bool {
	// Comparing is quadratic, and the first pages that were fetched show the rule as well as all.
	const maxCompared = 40
	isParent := func(n *node) bool { return !n.isID && n.hasRoutes() && n.shown() != nil }
	var parents, owned []*node
	for _, n := range nodes {
		if isParent(n) {
			parents = append(parents, n)
		}
		for _, c := range n.children {
			if isParent(c) {
				owned = append(owned, c)
			}
		}
	}
	found := map[string]bool{}
	compare := func(all []*node, wordOf func(*node) string) {
		for i, a := range all[:min(len(all), maxCompared)] {
			for _, b := range all[:i] {
				isPair := wordOf(a) != wordOf(b) && a.word != b.word && haveSameRoutes(a, b)
				if isPair && s.likeness(a.shown().outline, b.shown().outline) >= similarTemplate {
					found[wordOf(a)], found[wordOf(b)] = true, true
				}
			}
		}
	}
	compare(parents, func(n *node) string { return n.word })
	compare(owned, func(n *node) string { return n.parent.word })
	return found
}

func haveSameRoutes(a, b *node) bool {
	shared := 0
	for _, c := range a.children {
		if !c.isID && !c.isRecord && b.byStep[c.step] != nil {
			shared++
		}
	}
	return shared >= leastSharedRoutes && 2*shared > min(len(a.children), len(b.children))
}

// likeness returns the share of their features that two pages have in common, apart from the frame around all pages.
// Lists with other columns come from different routes, however much else they share.
func (s *site) likeness(a, b *outline) float64 {
	if a == nil || b == nil || a.columns != "" && b.columns != "" && a.columns != b.columns {
		return 0
	}
	shared, all := 0, 0
	for feature := range a.features {
		if !s.frame[feature] {
			all++
			if b.features[feature] {
				shared++
			}
		}
	}
	for feature := range b.features {
		if !s.frame[feature] && !a.features[feature] {
			all++
		}
	}
	if all == 0 { // both are drawn like the first page, as a blog's lists are
		return 1
	}
	return float64(shared) / float64(all)
}
