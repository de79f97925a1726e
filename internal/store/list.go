package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"
	"time"
)

// Filter picks a page of a list. The zero value picks all of it.
type Filter struct {
	Campaign string
	// States, if any, keeps the entries that have one of these as their state, status or verdict.
	States        []string
	Limit, Offset int
}

// listing is the SQL of a list. Its table has a column `campaign`, and the one that state names.
type listing struct{ columns, from, state, order string }

// list returns a page of a list, and how many entries match the filter.
func list[T any](ctx context.Context, s *Store, f Filter, l listing, scan func(*sql.Rows, *T) error) (page []T, total int, err error) {
	var args []any
	bind := func(value string) string {
		args = append(args, column(value))
		return fmt.Sprintf("$%d", len(args))
	}
	matching := " FROM " + l.from + " WHERE TRUE"
	if f.Campaign != "" {
		matching += " AND campaign = " + bind(f.Campaign)
	}
	if len(f.States) > 0 {
		var states []string
		for _, state := range f.States {
			states = append(states, bind(state))
		}
		matching += fmt.Sprintf(" AND %s IN (%s)", l.state, strings.Join(states, ", "))
	}
	limit, offset := cmp.Or(max(f.Limit, 0), math.MaxInt32), max(f.Offset, 0)
	page, err = collect(ctx, s, scan, fmt.Sprintf("SELECT %s%s ORDER BY %s LIMIT %d OFFSET %d", l.columns, matching, l.order, limit, offset), args...)
	if isLast := len(page) < limit && (len(page) > 0 || offset == 0); err != nil || isLast {
		return page, offset + len(page), err
	}
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&total) }, "SELECT count(*)"+matching, args...)
	return page, total, err
}

// collect returns all rows of a query, in a list that is not nil.
func collect[T any](ctx context.Context, s *Store, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	all := []T{}
	err := s.each(ctx, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return scan(rows, &all[len(all)-1])
	}, query, args...)
	return all, err
}

// one returns the row of a table whose key is id. noun says what it is.
func one[T any](ctx context.Context, s *Store, noun, id string, scan func(*sql.Rows, *T) error, query string) (found T, err error) {
	all, err := collect(ctx, s, scan, query, column(id))
	if err == nil && len(all) == 0 {
		err = missing(noun, id)
	}
	if err != nil {
		return found, err
	}
	return all[0], nil
}

func missing(noun, id string) error { return Refuse(ErrNotFound, "there is no %s %q", noun, id) }

func scanText(rows *sql.Rows, text *string) error { return rows.Scan(text) }

// millis scans Unix milliseconds into a time in UTC. Zero stands for no time.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	var n sql.NullInt64
	err := n.Scan(value)
	if n.Int64 != 0 {
		*m.into = time.UnixMilli(n.Int64).UTC()
	}
	return err
}

// parsed scans JSON.
type parsed struct{ into any }

func (p parsed) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	return decode(text.String, p.into)
}
