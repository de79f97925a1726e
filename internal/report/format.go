// Package report renders results as text, JSON and the formats of other tools. It computes nothing, and
// whatever came from the user or the app reaches a terminal only as plain text.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/traces"
)

// JSON writes one document.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// Style says what a screen can show. The zero value suits a log: no colour, and no line cut short.
type Style struct {
	Width int
	Color bool
}

// page collects lines, and writes them at once.
type page struct {
	Style
	strings.Builder
}

// Codes of the terminal's Select Graphic Rendition.
const (
	plain = ""
	bold  = "1"
	faint = "2"
	red   = "31"
	green = "32"
)

// line adds one line, cut to the screen's width.
func (p *page) line(style, format string, args ...any) {
	text := Clean(fmt.Sprintf(format, args...))
	if p.Width > 0 {
		text = phrase.Clip(text, p.Width)
	}
	p.whole(style, text)
}

// whole adds a line that is of no use if cut, and so may wrap.
func (p *page) whole(style, text string) {
	text = Clean(text)
	if p.Color && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	p.WriteString(text + "\n")
}

func (p *page) gap() { p.WriteString("\n") }

// table adds rows with their columns aligned: to the right where align has an r.
func (p *page) table(align string, header bool, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i := range row {
			row[i] = Clean(row[i])
			widths[i] = max(widths[i], len([]rune(row[i])))
		}
	}
	for n, row := range rows {
		for i, cell := range row {
			if align[i] == 'r' {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			} else {
				row[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
		}
		style := plain
		if header && n == 0 {
			style = faint
		}
		p.line(style, "%s", strings.TrimRight(strings.Join(row, "  "), " "))
	}
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Clean makes text safe for one line of a terminal: control characters are spelt out.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return clean.String()
}

// Place is a method's file and line, without the module of a dependency.
func Place(m *traces.Method) string {
	file := m.File
	if _, versioned, ok := strings.Cut(file, "@v"); ok && strings.HasSuffix(file, ".go") {
		_, file, _ = strings.Cut(versioned, "/")
	}
	if m.Line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, m.Line)
}
