package plan

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sampleRows is how many rows are read to tell how many share a key. More would keep the app's writers waiting.
const sampleRows = 100_000

// schemaCopy is a SQLite file that is only read, and its schema and statistics in memory, without any row.
type schemaCopy struct {
	file, memory *sql.DB
	scratch      *sql.Conn
	// columns has those of each table, and tables each table by its name in lower case.
	columns map[string][]string
	tables  map[string]string
	// hasStatistics says that the app's planner has some, so that a new index would get them too.
	hasStatistics bool
	counts        map[string]float64
}

func copySchema(ctx context.Context, file string) (*schemaCopy, error) {
	c := &schemaCopy{columns: map[string][]string{}, tables: map[string]string{}, counts: map[string]float64{}}
	address := url.URL{Path: filepath.ToSlash(file)}
	// Opening fails only for a driver that is not there.
	c.file, _ = sql.Open("sqlite", "file:"+address.EscapedPath()+"?mode=ro&_pragma=query_only(1)&_pragma=busy_timeout(2000)")
	c.memory, _ = sql.Open("sqlite", ":memory:")
	if err := c.fill(ctx); err != nil {
		c.close()
		return nil, fmt.Errorf("%w: %s: %w", ErrUnreachable, file, err)
	}
	return c, nil
}

func (c *schemaCopy) close() {
	if c.scratch != nil {
		c.scratch.Close()
	}
	c.memory.Close()
	c.file.Close()
}

func (c *schemaCopy) fill(ctx context.Context) (err error) {
	if c.scratch, err = c.memory.Conn(ctx); err != nil {
		return err
	}
	// Whatever text the copy is given, it cannot open a file.
	if _, err := sqlite.Limit(c.scratch, sqlite3.SQLITE_LIMIT_ATTACHED, 0); err != nil {
		return err
	}
	objects, err := texts(ctx, c.file, "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL AND type <> 'trigger' ORDER BY type <> 'table', rowid")
	if err != nil {
		return err
	}
	for _, object := range objects {
		kind, name, definition := object[0], object[1], object[2]
		c.hasStatistics = c.hasStatistics || name == "sqlite_stat1"
		// SQLite's own tables cannot be made, nor what needs a function of the app. A statement that uses those gets no plan.
		if _, err := c.scratch.ExecContext(ctx, definition); err == nil && kind == "table" {
			c.tables[strings.ToLower(name)] = name
		}
	}
	columns, err := texts(ctx, c.scratch, "SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE t.type = 'table'")
	for _, column := range columns {
		c.columns[column[0]] = append(c.columns[column[0]], column[1])
	}
	if err != nil || !c.hasStatistics {
		return err
	}
	statistics, err := texts(ctx, c.file, "SELECT tbl, coalesce(idx, ''), stat FROM sqlite_stat1")
	if err != nil {
		return err
	}
	return c.addStatistics(ctx, statistics...)
}

// addStatistics takes rows of sqlite_stat1. To analyse sqlite_master makes that table, and has the planner read it again.
func (c *schemaCopy) addStatistics(ctx context.Context, rows ...[]string) error {
	const reload = "ANALYZE sqlite_master"
	if _, err := c.scratch.ExecContext(ctx, reload); err != nil {
		return err
	}
	for _, row := range rows {
		if _, err := c.scratch.ExecContext(ctx, "INSERT INTO sqlite_stat1 VALUES (?, nullif(?, ''), ?)", row[0], row[1], row[2]); err != nil {
			return err
		}
	}
	_, err := c.scratch.ExecContext(ctx, reload)
	return err
}

// count returns the number that a query of the real file gives, or 0.
func (c *schemaCopy) count(ctx context.Context, query string) float64 {
	n, ok := c.counts[query]
	if !ok {
		_ = c.file.QueryRowContext(ctx, query).Scan(&n) // A table that cannot be counted is taken for small.
		c.counts[query] = n
	}
	return n
}

func (c *schemaCopy) rows(ctx context.Context, table string) float64 {
	return c.count(ctx, "SELECT count(*) FROM "+c.quote(ctx, table))
}

// rowsPerKey returns how many rows have the same values in some columns, on average.
func (c *schemaCopy) rowsPerKey(ctx context.Context, table string, columns []string) float64 {
	sampled := min(c.rows(ctx, table), sampleRows)
	keys := c.count(ctx, fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT * FROM (SELECT %s FROM %s LIMIT %d))",
		c.quoteAll(ctx, columns), c.quote(ctx, table), sampleRows))
	if keys*waste < sampled {
		// The sample has seen about all the keys that there are.
		return c.rows(ctx, table) / max(1, keys)
	}
	return sampled / max(1, keys)
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// quote leaves a name bare where SQLite takes it so.
func (c *schemaCopy) quote(ctx context.Context, name string) string {
	if plainName.MatchString(name) {
		if _, err := c.scratch.ExecContext(ctx, "SELECT 1 AS "+name); err == nil {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (c *schemaCopy) quoteAll(ctx context.Context, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = c.quote(ctx, name)
	}
	return strings.Join(quoted, ", ")
}

type queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// texts returns the rows of a query, which must have no null.
func texts(ctx context.Context, db queryer, query string, args ...any) (all [][]string, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		err, all = rows.Scan(targets...), append(all, row)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}
