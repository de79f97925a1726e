package collection

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// use says how a variable stands in its text.
type use uint8

const (
	alone use = iota
	// quoted is a whole JSON string, which must stay one even if the value is a number.
	quoted
	// inName is a part of a word, as in user{{$timestamp}}, where it is there to make the word new.
	inName
)

func useAt(text string, start, end int) use {
	before, after := text[max(start-1, 0):start], text[end:min(end+1, len(text))]
	switch {
	case before == `"` && after == `"`:
		return quoted
	case strings.ContainsAny(strings.ToLower(before+after), "abcdefghijklmnopqrstuvwxyz_@") || before == "-" && start > 1 && text[start-2] > '9':
		return inName
	}
	return alone
}

// uuidStart lacks the twelve hex digits that a campaign's $unique adds.
const uuidStart = "00000000-0000-4000-8000-"

// fresh returns the mark of text that starts in one way, and ends in another on every send.
func (c *walker) fresh(name string, start *draft.Value) string {
	return c.sink.Vars.Generate(name, draft.Unique(start))
}

var numbers = regexp.MustCompile(`-?\d+`)

// dynamic returns text for a value that the client makes up on each send, such as $guid or $random.email. A write
// gets a new one each time too, since apps refuse duplicates. A read gets values that may find something.
func (c *walker) dynamic(expression string, how use) string {
	name, arguments, _ := strings.Cut(strings.NewReplacer("(", " ", ".", "_").Replace(expression[1:]), " ")
	kind := strings.NewReplacer("random", "", "_", "").Replace(strings.ToLower(name))
	vars := c.sink.Vars
	number := dynamicNumber(kind, numbers.FindAllString(arguments, 2))
	switch {
	case kind == "guid" || kind == "uuid":
		return c.fresh(name, draft.Text(uuidStart))
	case strings.HasSuffix(kind, "email"):
		return c.fresh(name, draft.Text("user")) + "@example.com"
	case strings.HasSuffix(kind, "url"):
		return "https://example.com/" + c.fresh(name, draft.Text("p"))
	case number != nil && how == inName && c.writes:
		return c.fresh(name, draft.Text(""))
	case number != nil && how == quoted:
		return vars.Generate(name, asText(number))
	case number != nil:
		return vars.Generate(name, number)
	case strings.Contains(kind, "date") || kind == "isotimestamp":
		return vars.Generate(name, draft.Formatted("date-time"))
	case dynamicTexts[kind] != nil:
		return vars.Generate(name, dynamicTexts[kind])
	}
	text := draft.String(1, 20)
	if strings.HasPrefix(kind, "lorem") && !strings.Contains(kind, "word") && !strings.Contains(kind, "slug") {
		text.Max = 2000
	}
	text.Alphabet = "abcdefghijklmnopqrstuvwxyz"
	if c.writes {
		return c.fresh(name, text)
	}
	return vars.Generate(name, text)
}

// dynamicTexts are the kinds whose values have a form, or come from a short list.
var dynamicTexts = map[string]*draft.Value{
	"ip": draft.Formatted("ipv4"), "ipv6": draft.Formatted("ipv6"), "domainname": draft.Formatted("hostname"),
	"countrycode": draft.Text("US"), "currencycode": draft.Text("USD"), "locale": draft.Text("en"), "hexcolor": draft.Text("#336699"),
	"semver": draft.Text("1.0.0"), "phonenumber": draft.Text("202-555-0100"),
}

// dynamicNumber returns the values of a kind that is a number or a boolean, or nil. ends are its arguments.
func dynamicNumber(kind string, ends []string) *draft.Value {
	switch kind {
	case "int", "integer":
		if len(ends) < 2 {
			return draft.Integers(0, 1000)
		}
		// Too large a number reads as the largest, and the upper end is not included.
		lo, _ := strconv.ParseInt(ends[0], 10, 53)
		hi, _ := strconv.ParseInt(ends[1], 10, 53)
		return draft.Integers(lo, hi-1)
	case "timestamp":
		return draft.Integers(1_600_000_000, 1_900_000_000)
	case "price", "float":
		return draft.Decimals(0, 1000)
	case "latitude":
		return draft.Decimals(-90, 90)
	case "longitude":
		return draft.Decimals(-180, 180)
	case "boolean":
		return draft.Booleans()
	}
	return nil
}

// asText returns the ends of a range, or the members of a choice, as strings.
func asText(v *draft.Value) *draft.Value {
	var texts []*draft.Value
	for _, alternative := range v.Alternatives() {
		for text := range strings.SplitSeq(alternative.Text, "..") {
			texts = append(texts, draft.Text(text))
		}
	}
	return draft.Choice(texts...)
}
