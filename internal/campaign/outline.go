package campaign

import (
	"strings"

	"github.com/gaprof/gaprof/workload"
)

// Outline returns the workload of a stored campaign without needing its variables. Its requests can be named and
// compared, but not sent. target is the address that its run had, picked has the values that it read from the app,
// and added what it learnt.
func Outline(path string, source []byte, target string, picked map[string][]any, added []workload.Addition, o Options) (workload.Workload, error) {
	root, err := parseDocument(path, source)
	if err != nil {
		return nil, err
	}
	r, err := begin(path, root, newEnvironment(o), o)
	if err != nil {
		return nil, err
	}
	// The address may have variables in its path, as Address has.
	target, _, _ = strings.Cut(target, "${")
	r.c.Target, err = ParseAddress(target)
	if err != nil {
		return nil, err
	}
	r = newReader(r.c, picked)
	r.lenient = true
	r.c.exclude = r.patterns(r.top()["exclude"], "exclude")
	r.endpoints()
	if err := r.err(); err != nil {
		return nil, err
	}
	for _, a := range added {
		_ = r.c.apply(a) // a request that needed one which is refused now no longer fits the workload, and its user says so
	}
	return r.c.Workload, nil
}
