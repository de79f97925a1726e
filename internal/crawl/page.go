package crawl

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// maxPageBytes is how much of a response is read. The links in the rest of a longer page are not seen.
const maxPageBytes = 4 << 20

// page is what a response offers to a crawl.
type page struct {
	isHTML  bool
	anchors []anchor
	forms   []*form
	// texts are its runs of text outside the menus.
	texts   []string
	outline *outline
}

// anchor is a link as it stands on one page.
type anchor struct {
	url     *url.URL
	control harm.Control
	place   place
	// count is the number of things that the text beside it speaks of, or 0.
	count int
}

// place is where on a page a link stands. The links of one list share it.
type place struct {
	trail string
	// segments is the length of the links' paths.
	segments int
	inMenu   bool
}

// outline is the structure of a page without its data, by which pages of one template are recognised.
type outline struct {
	features map[string]bool
	// columns are the headings of its first table.
	columns string
}

// readPage returns what an HTML or JSON response offers, and nil for any other.
func readPage(address *url.URL, mediaType string, body []byte) (*page, error) {
	switch {
	case strings.Contains(mediaType, "json"):
		doc, err := tree.JSON(body)
		if err != nil {
			return nil, fmt.Errorf("its JSON cannot be parsed: %w", err)
		}
		p := &page{outline: &outline{features: map[string]bool{}}}
		p.readJSON(address, doc, "$")
		return p, nil
	case strings.Contains(mediaType, "html"):
		doc, err := parseHTML(mediaType, body)
		if err != nil {
			return nil, fmt.Errorf("its HTML cannot be parsed: %w", err)
		}
		return readHTML(address, doc), nil
	}
	return nil, nil
}

func parseHTML(mediaType string, body []byte) (*goquery.Document, error) {
	if len(body) == 0 {
		return nil, errors.New("it is empty")
	}
	text, err := charset.NewReader(bytes.NewReader(body), mediaType)
	if err != nil {
		return nil, err
	}
	return goquery.NewDocumentFromReader(text)
}

// resolve returns the address that a reference on a page stands for, or nil.
func resolve(base *url.URL, reference string) *url.URL {
	reference = strings.TrimSpace(reference)
	u, err := base.Parse(reference)
	if isTemplate := strings.ContainsAny(reference, "{}<>"); err != nil || isTemplate {
		return nil
	}
	return u
}

// baseOf returns the address at which a page's relative links start.
func baseOf(address *url.URL, doc *goquery.Document) *url.URL {
	if base := resolve(address, doc.Find("base[href]").AttrOr("href", "")); base != nil {
		return base
	}
	return address
}

// linkAttributes hold the address of a page, or of a part of one that a script loads with a GET.
var linkAttributes = []struct{ selector, attribute string }{
	{"a[href]:not([download]), area[href], link[rel=next], link[rel=service-desc]", "href"},
	{"iframe[src], frame[src], turbo-frame[src], include-fragment[src]", "src"},
	{"[hx-get]", "hx-get"},
	{"[data-hx-get]", "data-hx-get"},
}

// leavesPage reports whether a reference is more than a place on the same page. A fragment such as #/orders is a route.
func leavesPage(reference string) bool {
	return reference != "" && (reference[0] != '#' || strings.HasPrefix(strings.TrimLeft(reference, "#!"), "/"))
}

func readHTML(address *url.URL, doc *goquery.Document) *page {
	p := &page{isHTML: true, outline: &outline{features: map[string]bool{}}}
	base := baseOf(address, doc)
	for _, kind := range linkAttributes {
		for _, element := range doc.Find(kind.selector).EachIter() {
			reference := element.AttrOr(kind.attribute, "")
			if u := resolve(base, reference); u != nil && leavesPage(reference) {
				p.anchors = append(p.anchors, anchor{url: u, control: harm.ControlOf(element), place: placeOf(element.Nodes[0]), count: countOf(element, u)})
			}
		}
	}
	for _, element := range doc.Find("form").EachIter() {
		if f := readForm(address, base, element); f != nil {
			p.forms = append(p.forms, f)
		}
	}
	p.outline.columns = withoutDigits(strings.Join(strings.Fields(doc.Find("thead").First().Text()), " "))
	for _, body := range doc.Find("body").Nodes {
		p.readStructure(body, false)
	}
	return p
}

