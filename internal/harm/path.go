package harm

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// A record is a number, perhaps before its title, or a UUID or a hash.
	recordPattern = regexp.MustCompile(`^(\d+(-[\pL\d-]*)?|[[:xdigit:]-]{16,})$`)
	yearPattern   = regexp.MustCompile(`^(19|20)\d\d(-\d\d){0,2}$`)
	// extensions name a script or a format. Any other ending may be a verb, as in user.delete.
	extensions = newSet(`.php .asp .aspx .ashx .jsp .do .action .cgi .pl .cfm .htm .html .json .xml .csv .js .txt`)
)

func isRecord(text string) bool {
	mayBe := text != "" && (text[0] <= '9' || len(text) >= 16)
	return text == Record || isDigits(text) || mayBe && recordPattern.MatchString(text) || isRandom(text)
}

// isRandom reports whether text is a token, in which a verb would be chance. Names seldom hold three numbers, or
// more than a few words of one or two letters.
func isRandom(text string) bool {
	const shortest, mostNumbers, mostShortWords = 8, 2, 3
	if len(text) < shortest || strings.ContainsAny(text, " /:;") {
		return false
	}
	numbers := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	short := slices.DeleteFunc(split(text), func(word string) bool { return len(word) > 2 })
	return len(numbers) > mostNumbers && !strings.ContainsAny(text, "-_.") || len(short) > mostShortWords
}

func isYear(text string) bool { return len(text) >= 4 && yearPattern.MatchString(text) }

func stem(segment string) string {
	if extension := path.Ext(segment); extensions[strings.ToLower(extension)] {
		return strings.TrimSuffix(segment, extension)
	}
	return segment
}

// recordAt reports whether the path has a record at an index. The number in /api/2 is a version.
func recordAt(segments []string, i int) bool {
	return i >= 0 && i < len(segments) && isRecord(stem(segments[i])) && (i == 0 || segments[i-1] != "api")
}

// position is what stands around a segment.
type position struct {
	context
	// afterRecord and beforeRecord say that a record is its neighbour.
	afterRecord, beforeRecord bool
	// beforeValue is set if the path ends in one more word, as /theme/set/dark does.
	beforeValue bool
	// final is set if only records follow it, and alone if it is the whole path.
	final, alone bool
}

func (p position) hasRecord() bool { return p.afterRecord || p.beforeRecord || p.queryRecord }

func judgePath(segments []string, about context) Verdict {
	segments = slices.DeleteFunc(slices.Clone(segments), func(segment string) bool { return segment == "" })
	if slices.ContainsFunc(segments, holdsURL) {
		return Verdict{FetchesURL, "its path"}
	}
	final := len(segments) - 1
	for recordAt(segments, final) {
		final--
	}
	inManual := false
	for i, segment := range segments {
		if recordAt(segments, i) {
			continue
		}
		words := phrase(stem(segment))
		// Under /docs a lone verb may still be a command, since a doc is also a kind of record.
		explains := manuals.hasSingular(last(words)) || inManual && len(words) > 1
		inManual = inManual || explains
		if explains && !about.queryRecord && !about.pathRecord {
			continue
		}
		at := position{
			context: about, final: i == final, alone: len(segments) == 1, afterRecord: recordAt(segments, i-1),
			// The year in /archive/2024 is no record.
			beforeRecord: recordAt(segments, i+1) && (!isYear(segments[i+1]) || last(words) != "archive"),
		}
		at.beforeValue = i == final-1 && !reports.hasSingular(segments[final])
		at.afterRecord = at.afterRecord || strings.HasPrefix(segment, Record) || strings.Contains(segment, ":")
		if verb := commandIn(words, at); verb != "" {
			return Verdict{PathWord, verb}
		}
	}
	return Verdict{}
}

// commandIn returns the verb that makes a command of a segment's words, or "".
func commandIn(words []string, at position) string {
	if len(words) == 0 || isProse(words) {
		return ""
	}
	for i, word := range words {
		c := classOf(word)
		switch {
		case c == noVerb, i > 0 && isQuestion(words):
		case c == destructive:
			return word
		case at.titledRead:
		case len(words) == 1 && countsAlone(c, at), len(words) > 1 && countsInPhrase(words, i, at):
			return word
		}
	}
	return ""
}

// isQuestion reports whether words ask about a verb, as can-delete and listCancelReasons do.
func isQuestion(words []string) bool {
	return readingVerbs[words[0]] && classOf(last(words)) != destructive && !slices.Contains(words, "and") ||
		words[0] == "can" || words[0] == "is"
}

// isProse reports whether words are the title of an article. One that starts with a verb must be longer to pass,
// since delete-the-old-orders could be a route.
func isProse(words []string) bool {
	const shortest, shortestAfterVerb = 4, 6
	isLongEnough := len(words) >= shortestAfterVerb || len(words) >= shortest && classOf(words[0]) == noVerb
	return isLongEnough && slices.ContainsFunc(words, func(word string) bool { return proseWords[word] })
}

func countsAlone(c class, at position) bool {
	switch c {
	case state, thing:
		return at.final && at.afterRecord
	case place:
		return at.final && at.hasRecord()
	case form:
		return at.final && (at.hasRecord() || at.arguments) || at.beforeValue
	case noun:
		return at.final && (at.hasRecord() || !at.alone)
	}
	return true
}

// countsInPhrase reports whether the verb at an index of several words is a command.
func countsInPhrase(words []string, i int, at position) bool {
	c, isLast := classOf(words[i]), i == len(words)-1
	switch {
	case c == state: // read-all
		return !isLast && words[i+1] == "all" && i == 0 && at.final && !at.alone
	case !isLast && c != form && (objects.hasSingular(words[i+1]) || classOf(words[i+1]) >= command): // close-account, run-cron
		return true
	case isLast && objects.hasSingular(words[i-1]) && c >= noun: // account-close
		return true
	case c == form: // update-status?id=7
		return (i == 0 || isLast) && countsAlone(form, at)
	case c == thing, reports.hasSingular(last(words)):
		return false
	}
	return (i == 0 || isLast) && at.final && at.hasRecord()
}
