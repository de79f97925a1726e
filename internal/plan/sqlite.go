package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
)

// trialIndex is the name of the index that the planner is being offered.
const trialIndex = "gaprof_trial"

var (
	accessLine = regexp.MustCompile(`^(SCAN|SEARCH) (.+?)(?: USING (.*))?(?: LEFT-JOIN)?$`)
	// indexTerm matches a column that an index looks up, and how.
	indexTerm = regexp.MustCompile(`(?:\(| AND )([^()=<>]+)([=<>])\?`)
	// missingName matches the errors that have only names. Others may quote a value.
	missingName = regexp.MustCompile(`no such (table|function|collation sequence|module): [\w.]+`)
)

// sqlitePlan is the output of EXPLAIN QUERY PLAN, with estimates from the real tables.
type sqlitePlan struct {
	text string
	// accesses are the steps that read a table, with those that read most first.
	accesses []access
	// sorted counts the rows that the outermost ORDER BY sorts.
	sorted float64
}

type access struct {
	table string
	rows  float64
	// isWhole says that it reads all of the table.
	isWhole bool
}

func (p sqlitePlan) read() (rows float64) {
	for _, a := range p.accesses {
		rows += a.rows
	}
	return rows
}

// cost stands in for the planner's own, which SQLite does not show.
func (p sqlitePlan) cost() float64 { return p.read() + p.sorted }

func explainSQLite(ctx context.Context, file string, q Query, tokens sqltext.Tokens) (result.Planned, error) {
	c, err := copySchema(ctx, file)
	if err != nil {
		return result.Planned{}, err
	}
	defer c.close()
	s := readStatement(q, tokens)
	p, err := c.plan(ctx, s)
	if err != nil {
		return result.Planned{}, err
	}
	// A lookup of a list of keys shows as that of one.
	planned := result.Planned{Plan: p.text, RowsRead: max(int64(p.read()), q.Rows), RowsReturned: q.Rows, Estimated: true}
	chosen := c.adviseIndex(ctx, s, p, &planned)
	planned.Diagnoses = c.diagnose(s, p, chosen)
	return planned, ctx.Err()
}

func (c *schemaCopy) plan(ctx context.Context, s sqliteStatement) (sqlitePlan, error) {
	rows, err := texts(ctx, c.scratch, "EXPLAIN QUERY PLAN "+s.text(), s.args...)
	if err != nil {
		if missing := missingName.FindString(err.Error()); missing != "" {
			return sqlitePlan{}, errors.New(missing)
		}
		return sqlitePlan{}, errors.New("SQLite cannot prepare it")
	}
	var p sqlitePlan
	var lines []string
	indents := map[string]string{}
	// loops has, by the id of a step, how often the next table under it is read.
	loops := map[string]float64{"0": 1}
	sorts := slices.ContainsFunc(rows, func(row []string) bool {
		return row[1] == "0" && strings.HasPrefix(row[3], "USE TEMP B-TREE FOR ORDER BY")
	})
	stopsEarly := s.fillsPage() && !sorts && !s.tokens.IsAggregate()
	for _, row := range rows {
		id, parent, detail := row[0], row[1], row[3]
		lines = append(lines, indents[parent]+detail)
		indents[id], loops[id] = indents[parent]+"  ", 1
		if strings.HasPrefix(detail, "CORRELATED") {
			loops[id] = loops[parent]
		}
		a, matches, ok := c.access(ctx, s, detail)
		if !ok {
			continue
		}
		if needed := s.offset + s.limit; stopsEarly && parent == "0" && needed < matches {
			a.rows, a.isWhole, matches, stopsEarly = needed, false, needed, false
		}
		if strings.Contains(detail, "USING AUTOMATIC") {
			a.rows = c.rows(ctx, a.table) + matches*loops[parent] // The index is built once, from the whole table.
		} else {
			a.rows *= loops[parent]
		}
		loops[parent] *= max(1, matches)
		p.accesses = append(p.accesses, a)
	}
	if sorts {
		p.sorted = loops["0"]
	}
	slices.SortStableFunc(p.accesses, func(a, b access) int { return cmp.Compare(b.rows, a.rows) })
	p.text = strings.Join(lines, "\n")
	return p, nil
}

