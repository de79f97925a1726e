package workload

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/theory/jsonpath/spec"
	"github.com/tidwall/gjson"

	"github.com/gaprof/gaprof/internal/words"
)

// Cursor is the value of a field that asks for the next page. It is taken afresh from the response to the latest
// earlier request to the same endpoint, so it neither expires nor is stored. Without one, the field is left out.
type Cursor struct {
	// From says where that response holds it. Nil looks in the usual places.
	From *Extractor
}

// cursor is a Cursor in its place.
type cursor struct {
	Cursor
	key string
	// given is the parameter that says whether the field is sent, or -1 if it always is.
	given int
}

// absent is the value of a field that is left out after all.
type absent struct{}

// previousPage stands in a source for the name of the cursor. No saved name can look like it.
const previousPage = "<page>"

// maxPagingDepth is how deep a cursor lies in a response at most, as in $.data.search.pageInfo.endCursor.
const maxPagingDepth = 4

func (v Cursor) compile(c *compiler) node {
	own := cursor{v, c.key[strings.LastIndexByte(c.key, '.')+1:], -1}
	if c.parent >= 0 && c.endpoint.Parameters[c.parent].Optional() {
		own.given = c.parent
	}
	if c.endpoint.cursor != nil {
		c.fault = "it has more than one cursor"
	}
	c.endpoint.cursor = &own
	c.grow(savedBytes)
	return (*renderer).cursor
}

func (r *renderer) cursor() any {
	j, ok := r.visit.sources[r.step].from[previousPage]
	if !ok || r.visit.steps[j].next.value == nil {
		return absent{}
	}
	found := r.visit.steps[j].next
	if r.mode == wire {
		return found.value
	}
	save := Save{Name: "cursor", From: &Extractor{rule: *found.rule}}
	if r.mode == shown && !save.isPrivate(found) {
		return found.value
	}
	capture := Capture{Variable: stepVariable(save.Name, j), Rule: *found.rule}
	if found.at != nil {
		capture.Filter = jqPath(found.at)
	}
	r.notes.capture(j, capture)
	return r.secret(capture.Variable, found.value, uriProbe)
}

// HasCursor reports whether the endpoint can ask for a next page.
func (e *Endpoint) HasCursor() bool { return e.cursor != nil }

// NextPages returns an endpoint that asks for the later pages of e, by a key of the query. It has none of e's optional fields.
func (e *Endpoint) NextPages(key string) (*Endpoint, error) {
	d := e.Definition
	d.Name, d.Save = d.Name+" (next page)", nil
	d.Query = slices.DeleteFunc(slices.Clone(d.Query), func(f Field) bool { return f.Optional || f.Key == key })
	d.Query = append(d.Query, Field{Key: key, Value: Cursor{}})
	return Compile(d)
}

// continues reports whether a request asks for the page after an earlier one.
func (e *Endpoint) continues(values []int64) bool {
	c := e.cursor
	return c != nil && (c.given < 0 || (values[c.given] == 1 && e.Active(values, c.given)))
}

// firstPage returns a request without its cursor.
func (e *Endpoint) firstPage(r Request) Request {
	if e.cursor.given < 0 {
		return r
	}
	return r.With(e.cursor.given, 0)
}

// latest returns the index of the last request to an endpoint, or -1.
func (s Sequence) latest(endpoint int) int {
	for i, r := range slices.Backward(s) {
		if r.Endpoint == endpoint {
			return i
		}
	}
	return -1
}

// lacksPage reports whether a request continues a list that the earlier ones have not asked for with the same values.
// Many apps refuse a cursor that was made for another filter or order.
func (w Workload) lacksPage(earlier Sequence, r Request) bool {
	e := w[r.Endpoint]
	if !e.continues(r.Values) {
		return false
	}
	i := earlier.latest(r.Endpoint)
	return i < 0 || !slices.Equal(e.firstPage(earlier[i]).Values, e.firstPage(r).Values)
}

// isContinued reports whether a later step takes its cursor from step i.
func (v *Visit) isContinued(i int) bool {
	return slices.ContainsFunc(v.sources[i+1:], func(s source) bool {
		j, ok := s.from[previousPage]
		return ok && j == i
	})
}

