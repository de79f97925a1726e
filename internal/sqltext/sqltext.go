// Package sqltext reads the outline of an SQL statement in any dialect: its verb, table and clauses.
// It is no parser, and removes no values: package sqlhook does that, before a text is stored or shown.
package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// Token is a word, a quoted name, a literal, a placeholder or one other character.
type Token struct {
	Text string
	// Depth counts the parentheses around it. A parenthesis has the depth of what is outside.
	Depth int
	// Spaced says that blanks or a comment came before it.
	Spaced bool
}

// Tokens is a statement, or a part of one.
type Tokens []Token

var tokenPattern = regexp.MustCompile(`(?s)(\s+|--[^\n]*|/\*.*?\*/)|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`[^`]*`" + `|[?$@]?[\pL\pN_][\pL\pN_$]*|::|.`)

// Split leaves out comments, and a final semicolon.
func Split(statement string) Tokens {
	var tokens Tokens
	depth, spaced := 0, false
	for _, at := range tokenPattern.FindAllStringSubmatchIndex(statement, -1) {
		if isBlank := at[2] >= 0; isBlank {
			spaced = true
			continue
		}
		text := statement[at[0]:at[1]]
		if text == ")" {
			depth--
		}
		tokens = append(tokens, Token{text, depth, spaced})
		if text == "(" {
			depth++
		}
		spaced = false
	}
	if tokens.At(len(tokens) - 1).Is(";") {
		return tokens[:len(tokens)-1]
	}
	return tokens
}

// Is reports whether the token is one of these keywords or signs, in any letter case.
func (t Token) Is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.Text, word) })
}

// Name returns a name without its quotes, and any other token as it is.
func (t Token) Name() string {
	if len(t.Text) < 2 || (t.Text[0] != '"' && t.Text[0] != '`') {
		return t.Text
	}
	return strings.ReplaceAll(t.Text[1:len(t.Text)-1], `""`, `"`)
}

// At returns an empty token beyond either end.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Has reports whether one of the words occurs at any depth.
func (ts Tokens) Has(words ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return t.Is(words...) })
}

// Outer returns the position of the first of the words that is in no parentheses, or -1.
func (ts Tokens) Outer(words ...string) int {
	return slices.IndexFunc(ts, func(t Token) bool { return t.Depth == 0 && t.Is(words...) })
}

// Verb returns SELECT, INSERT, UPDATE or DELETE, whatever a WITH clause does. For any other statement it returns nothing.
func (ts Tokens) Verb() string {
	verbs := []string{"SELECT", "INSERT", "UPDATE", "DELETE"}
	first := slices.IndexFunc(ts, func(t Token) bool { return !t.Is("(") })
	if ts.At(first).Is("WITH") {
		first = ts.Outer(verbs...)
	}
	if !ts.At(first).Is(verbs...) {
		return ""
	}
	return strings.ToUpper(ts[first].Text)
}

// Table returns the first table that the statement reads or writes, without its schema, or nothing.
func (ts Tokens) Table() string {
	for i := max(0, ts.Outer("FROM", "INTO", "UPDATE")); i < len(ts); i++ {
		if !ts[i].Is("FROM", "INTO", "UPDATE") || ts.At(i+1).Is("(") {
			continue
		}
		for ts.At(i + 2).Is(".") {
			i += 2
		}
		return ts.At(i + 1).Name()
	}
	return ""
}

// IsAggregate reports whether the statement selects a count, a sum or their like, rather than rows.
func (ts Tokens) IsAggregate() bool { return ts.selects("COUNT", "SUM", "AVG", "MIN", "MAX") }

// IsCount reports whether the statement selects one count.
func (ts Tokens) IsCount() bool { return ts.selects("COUNT") && ts.Outer("GROUP") < 0 }

func (ts Tokens) selects(functions ...string) bool {
	first := ts.Outer("SELECT") + 1
	for ts.At(first).Is("DISTINCT", "COALESCE", "(") {
		first++
	}
	return first > 0 && ts.At(first).Is(functions...) && ts.At(first+1).Is("(")
}

func (ts Tokens) String() string {
	var text strings.Builder
	for i, t := range ts {
		if t.Spaced && i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(t.Text)
	}
	return text.String()
}
