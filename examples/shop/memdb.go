package main

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// memDB is a read-only database/sql driver with no indexes, which spares the
// shop a database server. It is its own connector and connection.
type memDB map[string]table

// table holds its values by column.
type table map[string][]driver.Value

type row map[string]driver.Value

func (t table) insert(r row) {
	for column, value := range r {
		t[column] = append(t[column], value)
	}
}

var (
	// selectPattern is all the SQL that memDB understands.
	selectPattern = regexp.MustCompile(`^SELECT (.+) FROM (\w+) WHERE (\w+) = \?( LIMIT \?)?$`)
	errReadOnly   = errors.New("memdb: the database is read-only")
)

func (db memDB) Connect(context.Context) (driver.Conn, error) { return db, nil }
func (db memDB) Open(string) (driver.Conn, error)             { return db, nil }
func (db memDB) Driver() driver.Driver                        { return db }
func (db memDB) Begin() (driver.Tx, error)                    { return nil, errReadOnly }
func (db memDB) Close() error                                 { return nil }

func (db memDB) Prepare(text string) (driver.Stmt, error) {
	match := selectPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf("memdb: cannot parse %q", text)
	}
	s := &selection{table: db[match[2]], columns: strings.Split(match[1], ", "), where: match[3], limited: match[4] != ""}
	for _, column := range append([]string{s.where}, s.columns...) {
		if s.table[column] == nil && column != countAll {
			return nil, fmt.Errorf("memdb: no column %s.%s", match[2], column)
		}
	}
	return s, nil
}

const countAll = "COUNT(*)"

// selection is a prepared SELECT.
type selection struct {
	table   table
	columns []string
	where   string
	limited bool
}

func (s *selection) Close() error                               { return nil }
func (s *selection) Exec([]driver.Value) (driver.Result, error) { return nil, errReadOnly }

func (s *selection) NumInput() int {
	if s.limited {
		return 2
	}
	return 1
}

func (s *selection) Query(args []driver.Value) (driver.Rows, error) {
	limit := int64(-1)
	if s.limited {
		var ok bool
		limit, ok = args[1].(int64)
		if !ok {
			return nil, errors.New("memdb: LIMIT takes an integer")
		}
	}
	var matches []int
	for i, value := range s.table[s.where] {
		if value == args[0] && int64(len(matches)) != limit {
			matches = append(matches, i)
		}
	}
	if s.columns[0] == countAll {
		return &cursor{table{countAll: {int64(len(matches))}}, s.columns[:1], []int{0}}, nil
	}
	return &cursor{s.table, s.columns, matches}, nil
}

// cursor walks the rows that a selection matched.
type cursor struct {
	table   table
	columns []string
	left    []int
}

func (c *cursor) Columns() []string { return c.columns }
func (c *cursor) Close() error      { return nil }

func (c *cursor) Next(into []driver.Value) error {
	if len(c.left) == 0 {
		return io.EOF
	}
	for i, column := range c.columns {
		into[i] = c.table[column][c.left[0]]
	}
	c.left = c.left[1:]
	return nil
}
