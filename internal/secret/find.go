package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Span is a secret within longer text, from byte Start to before End.
type Span struct {
	Start, End int
	// Name is what the text calls the secret, or its kind, such as "password". It is empty for a bare token.
	Name string
}

// Merge puts spans in order, and joins those that overlap. Of two with the same extent, the earlier gives its name.
func Merge(spans []Span) []Span {
	spans = slices.Clone(spans)
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var merged []Span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start < merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Find returns, in order, the credentials in text: those known by their look, card numbers, the passwords of URLs and
// commands, the token of a link that shares or resets something, and the values that follow a name for which Is holds.
func Find(text string) []Span {
	return Merge(slices.Concat(findAssigned(text), FindByLook(text), findPasswords(text), findRandom(text, false)))
}

// FindTokens returns what Find does, and the random words for which IsToken holds under the name or the segment before them.
func FindTokens(text string) []Span { return Merge(append(Find(text), findRandom(text, true)...)) }

// FindByLook returns only the credentials and card numbers that need no name to be known. It suits text whose names
// mean something else, such as source code.
func FindByLook(text string) (spans []Span) {
	if len(text) < minOpaque {
		return nil
	}
	for _, m := range looks.FindAllStringIndex(text, -1) {
		spans = append(spans, Span{m[0], m[1], ""})
	}
	for _, m := range introduced.FindAllStringSubmatchIndex(text, -1) {
		if start, end := group(m); !IsOrdinary(text[start:end]) {
			spans = append(spans, Span{start, end, ""})
		}
	}
	for _, m := range card.FindAllStringIndex(text, -1) {
		// Digits after a point are a fraction, or the end of a range.
		if !strings.HasSuffix(text[:m[0]], ".") && passesLuhn(text[m[0]:m[1]]) {
			spans = append(spans, Span{m[0], m[1], "card_number"})
		}
	}
	return Merge(spans)
}

// group returns the bounds of the one group of a match that took part in it.
func group(match []int) (start, end int) {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return match[i], match[i+1]
		}
	}
	return match[1], match[1]
}

var (
	// password matches that of a URL, of Go's MySQL address, and of the commands that take one without naming it.
	password = regexp.MustCompile(`://[^\s/:@"']*:([^\s/"']+)@|\w:([^\s:/@"']+)@(?:tcp|unix)\(|` +
		`\s(?:-u|--user)[\s=]*["']?[^\s:]+:([^\s"']+)|\b(?:mysql|mariadb)[^\n|;&]*?\s-p["']?([^\s"']+)|` +
		`\b(?:redis-cli[^\n|;&]*?\s-a|(?:sshpass|mongo)[^\n|;&]*?\s-p)\s+["']?([^\s"']+)`)
	// loneUser is the user of a URL without a password, which is where some services take a token.
	loneUser = regexp.MustCompile(`://([^\s/:@"']+):?@`)
	// reference starts a variable of a campaign, a shell or GraphQL, a slot, or what has been masked already.
	reference = regexp.MustCompile(`^(?:\$[{(]|\$[A-Za-z_]+\W*$|\\?\{|\*\*\*)`)
)

func findPasswords(text string) (spans []Span) {
	if !strings.ContainsAny(text, "@ ") {
		return nil
	}
	for _, m := range password.FindAllStringSubmatchIndex(text, -1) {
		if start, end := group(m); !reference.MatchString(text[start:end]) {
			spans = append(spans, Span{start, end, "password"})
		}
	}
	for _, m := range loneUser.FindAllStringSubmatchIndex(text, -1) {
		if Opaque(text[m[2]:m[3]]) {
			spans = append(spans, Span{m[2], m[3], ""})
		}
	}
	return spans
}

var (
	// assignment is a name that a value follows: name=, name%3D, "name":, user[name]=, :name =>, --name or <name>.
	assignment = regexp.MustCompile(`(?i)(?:%3F|%26|%5B)?([\w.-]+)(?:\]|%5D)?(?:(?:\\?["'])?\s*(?:=>|=|:)\s*|%3D)|--([\w-]+)\s+|<([\w:.-]+)(?:\s[^<>]*)?>`)
	// assigned is the value after it: in escaped, double or single quotes, or bare. Text that was cut may lack the last quote.
	assigned = regexp.MustCompile(`^(?:\\"(.*?)\\"|"((?:[^"\\]|\\.)*)"?|'([^']*)'|(?i:(?:bearer|basic|token) +)?([^\s"'&;,<>=\[][^\s"'&;,<>]*))`)
	element  = regexp.MustCompile(`^(?s:<!\[CDATA\[(.*?)\]\]>|\s*([^<]*[^<\s]))`)
)

