package storetest

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"
)

// Row has the values of a row, by column.
type Row map[string]any

// Contents returns the rows of every table, by its name.
func Contents(t testing.TB, db *sql.DB) map[string][]Row {
	t.Helper()
	tables := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if _, isPostgres := db.Driver().(*stdlib.Driver); isPostgres {
		tables = `SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()`
	}
	contents := map[string][]Row{}
	for _, table := range Rows(t, db, tables) {
		name := fmt.Sprint(table["name"])
		contents[name] = Rows(t, db, "SELECT * FROM "+name)
	}
	return contents
}

// Rows returns those of a query, in an order that depends only on their values.
func Rows(t testing.TB, db *sql.DB, query string) (all []Row) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
	}
	rows, err := db.QueryContext(t.Context(), query)
	check(err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(err)
	for rows.Next() {
		row, values := Row{}, make([]any, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		check(rows.Scan(values...))
		for i, column := range columns {
			row[column] = *values[i].(*any)
		}
		all = append(all, row)
	}
	check(rows.Err())
	slices.SortFunc(all, func(a, b Row) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return all
}
