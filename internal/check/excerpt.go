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
	// readBytes of a response are searched for secrets. Only their start is shown, so a secret that the end cuts in two is not.
	readBytes = 64 << 10
)

var markup = regexp.MustCompile(`(?is)<script.*?(?:</script>|$)|<style.*?(?:</style>|$)|<[^>]*(?:>|$)`)

// excerpt returns the start of a response as one line, or nothing if it is not text.
func excerpt(response workload.Response, redact func(string) string) string {
	body := response.Body[:min(len(response.Body), readBytes)]
	kind := http.DetectContentType(body)
	if !strings.HasPrefix(kind, "text/") {
		return ""
	}
	text := redact(string(body))
	if !strings.HasPrefix(kind, "text/plain") {
		text = markup.ReplaceAllString(text, " ")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return shorten(strings.Join(words, " "))
}

func shorten(text string) string { return phrase.Clip(text, shownRunes) }
