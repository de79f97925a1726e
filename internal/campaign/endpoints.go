package campaign

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/workload"
)

const maxEndpoints = 5000

var idKey = regexp.MustCompile(`^(?i:id|ids|uuid)$|[_.-](?i:ids?)$|[a-z](Id|ID)s?$`)

// listed is an endpoint of the file, before it is known whether it will be sent.
type listed struct {
	*workload.Endpoint
	node *yaml.Node
	key  string
	// offered entries stand under `writes`: one that cannot be sent is no fault of the campaign.
	offered bool
	// off says why it will not be sent.
	off string
}

// endpoints reads all that is sent: login, lookups and workload.
func (r *reader) endpoints() {
	top := r.top()
	r.names(top)
	r.auth(top)
	r.lookups(top["values"])

	allow := r.patterns(top["allow"], "allow")
	var all []*listed
	for _, key := range []string{"requests", "writes"} {
		for i, n := range listOf(top[key]) {
			if len(all) == maxEndpoints {
				r.fail(n, key, "there are more than %d; split the campaign", maxEndpoints)
				return
			}
			all = append(all, r.listed(n, fmt.Sprintf("%s[%d]", key, i), key == "writes", allow))
		}
	}
	if len(all) == 0 {
		r.fail(r.c.root, "requests", "is missing; list some, such as `- get: /posts`, or `import` them from a file")
	}
	if len(r.problems) == 0 {
		r.checkAllowed(top["allow"], allow, all)
		r.selectEndpoints(all)
	}
}

// names notes which slots exist, and checks every value, used or not.
func (r *reader) names(top section) {
	if n := top["values"]; n != nil && n.Kind != yaml.MappingNode {
		r.fail(n, "values", "must map names to values, such as {word: [go, cache]}")
	}
	for name, value := range pairs(top["values"]) {
		if !identifier.MatchString(name.Value) || r.values[name.Value] != nil {
			r.fail(name, "values", "%q is no name, or is there twice; use letters, digits and _", name.Value)
		}
		r.values[name.Value] = value
	}
	for _, n := range slices.Concat(listOf(top["requests"]), listOf(top["writes"])) {
		for name := range pairs(lookup(n, "save")) {
			if r.saves[name.Value] = true; r.values[name.Value] != nil {
				r.fail(name, "save."+name.Value, "is also under `values`; rename one of them")
			}
		}
	}
}

func (r *reader) lookups(values *yaml.Node) {
	r.c.Lookups = nil
	for name, n := range pairs(values) {
		at := place{key: "values." + name.Value, inAuth: true}
		if !isLookup(n) {
			r.slot(name, name.Value, place{key: at.key})
			continue
		}
		d, s := r.entry(n, at, r.c.Header, "pick")
		if s["pick"] == nil {
			r.fail(n, at.key, "needs `pick`, the place of the values in the answer")
			continue
		}
		d.Save = []workload.Save{{Name: name.Value, From: r.extractor(s["pick"], at.in("pick").key)}}
		r.c.Lookups = append(r.c.Lookups, Lookup{name.Value, r.compile(n, at.key, d), secretName.MatchString(name.Value)})
	}
}

func (r *reader) compile(n *yaml.Node, key string, d workload.Definition) *workload.Endpoint {
	e, err := workload.Compile(d)
	if err != nil {
		r.fail(n, key, "%v", err)
	}
	return e
}

func (r *reader) listed(n *yaml.Node, key string, offered bool, allow []pattern) *listed {
	l := &listed{node: n, key: key, offered: offered}
	if _, path := route(n); offered && path != nil && !l.matches(allow) {
		// Nothing more of it is read: it may use variables that are not set.
		l.Endpoint = &workload.Endpoint{Definition: workload.Definition{Name: l.name()}}
		l.off = "a write; name it under `allow` to send it"
		return l
	}
	d, s := r.entry(n, place{key: key}, r.c.Header)
	d.Write = d.Write || offered
	if l.Endpoint = r.compile(n, key, d); len(r.problems) > 0 {
		return l
	}
	if l.matches(r.c.exclude) {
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
	method, path := route(l.node)
	text, _, _ := strings.Cut(path.Value, "?")
	return method + " " + text
}

func (l *listed) matches(patterns []pattern) bool {
	method, path := route(l.node)
	return matchAny(patterns, l.name(), method, path.Value)
}

// guard keeps a request that changes a record to the records of its own
// sequence. The record is the last slot of the path, or else an id in the query or the body.
func (r *reader) guard(l *listed) {
	var record []workload.Value
	for _, part := range l.Path {
		switch part.(type) {
		case workload.Saved, workload.Named, workload.Login:
			record = []workload.Value{part}
		}
	}
	if record == nil {
		body, _ := l.Body.(workload.Object)
		for _, field := range slices.Concat(l.Query, body) {
			if _, isFixed := field.Value.(workload.Const); !isFixed && idKey.MatchString(field.Key) {
				record = append(record, field.Value)
			}
		}
		l.Own = l.Needs()
	}
	for _, value := range record {
		if name, ok := savedName(value); ok {
			l.Own = append(l.Own, name)
		} else {
			r.refuse(l, "changes records that the run did not create; take its id from the `save` of a POST, or add `existing: true`")
		}
	}
}

// savedName returns the saved name that a value consists of.
func savedName(v workload.Value) (string, bool) {
	switch v := v.(type) {
	case workload.Saved:
		return string(v), true
	case workload.Named:
		return savedName(v.Value)
	case workload.Array:
		return savedName(v.Of)
	}
	return "", false
}

// refuse keeps an endpoint from being sent. That is an error if the user asked for it by listing it.
func (r *reader) refuse(l *listed, reason string) {
	if l.off = reason; !l.offered {
		r.fail(l.node, l.key, "%s %s", l.Name, reason)
	}
}

func (r *reader) checkAllowed(n *yaml.Node, allow []pattern, all []*listed) {
	var names []string
	for _, l := range all {
		names = append(names, l.Name)
	}
	for i, p := range allow {
		if !slices.ContainsFunc(all, func(l *listed) bool { return l.matches([]pattern{p}) }) {
			r.fail(listOf(n)[i], "allow", "%q matches no endpoint; %s", p.text, suggest(p.text, names))
		}
	}
}
