package mining

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/traces"
)

// leastLoop is how often one request must run a statement from one line for that to be a loop over data.
// Fewer executions are as likely the few fixed look-ups of a page.
const leastLoop = 10

// Loop is a statement that an endpoint's ordinary requests run many times from one line: an N+1 that needs no special input.
type Loop struct {
	// Statement is as Row ran it. Its Callers start at the line to blame.
	traces.Statement
	// Row is the useful request that ran it least often, of those that repeated it.
	Row *Row
}

// repeatedIn returns the statements that one request ran often, each with all its callers.
func repeatedIn(e traces.Evidence) (repeated []traces.Statement) {
	for _, s := range statementsOf(e) {
		if s.Calls >= leastLoop {
			s.Callers, s.Example = callersOf(e, s), nil
			repeated = append(repeated, s)
		}
	}
	return repeated
}

// Loops returns the statements that most of an endpoint's useful requests repeat, the most frequent first.
func (t *Table) Loops(endpoint int) (loops []Loop) {
	type key struct {
		site *method
		text string
	}
	places, rows, useful := map[key]int{}, []map[*Row]bool{}, 0
	for _, row := range t.rows[endpoint] {
		if row.Outcome != traces.Useful {
			continue
		}
		useful++
		for _, s := range row.repeated {
			k := key{t.graph.siteOwner(s), s.Text}
			s = t.Sited(s)
			i, ok := places[k]
			if !ok {
				i = len(loops)
				places[k], loops, rows = i, append(loops, Loop{s, row}), append(rows, map[*Row]bool{})
			}
			rows[i][row] = true
			if s.Calls < loops[i].Calls {
				loops[i] = Loop{s, row}
			}
		}
	}
	var ordinary []Loop
	for i, loop := range loops {
		if 2*len(rows[i]) > useful {
			ordinary = append(ordinary, loop)
		}
	}
	slices.SortStableFunc(ordinary, func(a, b Loop) int { return cmp.Compare(b.Calls, a.Calls) })
	return ordinary
}
