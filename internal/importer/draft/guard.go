package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
)

// Hold makes a write of a read that shows a sign of harm, so that it is not sent until the user allows it.
func (e *Endpoint) Hold(v harm.Verdict) {
	if v.Harmful() && !e.Write {
		e.Write, e.Doubt = true, v
	}
}

// Guard judges all that a read could send. It leaves out the harmful values that the read can do without, such as
// delete among a choice of actions, and holds the read if any sign remains. shared has the values that the
// endpoint uses and does not own; they are judged, and never changed.
func (e *Endpoint) Guard(shared []Field) {
	if e.Write {
		return
	}
	g := guard{e: e, shared: shared}
	if e.Encoding == GraphQL {
		e.Hold(g.fetchIn(Field{"variables", e.Body}))
		return
	}
	g.trimPath()
	g.trimQuery()
	e.Hold(harm.Judge(g.request()))
	for _, path := range g.otherPaths() {
		e.Hold(harm.Judge(harm.Request{Path: path, Title: e.Title}))
	}
	for _, p := range e.Path {
		if p.Slot != "" {
			e.Hold(g.fetchIn(Field{p.Slot, Slot(p.Slot)}))
		}
	}
	for _, h := range e.Headers {
		for _, text := range g.texts(h.Value, 0) {
			e.Hold(harm.JudgeHeader(h.Name, text))
		}
	}
	e.Hold(g.fetchIn(Field{"body", e.Body}))
}

type guard struct {
	e      *Endpoint
	shared []Field
}

// texts returns examples of what a value sends: all of its fixed texts, and one for each other kind.
func (g guard) texts(v *Value, depth int) (texts []string) {
	if v == nil || depth > MaxVarDepth {
		return nil
	}
	switch v.Kind {
	case KindText, KindScalar:
		return []string{v.Text}
	case KindRange:
		_, high, _ := strings.Cut(v.Text, "..")
		return []string{high}
	case KindTemplate:
		return g.fill(v.Parts, depth)
	case KindString, KindObject, KindFile:
		return []string{""}
	}
	for _, item := range slices.Concat(v.Of.Alternatives(), v.Items) {
		// Fixed texts show what the made-up text beside them stands for.
		if item.Kind != KindString || len(texts) == 0 {
			texts = append(texts, g.texts(item, depth+1)...)
		}
	}
	return texts
}

// fill returns a template with a record in each slot, and then once for each fixed text that a slot can take.
func (g guard) fill(parts []Part, depth int) []string {
	texts := []string{g.with(parts, -1, "")}
	for i, p := range parts {
		for _, text := range g.texts(g.valueOf(p.Slot), depth+1) {
			if text != "" {
				texts = append(texts, g.with(parts, i, text))
			}
		}
	}
	return texts
}

// with returns a template with a text in the slot at one index, and a record in the others.
func (g guard) with(parts []Part, index int, text string) string {
	var b strings.Builder
	for i, p := range parts {
		b.WriteString(p.Text)
		switch v := g.valueOf(p.Slot); {
		case i == index:
			b.WriteString(text)
		case v != nil && v.Kind == KindRange:
			b.WriteString(g.texts(v, 0)[0])
		case p.Slot != "":
			b.WriteString(harm.Record)
		}
	}
	return b.String()
}

func (g guard) valueOf(slot string) *Value {
	return cmp.Or(Find(g.e.Values, slot), Find(g.shared, slot))
}

func segments(path string) []string {
	all := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range all {
		all[i] = Unescape(segment)
	}
	return all
}

// otherPaths returns the paths that the fixed values of the path's slots make.
func (g guard) otherPaths() (paths [][]string) {
	for _, path := range g.fill(g.e.Path, 0)[1:] {
		paths = append(paths, segments(path))
	}
	return paths
}

func (g guard) request() harm.Request {
	r := harm.Request{Path: segments(g.with(g.e.Path, -1, "")), Title: g.e.Title}
	for _, f := range g.e.Query {
		for _, text := range g.texts(f.Value, 0) {
			r.Parameters = append(r.Parameters, harm.Parameter{Name: f.Name, Value: text})
		}
	}
	return r
}

// trimPath leaves commands out of the choices of the path's own slots.
func (g guard) trimPath() {
	for i, p := range g.e.Path {
		g.trim(p.Slot, Find(g.e.Values, p.Slot), func(v *Value) bool {
			return v.Kind == KindText && harm.Judge(harm.Request{Path: segments(g.with(g.e.Path, i, v.Text))}).Sign == harm.PathWord
		})
	}
}

// trimQuery leaves out the values that ask for a change, and the optional keys that have no others. A nonce and a URL
// stay, since they tell what the whole route is for.
func (g guard) trimQuery() {
	request := g.request()
	asks := map[harm.Parameter]bool{}
	for i, verdict := range harm.JudgeParameters(request) {
		asks[request.Parameters[i]] = verdict.Sign == harm.ParameterWord || verdict.Sign == harm.UnsafeMethod
	}
	g.e.Query = slices.DeleteFunc(g.e.Query, func(f Field) bool {
		remains := g.trim(f.Name, f.Value, func(v *Value) bool {
			return slices.ContainsFunc(g.texts(v, 0), func(text string) bool { return asks[harm.Parameter{Name: f.Name, Value: text}] })
		})
		if remains || slices.Contains(g.e.Required, f.Name) {
			return false
		}
		g.e.Omitted = append(g.e.Omitted, f.Name)
		return true
	})
}

// trim takes the harmful alternatives out of a value. If all of its fixed ones are harmful, it changes nothing and reports false.
func (g guard) trim(name string, v *Value, isHarmful func(*Value) bool) bool {
	if v != nil && v.Kind == KindArray {
		v = v.Of
	}
	all := v.Alternatives()
	rest := slices.DeleteFunc(slices.Clone(all), isHarmful)
	if !slices.ContainsFunc(rest, func(v *Value) bool { return v.Kind != KindString }) && len(rest) < len(all) {
		return false // made-up text alone would be refused
	}
	if len(rest) < len(all) {
		*v = *Choice(rest...)
		g.e.Omitted = append(g.e.Omitted, "some values of "+name)
	}
	return true
}

// fetchIn looks for a URL to fetch in a value and all that it holds.
func (g guard) fetchIn(f Field) harm.Verdict {
	var found harm.Verdict
	look := func(f Field) {
		for _, text := range g.texts(f.Value, 0) {
			if harm.IsFetched(harm.Parameter{Name: f.Name, Value: text}) {
				found = harm.Verdict{Sign: harm.FetchesURL, Word: f.Name}
			}
		}
	}
	look(f)
	f.Value.Walk(func(v *Value) {
		for _, inner := range v.Fields {
			look(inner)
		}
	})
	return found
}
