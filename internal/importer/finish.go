package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/words"
)

var slotName = regexp.MustCompile(`\{\w+\}`)

// identity is what a campaign matches entries by: the method and the path, with the names of slots ignored.
func identity(e *draft.Endpoint) string {
	return e.Method + " " + slotName.ReplaceAllString(e.Route(), "{}")
}

// title is what a campaign calls an entry.
func title(e *draft.Endpoint) string { return cmp.Or(e.Name, e.Method+" "+e.Route()) }

// addSaves has an endpoint save the names that it does not save yet.
func addSaves(e *draft.Endpoint, saves []draft.Save) {
	for _, save := range saves {
		if !slices.ContainsFunc(e.Saves, func(old draft.Save) bool { return old.Name == save.Name }) {
			e.Saves = append(e.Saves, save)
		}
	}
}

// savers returns the endpoints that save each name.
func (r *Result) savers() map[string][]*draft.Endpoint {
	savers := map[string][]*draft.Endpoint{}
	for _, e := range r.endpoints {
		for _, save := range e.Saves {
			savers[save.Name] = append(savers[save.Name], e)
		}
	}
	return savers
}

// merge returns the described endpoints, enriched by the recorded ones on the same routes, and then the other recorded ones.
func merge(described, recorded []*draft.Endpoint) []*draft.Endpoint {
	byRoute := map[string]*draft.Endpoint{}
	for _, e := range described {
		byRoute[identity(e)] = cmp.Or(byRoute[identity(e)], e)
	}
	all := slices.Clone(described)
	for _, e := range recorded {
		into := byRoute[identity(e)]
		if into != nil {
			shareDoubt(into, e)
		}
		if into == nil || e.Name != "" || e.Write != into.Write {
			all = append(all, e)
			continue
		}
		addSaves(into, e.Saves)
		for _, f := range e.Query {
			// The description knows the bounds, and the recording which words find something.
			switch known := draft.Find(into.Query, f.Name); {
			case known == nil && !slices.ContainsFunc(f.Value.Alternatives(), func(v *draft.Value) bool { return v.Parts != nil }):
				into.Query = append(into.Query, f)
			case slices.ContainsFunc(known.Alternatives(), func(v *draft.Value) bool { return v.Kind == draft.KindString }):
				texts := slices.DeleteFunc(slices.Clone(f.Value.Alternatives()), func(v *draft.Value) bool { return v.Kind != draft.KindText })
				draft.Set(into.Query, f.Name, draft.Choice(append(texts, known)...))
			}
		}
	}
	return all
}

// resolveVariables gives a meaning to each slot that no request saves and no entry defines: the value that its source
// gave it, an environment variable for a credential, or else a guess, which is reported.
func (im *importing) resolveVariables(r *Result) {
	savers, all := r.savers(), slices.Clone(r.endpoints)
	if r.login != nil {
		all = append(all, r.login.steps...)
	}
	for _, e := range all {
		e.Walk(func(v *draft.Value) {
			for i := range v.Parts {
				if name := v.Parts[i].Slot; im.vars.Has(name) && draft.Find(e.Values, name) == nil && !r.login.supplies(e, name) {
					im.resolve(r, e, &v.Parts[i], savers[name])
				}
			}
		})
	}
}

func (im *importing) resolve(r *Result, e *draft.Endpoint, p *draft.Part, savers []*draft.Endpoint) {
	name, defined := p.Slot, im.vars.Value(p.Slot)
	if defined != nil && defined.Kind == draft.KindText {
		defined = im.secrets.recorded(name, defined.Text)
	}
	guessed := guess(name)
	if im.vars.IsBare(name) {
		defined, guessed = unquoted(defined), guessBare(name)
	}
	others := slices.DeleteFunc(slices.Clone(savers), func(saver *draft.Endpoint) bool { return saver == e || !im.links.Depend(saver, e) })
	byRead := slices.ContainsFunc(others, func(saver *draft.Endpoint) bool { return !saver.Write })
	switch {
	case byRead || len(others) > 0 && (e.Write || defined == nil && !secret.Named(name)):
	case secret.Named(name):
		*p = draft.Part{Env: draft.EnvName(name)}
	// A name cannot be both saved and among the campaign's values. One of those would also stay the same along a sequence.
	case len(savers) > 0 || defined != nil && defined.Kind == draft.KindUnique:
		e.Values = append(e.Values, draft.Field{Name: name, Value: cmp.Or(defined, guessed)})
	case draft.Find(r.values, name) == nil:
		r.values = append(r.values, draft.Field{Name: name, Value: cmp.Or(defined, guessed)})
		r.guessed[name] = defined == nil
		if defined == nil {
			im.sourceOf[name].warn(fmt.Sprintf("the variable %s has no value in the file; check the guess under `values:`", name))
		}
	}
}

