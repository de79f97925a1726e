package crawl

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/workload"
)

// The limits on what a crawl keeps of an app's links.
const (
	maxLinks = 50_000
	// maxSegments and maxAddress end a chain of relative links that grows with each page.
	maxSegments = 12
	maxAddress  = 2000
	// maxVariants is how many queries are kept for one path. The columns and pages of a long list make a few hundred.
	maxVariants = 400
	// maxPlaces is how many lists and menus are kept for one link.
	maxPlaces = 8
)

// site is all that the crawl has seen of an app. It sends nothing.
type site struct {
	target *url.URL
	// excludes reports whether the user has forbidden a path, which is relative to the target.
	excludes func(path string) bool
	root     *node
	links    map[string]*link
	words    vocabulary
	// frame has the features of the first page, most of which every page has.
	frame map[string]bool
	// isFull is set once a link has been dropped for the limit on their number.
	isFull bool
}

// node is a step in the tree of an app's addresses.
type node struct {
	step
	parent   *node
	children []*node
	byStep   map[step]*node
	// links are those that end here.
	links []*link
	// places has each list in which a link through this node stood, and the outline of such a link's page, or nil.
	places map[place]*outline
	// isID and isSlug say what the word looks like.
	isID, isSlug bool
	signs        weightSigns
	// weight is how heavy its record looks beside the others of its slot.
	weight float64
}

func newSite(target *url.URL, excludes func(path string) bool) *site {
	return &site{target: target, excludes: excludes, root: &node{}, links: map[string]*link{}, words: newVocabulary()}
}

func (n *node) child(s step) *node {
	if n.byStep[s] == nil {
		if n.byStep == nil {
			n.byStep = map[step]*node{}
		}
		c := &node{step: s, parent: n, places: map[place]*outline{}}
		if s.key == "" && !harm.IsCommand(s.word) {
			c.isID = importer.IsIdentifier(s.word)
			c.isSlug = importer.IsSlug(s.word) || strings.ContainsAny(s.word, "0123456789")
		}
		n.byStep[s], n.children = c, append(n.children, c)
	}
	return n.byStep[s]
}

// holds reports whether another node is this one, or lies below it.
func (n *node) holds(other *node) bool {
	for other != nil && other != n {
		other = other.parent
	}
	return other != nil
}

