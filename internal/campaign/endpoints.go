package campaign

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

const maxEndpoints = 5000

// listed is an endpoint of the file, before it is known whether it will be sent.
type listed struct {
	*workload.Endpoint
	node *yaml.Node
	key  string
	// method and route are as they are written.
	method, route string
	// expanded is the route with the values of its variables, as a pattern has them.
	expanded string
	// offered entries stand under `writes`: one that cannot be sent is no fault of the campaign.
	offered bool
	// off says why it will not be sent.
	off string
}

// endpoints reads all that is sent: login, lookups and workload.
func (r *reader) endpoints() {
	top := r.top()
	r.names(top)
	headers := r.auth(top)
	headerSize := count(headers)
	r.lookups(top["values"])

	allow := r.patterns(top["allow"], "allow")
	var all []*listed
	for _, key := range []string{"requests", "writes"} {
		for i, n := range listOf(top[key]) {
			if len(all) == maxEndpoints {
				r.fail(n, key, "there are more than %d; split the campaign", maxEndpoints)
				return
			}
			r.size += headerSize
			if r.size > 2*maxNodes {
				r.fail(n, key, "with their headers and slots they have more than %d values; split the campaign", 2*maxNodes)
				return
			}
			all = append(all, r.listed(n, fmt.Sprintf("%s[%d]", key, i), key == "writes", allow, headers))
		}
	}
	r.checkUnused(top["values"])
	if len(all) == 0 {
		r.fail(r.c.root, "requests", "is missing; list some, such as `- get: /posts`, or `import` them from a file")
	}
	if len(r.problems) == 0 {
		r.checkAllowed(top["allow"], allow, all)
		r.c.allowed = map[*workload.Endpoint]bool{}
		for _, l := range all {
			r.c.allowed[l.Endpoint] = l.matches(allow)
		}
		r.selectEndpoints(all)
		r.c.bound = binding{*r, headers, allow}
	}
}

// names notes which slots exist.
func (r *reader) names(top section) {
	r.values = r.definitions(top["values"], "values")
	for _, n := range entries(r.c.root) {
		for name := range pairs(lookup(n, "save")) {
			r.saves[name.Value] = true
			r.distinct(name)
		}
	}
}

// distinct checks that a saved name means nothing else.
func (r *reader) distinct(name *yaml.Node) {
	if r.values[name.Value] != nil {
		r.fail(name, "save."+name.Value, "is also under `values`; rename one of them")
	}
}

// checkUnused reads the values that no request has used, so that their faults show too.
func (r *reader) checkUnused(values *yaml.Node) {
	r.lenient = true
	for name, n := range pairs(values) {
		if _, used := r.expansions[n]; !used {
			r.slot(name, name.Value, place{key: "values." + name.Value})
		}
	}
	r.lenient = false
}

// count returns the number of values in v.
func count(v workload.Value) int {
	total := 1
	for _, part := range parts(v) {
		total += count(part)
	}
	return total
}

func (r *reader) lookups(values *yaml.Node) {
	r.c.Lookups = nil
	for name, n := range pairs(values) {
		at := place{key: "values." + name.Value, inAuth: true}
		if !isLookup(n) {
			continue
		}
		d, s := r.early(n, at, afterLogin, r.c.Header, "pick")
		if s["pick"] == nil {
			r.fail(n, at.key, "needs `pick`, the place of the values in the response")
			continue
		}
		d.Save = []workload.Save{{Name: name.Value, From: r.extractor(s["pick"], at.in("pick").key), Secret: secret.Named(name.Value)}}
		r.c.Lookups = append(r.c.Lookups, Lookup{name.Value, r.compile(n, at.key, d)})
	}
}

func (r *reader) compile(n *yaml.Node, key string, d workload.Definition) *workload.Endpoint {
	if len(r.problems) > 0 {
		return &workload.Endpoint{Definition: d} // parts of it may be missing
	}
	e, err := workload.Compile(d)
	if err != nil {
		r.fail(n, key, "%v", err)
	}
	return e
}

func (r *reader) listed(n *yaml.Node, key string, offered bool, allow []pattern, headers workload.Object) *listed {
	l := &listed{node: n, key: key, offered: offered}
	method, path := route(n)
	if path != nil {
		l.method, l.route = method, r.relative(path)
		l.expanded = r.c.env.expand(l.route)
	}
	if offered && path != nil && !l.matches(allow) {
		// Nothing more of it is read: it may use variables that are not set.
		l.Endpoint = &workload.Endpoint{Definition: workload.Definition{Name: l.name()}}
		l.off = "a write; name it under `allow` to send it"
		return l
	}
	d, s := r.entry(n, place{key: key}, headers)
	d.Write = d.Write || offered
	l.Endpoint = r.compile(n, key, d)
	if len(r.problems) > 0 {
		return l
	}
	if excludes(r.c.exclude, l.name(), l.method, l.route) || excludes(r.c.exclude, "", l.method, l.expanded) {
		l.off = "excluded"
	} else if slices.Contains([]string{"PUT", "PATCH", "DELETE"}, d.Method) && !r.flag(s["existing"], key+".existing") {
		r.guard(l)
	}
	return l
}

func (l *listed) name() string {
	if name := lookup(l.node, "name"); !isNull(name) {
		return name.Value
	}
	text, _, _ := strings.Cut(l.route, "?")
	return l.method + " " + text
}

func (l *listed) matches(patterns []pattern) bool {
	return matchAny(patterns, l.name(), l.method, l.route) || matchAny(patterns, "", l.method, l.expanded)
}

// refuse keeps an endpoint from being sent. That is an error if the user asked for it by listing it.
func (r *reader) refuse(l *listed, reason string) {
	l.off = reason
	if !l.offered {
		r.fail(l.node, l.key, "%s %s", l.Name, reason)
	}
}

func (r *reader) checkAllowed(n *yaml.Node, allow []pattern, all []*listed) {
	var names []string
	for _, l := range all {
		names = append(names, l.Name)
	}
	for i, p := range allow {
		if !r.full() && !slices.ContainsFunc(all, func(l *listed) bool { return l.matches([]pattern{p}) }) {
			r.fail(listOf(n)[i], "allow", "%q matches no endpoint; %s", p.text, suggest(p.text, names))
		}
	}
}