var numberWords = draft.NewVocabulary("count counter limit size page offset number num n index year quantity")

func guess(name string) *draft.Value {
	switch parts := words.Split(name); {
	case draft.IsID(name) || numberWords.Ends(name):
		return draft.Integers(draft.Guess(name))
	case len(parts) > 0 && draft.Formatted(parts[len(parts)-1]) != nil:
		return draft.Formatted(parts[len(parts)-1])
	}
	return draft.String(1, 20)
}

// guessBare is guess for a variable that stands in JSON without quotes.
func guessBare(name string) *draft.Value {
	if flagWords.In(name) {
		return draft.Booleans()
	}
	return draft.Integers(draft.Guess(name))
}

// unquoted returns text that spells a number, a boolean or null as that, and any other value as it is.
func unquoted(v *draft.Value) *draft.Value {
	if v != nil && v.Kind == draft.KindText && (tree.IsNumber(v.Text) || v.Text == "true" || v.Text == "false" || v.Text == "null") {
		return draft.Scalar(v.Text)
	}
	return v
}

// hoistGuesses moves to the campaign's values the path parameters of which a description gives no value, such as
// {owner}. Made-up text will name no record, so the user has to set each, and should have to do so only once.
func (im *importing) hoistGuesses(r *Result) {
	for _, e := range im.described {
		e.Values = slices.DeleteFunc(e.Values, func(f draft.Field) bool {
			shared := draft.Find(r.values, f.Name)
			isMadeUp := f.Value.Kind == draft.KindString || f.Value.Equal(draft.Formatted("uuid"))
			if !isMadeUp || f.Name == "id" || f.Name == "token" || im.links.Taken(f.Name) ||
				!slices.Contains(e.Path, draft.Part{Slot: f.Name}) || shared != nil && !shared.Equal(f.Value) {
				return false
			}
			r.values, r.guessed[f.Name] = draft.Set(r.values, f.Name, f.Value), true
			return true
		})
	}
}

// hoistHeaders moves the constant headers that all of several endpoints share to the campaign, and returns them.
func hoistHeaders(endpoints []*draft.Endpoint, l *login) (shared []draft.Field) {
	if len(endpoints) < 2 {
		return nil
	}
	for _, h := range endpoints[0].Headers {
		differs := func(e *draft.Endpoint) bool { return !h.Value.Equal(draft.Find(e.Headers, h.Name)) }
		if h.Value.Kind == draft.KindText && h.Name != "Content-Type" && !slices.ContainsFunc(endpoints, differs) {
			shared = append(shared, h)
		}
	}
	if l != nil {
		endpoints = slices.Concat(endpoints, l.steps)
	}
	for _, e := range endpoints {
		e.Headers = slices.DeleteFunc(e.Headers, func(h draft.Field) bool { return h.Value.Equal(draft.Find(shared, h.Name)) })
	}
	return shared
}

// fit halves the longest strings and arrays of an endpoint until it is safely within a campaign's 16 MB.
func fit(e *draft.Endpoint) {
	const maxBytes = 12 << 20
	for e.Largest() > maxBytes {
		var longest *draft.Value
		e.Walk(func(v *draft.Value) {
			if longest == nil || v.Max > longest.Max {
				longest = v
			}
		})
		if longest.Max <= 1 {
			return
		}
		longest.Max /= 2
		longest.Min = min(longest.Min, longest.Max)
	}
}

// nameTwins gives distinct names to the entries that share a method and a path.
func nameTwins(endpoints []*draft.Endpoint) {
	counts, taken := map[string]int{}, map[string]int{}
	for _, e := range endpoints {
		counts[identity(e)]++
	}
	for _, e := range endpoints {
		if counts[identity(e)] == 1 && e.Encoding != draft.GraphQL {
			e.Name = ""
			continue
		}
		name := strings.ReplaceAll(printable(title(e)), "$", "%24")
		taken[name]++
		if taken[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, taken[name])
		}
		e.Name = name
	}
}
