package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// templater makes the endpoint of one group of samples.
type templater struct {
	*importing
	e       *draft.Endpoint
	samples []*sample
	// offers are what the recorded pages offer for the same endpoint.
	offers []offer
	// endpoints holds the endpoint of every group, by its key.
	endpoints map[string]*draft.Endpoint
	// exact is set for a login, whose values are sent as they were recorded.
	exact bool
	// values counts the parameters so far.
	values int
}

// templates makes an endpoint of each group of recorded requests, and the login if one was recorded.
func (im *importing) templates() ([]*draft.Endpoint, *login) {
	im.sampler.regroup()
	im.sampler.settleRedirects()
	im.controls.hold(im.sampler)
	offers := map[string][]offer{}
	for _, o := range im.responses.offers {
		key, _ := im.sampler.shapes.key(o.sample)
		offers[key] = append(offers[key], o)
		if o.form && draft.Safe(o.method) && im.sampler.groups[key] == nil {
			im.sampler.added++
			o.order = im.sampler.added
			im.sampler.place(o.sample)
		}
	}
	groups, byKey := im.sampler.ordered(), map[string]*draft.Endpoint{}
	for _, g := range groups {
		key, _ := im.sampler.shapes.key(g.first)
		byKey[key] = &draft.Endpoint{Method: g.first.method, Write: g.first.changes, Doubt: g.first.doubt, Title: g.first.title, Comment: provenance(g)}
		byKey[key].Hold(g.doubt)
		for _, s := range g.samples() {
			im.secrets.rememberFields(s)
		}
	}
	l := im.recordedLogin(groups)
	if l != nil && !l.optional && len(groups) > 1 && !im.login.savesData() {
		key, _ := im.sampler.shapes.key(im.login.sample)
		delete(byKey, key) // it is sent as the login, and not again among the requests
	}
	var endpoints []*draft.Endpoint
	for _, g := range groups {
		if key, _ := im.sampler.shapes.key(g.first); byKey[key] != nil {
			t := &templater{importing: im, e: byKey[key], samples: g.samples(), offers: offers[key], endpoints: byKey}
			t.build()
			endpoints = append(endpoints, t.e)
		}
	}
	return endpoints, l
}

func provenance(g *group) string {
	switch g.count {
	case 0:
		return "From a form on a recorded page"
	case 1:
		return ""
	}
	return fmt.Sprintf("Seen %d times", g.count)
}

func (t *templater) build() {
	e, first := t.e, t.samples[0]
	t.path()
	e.Query, e.Headers, e.Encoding = t.fields(inQuery), t.fields(inHeader), first.encoding
	for _, f := range e.Query {
		if t.required(f) {
			e.Required = append(e.Required, f.Name)
		}
	}
	var bodies []*tree.Node
	var texts []*draft.Value
	for _, s := range t.samples {
		bodies = append(bodies, s.json)
		if s.encoding == draft.Raw && len(texts) < 3 {
			texts = append(texts, t.secrets.recorded("", s.body))
		}
		addSaves(e, s.saves)
	}
	switch e.Encoding {
	case draft.Form, draft.Multipart:
		e.Body = draft.Object(t.fields(inForm))
	case draft.Raw:
		e.Body = draft.Choice(texts...)
	case draft.JSON:
		e.Body = t.json(bodies, "", "body", 0)
	case draft.GraphQL:
		t.graphQL(bodies)
	}
	if first.operation != "" && e.Name == "" {
		e.Name = e.Method + " " + e.Route() + " " + t.secrets.redact(first.operation)
	}
}

// required reports whether the search must not leave a key out: it picks the action, opens the door or names a
// record, and no recorded request lacked it.
func (t *templater) required(f draft.Field) bool {
	always := !slices.ContainsFunc(t.samples, func(s *sample) bool { return s.field(spot{inQuery, f.Name}) == nil })
	linked := len(f.Value.Parts) == 1 && !t.vars.Has(f.Value.Parts[0].Slot)
	return harm.IsAction(f.Name) && t.samples[0].operation != "" || always && (draft.IsID(f.Name) || secret.Named(f.Name) || linked)
}

