package hint

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// sureLead is followed by a list, however that is written.
	sureLead = regexp.MustCompile(`(?i)\b(?:(?:one|any) of(?: (?:the following|these)(?: \w+)?)?|choose from|accepted for enum class|` +
		`(?:allowed|valid|possible|supported|accepted|available|permitted|acceptable|sortable)(?: \w+)? ` +
		`(?:values|options|choices|fields|keys|types|columns|attributes|properties|orders|formats|sorts)(?: for \S+)?(?: are| include)?)\b[ \t]*[:=]?|` +
		`\b(?:allowed|permitted|supported|accepted|valid|choices|options|values|enum)[ \t]*:`)
	// weakLead is followed by a list only if that looks like one: "expected 'a'" is one, and "expected string" is not.
	weakLead = regexp.MustCompile(`(?i)\b(?:(?:must|should|can|may) (?:only )?(?:be|match)(?: within| in| either)?|expected|either|use)\b[ \t]*:?`)

	quotedItem = regexp.MustCompile("^(?:\"((?:[^\"\\\\\\n]|\\\\.)*)\"|'([^'\\n]*)'|`([^`\\n]*)`)")
	bareItem   = regexp.MustCompile(`^:?([-+]?[\pL\d_](?:[\pL\d_.:/+-]*[\pL\d_])?)`)
	aside      = regexp.MustCompile(`^ *\([^()]*\)`)
	separator  = regexp.MustCompile(`^\s*(?:,\s*(?:(?:or|and)\s+)?|\|\s*|(?:or|and)\s+)`)
	listEnd    = regexp.MustCompile(`^[ \t]*(?:$|[.;\])}\r\n]|(?:but|got|not)\b)`)
	bullet     = regexp.MustCompile(`^\s*[-*•] +`)
	// alternatives is a pattern that only lists words, as Bean Validation quotes it.
	alternatives = regexp.MustCompile(`^\^?\(?(?:\?:)?([\w.-]+(?:\|[\w.-]+)+)\)?\$?$`)
)

// list is the values at the start of a text.
type list struct {
	items []string
	// isQuoted says that the items stand in quotes, and isPlain that nothing else could be meant: they stand in brackets, or an "or" joins them.
	isQuoted, isPlain bool
}

// listed returns the values of the first list that a text introduces.
func listed(text string) []string {
	for _, lead := range []*regexp.Regexp{sureLead, weakLead} {
		for _, at := range lead.FindAllStringIndex(text, -1) {
			l := scanList(text[at[1]:])
			if len(l.items) == 1 && alternatives.MatchString(l.items[0]) {
				return strings.Split(alternatives.FindStringSubmatch(l.items[0])[1], "|")
			}
			if l.items != nil && (lead == sureLead || l.isQuoted || l.isPlain) {
				return l.items
			}
		}
	}
	return nil
}

func scanList(text string) (l list) {
	if first, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(first) == "" && bullet.MatchString(rest) {
		return scanBullets(rest)
	}
	text = strings.TrimSpace(text)
	inBrackets := strings.IndexAny(text, "[({") == 0
	if inBrackets {
		text = strings.TrimSpace(text[1:])
	}
	for isOr := false; len(l.items) < maxValues; {
		value, rest, isQuoted := scanItem(text)
		if rest == text || (l.isQuoted && !isQuoted) {
			break
		}
		rest = rest[len(aside.FindString(rest)):]
		between := separator.FindString(rest)
		if inBrackets && between == "" && strings.HasPrefix(rest, " ") { // as Go prints a slice
			between = " "
		}
		if !isQuoted && between == "" && !listEnd.MatchString(rest) {
			break // a word that starts the next clause
		}
		l.items, l.isQuoted, l.isPlain = append(l.items, value), isQuoted, inBrackets || isOr
		if between == "" {
			break
		}
		text, isOr = rest[len(between):], strings.Contains(between, "or") || strings.Contains(between, "|")
	}
	return l
}

// scanBullets takes the first word of each item of a Markdown list.
func scanBullets(text string) list {
	l := list{isPlain: true}
	for line := range strings.Lines(text) {
		start := bullet.FindString(line)
		if start == "" {
			break
		}
		value, _, _ := scanItem(strings.TrimLeft(line[len(start):], "*"))
		l.items = append(l.items, value)
	}
	return l
}

// scanItem returns the value at the start of a text, and the rest. That is all of it if there is no value.
func scanItem(text string) (value, rest string, isQuoted bool) {
	if groups := quotedItem.FindStringSubmatch(text); groups != nil {
		value = groups[1] + groups[2] + groups[3]
		if unquoted, err := strconv.Unquote(groups[0]); err == nil && text[0] == '"' {
			value = unquoted
		}
		return value, text[len(groups[0]):], true
	}
	if groups := bareItem.FindStringSubmatch(text); groups != nil {
		return groups[1], text[len(groups[0]):], false
	}
	return "", text, false
}
