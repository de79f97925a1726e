package ga

import (
	"errors"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// measureStatements sees the maze without a tree: each door that opens runs a statement from a line of its own.
func measureStatements(seq workload.Sequence) (steps []traces.Measurement, isThrough bool) {
	for i := range seq {
		doors, d := mazeCost(seq[:i+1])
		m := traces.Measurement{Outcome: traces.Useful, Status: 200, Time: d + time.Millisecond}
		for line := range doors {
			callers := []traces.Frame{{Method: &traces.Method{Name: "maze"}, Line: line + 1}}
			m.SQL = append(m.SQL, traces.Statement{Text: "SELECT * FROM doors", Node: -1, Calls: 1, Callers: callers})
		}
		steps, isThrough = append(steps, m), isThrough || d > 0
	}
	return steps, isThrough
}

func TestStatementsSteerTheSearch(t *testing.T) {
	found := 0
	for seed := range int64(5) {
		search, err := New(toyWorkload(t), Config{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		requests, errThrough := 3000, errors.New("through the maze")
		err = search.Run(func(seqs []workload.Sequence) (measured [][]traces.Measurement, err error) {
			for _, seq := range seqs {
				steps, isThrough := measureStatements(seq)
				requests, measured = requests-len(seq), append(measured, steps)
				if isThrough {
					err = errThrough
				} else if requests <= 0 && err == nil {
					err = errEnough
				}
			}
			return measured, err
		}, func() error { return nil })
		if errors.Is(err, errThrough) {
			found++
		}
	}
	// By chance, one request in 32,768 gets there.
	if found < 4 {
		t.Errorf("%d of five searches got through", found)
	}
}
