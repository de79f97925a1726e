package crawl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/words"
)

// route is the links that differ only in their records and their options.
type route struct {
	parts []part
	// links are in the order in which they were seen.
	links []*link
	// usable are those that may be fetched, and have not failed.
	usable []*link
}

func newRoute(parts []part, links []*link) *route {
	slices.SortFunc(links, func(a, b *link) int { return a.order - b.order })
	r := &route{parts: parts, links: links}
	slots := r.slots()
	isLogout := slices.ContainsFunc(links, func(l *link) bool { return l.refusal == endsLogin })
	for _, l := range links {
		if isLogout {
			l.refusal = endsLogin
		}
		if l.judgedSlots != slots {
			l.judgedSlots = slots
			l.doubt = cmp.Or(l.doubt, l.judgeWithRecords(func(i int, n *node, _ bool) bool { return parts[i].isSlot && !n.isID }))
		}
	}
	doubted := r.doubtedKinds()
	for _, l := range links {
		if l.isUsable() && (len(doubted) == 0 || !doubted[l.kind()]) {
			r.usable = append(r.usable, l)
		}
	}
	return r
}

// doubtedKinds returns the kinds of link that may do harm. An icon without a text does the same as its neighbour that
// says "Delete". But a plain link to a record may have any title, and a kind that has given content is a page.
func (r *route) doubtedKinds() map[string]bool {
	kinds := map[string]bool{}
	for _, l := range r.links {
		mayBeTitle := l.doubt.Sign == harm.LabelWord && r.endsInRecord() && len(l.options) == 0
		if l.doubt.Sign > harm.TitleWord && !mayBeTitle {
			kinds[l.kind()] = true
		}
	}
	for _, l := range r.links {
		if len(kinds) > 0 && l.hasContent() {
			delete(kinds, l.kind())
		}
	}
	return kinds
}

// last returns the last part, but for a slash at the end.
func (r *route) last() part {
	i := len(r.parts) - 1
	if i > 0 && r.parts[i] == (part{}) {
		i--
	}
	return r.parts[i]
}

func (r *route) endsInRecord() bool { return r.last().isSlot }

func (r *route) slots() (count int) {
	for _, p := range r.parts {
		if p.isSlot {
			count++
		}
	}
	return count
}

// records returns the nodes in a link's slots, in their order.
func (r *route) records(l *link) (nodes []*node) {
	n := l.node
	for _, p := range slices.Backward(r.parts) {
		if p.isSlot {
			nodes = append(nodes, n)
		}
		n = n.parent
	}
	slices.Reverse(nodes)
	return nodes
}

func (r *route) weight(l *link) (sum float64) {
	n := l.node
	for _, p := range slices.Backward(r.parts) {
		if p.isSlot {
			sum += n.weight
		}
		n = n.parent
	}
	return sum
}

// byWeight returns one link for each record, the plainest, with the heaviest record first.
func (r *route) byWeight(links []*link) []*link {
	at := map[*node]int{}
	var plainest []*link
	for _, l := range links {
		switch i, isKnown := at[l.node]; {
		case !isKnown:
			at[l.node], plainest = len(plainest), append(plainest, l)
		case len(l.options) < len(plainest[i].options):
			plainest[i] = l
		}
	}
	slices.SortStableFunc(plainest, func(a, b *link) int { return cmp.Compare(r.weight(b), r.weight(a)) })
	return plainest
}

// visited returns the links that have been fetched, whatever came of it.
func (r *route) visited() []*link {
	return slices.DeleteFunc(slices.Clone(r.links), func(l *link) bool { return l.visit == nil })
}

// works reports whether the app has accepted a link of the route.
func (r *route) works() bool {
	return slices.ContainsFunc(r.usable, func(l *link) bool { return l.visit != nil })
}

var (
	// blankForms name the pages that only hold an empty form. They show no data, and some apps store a draft for each.
	blankForms = draft.NewVocabulary("new add create copy clone duplicate import upload register signup")
	// credentials name the pages that show or change one. Some apps make a key when its page is first seen.
	credentials   = draft.NewVocabulary("password apikey key token secret")
	secondFactors = draft.NewVocabulary("twofa twofactor 2fa totp otp mfa")
	// newRecords name an empty form wherever they stand in a path.
	newRecords = draft.NewVocabulary("new upload")
	// tables are the formats in which an app exports data, and documents those of files, prints and feeds.
	tables    = draft.NewVocabulary("csv tsv xls xlsx ods json xml")
	documents = draft.NewVocabulary("pdf zip gz tgz tar bz2 xz bundle atom rss ics txt png svg jpg doc docx odt epub diff patch")
)

// feedSegments serve a file or a feed in place of the page whose path follows.
var feedSegments = draft.NewVocabulary("raw rss atom download")

func isFileFormat(format string) bool { return tables[format] || documents[format] }

// hasSegment reports whether one of the route's fixed parts is a single word of a vocabulary.
func (r *route) hasSegment(v draft.Vocabulary) bool {
	return slices.ContainsFunc(r.parts, func(p part) bool { return v[strings.Join(words.Split(p.word), "")] })
}

// uselessness says why a route is not worth a request, or returns "". isPage has the patterns of the routes without a format.
func (r *route) uselessness(isPage map[string]bool) string {
	switch format := r.format(); {
	case documents[format], format == "html" && isPage[r.pattern(false)], r.hasSegment(feedSegments):
		return "a file, a print or a feed"
	case credentials.Ends(r.last().word), r.hasSegment(secondFactors):
		return "a page for credentials"
	case blankForms.Ends(r.last().word), r.hasSegment(newRecords):
		return "an empty form"
	}
	return ""
}

// format returns the format that the route asks for by its extension or its parameter, or "".
func (r *route) format() (format string) {
	for _, p := range r.parts {
		if p.key == "format" {
			return strings.ToLower(p.word)
		} else if p.key == "" && p != (part{}) {
			format = strings.ToLower(strings.TrimPrefix(p.suffix, "."))
		}
	}
	return format
}

// pattern returns the route as text, with * for each slot. Without the format, it is the same for a page and its exports.
func (r *route) pattern(withFormat bool) string {
	var b strings.Builder
	for _, p := range r.parts {
		if p.isSlot {
			p.word = "*"
		}
		if !withFormat {
			p.suffix = ""
		}
		switch {
		case p.key == "":
			b.WriteString("/" + p.word + p.suffix)
		case withFormat || p.key != "format":
			b.WriteString(" " + p.key + "=" + p.word)
		}
	}
	return b.String()
}

// name returns the route for a message.
func (r *route) name() string { return secret.Mask(r.pattern(true)) }

// sortRoutes parts the routes that are pages from the exports of those, and from those that are not worth a request.
func sortRoutes(routes []*route) (pages, exports []*route, others map[*route]string) {
	isPage := map[string]bool{}
	for _, r := range routes {
		if r.format() == "" {
			isPage[r.pattern(false)] = true
		}
	}
	others = map[*route]string{}
	for _, r := range routes {
		switch reason := r.uselessness(isPage); {
		case len(r.usable) == 0:
			pages = append(pages, r) // its links say why it is not sent
		case reason != "":
			others[r] = reason
		case tables[r.format()] && isPage[r.pattern(false)]:
			exports = append(exports, r)
		default:
			pages = append(pages, r)
		}
	}
	return pages, exports, others
}
