package crawl

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

// link is an address on the target that the crawl has seen.
type link struct {
	url *url.URL
	// path has the decoded segments below the target's base path, and query the parameters that may change the page.
	path  []string
	query []harm.Parameter
	// node is the end of its steps in the site's tree, and options are the parameters that are not among those steps.
	node    *node
	options []harm.Parameter
	// depth is the least number of links that lead to it, and order its position among all links.
	depth, order int
	// places are the lists and menus of pages in which it stood.
	places []place
	// from is the link on whose page it was first seen, or nil.
	from *link
	// form is the form that sends it, or nil. The link then has the values that a visitor would send first.
	form *form
	// isLinked is set if a plain link has the address too.
	isLinked bool
	// doubt is set if it may do harm, and is therefore never fetched.
	doubt harm.Verdict
	// judgedSlots is the number of slots that its route had when it was last judged.
	judgedSlots int
	// refusal says why it is neither fetched nor written, if that is so.
	refusal string
	// visit is nil until it has been fetched.
	visit *visit
}

// endsLogin is the refusal of a link that may be a logout under another name. It holds for the link's whole route.
const endsLogin = "the login was lost after it"

// visit is what came of fetching a link.
type visit struct {
	took time.Duration
	size int
	// failure says why it gave no content. A time-out is none, since a slow page is what gaprof looks for.
	failure  string
	timedOut bool
	// outline is nil unless the response was a page that could be read.
	outline *outline
	// text is a hash of all that the page says outside its menus.
	text uint64
}

func (l *link) isUsable() bool {
	return !l.doubt.Harmful() && l.refusal == "" && (l.visit == nil || l.visit.failure == "")
}

func (l *link) isOpen() bool { return l.isUsable() && l.visit == nil }

func (l *link) hasContent() bool { return l.isUsable() && l.visit != nil && !l.visit.timedOut }

// isEntrance reports whether the crawl started at the link, or was redirected there from where it started.
func (l *link) isEntrance() bool {
	return l.from == nil || l.from.visit.outline == nil && l.from.isEntrance()
}

func (l *link) signs() harm.Request { return harm.Request{Path: l.path, Parameters: l.query} }

// judgeWithRecords judges the address with some of its steps taken for records. A verb is a command after a record,
// as in /wiki/Home/rename, and the harm package knows only ids for records.
func (l *link) judgeWithRecords(isRecord func(i int, n *node, isLast bool) bool) harm.Verdict {
	var nodes []*node
	for n := l.node; n.parent != nil; n = n.parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	signs := harm.Request{Path: slices.Clone(l.path), Parameters: l.query}
	for i := range signs.Path {
		if isRecord(i, nodes[i], i == len(l.path)-1) {
			signs.Path[i] = harm.Record
		}
	}
	if slices.Equal(signs.Path, l.path) {
		return harm.Verdict{}
	}
	return harm.Judge(signs)
}

// kind returns what links of one route have in common if they differ only in their ids.
func (l *link) kind() string {
	var parts []string
	for _, p := range l.options {
		if draft.IsID(p.Name) || importer.IsIdentifier(p.Value) {
			p.Value = ""
		}
		parts = append(parts, p.Name+"="+p.Value)
	}
	slices.Sort(parts)
	return strings.Join(parts, "&")
}

// isPrivate reports whether the address holds a token or an e-mail address, which no campaign may store.
func (l *link) isPrivate() bool {
	for i, segment := range l.path {
		before := ""
		if i > 0 {
			before = l.path[i-1]
		}
		if secret.HasEmail(segment) || secret.Opaque(segment) && secret.IsPrivate(secret.InPath(before, segment), segment) {
			return true
		}
	}
	return slices.ContainsFunc(l.query, func(p harm.Parameter) bool { return p.Value != "" && secret.IsPrivate(p.Name, p.Value) })
}

// parseQuery returns the parameters of a query in their order, but for those that change nothing.
func parseQuery(encoded string) (query []harm.Parameter) {
	for pair := range strings.SplitSeq(encoded, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if p := (harm.Parameter{Name: draft.Unescape(name), Value: draft.Unescape(value)}); p.Name != "" && !changesNothing(p) {
			query = append(query, p)
		}
	}
	return query
}

func encodeQuery(query []harm.Parameter) string {
	pairs := make([]string, len(query))
	for i, p := range query {
		pairs[i] = url.QueryEscape(p.Name) + "=" + url.QueryEscape(p.Value)
	}
	return strings.Join(pairs, "&")
}

// idleName matches the parameters that are meant for the browser, for a cache or for analytics.
var idleName = regexp.MustCompile(`(?i)^(utf8|_|_snowman|_ga|utm_\w+|fbclid|gclid|nocache|cachebust\w*|_changelist_filters)$`)

func changesNothing(p harm.Parameter) bool { return idleName.MatchString(p.Name) || harm.IsWayBack(p) }

// withoutOwnRoute drops the controller and the action that a framework has copied into a link whose path says the same.
func withoutOwnRoute(query []harm.Parameter) []harm.Parameter {
	if !slices.ContainsFunc(query, func(p harm.Parameter) bool { return p.Name == "controller" }) {
		return query
	}
	return slices.DeleteFunc(query, func(p harm.Parameter) bool {
		return p.Name == "controller" || p.Name == "action" && (p.Value == "show" || p.Value == "index")
	})
}
