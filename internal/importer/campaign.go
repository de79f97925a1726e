package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// flowWidth is the width up to which a mapping is written on one line.
const flowWidth = 80

// Variable is an environment variable that the written campaign reads.
type Variable struct {
	Name string
	// Required is set when the campaign does not start without it.
	Required bool
}

// Variables returns the environment variables that the written campaign reads until a write is allowed.
func (r *Result) Variables() []Variable {
	variables := []Variable{}
	note := func(v *draft.Value) {
		for _, p := range v.Parts {
			if p.Env != "" && !slices.ContainsFunc(variables, func(old Variable) bool { return old.Name == p.Env }) {
				variables = append(variables, Variable{p.Env, p.Needed})
			}
		}
	}
	if r.LogsIn() {
		for _, step := range r.login.steps {
			step.Walk(note)
		}
	}
	draft.Object(slices.Concat(r.writtenHeaders(), r.values)).Walk(note)
	for _, e := range r.endpoints {
		if !e.Write {
			e.Walk(note)
		}
	}
	return variables
}

// guesses returns the names under `values:` that no source gives a value, and that the user should set.
func (r *Result) guesses() []string {
	names := []string{}
	for _, v := range r.values {
		if r.guessed[v.Name] {
			names = append(names, v.Name)
		}
	}
	return names
}

// LogsIn reports whether the campaign has a login that is switched on.
func (r *Result) LogsIn() bool { return r.login != nil && !r.login.optional }

// writtenHeaders leaves out the credentials that the login supplies.
func (r *Result) writtenHeaders() []draft.Field {
	return slices.DeleteFunc(slices.Clone(r.headers), func(h draft.Field) bool {
		return r.LogsIn() && (h.Name == "Cookie" || draft.Find(r.login.headers, h.Name) != nil)
	})
}

// Campaign returns the text of a campaign file with that name.
func (r *Result) Campaign(name string) []byte {
	var f file
	var files []string
	for _, s := range r.Sources {
		files = append(files, s.File)
	}
	f.comment("Written by `gaprof init` from " + shorten(strings.Join(files, ", "), 200) + ". Try it with `gaprof check`.")
	r.writeVariables(&f)
	target := *r.target
	target.User, target.RawQuery, target.Fragment = nil, "", ""
	f.section("name", str(strings.ReplaceAll(printable(name), "${", "{")))
	f.section("target", &yaml.Node{Kind: yaml.ScalarNode, Value: withoutTokens(target.String())})
	r.settings.write(&f)
	r.writeExclude(&f)
	if headers := new(renderer).fields(r.writtenHeaders(), false); headers != nil {
		f.WriteString("\n")
		f.section("headers", headers)
	}
	r.writeLogin(&f)
	r.writeValues(&f)
	r.writeEntries(&f, false)
	r.writeEntries(&f, true)
	return f.Bytes()
}

var variableHints = map[string]string{
	"TARGET_BASIC_CREDENTIALS": "user:password in base64",
	"TARGET_COOKIE":            "a whole Cookie header",
	"TARGET_AUTHORIZATION":     "a whole Authorization header",
}

func (r *Result) writeVariables(f *file) {
	for i, v := range r.Variables() {
		if i == 0 {
			f.comment("Credentials come from the environment. A header whose variable is not set is left out.")
		}
		need := "optional"
		if v.Required {
			need = "required"
		}
		f.comment(strings.TrimSuffix(fmt.Sprintf("  %s (%s): %s", v.Name, need, variableHints[v.Name]), ": "))
	}
}

func (r *Result) writeLogin(f *file) {
	if r.login == nil {
		return
	}
	steps := sequence()
	for _, step := range r.login.steps {
		steps.Content = append(steps.Content, entry(step))
	}
	if len(steps.Content) == 1 {
		steps = steps.Content[0]
	}
	auth := mapping(str("login"), steps)
	put(auth, "headers", style(new(renderer).fields(r.login.headers, false)))
	if r.canary != nil {
		put(auth, "canary", style(entry(r.canary)))
	}
	text := dump(mapping(str("auth"), auth))
	f.WriteString("\n")
	if r.LogsIn() {
		f.WriteString(text)
		return
	}
	f.comment("To search as a user who is logged in, check and uncomment this, and set its variables:")
	f.indented("# ", text)
}

