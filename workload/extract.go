package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// Response is what the app replied.
type Response struct {
	Status int
	Header map[string][]string
	Body   []byte
	// Cut says that Body is only the start of a longer one.
	Cut bool
}

// Rule says where in a response to look. Set one of JSONPath, Key, Header, Cookie and
// CSS, or none for the whole body. Regex narrows what that finds to its first group.
type Rule struct {
	JSONPath, Header, Cookie string
	// Key lists, apart by spaces, the keys that may name a record in a response of unknown form.
	Key string
	// After names a collection, such as notes. Of a value such as notes/7 it keeps 7. It takes the place of Regex.
	After string
	// CSS selects elements. Their attribute Attr is taken, or else their text.
	CSS, Attr string
	Regex     string
	// Decode undoes the percent-escapes of what is found, as a script does before it sends a cookie back in a header.
	Decode bool
	// Optional says that a response in which it finds nothing is not empty for that.
	Optional bool
	// Status, if not zero, is the status that a response must have.
	Status int
}

// Extractor finds values in responses.
type Extractor struct {
	rule    Rule
	path    *jsonpath.Path
	css     cascadia.Selector
	pattern *regexp.Regexp
}

// NewExtractor compiles a rule.
func NewExtractor(rule Rule) (*Extractor, error) {
	if rule.After != "" {
		rule.Regex = segmentAfter(rule.After)
	}
	x := &Extractor{rule: rule}
	var err error
	if rule.JSONPath != "" {
		if x.path, err = jsonpath.Parse(rule.JSONPath); err != nil {
			return nil, fmt.Errorf("%q is no JSONPath: %w", rule.JSONPath, err)
		}
	}
	if rule.CSS != "" {
		if x.css, err = cascadia.Compile(rule.CSS); err != nil {
			return nil, fmt.Errorf("%q is no CSS selector: %w", rule.CSS, err)
		}
	}
	if rule.Regex != "" {
		if x.pattern, err = regexp.Compile(rule.Regex); err != nil {
			return nil, err
		}
	}
	return x, nil
}

// item is one value found in a response.
type item struct {
	value any
	// at is its place in a JSON body, and nil elsewhere.
	at spec.NormalizedPath
	// rule found it, if that is not the rule of its Save.
	rule *Rule
	// weights are those of the record that holds it, if a request picks by weight.
	weights weights
}

// reading is a response with its body, parsed when first needed.
type reading struct {
	Response
	json   any
	parsed bool
	raw    *string
	html   *goquery.Document
	// envelope is nil until it is needed.
	envelope []match
	// weighs says that the items need their weights.
	weighs bool
}

// decoded returns the body as JSON, or nil if it is none. Numbers keep all their digits.
func (a *reading) decoded() any {
	if !a.parsed {
		a.parsed = true
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(a.Body, []byte("\ufeff"))))
		decoder.UseNumber()
		if decoder.Decode(&a.json) != nil {
			a.json = nil
		}
	}
	return a.json
}

// document returns the text of the body's first JSON value, or "" if it has none.
func (a *reading) document() string {
	if a.raw == nil {
		var raw json.RawMessage
		_ = json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(a.Body, []byte("\ufeff")))).Decode(&raw) // an error leaves it empty
		a.raw = new(string(raw))
	}
	return *a.raw
}

// extract returns the values that x finds, up to the most that can be picked.
func (x *Extractor) extract(a *reading) []item {
	var items []item
	for _, found := range x.locate(a) {
		items = append(items, x.narrow(found)...)
	}
	if x.rule.Key != "" && items == nil {
		items = x.location(a)
	}
	items = items[:min(len(items), maxPick+1)]
	if x.rule.Decode {
		for i, found := range items {
			if decoded, err := url.PathUnescape(text(found.value)); err == nil {
				items[i].value = decoded
			}
		}
	}
	return items
}

// narrow returns the matches of the pattern in a value. A value in JSON stays one value, in its place.
func (x *Extractor) narrow(found item) (items []item) {
	whole := text(found.value)
	if x.pattern == nil || (x.rule.After != "" && !strings.Contains(whole, x.rule.After+"/")) {
		return []item{found}
	}
	most := maxPick + 1
	if found.at != nil {
		most = 1
	}
	for _, groups := range x.pattern.FindAllStringSubmatch(whole, most) {
		found.value = groups[min(1, len(groups)-1)]
		if x.rule.After != "" && found.value == "" {
			found.value = whole
		}
		items = append(items, found)
	}
	return items
}

func (x *Extractor) locate(a *reading) []item {
	var items []item
	switch {
	case x.path != nil:
		for found := range selectJSON(x.path, a.document()) {
			items = append(items, found.item(a.weighs))
			if len(items) > maxPick {
				break
			}
		}
	case x.rule.Key != "":
		items = x.identifiers(a)
	case x.rule.Header != "":
		for _, value := range http.Header(a.Header).Values(x.rule.Header) {
			items = append(items, item{value: value})
		}
	case x.rule.Cookie != "":
		if value, found := cookieValue(a.Header, x.rule.Cookie); found {
			items = []item{{value: value}}
		}
	case x.css != nil:
		items = x.selectElements(a)
	default:
		items = []item{{value: string(a.Body)}}
	}
	return items
}

func (x *Extractor) selectElements(a *reading) (items []item) {
	if a.html == nil {
		var err error
		if a.html, err = goquery.NewDocumentFromReader(bytes.NewReader(a.Body)); err != nil {
			return nil
		}
	}
	for _, element := range a.html.FindMatcher(x.css).EachIter() {
		if x.rule.Attr == "" {
			items = append(items, item{value: strings.TrimSpace(element.Text())})
		} else if value, ok := element.Attr(x.rule.Attr); ok {
			items = append(items, item{value: value})
		}
	}
	return items
}

// holds reports whether x finds anything but an empty array or object.
func (x *Extractor) holds(a *reading) bool {
	if x.path != nil && x.pattern == nil {
		for found := range selectJSON(x.path, a.document()) {
			if !found.isHollow() {
				return true
			}
		}
		return false
	}
	for _, found := range x.extract(a) {
		if !isHollow(found.value) {
			return true
		}
	}
	return false
}

func isHollow(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return false
}

// nesting counts the arrays that the item lies in.
func (found item) nesting() (arrays int) {
	for _, step := range found.at {
		if _, ok := step.(spec.Index); ok {
			arrays++
		}
	}
	return arrays
}

// kinship counts the array elements that two places both lie in.
func kinship(a, b spec.NormalizedPath) int {
	shared := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if _, ok := a[i].(spec.Index); ok {
			shared++
		}
	}
	return shared
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// jqPath writes a place as a jq filter.
func jqPath(at spec.NormalizedPath) string {
	var filter strings.Builder
	for _, step := range at {
		switch s := step.(type) {
		case spec.Index:
			filter.WriteString("[" + strconv.Itoa(int(s)) + "]")
		case spec.Name:
			if identifier.MatchString(string(s)) {
				filter.WriteString("." + string(s))
			} else {
				filter.WriteString("[" + string(appendJSON(nil, string(s))) + "]")
			}
		}
	}
	return "." + strings.TrimPrefix(filter.String(), ".")
}
