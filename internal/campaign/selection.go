package campaign

import (
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// selectEndpoints makes the Workload of the endpoints that are on and can be reached.
func (r *reader) selectEndpoints(all []*listed) {
	on, w := enabled(all)
	for i, depth := range w.Depths() {
		if depth < 0 {
			r.unreachable(on[i], all)
		}
	}
	if len(r.c.only) > 0 {
		r.narrow(all)
	}
	_, r.c.Workload = enabled(all)
	r.c.Off = nil
	seen := map[string]int{}
	for _, l := range all {
		seen[l.Name]++
		if seen[l.Name] > 1 {
			l.Name = fmt.Sprintf("%s #%d", l.Name, seen[l.Name])
		}
		if l.off != "" {
			r.c.Off = append(r.c.Off, Off{l.Name, l.off})
		}
	}
}

func enabled(all []*listed) (on []*listed, w workload.Workload) {
	for _, l := range all {
		if l.off == "" {
			on, w = append(on, l), append(w, l.Endpoint)
		}
	}
	return on, w
}

// unreachable explains why no sequence can supply an endpoint.
func (r *reader) unreachable(l *listed, all []*listed) {
	for _, name := range l.Needs() {
		saves := func(other *listed) bool { return hasKey(lookup(other.node, "save"), name) }
		switch {
		case slices.ContainsFunc(all, func(other *listed) bool { return other.off != "" && saves(other) }):
			l.off = fmt.Sprintf("needs {%s}, which only a request that is off saves", name)
			return
		case !slices.ContainsFunc(all, func(other *listed) bool { return other.Supplies(l.Endpoint, name) }):
			r.refuse(l, fmt.Sprintf("would change a record that the run did not create; save {%s} from a POST, or add `existing: true`", name))
			return
		}
	}
	l.off = "needs values that no request can save first"
	if !slices.ContainsFunc(all, func(other *listed) bool { return other != l && other.off != "" }) {
		r.refuse(l, l.off+"; start the circle with a request that needs none")
	}
}

// narrow keeps the endpoints that --only names, and one nearest supplier for each of their saved values.
func (r *reader) narrow(all []*listed) {
	on, w := enabled(all)
	depths, keep := w.Depths(), make([]bool, len(on))
	var add func(i int)
	add = func(i int) {
		if keep[i] {
			return
		}
		keep[i] = true
		for _, name := range w[i].Needs() {
			nearest := -1
			for j, supplier := range w {
				if supplier.Supplies(w[i], name) && (nearest < 0 || depths[j] < depths[nearest]) {
					nearest = j
				}
			}
			add(nearest)
		}
	}
	for i, l := range on {
		if l.matches(r.c.only) {
			add(i)
		}
	}
	if !slices.Contains(keep, true) {
		var names []string
		for _, l := range on {
			names = append(names, l.Name)
		}
		only := r.c.only[0].text
		r.fail(r.c.root, "--only", "%q matches no endpoint that is on; %s", only, suggest(only, names))
	}
	for i, l := range on {
		if !keep[i] {
			l.off = "not matched by --only"
		}
	}
}
