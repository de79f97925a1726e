package plan

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
)

func explainPostgres(ctx context.Context, db Database, q Query, tokens sqltext.Tokens) (result.Planned, error) {
	s, err := openSession(ctx, db)
	if err != nil {
		return result.Planned{}, err
	}
	defer s.close(ctx)
	top, err := s.explain(ctx, "", q)
	if err != nil {
		return result.Planned{}, err
	}
	planned := result.Planned{Estimated: true}
	if s.mayRun(ctx, q, top) {
		// A statement that fails or takes too long keeps its estimates.
		if measured, err := s.explain(ctx, ", ANALYZE, TIMING OFF", q); err == nil {
			top, planned.Estimated = measured, false
		}
	}
	planned.RowsReturned = int64(top.returned())
	if planned.Estimated {
		s.estimateRows(ctx, top)
		planned.RowsReturned = q.Rows
	}
	for _, scan := range top.tables() {
		planned.RowsRead += int64(scan.read())
	}
	planned.Plan, planned.Diagnoses = top.describe(), diagnose(top, tokens)
	if s.hypoSchema != "" {
		s.adviseIndex(ctx, q, top, &planned)
	}
	return planned, nil
}

var functionCall = regexp.MustCompile(`(\w+)(?:\\")?\(`)

// mayRun reports whether running a statement leaves no mark. A read-only transaction is not enough for that: it lets
// a function take an advisory lock, end another session or write through dblink. All such functions are
// volatile, and the plan names them even if a view hides them.
func (s *session) mayRun(ctx context.Context, q Query, top *step) bool {
	if q.Example == nil || q.Time > runLimit {
		return false
	}
	for below := range top.all() {
		if below.Type == "ModifyTable" || below.Type == "LockRows" {
			return false
		}
	}
	var names []string
	for _, match := range functionCall.FindAllStringSubmatch(top.source, -1) {
		names = append(names, match[1])
	}
	// A plan leaves out the expressions of LIMIT and VALUES, so the statement is searched too.
	tokens := sqltext.Split(q.Example.Text)
	for i, t := range tokens {
		if tokens.At(i + 1).Is("(") {
			names = append(names, t.Name(), strings.ToLower(t.Text))
		}
	}
	volatile, err := s.value(ctx, `SELECT proname FROM pg_catalog.pg_proc
		WHERE provolatile = 'v' AND proname <> 'random' AND proname = ANY (string_to_array($1, E'\n'))`, argumentText(strings.Join(names, "\n")))
	return err == nil && volatile == ""
}

// estimateRows gives the steps of a plan that was not run the planner's guesses. A sequential scan reads its whole table, unless a limit stops it.
func (s *session) estimateRows(ctx context.Context, top *step) {
	stopsEarly := top.Type == "Limit" && top.input() != nil && gain*top.Cost < top.input().Cost
	for below := range top.all() {
		below.Rows, below.Loops, below.isGuessed = below.GuessedRows, 1, true
		if stopsEarly {
			below.Rows = min(below.Rows, top.GuessedRows)
		} else if below.Type == "Seq Scan" {
			below.Filtered = max(0, s.tableRows(ctx, below)-below.Rows)
		}
	}
}

// diagnose returns the reasons that a plan shows, with the most particular first.
func diagnose(top *step, tokens sqltext.Tokens) (found []result.Diagnosis) {
	scans := top.tables()
	if len(scans) == 0 {
		return nil
	}
	for _, scan := range scans {
		if d, ok := diagnoseScan(scan); ok && !slices.ContainsFunc(found, func(other result.Diagnosis) bool { return other.Table == d.Table }) {
			found = append(found, d)
		}
	}
	for below := range top.all() {
		if below.Type == "Limit" && below.input() != nil {
			found = append(found, diagnoseLimit(below, tokens)...)
		}
	}
	if tokens.IsCount() && len(found) == 0 && scans[0].read() >= manyRows {
		found = append(found, result.Diagnosis{Kind: result.FullCount, Table: scans[0].Table, Rows: int64(scans[0].read())})
	}
	return found
}

// wildcardMatch finds a column that LIKE or ILIKE compares with a pattern that starts with a wildcard.
var wildcardMatch = regexp.MustCompile(`(` + identifier + `\.` + identifier + `)(?:\)|::\w+)* ~~\*? (?:\(|\w+\()*'[%_]`)

func diagnoseScan(scan *step) (result.Diagnosis, bool) {
	d := result.Diagnosis{Table: scan.Table, Rows: int64(scan.read())}
	if scan.read() < manyRows {
		return d, false
	}
	for _, match := range wildcardMatch.FindAllStringSubmatch(scan.Filter, -1) {
		// The match may lie within a value, so only what the condition also has without its values counts.
		if strings.Contains(withoutValues(scan.Filter), match[1]) {
			d.Columns = append(d.Columns, scan.columnsIn(match[1])...)
		}
	}
	if len(d.Columns) > 0 {
		slices.Sort(d.Columns)
		d.Kind, d.Columns = result.LeadingWildcard, slices.Compact(d.Columns)
		return d, true
	}
	d.Kind, d.Columns = result.NoIndex, scan.columnsIn(withoutValues(scan.Filter))
	return d, len(d.Columns) > 0 && scan.read() >= waste*scan.returned()
}

func diagnoseLimit(limit *step, tokens sqltext.Tokens) (found []result.Diagnosis) {
	scans := limit.tables()
	if len(scans) == 0 {
		return nil
	}
	taken := limit.input().Rows
	if limit.isGuessed {
		taken = limit.Rows // The guess for its input does not allow for the limit.
	}
	if skipped := taken - limit.Rows; tokens.Has("OFFSET") && skipped >= manyRows {
		found = append(found, result.Diagnosis{Kind: result.DeepOffset, Table: scans[0].Table, Rows: int64(skipped)})
	}
	for below := limit.input(); below != nil; below = below.input() {
		if below.Type != "Sort" || below.input() == nil {
			continue
		}
		if sorted := below.input().returned() / max(1, limit.Loops); sorted >= manyRows && sorted >= waste*taken {
			d := result.Diagnosis{Kind: result.FullSort, Table: scans[0].Table, Rows: int64(sorted)}
			keys := withoutValues(strings.Join(below.SortKey, ", "))
			if i := slices.IndexFunc(scans, func(scan *step) bool { return len(scan.columnsIn(withoutValues(below.SortKey[0]))) > 0 }); i >= 0 {
				d.Table, d.Columns = scans[i].Table, scans[i].columnsIn(keys)
			}
			return append(found, d)
		}
	}
	return found
}