// maxDoubtful bounds how far a value is read under a name that may be ordinary, so that the time stays linear.
const maxDoubtful = 2048

func findAssigned(text string) (spans []Span) {
	if !strings.ContainsAny(text, "=:-<%") {
		return nil
	}
	done := 0
	for _, m := range assignment.FindAllStringSubmatchIndex(text, -1) {
		from, to := group(m)
		if from < done || strings.HasSuffix(text[:from], "${") {
			continue
		}
		s := strengthOf(text[from:to])
		if s == ordinary {
			continue
		}
		rest, pattern := text[m[1]:], assigned
		if s != certain {
			rest = rest[:min(len(rest), maxDoubtful)]
		}
		if text[m[0]] == '<' {
			pattern = element
		}
		start, end := valueIn(rest, pattern)
		span := Span{m[1] + start, m[1] + end, text[from:to]}
		if value := rest[start:end]; s.covers(value) && !reference.MatchString(value) && !isProse(text, from, span) {
			spans, done = append(spans, span), span.End
		}
	}
	return spans
}

// valueIn returns the bounds of the value at the start of text, without the brackets that close after a bare one.
func valueIn(text string, pattern *regexp.Regexp) (start, end int) {
	m := pattern.FindStringSubmatchIndex(text)
	if m == nil {
		return 0, 0
	}
	start, end = group(m)
	if end == m[1] && !strings.ContainsAny(text[start:end], "({[") {
		end = start + len(strings.TrimRight(text[start:end], ")}]"))
	}
	return start, end
}

// isProse reports whether a bare word after a colon continues a sentence or names a type, as in "invalid token: expired"
// and "$token: String!". In a header or in YAML, the name and the word have a line or a pair of quotes to themselves.
func isProse(text string, name int, value Span) bool {
	between := strings.TrimSpace(text[name+len(value.Name) : value.Start])
	if between != ":" || !IsOrdinary(strings.TrimRight(text[value.Start:value.End], "!)")) {
		return false
	}
	before, after := strings.TrimRight(text[:name], " \t"), text[value.End:]
	startsLine := before == "" || strings.ContainsAny(before[len(before)-1:], "\n'\"#->")
	endsLine := after == "" || strings.ContainsAny(after[:1], "\r\n'\"")
	return !startsLine || !endsLine
}

var (
	longWord = regexp.MustCompile(`(?:%[[:xdigit:]]{2})?([\w+-]{12,}={0,2})`)
	// label is the name of a value, or the segment of a path, that ends a text.
	label = regexp.MustCompile(`([\w-]+)(?:(\\?/|%2[Ff])|\]?\\?["']?\s*[=:]\s*\[?\\?["']?)$`)
)

// labelReach is how far before a value its name is looked for.
const labelReach = 64

// nameBefore returns the name of the word that starts at i, or "".
func nameBefore(text string, i int, word string) string {
	m := label.FindStringSubmatch(text[max(0, i-labelReach):i])
	switch {
	case m == nil:
		return ""
	case m[2] != "":
		return InPath(m[1], word)
	}
	return m[1]
}

// maxShortID is the length of a UUID in base 57, the longest of the ids that have no form of their own.
const maxShortID = 22

// InPath returns the name under which to judge a segment of a path, given the one before it. What follows a collection
// such as posts is an id, unless it is longer than ids are.
func InPath(before, segment string) string {
	if strings.HasSuffix(before, "s") && !Named(before) && len(segment) <= maxShortID {
		return before + "_id"
	}
	return before
}

// findRandom returns the random words of text that are tokens. Without all, it keeps to the links that grant access.
func findRandom(text string, all bool) (spans []Span) {
	for _, m := range longWord.FindAllStringSubmatchIndex(text, -1) {
		word, inPath := text[m[2]:m[3]], strings.HasSuffix(text[:m[2]], "/")
		isHost := strings.HasSuffix(text[:m[2]], "://")
		if isHost || (!all && !inPath) || !Opaque(word) {
			continue
		}
		name := nameBefore(text, m[2], word)
		if grantsAccess(name) || Named(name) || (all && IsToken(name, word)) {
			spans = append(spans, Span{m[2], m[3], ""})
		}
	}
	return spans
}
