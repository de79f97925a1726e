package agent

import (
	"cmp"

	"github.com/gaprof/gaprof/traces"
)

// merge adds part to sum, path by path, and returns the result. Either may be nil.
func merge(sum, part *traces.Evidence) *traces.Evidence {
	if part == nil {
		return sum
	}
	if sum == nil {
		// A Go agent tells stacks apart that differ only in their libraries' frames.
		part.SQL, part.Calls = sumAlike(part.SQL), sumAlike(part.Calls)
		return part
	}
	sum.Running = sum.Running || part.Running
	sum.Counts.CPU += part.Counts.CPU
	sum.Counts.Allocations += part.Counts.Allocations
	if sum.Trace != nil && part.Trace != nil {
		place := mergeTrees(sum.Trace, part.Trace)
		for _, list := range [][]traces.Statement{part.SQL, part.Calls} {
			for i := range list {
				list[i].Node = place[list[i].Node]
			}
		}
	}
	sum.Trace = cmp.Or(sum.Trace, part.Trace)
	sum.SQL, sum.Calls = sumAlike(append(sum.SQL, part.SQL...)), sumAlike(append(sum.Calls, part.Calls...))
	return sum
}

// mergeTrees returns the place in sum of each node of part.
func mergeTrees(sum, part *traces.Trace) []int32 {
	place := part.Match(sum)
	for i, node := range part.Nodes {
		if place[i] < 0 {
			place[i] = int32(len(sum.Nodes))
			sum.Nodes = append(sum.Nodes, traces.Node{Method: node.Method, Parent: place[node.Parent]})
		}
		into := &sum.Nodes[place[i]]
		into.Calls += node.Calls
		into.Recursions += node.Recursions
		into.Loops += node.Loops
		into.Time += node.Time
		into.Wait += node.Wait
	}
	return place
}

// sumAlike sums, in place, the statements that have the same text, node and callers.
func sumAlike(list []traces.Statement) []traces.Statement {
	if len(list) < 2 {
		return list
	}
	type key struct {
		text, callers string
		node          int32
	}
	places := make(map[key]int, len(list))
	sums := list[:0]
	var callers []byte
	for _, s := range list {
		callers = callers[:0]
		for _, frame := range s.Callers {
			callers = appendNumbers(appendText(callers, frame.Method.Name), int64(frame.Line))
		}
		k := key{s.Text, string(callers), s.Node}
		i, ok := places[k]
		if !ok {
			places[k] = len(sums)
			sums = append(sums, s)
			continue
		}
		sums[i].Calls += s.Calls
		sums[i].Cached += s.Cached
		sums[i].Rows += s.Rows
		sums[i].Time += s.Time
		sums[i].Example = cmp.Or(sums[i].Example, s.Example)
	}
	return sums
}
