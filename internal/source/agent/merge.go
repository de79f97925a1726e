package agent

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/traces"
)

// merge adds part to sum, path by path, and returns the result. Either may be nil.
func merge(sum, part *traces.Evidence) *traces.Evidence {
	if sum == nil || part == nil {
		return cmp.Or(sum, part)
	}
	sum.Running, sum.Counts.CPU = sum.Running || part.Running, sum.Counts.CPU+part.Counts.CPU
	place := part.Trace.Match(sum.Trace)
	for i, node := range part.Trace.Nodes {
		if place[i] < 0 {
			place[i] = int32(len(sum.Trace.Nodes))
			sum.Trace.Nodes = append(sum.Trace.Nodes, traces.Node{Method: node.Method, Parent: place[node.Parent]})
		}
		into := &sum.Trace.Nodes[place[i]]
		into.Calls += node.Calls
		into.Recursions += node.Recursions
		into.Loops += node.Loops
		into.Time += node.Time
		into.Wait += node.Wait
	}
	for _, statement := range part.SQL {
		statement.Node = place[statement.Node]
		i := slices.IndexFunc(sum.SQL, func(s traces.Statement) bool { return s.Node == statement.Node && s.Text == statement.Text })
		if i < 0 {
			sum.SQL = append(sum.SQL, statement)
			continue
		}
		sum.SQL[i].Calls += statement.Calls
		sum.SQL[i].Time += statement.Time
	}
	return sum
}
