package check

import (
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/workload"
)

const (
	shownRunes = 160
	// readBytes of an answer are searched for secrets. Only their start is shown, so a secret that the end cuts in two is not.
	readBytes = 64 << 10
)

const secretWords = `pass|secret|token|jwt|csrf|xsrf|session|key|authorization|cookie|credential|signature`

var (
	secretWord = regexp.MustCompile(`(?i)` + secretWords)
	// secretField is the value after such a word, in JSON or a query.
	secretField = regexp.MustCompile(`(?i)((?:` + secretWords + `)[\w-]*(?:"\s*:\s*|=))("(?:[^"\\]|\\.)*"?|[^\s&,;"{\[}]+)`)
	longWord    = regexp.MustCompile(`[\w+%=.~-]{20,}`)
	markup      = regexp.MustCompile(`(?is)<script.*?(?:</script>|$)|<style.*?(?:</style>|$)|<[^>]*(?:>|$)`)
)

// excerpt returns the start of an answer as one line, or nothing if it is not text.
func excerpt(answer workload.Answer, redact func(string) string) string {
	body := answer.Body[:min(len(answer.Body), readBytes)]
	kind := http.DetectContentType(body)
	if !strings.HasPrefix(kind, "text/") {
		return ""
	}
	text := redact(string(body))
	if !strings.HasPrefix(kind, "text/plain") {
		text = markup.ReplaceAllString(text, " ")
	}
	words := strings.FieldsFunc(mask(text), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return shorten(strings.Join(words, " "))
}

// mask hides what looks like a secret, for those that the app made and gaprof was never told of.
func mask(text string) string {
	text = secretField.ReplaceAllString(text, "$1***")
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word, "0123456789") {
			return "***"
		}
		return word
	})
}

func shorten(text string) string { return phrase.Clip(text, shownRunes) }
