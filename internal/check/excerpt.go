package check

import (
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/workload"
)

const shownRunes = 160

// excerpt returns the start of a response as one line, or nothing if it is not text.
func excerpt(response workload.Response, redact func(string) string) string {
	return shorten(phrase.OneLine(measure.Text(response, redact)))
}

func shorten(text string) string { return phrase.Clip(text, shownRunes) }
