package sqltext

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	omitted = "…"
	// longColumns is the length from which a list of columns says less than it hides. COUNT(DISTINCT issues.id) is shorter.
	longColumns = 32
)

var (
	plainName      = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	clauseKeywords = []string{"FROM", "SET", "VALUES", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "UNION", "RETURNING"}
	joinKeywords   = []string{"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS"}
)

// Brief shows a statement by what decides its cost, in at most width characters. Quotes and long lists of
// columns always go. If need be, the conditions of joins and the insides of subqueries go next, and then the ends of the longest clauses.
func Brief(statement string, width int) string {
	tokens := Split(statement)
	if tokens.Verb() != "" {
		tokens = tokens.withoutQuotes().withoutColumns().withoutOnlyTable()
	}
	for _, shorten := range []func(Tokens) Tokens{Tokens.withoutJoinConditions, Tokens.withoutSubqueries} {
		if tokens.length() > width {
			tokens = shorten(tokens)
		}
	}
	return fit(tokens.clauses(), width)
}

func (ts Tokens) length() int { return utf8.RuneCountInString(ts.String()) }

// omit replaces the tokens from one position to before another.
func (ts Tokens) omit(from, to int) Tokens {
	if from >= to {
		return ts
	}
	return slices.Replace(ts, from, to, Token{omitted, ts[from].Depth, ts[from].Spaced})
}

// endOf returns the first position from start on that has one of the words at a depth, or is less deep.
func (ts Tokens) endOf(start, depth int, words ...string) int {
	for i := start; i < len(ts); i++ {
		if ts[i].Depth < depth || (ts[i].Depth == depth && ts[i].Is(words...)) {
			return i
		}
	}
	return len(ts)
}

func (ts Tokens) withoutQuotes() Tokens {
	for i, t := range ts {
		if plainName.MatchString(t.Name()) {
			ts[i].Text = t.Name()
		}
	}
	return ts
}

func (ts Tokens) withoutColumns() Tokens {
	for i := 0; i < len(ts); i++ {
		start, end := i+1, 0
		switch {
		case ts[i].Is("SELECT"):
			if ts.At(start).Is("DISTINCT") {
				start++
			}
			end = ts.endOf(start, ts[i].Depth, "FROM")
			if end == len(ts) || !ts[end].Is("FROM") {
				continue // What it selects is all that it does.
			}
		case ts[i].Is("(") && ts.At(i-2).Is("INTO"), ts[i].Is("(") && ts.At(i-1).Is("VALUES"):
			end = ts.endOf(start, ts[i].Depth+1)
		default:
			continue
		}
		if columns := ts[start:end]; columns.length() > longColumns && !columns.Has("SELECT") {
			ts = ts.omit(start, end)
		}
	}
	return ts
}

// withoutOnlyTable leaves the table's name out of its columns' names, if there is no other.
func (ts Tokens) withoutOnlyTable() Tokens {
	table, from := ts.Table(), ts.Outer("FROM")
	isOnly := !ts.Has("JOIN") && !ts[from+1:].Has("FROM") && !ts.At(from+2).Is(",")
	for i := 0; isOnly && i+2 < len(ts); i++ {
		if ts[i].Text == table && ts[i+1].Is(".") {
			ts[i+2].Spaced = ts[i].Spaced
			ts = slices.Delete(ts, i, i+2)
		}
	}
	return ts
}

func (ts Tokens) withoutJoinConditions() Tokens {
	for i := 0; i < len(ts); i++ {
		if ts[i].Is("ON") && ts[:i].Has("JOIN") {
			ts = slices.Delete(ts, i, ts.endOf(i, ts[i].Depth, slices.Concat(clauseKeywords, joinKeywords)...))
			i--
		} else if ts[i].Is("INNER", "OUTER") {
			ts = slices.Delete(ts, i, i+1)
			i--
		}
	}
	return ts
}

// withoutSubqueries keeps the first table of each subquery, unless the statement reads from that subquery.
func (ts Tokens) withoutSubqueries() Tokens {
	for i := 1; i < len(ts); i++ {
		if ts[i].Is("SELECT") && ts[i].Depth > 0 && !ts.At(i-2).Is("FROM") {
			end := ts.endOf(i, ts[i].Depth)
			ts = ts.omit(min(ts.endOf(i, ts[i].Depth, "FROM")+2, end), end)
		}
	}
	return ts
}

func (ts Tokens) clauses() (clauses []string) {
	for start := 0; start < len(ts); {
		end := ts.endOf(start+1, 0, clauseKeywords...)
		clauses = append(clauses, ts[start:end].String())
		start = end
	}
	return clauses
}

// fit joins clauses. It cuts the longest to one length, so that a long WHERE hides no other.
// ORDER BY gets twice that, since it is often all that tells a slow statement from a fast one.
func fit(clauses []string, width int) string {
	var text string
	for limit := width; limit > 1; limit-- {
		cut := make([]string, len(clauses))
		for i, clause := range clauses {
			if strings.HasPrefix(strings.ToUpper(clause), "ORDER") {
				cut[i] = clip(clause, 2*limit)
			} else {
				cut[i] = clip(clause, limit)
			}
		}
		text = strings.Join(cut, " ")
		if utf8.RuneCountInString(text) <= width {
			break
		}
	}
	return clip(text, width)
}

// clip cuts text at the end of a word, where it has one.
func clip(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	kept := string(runes[:max(0, width-1)])
	if space := strings.LastIndexByte(kept, ' '); space > 0 {
		kept = strings.TrimSuffix(kept[:space+1], omitted+" ")
	}
	return kept + omitted
}
