package sqlhook

import (
	"slices"
	"unicode/utf8"
)

const (
	// maxText bounds the length of a statement's text, in bytes.
	maxText  = 4096
	ellipsis = "..."
)

// Dialect says how a database reads quotes and comments.
type Dialect uint8

// The dialects. Unknown hides what any of the others would.
const (
	Unknown Dialect = iota
	Postgres
	MySQL
	SQLite
)

// DialectOf recognises a database by its name in lower case, such as "postgresql", or by the type of its driver, such as "*pq.Driver".
func DialectOf(name string) Dialect {
	has := func(part string) bool { return find(name, 0, part) >= 0 }
	switch {
	case has("mysql"), has("mariadb"):
		return MySQL
	case has("sqlite"):
		return SQLite
	case has("postgres"), has("cockroach"), has("*pq."), has("*stdlib."), has("pgx"), has("pgdriver"):
		return Postgres
	}
	return Unknown
}

// Normalize returns the text of a statement without its values, so that one query
// always has one text: literals and numbered placeholders become ?, comments
// go, and IN lists, arrays and the rows of VALUES shrink to their first element.
func Normalize(query string, dialect Dialect) string {
	lexemes := split(query, dialect)
	if dialect == SQLite || dialect == Unknown {
		hideQuotedStrings(lexemes)
	}
	lexemes = collapse(lexemes)
	text := make([]byte, 0, min(len(query), maxText))
	for i, l := range lexemes {
		if l.spaced && i > 0 {
			text = append(text, ' ')
		}
		text = append(text, l.text...)
		if len(text) > maxText {
			end := maxText - len(ellipsis)
			for end > 0 && !utf8.RuneStart(text[end]) {
				end--
			}
			return string(text[:end]) + ellipsis
		}
	}
	return string(text)
}

// split lexes a statement. Except in SQLite, whether \' ends a string
// depends on the database and its settings, and the wrong guess would show the
// inside of strings. So both readings are tried, and unless they agree or exactly one
// is valid, the text ends at the string in doubt.
func split(query string, dialect Dialect) []lexeme {
	standard := lexer{src: query, dialect: dialect}
	standard.run()
	if standard.doubt == 0 || dialect == SQLite {
		return standard.out
	}
	escaped := lexer{src: query, dialect: dialect, backslashes: true}
	escaped.run()
	switch {
	case !standard.broken && (escaped.broken || slices.Equal(standard.out, escaped.out)):
		return standard.out
	case standard.broken && !escaped.broken:
		return escaped.out
	}
	return append(standard.out[:standard.doubt], lexeme{ellipsis, true})
}

// collapse shortens the lists whose length depends on the data, in place.
func collapse(in []lexeme) []lexeme {
	out := in[:0]
	for i := 0; i < len(in); {
		word := in[i].text
		out = append(out, in[i])
		i++
		switch {
		case i == len(in):
		case is(word, "values") && in[i].text == "(":
			first := elementEnd(in, i)
			rest := skipElements(in, first, func(row []lexeme) bool { return row[0].text == "(" })
			// Move the first row up to what follows the last, so that lists inside it are still seen.
			i = rest - copy(in[rest-(first-i):rest], in[i:first])
		case is(word, "in") && in[i].text == "(", is(word, "array") && in[i].text == "[":
			first := elementEnd(in, i+1)
			if first == i+1 || !isConstant(in[i+1:first]) {
				break
			}
			if rest := skipElements(in, first, isConstant); rest < len(in) && isCloser(in[rest].text) {
				out = append(out, in[i:first]...)
				i = rest
			}
		}
	}
	return out
}

// elementEnd returns the end of the list element at i: a bracketed group or one lexeme, with any casts.
func elementEnd(in []lexeme, i int) int {
	for depth := 0; i < len(in); {
		if text := in[i].text; text == "(" || text == "[" {
			depth++
		} else if isCloser(text) {
			depth--
		}
		if depth < 0 {
			return i
		}
		i++
		if depth == 0 {
			break
		}
	}
	for i+2 < len(in) && in[i].text == ":" && in[i+1].text == ":" {
		i += 3
	}
	return i
}

// skipElements returns the end of the run of accepted elements that follow i, each after a comma.
func skipElements(in []lexeme, i int, accept func([]lexeme) bool) int {
	for i+1 < len(in) && in[i].text == "," {
		end := elementEnd(in, i+1)
		if end == i+1 || !accept(in[i+1:end]) {
			break
		}
		i = end
	}
	return i
}

// isConstant reports whether an element consists of values alone.
func isConstant(element []lexeme) bool {
	for i, l := range element {
		cast := i > 0 && element[i-1].text == ":"
		if !cast && !is(l.text, "null") && find("?(),:", 0, l.text) < 0 {
			return false
		}
	}
	return true
}

func isCloser(text string) bool { return text == ")" || text == "]" }
