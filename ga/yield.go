package ga

import (
	"fmt"

	"github.com/gaprof/gaprof/traces"
)

const (
	// A statement that returns leastRows or more is taken to fill a list.
	leastRows = 5
	// A list has been emptied if it has lost all but a quarter of its rows.
	emptiedBy = 4
	// Without statements, a response of under half the size has lost its list. A page keeps its frame.
	shrunkBy = 2
	// A response that is larger by half has more of something.
	largerBy = 1.5
)

// yield is how much a response brought. Filters that match nothing leave a page that is
// useful to look at, but in which no other parameter has had a row to work on.
type yield struct {
	bytes int64
	// rows has, for each line of the app, the most rows that one execution of its statements returned.
	rows map[string]int64
}

func yieldOf(m traces.Measurement) yield {
	y := yield{m.Bytes, map[string]int64{}}
	for _, s := range m.SQL {
		if rows := s.Rows / max(1, s.Calls); rows >= leastRows {
			line := lineOf(s)
			if line == "" {
				line = s.Table()
			}
			y.rows[line] = max(y.rows[line], rows)
		}
	}
	return y
}

// lineOf names the line of the app that ran a statement, if it is known.
func lineOf(s traces.Statement) string {
	if len(s.Callers) == 0 {
		return ""
	}
	return fmt.Sprint(s.Callers[0].Method.Name, ":", s.Callers[0].Line)
}

// isEmptied reports whether a response lacks most of what the plain one had.
func (y yield) isEmptied(plain yield) bool {
	if y.bytes >= plain.bytes {
		return false
	}
	for line, rows := range plain.rows {
		if y.rows[line]*emptiedBy < rows {
			return true
		}
	}
	return len(plain.rows) == 0 && y.bytes*shrunkBy < plain.bytes
}