// shown returns the visit of the node's own page with the fewest parameters, or nil.
func (n *node) shown() *visit {
	var best *link
	for _, l := range n.links {
		if l.isUsable() && l.visit != nil && (best == nil || len(l.options) < len(best.options)) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	return best.visit
}

// relative returns the escaped path of an address below the target, and false if it lies elsewhere.
func (s *site) relative(u *url.URL) (string, bool) {
	rest, isBelow := strings.CutPrefix(u.EscapedPath(), strings.TrimSuffix(s.target.EscapedPath(), "/"))
	isBelow = isBelow && (rest == "" || rest[0] == '/')
	return "/" + strings.TrimPrefix(rest, "/"), isBelow && workload.Origin(u) == workload.Origin(s.target)
}

// add notes an address that the page of a link names, and returns its link. from is nil for where the crawl starts.
// The result is nil for a static file, and for what lies outside the target or past the limits.
func (s *site) add(u *url.URL, from *link) *link {
	relative, isInside := s.relative(u)
	segments := strings.Split(relative[1:], "/")
	if !isInside || importer.IsAsset(u, "") || len(segments) > maxSegments || len(u.RequestURI()) > maxAddress {
		return nil
	}
	for i, segment := range segments {
		decoded, err := url.PathUnescape(segment)
		if err != nil || decoded == "." || decoded == ".." {
			return nil
		}
		segments[i] = decoded
	}
	query := parseQuery(u.RawQuery)
	if !isScript(segments) {
		query = withoutOwnRoute(query)
	}
	sorted := slices.Clone(query)
	slices.SortStableFunc(sorted, func(a, b harm.Parameter) int { return strings.Compare(a.Name, b.Name) })
	identity := cmp.Or(u.EscapedPath(), "/") + "?" + encodeQuery(sorted)
	if known := s.links[identity]; known != nil {
		return known
	}
	if len(s.links) == maxLinks {
		s.isFull = true
		return nil
	}
	l := &link{path: segments, query: query, from: from, order: len(s.links), node: s.root}
	l.url = &url.URL{Scheme: s.target.Scheme, Host: s.target.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: encodeQuery(query)}
	if from != nil {
		l.depth = from.depth + 1
	}
	var steps []step
	steps, l.options = stepsOf(segments, query)
	for _, step := range steps {
		l.node = l.node.child(step)
	}
	if len(l.node.links) == maxVariants {
		return nil
	}
	s.judge(l, relative)
	s.links[identity], l.node.links = l, append(l.node.links, l)
	return l
}

// judge notes what the address alone says against fetching a link.
func (s *site) judge(l *link, relative string) {
	l.doubt = cmp.Or(harm.Judge(l.signs()), l.judgeWithRecords(s.mayBeRecord))
	switch {
	case s.excludes(relative) || s.excludes("/"+strings.Join(l.path, "/")):
		l.refusal = "it is excluded"
	case l.isPrivate() && l.doubt.Harmful():
		l.refusal = "it may do harm: " + l.doubt.Reason()
	case l.isPrivate():
		l.refusal = "its address holds a token or an e-mail address"
	}
}

// mayBeRecord reports whether a word could name a record although no fold has shown it yet: it looks like a title, or
// follows a plural and is not the last, as in /posts/hello/archive.
func (s *site) mayBeRecord(_ int, n *node, isLast bool) bool {
	if n.parent == s.root {
		return false
	}
	return n.isSlug || !isLast && n.word != "" && draft.Noun(n.parent.word)+"s" == n.parent.word
}

// take adds all that the page of a link offers.
func (s *site) take(from *link, p *page) {
	if s.frame == nil && p.isHTML {
		s.frame = p.outline.features
	}
	isCopy := s.repeatsParent(from)
	for _, a := range p.anchors {
		s.takeAnchor(from, a, isCopy)
	}
	for _, f := range p.forms {
		s.words.lend(f)
		if l := s.add(f.address(), from); l != nil && l.form == nil {
			l.form = f
			l.doubtControl(f.control)
		}
	}
	s.words.count(p.texts)
	from.spread()
}

func (s *site) takeAnchor(from *link, a anchor, isCopy bool) {
	// A script sends this link with another method. A GET of the same address is a page only if a plain link says so.
	if harm.Judge(harm.Request{Control: harm.Control{Method: a.control.Method}}).Harmful() {
		return
	}
	if isCopy && strings.HasPrefix(a.url.Path, strings.TrimSuffix(from.url.Path, "/")+"/") {
		return
	}
	l := s.add(a.url, from)
	if l == nil {
		return
	}
	l.isLinked = true
	l.doubtControl(a.control)
	a.place.segments = len(l.path)
	if len(l.places) < maxPlaces && !slices.Contains(l.places, a.place) {
		l.places = append(l.places, a.place)
		l.spread()
	}
	weigh(l, from, a)
}

// repeatsParent reports whether a page is one more level of a tree, such as a folder in a folder. The levels below it
// would each look like a new route.
func (s *site) repeatsParent(l *link) bool {
	if l.from == nil || l.from.visit == nil || l.from.node == l.node || !l.from.node.holds(l.node) {
		return false
	}
	return s.likeness(l.visit.outline, l.from.visit.outline) >= sameTemplate
}

// doubtControl holds a link whose text or attributes show a sign of harm, unless it has already been seen to be a page.
func (l *link) doubtControl(control harm.Control) {
	if l.doubt.Harmful() || l.visit != nil {
		return
	}
	signs := l.signs()
	signs.Control = control
	l.doubt = harm.Judge(signs)
}

// spread tells the nodes on a link's way of the lists that it stood in, and of its page.
func (l *link) spread() {
	var shown *outline
	if l.hasContent() {
		shown = l.visit.outline
	}
	for n := l.node; n.parent != nil; n = n.parent {
		for _, p := range l.places {
			if n.places[p] == nil {
				n.places[p] = shown
			}
		}
	}
}
