package advice

import (
	"fmt"
	"regexp"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
)

const (
	// leastRepeats from one line are a loop over data. Fewer may be a page's fixed parts, and little is won by joining them.
	leastRepeats = 10
	// manyRows from one statement are more than a page shows.
	manyRows = 2000
)

// outgoing matches an HTTP call, which is listed among the statements.
var outgoing = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE) \S+$`)

// finder matches a line that builds its own query. An ORM preloads only associations, and would still run this one.
var finder = regexp.MustCompile(`\.(find_by\w*|find_sole_by|where|exists\?|objects|findOne|findByPk|findUnique|findFirst|findById)\b|\b[A-Z]\w*\.find\(`)

// forStatement names a statement, says what is wrong with it, and gives the remedy.
func forStatement(s result.Statement, t terms) string {
	times := s.Calls + s.Cached
	tokens := sqltext.Split(s.Statement)
	isCall := outgoing.MatchString(s.Statement)
	var repeated string
	if times >= leastRepeats {
		repeated = forRepeats(s, tokens, isCall, t)
	}
	name := s.Statement
	if !isCall {
		name = nameOf(tokens)
	}
	name += at(s.Site)
	planned := forPlan(s, t)
	switch {
	case repeated != "" && planned != "":
		return phrase.Sprintf("%d × %s: %s. Each %s", times, name, repeated, planned)
	case repeated != "":
		return phrase.Sprintf("%d × %s: %s.", times, name, repeated)
	case planned != "":
		return fmt.Sprintf("The %s %s", name, planned)
	}
	return ""
}

// forRows is for a finding's slowest statement. Another that returns as many rows may only follow from that one.
func forRows(s result.Statement) string {
	rows, tokens := s.Rows/max(1, s.Calls), sqltext.Split(s.Statement)
	if rows < manyRows || tokens.Verb() != "SELECT" {
		return ""
	}
	return phrase.Sprintf("The %s%s returns %d rows: paginate it, or filter and sum them in the database.", nameOf(tokens), at(s.Site), rows)
}

func nameOf(tokens sqltext.Tokens) string {
	verb, table := tokens.Verb(), tokens.Table()
	if table == "" {
		return verb
	}
	return verb + map[string]string{"SELECT": " from ", "INSERT": " into ", "UPDATE": " of ", "DELETE": " from "}[verb] + table
}

func forRepeats(s result.Statement, tokens sqltext.Tokens, isCall bool, t terms) string {
	verb := tokens.Verb()
	switch {
	case isCall:
		return "ask for all in one call, make the calls concurrently, or cache their responses"
	case tokens.Table() == "":
		return ""
	case verb == "SELECT" && s.Calls == 1:
		return "the query cache has all but the first, so load it once, before the loop"
	case verb == "SELECT" && tokens.IsAggregate():
		return "compute them in one statement, " + t.aggregate
	case verb == "SELECT" && finder.MatchString(s.Source):
		return "the line looks up one at a time, so collect the keys first, and load all in one statement with IN"
	case verb == "SELECT":
		return "preload them " + t.preload
	case verb == "INSERT":
		return "insert them in one statement, " + t.insert
	case verb == "UPDATE" || verb == "DELETE":
		return "change them in one statement, " + t.change
	}
	return ""
}

// forPlan continues a sentence whose subject is the statement.
func forPlan(s result.Statement, t terms) string {
	if len(s.Diagnoses) == 0 {
		return ""
	}
	if s.Index != "" {
		return fmt.Sprintf("%s: add an index%s. The planner would use: %s;", fault(s.Diagnoses[0]), t.index, s.Index)
	}
	// An offset is paid for whatever else is mended, and often causes the sort beside it.
	d := s.Diagnoses[0]
	for _, other := range s.Diagnoses {
		if other.Kind == result.DeepOffset {
			d = other
		}
	}
	switch d.Kind {
	case result.DeepOffset:
		return fault(d) + ": paginate by the last row's key instead, or limit the page number."
	case result.LeadingWildcard:
		return fault(d) + ", which no ordinary index can look up: add a trigram index, or a full-text one if whole words will do."
	case result.FullCount:
		return fault(d) + ": keep the total until the rows change, or count only for those who ask for it."
	}
	if s.IndexesTried > 0 && d.Kind == result.FullSort {
		return fault(d) + ", and no index that was tried avoids that: keep the sort key in an indexed column of " + d.Table + " itself, or stop offering this order."
	}
	if s.IndexesTried > 0 || len(d.Columns) == 0 {
		return "" // No index helps, and the plan does not say what would.
	}
	return fault(d) + ": try an index on " + phrase.List(d.Columns) + ". With HypoPG in the database, gaprof would test one."
}

func fault(d result.Diagnosis) string {
	columns := phrase.List(d.Columns)
	switch d.Kind {
	case result.FullSort:
		return phrase.Sprintf("sorts %d rows of %s to return the first few", d.Rows, d.Table) + by(columns)
	case result.DeepOffset:
		return phrase.Sprintf("reads %d rows only to skip them with OFFSET", d.Rows)
	case result.LeadingWildcard:
		return phrase.Sprintf("reads %d rows of %s to match %s with a leading wildcard", d.Rows, d.Table, columns)
	case result.FullCount:
		return phrase.Sprintf("reads %d rows of %s to count them", d.Rows, d.Table)
	}
	return phrase.Sprintf("reads %d rows of %s to find a few", d.Rows, d.Table) + by(columns)
}

func by(columns string) string {
	if columns == "" {
		return ""
	}
	return " by " + columns
}