func (t *templater) path() {
	first := t.samples[0]
	_, varying := t.sampler.shapes.key(first)
	literal := func(text string) { t.e.Path = append(t.e.Path, draft.Part{Text: text}) }
	escaped := func(parts []draft.Part) {
		for _, p := range parts {
			p.Text = url.PathEscape(p.Text)
			t.e.Path = append(t.e.Path, p)
		}
	}
	for i, segment := range first.segments {
		literal("/")
		_, suffix := Stem(segment)
		if varying&(1<<i) == 0 {
			if parts := t.secrets.parts(segment, t.tokensInWord(i)); len(parts) == 1 && parts[0].Text == segment {
				// To a router, ; and %3B are not the same.
				literal(strings.ReplaceAll((&url.URL{Path: segment, RawPath: first.spelt[i]}).EscapedPath(), "/", "%2F"))
			} else {
				escaped(parts)
			}
			continue
		}
		name, v := t.segment(i, varying)
		if v.Kind != draft.KindTemplate {
			v = draft.Slot(t.links.Local(t.e, name, v))
		}
		escaped(v.Parts)
		literal(suffix)
	}
}

// segment returns the name and the values of a segment that varies.
func (t *templater) segment(i int, varying uint64) (string, *draft.Value) {
	before := ""
	if i > 0 && varying&(1<<(i-1)) == 0 {
		before = t.secrets.redact(t.samples[0].segments[i-1])
	}
	var seen []string
	for _, s := range t.samples {
		name, _ := Stem(s.segments[i])
		seen = append(seen, name)
	}
	if v := t.tokenSegment(i, before, seen); v != nil {
		return "token", v
	}
	name, meaning := "id", "id"
	switch noun := draft.Noun(before); {
	case sizeRoutes[noun]:
		name, meaning = noun, noun
	case !IsIdentifier(seen[0]):
		name = cmp.Or(noun, "name")
	case varying != 1<<i && noun != "":
		name = noun + "_id"
	}
	return name, t.value(spot{inPath, strconv.Itoa(i)}, meaning, seen, false)
}

// segmentName returns the name that a segment's value is judged under: that of the nearest word before it.
func (t *templater) segmentName(i int, segment string) string {
	segments := t.samples[0].segments
	for j, before := range slices.Backward(segments[:i]) {
		switch {
		case IsIdentifier(before):
		case j == i-1:
			return secret.InPath(before, segment)
		default:
			return before
		}
	}
	return ""
}

// tokensInWord returns the secrets in a segment that does not vary. A word after /auth or /password is a route.
func (t *templater) tokensInWord(i int) []secret.Span {
	segment := t.samples[0].segments[i]
	if secret.Opaque(segment) {
		return secret.TokensIn(t.segmentName(i, segment), segment)
	}
	return secret.FindTokens(segment)
}

// tokenSegment returns what stands for a segment that holds a token, or nil if it holds none.
func (t *templater) tokenSegment(i int, before string, seen []string) *draft.Value {
	isToken := func(value string) bool {
		return secret.Opaque(value) && t.secrets.isSecret(t.segmentName(i, value), value)
	}
	isNamed := secret.Named(before) && draft.Noun(before) == strings.ToLower(before)
	if !isNamed && !slices.ContainsFunc(seen, isToken) {
		return nil
	}
	if !isNamed {
		if linked, _ := t.link(spot{inPath, strconv.Itoa(i)}, "token"); linked != nil {
			return linked
		}
	}
	return draft.Env(before + "_token")
}

// sizeRoutes are the segments after which a number is a quantity, not an id.
var sizeRoutes = draft.NewVocabulary("page limit size count top offset day depth year month last latest")

func (t *templater) fields(in location) (fields []draft.Field) {
	all := slices.Clone(t.samples)
	for _, o := range t.offers {
		all = append(all, o.sample)
	}
	for i, s := range all {
		for _, f := range s.fields {
			name := t.vars.Show(f.name)
			isNew := i < len(t.samples) || f.offered != nil && in == inQuery
			if f.in != in || !isNew || !draft.Usable(name) || draft.Find(fields, name) != nil || len(fields) == maxSpots ||
				t.secrets.redact(name) != name || secret.Opaque(name) && f.values[0] == "" {
				continue
			}
			if v := t.field(f.spot, all); v != nil {
				fields = append(fields, draft.Field{Name: name, Value: v})
			}
		}
	}
	return fields
}