func (r *Result) writeValues(f *file) {
	if len(r.values) == 0 {
		return
	}
	f.WriteString("\nvalues:\n")
	for _, v := range r.values {
		text := dump(mapping(str(v.Name), style(new(renderer).value(v.Value, false))))
		if r.guessed[v.Name] {
			text = strings.TrimSuffix(text, "\n") + "   # a guess: the source gives it no value\n"
		}
		f.indented("  ", text)
	}
}

func (r *Result) writeEntries(f *file, writes bool) {
	endpoints := slices.DeleteFunc(slices.Clone(r.endpoints), func(e *draft.Endpoint) bool { return e.Write != writes })
	if len(endpoints) == 0 {
		return
	}
	f.WriteString("\n")
	if writes {
		example := endpoints[max(slices.IndexFunc(endpoints, func(e *draft.Endpoint) bool { return e.Method == "POST" }), 0)]
		f.comment("These may change data, so none is sent until `allow` names it, by method and path, by name or by a glob:")
		f.comment(fmt.Sprintf("allow: [%q]", title(example)))
		f.WriteString("writes:\n")
	} else {
		f.WriteString("requests:\n")
	}
	savers := r.savers()
	for _, e := range endpoints {
		notes := []string{strings.TrimSuffix(shorten(e.Comment, 90), "."), doubtNote(e), caveat(e, savers)}
		notes = slices.DeleteFunc(notes, func(s string) bool { return s == "" })
		if len(notes) > 0 {
			f.WriteString("  # " + printable(strings.Join(notes, ". ")) + "\n")
		}
		f.indented("  ", dump(sequence(entry(e))))
	}
}

// doubtNote says why a read stands among the writes, or what it goes without to stay a read.
func doubtNote(e *draft.Endpoint) string {
	switch {
	case e.Doubt.Harmful():
		return "Off because " + shorten(e.Doubt.Reason(), 90)
	case len(e.Omitted) > 0 && !e.Write:
		return "Left out, as they may change data: " + shorten(strings.Join(e.Omitted, ", "), 90)
	}
	return ""
}

// caveat says what keeps an endpoint from being sent, where its entry does not show it.
func caveat(e *draft.Endpoint, savers map[string][]*draft.Endpoint) (note string) {
	switch e.Method {
	case "PUT", "PATCH", "DELETE":
		for _, p := range slices.Backward(e.Path) {
			if p.Slot == "" {
				continue
			}
			if draft.Find(e.Values, p.Slot) != nil || !slices.ContainsFunc(savers[p.Slot], func(s *draft.Endpoint) bool { return s.Method == "POST" }) {
				return "Changes a record that the run did not create, so it also needs `existing: true`"
			}
			break
		}
	}
	e.Walk(func(v *draft.Value) {
		for _, p := range v.Parts {
			all := savers[p.Slot]
			if !e.Write && len(all) > 0 && draft.Find(e.Values, p.Slot) == nil && !slices.ContainsFunc(all, func(s *draft.Endpoint) bool { return !s.Write }) {
				note = "Off until " + title(all[0]) + " is allowed"
			}
		}
	})
	return note
}

// entry returns an endpoint with a line for each of its keys.
func entry(e *draft.Endpoint) *yaml.Node {
	n := entryNode(e)
	for _, child := range n.Content {
		style(child)
	}
	return n
}

// style puts on one line what is small, and every list of scalars.
func style(n *yaml.Node) *yaml.Node {
	if n == nil || n.Kind == yaml.ScalarNode {
		return n
	}
	flat := n.Kind == yaml.SequenceNode && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return width(item) > flowWidth/2 })
	if flat || width(n) <= flowWidth {
		n.Style = yaml.FlowStyle
		return n
	}
	for _, child := range n.Content {
		style(child)
	}
	return n
}

func width(n *yaml.Node) int {
	total := len(n.Value) + 2
	for _, child := range n.Content {
		total += width(child)
	}
	return total
}

func dump(n *yaml.Node) string {
	text, err := yaml.Dump(n, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false), yaml.WithQuotePreference(yaml.QuoteDouble))
	if err != nil { // the nodes are built here and hold valid UTF-8, so this is a bug, which the file should show
		return "# " + printable(err.Error()) + "\n"
	}
	return string(text)
}

// file is a campaign being written.
type file struct{ bytes.Buffer }

func (f *file) comment(text string) { f.WriteString("# " + text + "\n") }

func (f *file) section(key string, value *yaml.Node) { f.WriteString(dump(mapping(str(key), value))) }

func (f *file) indented(indent, text string) {
	for line := range strings.Lines(text) {
		f.WriteString(indent + line)
	}
}
