package report

import (
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// SlowText writes a finding's slow request by the pattern of its text. It is empty if the finding has none.
func SlowText(f result.Finding) string {
	if f.Text == nil {
		return ""
	}
	return fmt.Sprintf("%s with %s = %s", f.Endpoint, f.Text.Parameter, f.Text.Pattern)
}

// TextRemarks says what a slow text would cost at a size that was not sent, and whether the app caches it. It may be empty.
func TextRemarks(f result.Finding) string {
	if f.Text == nil {
		return ""
	}
	var sentences []string
	if p := f.Text.Projection; p != nil {
		sentences = append(sentences, fmt.Sprintf("Projected, not measured: %s repeats (%s) would take about %s.", phrase.Number(p.Repeats), phrase.Bytes(int64(p.Length)), phrase.MS(p.MS)))
	}
	if f.Text.Cached {
		sentences = append(sentences, "The app is quick on a text that it has seen, so change the number of repeats each time that you send it.")
	}
	return strings.Join(sentences, " ")
}
