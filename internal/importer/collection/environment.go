package collection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// environment is a named set of variables for one deployment of an app.
type environment struct {
	name string
	vars []draft.Variable
}

// variables returns those of a list that are switched on.
func variables(list []*tree.Node) (vars []draft.Variable) {
	for _, n := range list {
		if !disabled(n) {
			vars = append(vars, variable(n))
		}
	}
	return vars
}

func variable(n *tree.Node) draft.Variable {
	// Bruno's YAML gives a value that is no string as its type and its data.
	return draft.Variable{Name: nameOf(n), Value: cmp.Or(n.Str("value"), n.Str("value", "data")), Secret: n.Str("type") == "secret" || n.True("secret")}
}

// IsEnvironment reports whether a document in a file of that name is an environment of Postman, of Bruno, or of an
// editor. The last are any object of objects, so only their name tells.
func IsEnvironment(doc *tree.Node, name string) bool {
	return environmentList(doc) != nil || strings.HasSuffix(strings.ToLower(name), ".env.json")
}

func environmentList(doc *tree.Node) *tree.Node {
	doc = cmp.Or(doc.Get("environment"), doc)
	list := cmp.Or(doc.Get("values"), doc.Get("variables"))
	if !list.Is(tree.List) || slices.ContainsFunc(list.Items, func(n *tree.Node) bool { return nameOf(n) == "" }) {
		return nil
	}
	return list
}

// ReadEnvironment passes each variable of an environment to the sink.
func ReadEnvironment(doc *tree.Node, sink *draft.Sink) {
	list := environmentList(doc)
	if list == nil {
		for _, v := range choose(editorEnvironments(doc), sink).vars {
			v.Secret = v.Secret || strings.Contains(strings.ToLower(sink.Name), ".private.")
			sink.Variable(v)
		}
		return
	}
	for _, n := range list.Items {
		if disabled(n) {
			sink.Skip(draft.Titled(n.Line, nameOf(n)), switchedOff)
			continue
		}
		v := variable(n)
		v.Global = doc.Str("_postman_variable_scope") == "globals"
		sink.Variable(v)
	}
}

// editorEnvironments reads an http-client.env.json, whose $shared variables belong to every environment.
func editorEnvironments(doc *tree.Node) (all []environment) {
	read := func(n *tree.Node) (vars []draft.Variable) {
		for name, value := range n.Pairs() {
			// Visual Studio describes a secret by an object, which names where it is kept.
			vars = append(vars, draft.Variable{Name: name, Value: value.Str(), Secret: value.Is(tree.Map)})
		}
		return vars
	}
	const mostEnvironments = 100 // each has a copy of what is shared
	shared := read(doc.Get("$shared"))
	for name, n := range doc.Pairs() {
		if n.Is(tree.Map) && (name != "$shared" || len(doc.Keys) == 1) && len(all) < mostEnvironments {
			all = append(all, environment{name, slices.Concat(shared, read(n))})
		}
	}
	return all
}

// choose returns the environment that names the target, or else the one for staging, or else the first.
func choose(all []environment, sink *draft.Sink) environment {
	if len(all) == 0 {
		return environment{}
	}
	for _, e := range all {
		if slices.ContainsFunc(e.vars, func(v draft.Variable) bool { return namesHost(v.Value, sink.TargetHost) }) {
			return e
		}
	}
	chosen := all[max(slices.IndexFunc(all, func(e environment) bool { return strings.Contains(strings.ToLower(e.name), "stag") }), 0)]
	if len(all) > 1 {
		sink.Warn(fmt.Sprintf("none of its %d environments names the target, so %.40q is used; to use another, name a file with only that one", len(all), chosen.name))
	}
	return chosen
}

func namesHost(value, host string) bool {
	if _, rest, ok := strings.Cut(value, "://"); ok {
		value = rest
	}
	value, _, _ = strings.Cut(value, "/")
	return strings.EqualFold(value, host)
}
