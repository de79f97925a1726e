// Package plan asks the app's database why a statement is slow, and which index would help.
//
// It changes nothing there. Postgres gets one statement at a time, in a transaction that is
// read-only and is rolled back, on a connection that is then closed. SQLite never runs the
// app's statement: it is planned on an empty copy of the schema, in memory. The values of an
// example go to the database and nowhere else, not even into an error.
package plan

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
	"github.com/gaprof/gaprof/traces"
)

const (
	// timeLimit bounds all the work on one statement, and connectLimit the wait for a server that does not respond.
	timeLimit    = 20 * time.Second
	connectLimit = 5 * time.Second
	// manyRows is the least that a diagnosis is about. Reading fewer takes less than a millisecond.
	manyRows = 1000
	// waste is how many times more rows must be read than are needed. An index that finds more than a tenth of a table is seldom faster than reading it.
	waste = 10
	// gain is how many times cheaper an index must make a statement. Less is within the error of a planner's costs.
	gain = 2
	// maxCandidates keeps the search for an index under a second.
	maxCandidates = 100
)

var (
	// ErrUnreachable marks the errors that any other statement would meet too.
	ErrUnreachable = errors.New("cannot reach the database")
	// ErrNoPlan is returned for a statement such as COMMIT or INSERT, and for several in one text.
	ErrNoPlan = errors.New("the statement has no plan")
)

// Database is the app's. Exactly one of URL and File is set.
type Database struct {
	// URL is that of a Postgres, and File the path of a SQLite database.
	URL, File string
	// IsUntrusted keeps this machine's own passwords and client certificates from being used with URL.
	IsUntrusted bool
}

// Query is a statement of the app.
type Query struct {
	// Text is without values. It is planned in place of a missing Example, which gives less.
	Text    string
	Example *traces.Example
	// Rows and Time are what the app saw of one execution.
	Rows int64
	Time time.Duration
}

// Explain returns the plan of a statement, its diagnoses, and the index that helps most.
func (db Database) Explain(ctx context.Context, q Query) (result.Planned, error) {
	tokens := sqltext.Split(q.text())
	if verb := tokens.Verb(); verb == "" || verb == "INSERT" || tokens.Has(";", "INTO") {
		return result.Planned{}, ErrNoPlan
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if db.File != "" {
		return explainSQLite(ctx, db.File, q, tokens)
	}
	return explainPostgres(ctx, db, q, tokens)
}

// Check returns an error if the database is out of reach.
func (db Database) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if db.File != "" {
		copied, err := copySchema(ctx, db.File)
		if err == nil {
			copied.close()
		}
		return err
	}
	s, err := openSession(ctx, db)
	if err == nil {
		s.close(ctx)
	}
	return err
}

func (q Query) text() string {
	if q.Example != nil {
		return q.Example.Text
	}
	return q.Text
}

// candidate is an index that may be offered to a planner. Its keys are as CREATE INDEX spells them.
type candidate struct {
	table string
	keys  []string
}

// combine returns each column of a table, and then each ordered pair.
func combine(table string, columns []string) (singles, pairs []candidate) {
	for _, first := range columns {
		singles = append(singles, candidate{table, []string{first}})
		for _, second := range columns {
			if first != second {
				pairs = append(pairs, candidate{table, []string{first, second}})
			}
		}
	}
	return singles, pairs
}
