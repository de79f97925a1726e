package locate

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/source"
)

const (
	// An excerpt has so many lines before and after its own: enough for the loop around a call, or for a short body.
	linesBefore, linesAfter = 3, 4
	// longestLine is what is kept of a line, in characters. Minified code has far longer ones.
	longestLine = 200
	tab         = "    "
)

var (
	// operators makes a plain assignment, of the same length, of the others that can stand between a name and its secret.
	operators = strings.NewReplacer(":=", " =", "===", "  =", "==", " =", "!=", " =")
	// closing matches a line that only ends a block.
	closing = regexp.MustCompile(`^(end|[)\]};,]+)$`)
	// placeholder matches one of a statement or of a format.
	placeholder = regexp.MustCompile(`^(\?|\$\d+|%[sdvq])$`)
)

// addExcerpt gives a line its text, and those around it, if the agent can read them.
func (a App) addExcerpt(ctx context.Context, code *result.Code) {
	from := max(1, code.Line-linesBefore)
	if code.Role == result.CodeFunction {
		from = code.Line
	}
	lines := a.read(ctx, code.File, from, linesBefore+1+linesAfter)
	if code.Line-from >= len(lines) {
		return
	}
	code.Source = strings.TrimSpace(lines[code.Line-from])
	indent := source.Indent(lines[code.Line-from])
	for _, line := range lines {
		if line != "" {
			indent = min(indent, source.Indent(line))
		}
	}
	for i, line := range lines {
		code.Excerpt = append(code.Excerpt, result.SourceLine{Line: from + i, Text: line[min(indent, len(line)):]})
	}
}

// Text returns that of one line. It is empty if the agent cannot read it, or if it says nothing, as where code is generated.
func (a App) Text(ctx context.Context, file string, line int) string {
	return closing.ReplaceAllString(strings.TrimSpace(strings.Join(a.read(ctx, file, line, 1), "")), "")
}

func (a App) read(ctx context.Context, file string, from, count int) []string {
	if a.Agent == nil {
		return nil
	}
	lines, _ := a.Agent.SourceLines(ctx, file, from, count) // A line is of use without its text.
	for i, line := range lines {
		line = strings.ToValidUTF8(strings.TrimPrefix(line, "\ufeff"), "\ufffd")
		lines[i] = a.mask(strings.TrimRight(strings.ReplaceAll(line, "\t", tab), " \r"))
	}
	return lines
}

// mask hides the campaign's secrets, those that their look gives away, and a quoted value that its name does.
// What follows such a name without quotes is code, as in token = params[:token].
func (a App) mask(line string) string {
	line = a.Redact(line)
	literals := slices.DeleteFunc(secret.Find(operators.Replace(line)), func(s secret.Span) bool {
		return !isQuoted(line, s.Start) || placeholder.MatchString(line[s.Start:s.End])
	})
	return phrase.Clip(secret.Replace(line, literals, func(secret.Span) string { return secret.Hidden }), longestLine)
}

// isQuoted reports whether a place in a line lies within a string.
func isQuoted(line string, at int) bool {
	var open rune
	for _, r := range line[:at] {
		switch {
		case r == open:
			open = 0
		case open == 0 && strings.ContainsRune("\"'`", r):
			open = r
		}
	}
	return open != 0
}
