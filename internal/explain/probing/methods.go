package probing

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

// Around lists the finding's method with its callers and callees, up to so many calls away, nearest first.
// A closure is no further than the function around it. Callees below a share of the request's time are left out.
func (b *Bench) Around(calls int, share float64) []string {
	nodes := b.plain.Nodes
	_, total := b.plain.Times()
	distances := map[string]int{b.Finding.Method.Name: 0}
	names := []string{b.Finding.Method.Name}
	note := func(m *traces.Method, distance int) {
		if before, ok := distances[m.Name]; distance > calls || m.Library {
			return
		} else if !ok {
			names = append(names, m.Name)
		} else {
			distance = min(distance, before)
		}
		distances[m.Name] = distance
	}
	below := map[int32]int{}
	for i, node := range nodes {
		if node.Method.Name == b.Finding.Method.Name {
			below[int32(i)] = 0
			for distance, at := 0, node; at.Parent >= 0; at = nodes[at.Parent] {
				distance += step(nodes[at.Parent].Method, at.Method)
				note(nodes[at.Parent].Method, distance)
			}
		} else if distance, ok := below[node.Parent]; ok && float64(total[i]) >= share*float64(total[0]) {
			below[int32(i)] = distance + step(b.Finding.Method, node.Method)
			note(node.Method, below[int32(i)])
		}
	}
	slices.SortStableFunc(names, func(x, y string) int { return cmp.Compare(distances[x], distances[y]) })
	return names[:min(len(names), wire.MaxProbed)]
}

func step(caller, callee *traces.Method) int {
	if callee.Within == caller.Name {
		return 0
	}
	return 1
}