// find returns the cursor that a response gives for the next page, with the rule that found it. Its value is nil if there is none.
func (c *cursor) find(a *reading) item {
	if c.From != nil {
		return firstFilled(c.From, a)
	}
	inLink := `[?&]` + regexp.QuoteMeta(url.QueryEscape(c.key)) + `=([^&#>\s]+)`
	var rules []Rule
	for _, link := range nextLinks(a) {
		link.rule.Regex, link.rule.Decode = inLink+link.rule.Regex, true
		rules = append(rules, link.rule)
	}
	// A field that says "next" comes before one such as "cursor", which may only repeat the request's.
	for _, saysNext := range []bool{true, false} {
		isWanted := func(name string) bool {
			return words.IsNextCursor(name) && strings.Contains(strings.ToLower(name), "next") == saysNext
		}
		for _, m := range envelope(a) {
			if isWanted(m.name()) && !isLink(m.node.Str) && (m.node.Type == gjson.String || m.node.Type == gjson.Number) {
				rules = append(rules, Rule{JSONPath: m.at.String()})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(a.Header)) {
			if isWanted(name) {
				rules = append(rules, Rule{Header: name})
			}
		}
	}
	if slices.Contains(words.Split(c.key), "after") { // as in starting_after, which takes the last record's id
		rules = append(rules, Rule{JSONPath: "$[-1].id"}, Rule{JSONPath: "$.*[-1].id"})
	}
	for _, rule := range rules {
		if x, err := NewExtractor(rule); err == nil {
			if found := firstFilled(x, a); found.value != nil {
				return found
			}
		}
	}
	return item{}
}

// firstFilled returns the first value that an extractor finds, unless that is empty, as on the last page.
func firstFilled(x *Extractor, a *reading) item {
	items := x.extract(a)
	if len(items) == 0 || text(items[0].value) == "" {
		return item{}
	}
	items[0].rule = cmp.Or(items[0].rule, &x.rule)
	return items[0]
}

// nextLink is the address of the next page. The rule's Regex is what must follow a match within that address.
type nextLink struct {
	address string
	rule    Rule
}

// relNext is the end of a Link header's entry for the next page (RFC 8288).
const relNext = `[^>]*>[^<]*\brel="?next\b`

var nextInHeader = regexp.MustCompile(`<([^>]*)` + relNext)

func nextLinks(a *reading) (links []nextLink) {
	for _, m := range envelope(a) {
		name := m.name()
		if name == "href" && len(m.at) > 1 { // as in HAL's _links.next.href
			name = match{at: m.at[:len(m.at)-1]}.name()
		}
		if words.IsNextLink(name) && isLink(m.node.Str) {
			links = append(links, nextLink{m.node.Str, Rule{JSONPath: m.at.String()}})
		}
	}
	for _, value := range http.Header(a.Header).Values("Link") {
		if groups := nextInHeader.FindStringSubmatch(value); groups != nil {
			links = append(links, nextLink{groups[1], Rule{Header: "Link", Regex: relNext}})
		}
	}
	return links
}

func isLink(value string) bool { return strings.Contains(value, "?") && strings.Contains(value, "=") }

// NextLink returns the address that a response gives for the next page of its list, or "".
func NextLink(response Response) string {
	if links := nextLinks(&reading{Response: response}); len(links) > 0 {
		return links[0].address
	}
	return ""
}

// envelope returns the scalars of a JSON body that lie in no array, the shallowest first.
func envelope(a *reading) []match {
	if a.envelope != nil {
		return a.envelope
	}
	a.envelope = []match{}
	level := []match{{node: gjson.Parse(a.document())}}
	for range maxPagingDepth {
		level = below(slices.DeleteFunc(level, func(m match) bool { return !m.node.IsObject() }))
		for _, m := range level {
			if m.node.Type != gjson.JSON {
				a.envelope = append(a.envelope, m)
			}
		}
	}
	return a.envelope
}

// name returns the key under which a match stands, or "" in an array.
func (m match) name() string {
	name, _ := m.at[len(m.at)-1].(spec.Name)
	return string(name)
}
