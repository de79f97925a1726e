package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/result"
)

// Two indexes are equally good if their costs differ by less than tieShare of the cost without either.
const tieShare = 0.01

// adviseIndex offers the planner hypothetical indexes, one at a time. They exist only in the memory of this connection.
func (s *session) adviseIndex(ctx context.Context, q Query, top *step, planned *result.Planned) {
	reset := "SELECT " + s.hypoSchema + ".hypopg_reset()"
	defer s.value(ctx, reset) //nolint:errcheck // it fails only with the connection
	scanned := s.scanCosts(ctx, top)
	without := max(costOf(top, top), scanned.in(top))
	toBeat := without / gain
	var chosen candidate
	for _, c := range s.candidates(ctx, top) {
		statement := fmt.Sprintf("CREATE INDEX ON %s (%s)", c.table, strings.Join(c.keys, ", "))
		if _, err := s.value(ctx, reset); err != nil {
			return
		}
		name, err := s.value(ctx, "SELECT indexname FROM "+s.hypoSchema+".hypopg_create_index($1)", []byte(statement))
		if err != nil || name == "" {
			continue // A column's type may have no order.
		}
		with, err := s.explain(ctx, "", q)
		if err != nil {
			continue
		}
		planned.IndexesTried++
		if cost := max(costOf(with, top), scanned.in(with)); cost < toBeat && with.uses(name) {
			toBeat, chosen, planned.Index = cost-tieShare*without, c, statement
		}
	}
	if planned.Index != "" && len(planned.Diagnoses) == 0 {
		// No filter showed it: the rows are dropped by a join.
		planned.Diagnoses = []result.Diagnosis{{Kind: result.NoIndex, Table: chosen.table, Columns: chosen.keys, Rows: planned.RowsRead}}
	}
}

// costOf returns the planner's cost, but corrects one mistake. It expects a scan to stop
// when a page is full, and if the real statement did not fill its page, the scan goes to the end.
func costOf(plan, actual *step) float64 {
	if plan.Type == "Limit" && plan.input() != nil && !actual.isGuessed && actual.Rows < plan.GuessedRows {
		return plan.input().Cost
	}
	return plan.Cost
}

// scanCosts has what each sequential scan really cost, by its alias. The planner expects a limit
// to stop a scan early, but the rows may lie at the table's end, or be rarer than its statistics say.
type scanCosts map[string]float64

func (s *session) scanCosts(ctx context.Context, actual *step) scanCosts {
	costs := scanCosts{}
	for _, scan := range actual.tables() {
		if scan.Type == "Seq Scan" && !scan.isGuessed && scan.read() >= manyRows {
			costs[scan.Alias] = scan.Cost * scan.read() / max(scan.read(), s.tableRows(ctx, scan))
		}
	}
	return costs
}

// in returns the cost of the scans that a plan still has.
func (costs scanCosts) in(plan *step) (sum float64) {
	for _, scan := range plan.tables() {
		if scan.Type == "Seq Scan" {
			sum += costs[scan.Alias]
		}
	}
	return sum
}

func (s *step) uses(index string) bool {
	for below := range s.all() {
		if below.Index == index {
			return true
		}
	}
	return false
}

// candidates returns indexes for the tables of which many rows are read. Those that serve more statements come
// first, and so win a tie: the whole order, which holds whatever the filter is, and then the narrower ones.
func (s *session) candidates(ctx context.Context, top *step) []candidate {
	var conditions []string
	for below := range top.all() {
		conditions = append(conditions, below.conditions()...)
	}
	var singles, orders, pairs []candidate
	for _, scan := range top.tables() {
		if scan.read() < manyRows {
			break
		}
		table, err := s.value(ctx, "SELECT "+tableOf+"::text", []byte(scan.Schema), []byte(scan.Table))
		if err != nil {
			continue
		}
		one, two := combine(table, scan.columnsIn(strings.Join(conditions, " ")))
		singles, pairs = append(singles, one...), append(pairs, two...)
		for below := range top.all() {
			if keys := scan.orderKeys(below.SortKey); len(keys) > 0 {
				orders = append(orders, candidate{table, keys})
			}
		}
	}
	var distinct []candidate
	for _, c := range slices.Concat(orders, singles, pairs) {
		isNew := !slices.ContainsFunc(distinct, func(other candidate) bool { return other.table == c.table && slices.Equal(other.keys, c.keys) })
		if isNew && len(distinct) < maxCandidates {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

var direction = regexp.MustCompile(`( DESC)?( NULLS (FIRST|LAST))?$`)

// orderKeys returns the keys of an index that has the table's rows in the order of a sort, as far as the sort is by its columns.
func (s *step) orderKeys(sortKeys []string) (keys []string) {
	isReversed := true
	for _, key := range sortKeys {
		columns := s.columnsIn(withoutValues(key))
		if len(columns) != 1 {
			break
		}
		suffix := direction.FindString(key)
		keys, isReversed = append(keys, columns[0]+suffix), isReversed && suffix == " DESC"
	}
	for i := 0; isReversed && i < len(keys); i++ {
		keys[i] = strings.TrimSuffix(keys[i], " DESC") // An index can be read backwards.
	}
	return keys
}

// tableOf takes the schema and the name of a table. As text, it is quoted and qualified only where it must be.
const tableOf = "format('%I.%I', $1::text, $2::text)::regclass"

// tableRows returns what the statistics say, or 0.
func (s *session) tableRows(ctx context.Context, scan *step) float64 {
	text, _ := s.value(ctx, "SELECT reltuples FROM pg_catalog.pg_class WHERE oid = "+tableOf, []byte(scan.Schema), []byte(scan.Table))
	rows, _ := strconv.ParseFloat(text, 64)
	return rows
}