// readStructure notes the features and the texts of an element and all within it.
func (p *page) readStructure(n *html.Node, inMenu bool) {
	if n.Type == html.TextNode && !inMenu {
		p.texts = append(p.texts, n.Data)
	}
	if n.Type != html.ElementNode || n.Data == "script" || n.Data == "style" || n.Data == "svg" || n.Data == "option" {
		return
	}
	p.outline.features[n.Parent.Data+">"+label(n)+" "+withoutDigits(attribute(n, "id")+" "+attribute(n, "name"))] = true
	inMenu = inMenu || isMenu(n)
	for child := range n.ChildNodes() {
		p.readStructure(child, inMenu)
	}
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, text)
}

// label returns an element's tag and its first class. Later classes more often give a state, such as selected.
func label(n *html.Node) string {
	class, _, _ := strings.Cut(strings.TrimSpace(attribute(n, "class")), " ")
	return n.Data + "." + withoutDigits(class)
}

var (
	menuTags = draft.NewVocabulary("nav aside footer")
	menuName = regexp.MustCompile(`(?i)(^|[\s_-])(nav|navbar|navigation|menu|menubar|tabs|tablist|sidebar|breadcrumbs?|toolbar|dropdown|footer)($|\s)`)
)

func isMenu(n *html.Node) bool {
	switch {
	case n.Data == "body" || n.Data == "html": // their classes say which menus the page has
		return false
	case menuTags[n.Data], attribute(n, "id") == "header", attribute(n, "role") == "banner":
		return true
	}
	return menuName.MatchString(attribute(n, "id") + " " + attribute(n, "class") + " " + attribute(n, "role"))
}

// placeOf names a link's place by the tags above it. Classes are left out, since those of a list's rows often differ.
func placeOf(n *html.Node) (at place) {
	var trail strings.Builder
	for above := range n.Ancestors() {
		if above.Type == html.ElementNode {
			trail.WriteString(above.Data + "<")
			at.inMenu = at.inMenu || isMenu(above)
		}
	}
	at.trail = trail.String()
	return at
}

var (
	// counted matches "(150)" and "150 comments".
	counted   = regexp.MustCompile(`\((\d{1,7})\)|(?:^|\s)(\d{1,7}) (\pL+s)\b`)
	timeUnits = draft.NewVocabulary("seconds secs minutes mins hours days weeks months years")
)

// countOf returns the number of things that a link to an address speaks of. A number that is all of its text, beside
// an icon, is such a count unless it is the record's id or the number of a page.
func countOf(element *goquery.Selection, u *url.URL) int {
	text := strings.TrimSpace(element.Text())
	if count, err := strconv.Atoi(text); err == nil && u.RawQuery == "" && !strings.Contains(u.Path, text) && element.Children().Length() > 0 {
		return max(count, 0)
	}
	return countBeside(element.Nodes[0])
}

// countBeside returns the largest count in a link's text, or in the short text of the element around it.
func countBeside(n *html.Node) (largest int) {
	const maxNodes = 12 // more than that is a whole list, or prose
	var text strings.Builder
	nodes := 0
	for inner := range n.Parent.Descendants() {
		nodes++
		if nodes > maxNodes {
			return 0
		}
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data + " ")
		}
	}
	for _, m := range counted.FindAllStringSubmatch(strings.Join(strings.Fields(text.String()), " "), -1) {
		if count, err := strconv.Atoi(m[1] + m[2]); err == nil && !timeUnits[strings.ToLower(m[3])] {
			largest = max(largest, count)
		}
	}
	return largest
}

// readJSON takes the addresses in a JSON value for links, as an API with hypermedia means them.
func (p *page) readJSON(base *url.URL, n *tree.Node, trail string) {
	p.outline.features[trail] = true
	for key, item := range n.Pairs() {
		inner := trail + "." + withoutDigits(key)
		text := item.Str()
		// A path alone is a link only under a name that says so. Elsewhere it may be that of a file.
		isLink := strings.HasPrefix(text, "http") || strings.HasPrefix(text, "/") && linkKeys.Ends(key)
		if u := resolve(base, text); isLink && u != nil {
			p.anchors = append(p.anchors, anchor{url: u, place: place{trail: inner}, control: harm.Control{Method: n.Get("method").Str()}})
		} else {
			p.readJSON(base, item, inner)
		}
	}
	if n.Is(tree.List) {
		for _, item := range n.Items {
			p.readJSON(base, item, trail+"[]")
		}
	} else if n.Is(tree.String) {
		p.texts = append(p.texts, n.Text)
	}
}

var linkKeys = draft.NewVocabulary("href url uri link self next prev previous first last related")
