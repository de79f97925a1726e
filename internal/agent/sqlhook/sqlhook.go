// Package sqlhook reports the SQL statements of a traced request to package
// tracer. Their values are left out, unless the request asks for examples.
//
// It is compiled into the app as part of database/sql, so it imports only what
// that package imports.
package sqlhook

import (
	"reflect"

	"github.com/gaprof/gaprof/internal/agent/tracer"
)

// Work is a stretch of the driver's time on one statement. The zero value records nothing.
type Work struct {
	statement *tracer.Statement
	start     int64
}

// StartQuery counts a run of query through the given driver, and starts to time it. The same goroutine must
// call StopQuery. What a driver runs meanwhile is part of that statement, and is not counted again.
func StartQuery(sqlDriver any, query string, args []any) Work {
	if tracer.CurrentStatement() != nil {
		return Work{}
	}
	statement := tracer.OpenStatement(Normalize(query, dialectOfDriver(sqlDriver)))
	if statement != nil && tracer.NeedsExample(statement) {
		tracer.SetExample(statement, encodeExample(query, args))
	}
	return StartRows(statement)
}

// StopQuery ends what StartQuery began.
func StopQuery(w Work) {
	if w.statement != nil {
		StopRows(w)
		tracer.CloseStatement(w.statement)
	}
}

// StartRows starts to time the reading of the rows of statement, which may be nil.
func StartRows(statement *tracer.Statement) Work {
	if statement == nil {
		return Work{}
	}
	return Work{statement, tracer.StartWork(statement)}
}

// StopRows ends what StartRows began.
func StopRows(w Work) {
	if w.statement != nil {
		tracer.StopWork(w.statement, w.start)
	}
}

// dialectOfDriver recognises a driver by the name of its package. One that wraps another is Unknown.
func dialectOfDriver(sqlDriver any) Dialect {
	if sqlDriver == nil {
		return Unknown
	}
	return DialectOf(reflect.TypeOf(sqlDriver).String())
}
