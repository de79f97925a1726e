// Package phrase writes numbers and names for people, so that a
// figure reads the same in a sentence, a table and a chart.
package phrase

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/gaprof/gaprof/traces"
)

var english = message.NewPrinter(language.English)

// Sprintf is fmt's, with commas between thousands.
func Sprintf(format string, args ...any) string { return english.Sprintf(format, args...) }

// Number writes a number with commas between thousands.
func Number(n any) string { return english.Sprint(n) }

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Sprintf("%d %s", n, noun)
}

// List names the first five of some things, and counts the rest.
func List(names []string) string {
	const shown = 5
	if len(names) > shown {
		return Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// MS writes milliseconds to about three digits.
func MS(value float64) string {
	switch {
	case value >= 1000:
		return fmt.Sprintf("%.1f s", value/1000)
	case value >= 10:
		return fmt.Sprintf("%.0f ms", value)
	}
	return fmt.Sprintf("%.1f ms", value)
}

// Bytes writes an amount of memory to three digits.
func Bytes(n int64) string {
	size := float64(n)
	for _, unit := range []string{"B", "kB", "MB"} {
		if max(size, -size) < 999.5 {
			return fmt.Sprintf("%.3g %s", size, unit)
		}
		size /= 1000
	}
	return fmt.Sprintf("%.3g GB", size)
}

// Method leaves out the directories of a Go method's package. Other names, such as a span's, stay whole.
func Method(m *traces.Method) string {
	if !strings.HasSuffix(m.File, ".go") {
		return m.Name
	}
	head, _, _ := strings.Cut(m.Name, "(")
	head, _, _ = strings.Cut(head, "[")
	return m.Name[strings.LastIndex(head, "/")+1:]
}

// OneLine returns text with one space in place of each run of white space and control characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }), " ")
}

// Clip cuts text to so many characters, of which the last is then an ellipsis.
func Clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(0, width-1)]) + "…"
	}
	return text
}