// access reads a line of a plan. matches is how many rows go on to the next table, each time that this one is read.
func (c *schemaCopy) access(ctx context.Context, s sqliteStatement, detail string) (a access, matches float64, ok bool) {
	match := accessLine.FindStringSubmatch(detail)
	if match == nil {
		return a, 0, false
	}
	a.table = s.tableOf(match[2], c.tables)
	if a.table == "" {
		return a, 0, false
	}
	a.rows, a.isWhole = c.rows(ctx, a.table), match[1] == "SCAN" || strings.HasPrefix(match[3], "AUTOMATIC")
	var equal []string
	hasRange := false
	for _, term := range indexTerm.FindAllStringSubmatch(match[3], -1) {
		if term[2] == "=" {
			equal = append(equal, term[1])
		} else {
			hasRange = true
		}
	}
	switch {
	case slices.Contains(equal, "rowid"):
		a.rows = 1
	case len(equal) > 0:
		a.rows = c.rowsPerKey(ctx, a.table, equal)
	}
	// How much a range holds is known only if the statement returned all of it.
	if hasRange && !s.fillsPage() && !s.tokens.IsAggregate() && s.Example != nil {
		a.rows = min(a.rows, s.offset+float64(s.Rows))
	}
	return a, a.rows, true
}

// adviseIndex makes each candidate in the copy, and returns the best one if it is good enough.
func (c *schemaCopy) adviseIndex(ctx context.Context, s sqliteStatement, without sqlitePlan, planned *result.Planned) (chosen candidate) {
	var singles, pairs []candidate
	var seen []string
	for _, a := range without.accesses {
		if a.rows >= manyRows && !slices.Contains(seen, a.table) {
			one, two := combine(a.table, mentioned(s.conditions(), c.columns[a.table]))
			singles, pairs, seen = append(singles, one...), append(pairs, two...), append(seen, a.table)
		}
	}
	candidates := slices.Concat(singles, pairs)
	best := without.cost() / gain
	for _, offered := range candidates[:min(len(candidates), maxCandidates)] {
		on := fmt.Sprintf(" ON %s (%s)", c.quote(ctx, offered.table), c.quoteAll(ctx, offered.keys))
		with, err := c.planWith(ctx, s, offered, on)
		if err != nil {
			continue
		}
		planned.IndexesTried++
		if with.cost() < best && strings.Contains(with.text, trialIndex) {
			best, chosen = with.cost(), offered
			planned.Index = "CREATE INDEX " + c.quote(ctx, offered.table+"_"+strings.Join(offered.keys, "_")) + on
		}
	}
	return chosen
}

func (c *schemaCopy) planWith(ctx context.Context, s sqliteStatement, offered candidate, on string) (sqlitePlan, error) {
	if _, err := c.scratch.ExecContext(ctx, "CREATE INDEX "+trialIndex+on); err != nil {
		return sqlitePlan{}, err
	}
	defer c.scratch.ExecContext(ctx, "DROP INDEX "+trialIndex) //nolint:errcheck // the next one then cannot be made
	if c.hasStatistics {
		statistics := fmt.Sprintf("%.0f", c.rows(ctx, offered.table))
		for i := range offered.keys {
			statistics += fmt.Sprintf(" %.0f", math.Ceil(c.rowsPerKey(ctx, offered.table, offered.keys[:i+1])))
		}
		if err := c.addStatistics(ctx, []string{offered.table, trialIndex, statistics}); err != nil {
			return sqlitePlan{}, err
		}
	}
	return c.plan(ctx, s)
}

// diagnose takes a scan for a missing index only if one was found that serves its filter, since the plan does not say how many rows pass.
func (c *schemaCopy) diagnose(s sqliteStatement, p sqlitePlan, chosen candidate) (found []result.Diagnosis) {
	if len(p.accesses) == 0 {
		return nil
	}
	for _, a := range p.accesses {
		isNew := !slices.ContainsFunc(found, func(d result.Diagnosis) bool { return d.Table == a.table })
		if !a.isWhole || a.rows < manyRows || !isNew {
			continue
		}
		d := result.Diagnosis{Kind: result.LeadingWildcard, Table: a.table, Rows: int64(a.rows), Columns: mentioned(s.wildcards(), c.columns[a.table])}
		if filtered := mentioned(s.filters(), chosen.keys); chosen.table == a.table && len(filtered) > 0 {
			d.Kind, d.Columns = result.NoIndex, filtered
		}
		if len(d.Columns) > 0 {
			found = append(found, d)
		}
	}
	largest := p.accesses[0]
	if s.offset >= manyRows && s.Rows > 0 {
		found = append(found, result.Diagnosis{Kind: result.DeepOffset, Table: largest.table, Rows: int64(s.offset)})
	}
	if s.fillsPage() && p.sorted >= manyRows && p.sorted >= waste*(s.offset+s.limit) && len(found) == 0 {
		found = append(found, result.Diagnosis{Kind: result.FullSort, Table: largest.table, Rows: int64(p.sorted), Columns: mentioned(s.order(), c.columns[largest.table])})
	}
	if s.tokens.IsCount() && len(found) == 0 && largest.rows >= manyRows {
		found = append(found, result.Diagnosis{Kind: result.FullCount, Table: largest.table, Rows: int64(largest.rows)})
	}
	return found
}