// field returns the values of a key of the query or the form, or of a header. It is nil if a read must not send the key.
func (t *templater) field(at spot, all []*sample) *draft.Value {
	var seen []string
	var offered *draft.Value
	longest := 0
	for i, s := range all {
		if f := s.field(at); f != nil {
			offered, longest = draft.Choice(offered, f.offered), max(longest, len(f.values))
			if i < len(t.samples) || f.values[0] != "" {
				seen = append(seen, f.values...)
			}
		}
	}
	if len(seen) == 0 {
		seen = []string{""}
	}
	v := t.value(at, t.vars.Show(at.name), seen, false)
	if offered != nil && !secret.Named(at.name) && v.Kind != draft.KindTemplate {
		v = t.withOffer(at.name, v, offered)
	}
	if v != nil && (longest > 1 || strings.HasSuffix(at.name, "[]")) && !t.exact {
		return draft.Array(1, arrayReach(longest), closed(v), "")
	}
	return v
}

// withOffer narrows or widens what was inferred to what a page's form allows.
func (t *templater) withOffer(name string, inferred, offered *draft.Value) *draft.Value {
	var values []*draft.Value
	if offered.Kind == draft.KindString {
		values = withoutStrings(inferred)
	}
	for _, v := range offered.Alternatives() {
		if v.Kind == draft.KindText {
			v = t.secrets.recorded(name, v.Text)
		}
		values = append(values, v)
	}
	return draft.Choice(values...)
}

// value returns what to send at a spot: the value that an earlier response gives, a variable, or more like what was seen.
func (t *templater) value(at spot, name string, seen []string, typed bool) *draft.Value {
	t.values++
	linked, always := t.link(at, name)
	if linked != nil && (always || t.e.Write) {
		return linked
	}
	var plain []string
	var templates []*draft.Value
	for i, text := range seen {
		if slices.Index(seen[:min(i, 100)], text) >= 0 {
			continue
		}
		v := t.secrets.recorded(name, text)
		switch {
		case t.secrets.isSecret(name, text) && linked != nil && !secret.Named(name):
			return linked
		case t.secrets.isSecret(name, text) && !t.isSavedVariable(v):
			return draft.Env(name)
		case v.Kind == draft.KindText:
			plain = append(plain, text)
		case len(templates) < maxSeen:
			templates = append(templates, v)
		}
	}
	fixed := t.exact || at.in == inHeader || harm.IsAction(name) || t.values > maxFields
	switch {
	case len(plain) == 0:
		return draft.Choice(append(templates, linked)...)
	case !fixed && !t.e.Write && len(plain) == 1 && plain[0] == "" && !draft.Closed(name): // a search box that was left empty
		return draft.Choice(append(templates, draft.Text(""), draft.String(1, 200))...)
	case fixed:
		var values []*draft.Value
		for _, text := range plain[:min(len(plain), maxSeen)] {
			if at.in == inJSON && !typed {
				values = append(values, draft.Scalar(text))
			} else {
				values = append(values, draft.Text(text))
			}
		}
		return draft.Choice(append(values, templates...)...)
	}
	return draft.Choice(append([]*draft.Value{linked, Widen(name, plain, typed)}, templates...)...)
}

// isSavedVariable reports whether a value is just a variable that a script takes from a response.
func (t *templater) isSavedVariable(v *draft.Value) bool {
	return v.Kind == draft.KindTemplate && len(v.Parts) == 1 && t.saved[v.Parts[0].Slot]
}

// link returns the slot of the response that gave the values at a spot, and whether it gave them all. A read that also
// had other values does not wait for a write.
func (t *templater) link(at spot, name string) (slot *draft.Value, always bool) {
	var origins []*origin
	always = true
	for _, s := range t.samples {
		if o := s.given[at]; o != nil {
			origins = append(origins, o)
		} else if at.in >= inPath || s.field(at) != nil {
			always = false
		}
	}
	for _, o := range origins {
		if saved := t.login.parameter(o); saved != "" {
			return draft.Slot(saved), true
		}
		key, _ := t.sampler.shapes.key(o.sample)
		giver := t.endpoints[key]
		if giver == nil || !t.e.Write && giver.Write && (!always || secret.Named(name)) || t.login != nil && o.sample == t.login.sample {
			continue
		}
		saved := cmp.Or(o.owner, o.key, name)
		if !draft.IsID(o.key) && at.in != inPath {
			saved = name
		}
		saved = t.links.Link(giver, t.e, o.from, t.secrets.redact(saved))
		if saved != "" {
			return draft.Slot(saved), always
		}
	}
	return nil, false
}
