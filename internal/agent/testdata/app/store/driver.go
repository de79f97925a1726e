// Package store is a database of two rows, and a second package of the app.
package store

import (
	"context"
	"database/sql/driver"
	"io"
	"time"
)

// RowTime is how long a row of "SELECT slowly" takes.
const RowTime = time.Millisecond

// Unlock ends a "LOCK t".
var Unlock = make(chan bool)

type Driver struct{}

func (d Driver) Open(string) (driver.Conn, error)             { return d, nil }
func (d Driver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d Driver) Driver() driver.Driver                        { return d }
func (d Driver) Begin() (driver.Tx, error)                    { return d, nil }
func (Driver) Prepare(query string) (driver.Stmt, error)      { return &statement{query: query}, nil }
func (Driver) Close() error                                   { return nil }
func (Driver) Commit() error                                  { return nil }
func (Driver) Rollback() error                                { return nil }

type statement struct {
	query string
	row   int64
}

func (*statement) Close() error      { return nil }
func (*statement) NumInput() int     { return -1 }
func (*statement) Columns() []string { return []string{"n"} }

func (s *statement) Exec([]driver.Value) (driver.Result, error) {
	if s.query == "LOCK t" {
		<-Unlock
	}
	return driver.ResultNoRows, nil
}

func (s *statement) Query([]driver.Value) (driver.Rows, error) {
	return &statement{query: s.query}, nil
}

func (s *statement) Next(row []driver.Value) error {
	if s.row++; s.row > 2 {
		return io.EOF
	}
	if s.query == "SELECT slowly" {
		time.Sleep(RowTime)
	}
	row[0] = s.row
	return nil
}
