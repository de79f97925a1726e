package plan

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/sqltext"
)

// sqliteStatement is what must be read from a statement's text, since SQLite's plans show no conditions and no limits.
type sqliteStatement struct {
	Query
	tokens sqltext.Tokens
	args   []any
	// limit and offset are 0 if there is none, or their values are not known.
	limit, offset float64
}

func readStatement(q Query, tokens sqltext.Tokens) sqliteStatement {
	s := sqliteStatement{Query: q, tokens: tokens}
	if q.Example != nil {
		s.args = q.Example.Args
	} else {
		s.args = make([]any, s.placeholdersBefore(len(tokens)))
	}
	if at := tokens.Outer("LIMIT"); at >= 0 {
		s.limit = s.numberAt(at + 1)
		switch {
		case tokens.At(at + 2).Is("OFFSET"):
			s.offset = s.numberAt(at + 3)
		case tokens.At(at + 2).Is(","):
			s.offset, s.limit = s.limit, s.numberAt(at+3)
		case q.Example == nil && !tokens.Has("WHERE"):
			s.limit = float64(q.Rows) // Only the limit can have kept rows back.
		}
	}
	return s
}

func (s sqliteStatement) placeholdersBefore(end int) (count int) {
	for _, t := range s.tokens[:end] {
		if t.Is("?") {
			count++
		}
	}
	return count
}

var placeholder = regexp.MustCompile(`^[?$@](\w*)$`)

// valueAt returns the literal or the argument that starts at a token, or nothing.
func (s sqliteStatement) valueAt(i int) string {
	text := s.tokens.At(i).Text
	if text == ":" {
		text = "@" + s.tokens.At(i+1).Text
	}
	match := placeholder.FindStringSubmatch(text)
	if match == nil {
		return strings.Trim(text, "'")
	}
	number, _ := strconv.Atoi(match[1])
	if text == "?" {
		number = s.placeholdersBefore(i + 1)
	}
	for position, arg := range s.args {
		if named, ok := arg.(sql.NamedArg); ok && named.Name == match[1] {
			return fmt.Sprint(named.Value)
		}
		if position+1 == number && arg != nil {
			return fmt.Sprint(arg)
		}
	}
	return ""
}

func (s sqliteStatement) numberAt(i int) float64 {
	n, _ := strconv.Atoi(s.valueAt(i)) // An expression counts as none.
	return float64(max(0, n))
}

// fillsPage reports whether the statement returned as many rows as its limit allows, so that a scan could stop there.
func (s sqliteStatement) fillsPage() bool { return s.limit > 0 && float64(s.Rows) >= s.limit }

// mentioned returns those of the columns that some tokens name, in their order there.
func mentioned(tokens sqltext.Tokens, columns []string) (found []string) {
	for _, t := range tokens {
		i := slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, t.Name()) })
		if i >= 0 && !slices.Contains(found, columns[i]) {
			found = append(found, columns[i])
		}
	}
	return found
}

// conditions returns what follows the columns that the statement selects, with the subqueries among those.
func (s sqliteStatement) conditions() sqltext.Tokens {
	return s.tokens[max(0, slices.IndexFunc(s.tokens, func(t sqltext.Token) bool { return t.Is("FROM", "WHERE") })):]
}

// order returns the outermost ORDER BY clause, and what follows it.
func (s sqliteStatement) order() sqltext.Tokens {
	if at := s.tokens.Outer("ORDER"); at >= 0 {
		return s.tokens[at:]
	}
	return nil
}

// filters returns the conditions without the order.
func (s sqliteStatement) filters() sqltext.Tokens {
	conditions := s.conditions()
	return conditions[:max(0, len(conditions)-len(s.order()))]
}

// wildcards returns the names that LIKE compares with a pattern that starts with a wildcard.
func (s sqliteStatement) wildcards() (names sqltext.Tokens) {
	for i, t := range s.tokens {
		if !t.Is("LIKE") {
			continue
		}
		pattern, name := i+1, i-1
		for s.tokens.At(pattern).Is("(", "LOWER", "UPPER") {
			pattern++
		}
		for s.tokens.At(name).Is(")", "]", "NOT") {
			name--
		}
		if strings.IndexAny(s.valueAt(pattern), "%_") == 0 {
			names = append(names, s.tokens.At(name))
		}
	}
	return names
}

// tableOf returns the table that a plan calls by a name, which may be an alias. tables has their names in lower case.
func (s sqliteStatement) tableOf(name string, tables map[string]string) string {
	for i, t := range s.tokens {
		table := tables[strings.ToLower(t.Name())]
		alias := s.tokens.At(i + 1)
		if alias.Is("AS") {
			alias = s.tokens.At(i + 2)
		}
		if table != "" && strings.EqualFold(alias.Name(), name) {
			return table
		}
	}
	return tables[strings.ToLower(name)]
}
