package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// want is a parameter that takes the id of a record.
type want struct {
	name  string
	value *draft.Value
	// For a parameter of the path: the template before it, and its name in the entry's values.
	prefix, local string
	// known is set when the description gives values for it, and bounded when they are a whole range.
	known, bounded bool
	// optional is set for a field that a request can do without, and that must so not wait for a write.
	optional bool
	// giver is nil until the want is supplied.
	giver *operation
	// saved is the name under which the giver saves it.
	saved string
}

// wantID notes a field such as productId, if it is required or if its made-up value can name no record.
func (b *builder) wantID(name string, v *draft.Value, required bool) {
	isPlain := v.Kind == draft.KindRange || v.Kind == draft.KindString || v.Kind == draft.KindText
	// In any other request, a listed id could be that of the record which it changes.
	takesListed := b.op.Method == "GET" || b.op.Method == "POST"
	isWanted := required || (isMadeUpUUID(v) && takesListed)
	if draft.IsID(name) && draft.Noun(name) != "" && isPlain && isWanted {
		b.op.wants = append(b.op.wants, &want{name: name, value: v, known: true, optional: !required})
	}
}

func isMadeUpUUID(v *draft.Value) bool { return v.Equal(draft.Formatted("uuid")) }

// noun returns the kind of record that a want names.
func (w *want) noun() string { return cmp.Or(lastNoun(w.prefix), draft.Noun(w.name)) }

// collection returns the segment of the path before a want, or "".
func (w *want) collection() string {
	if lastNoun(w.prefix) == "" {
		return ""
	}
	path := strings.TrimRight(w.prefix, "/")
	return path[strings.LastIndexByte(path, '/')+1:]
}

// isNested reports whether a want names a record within another, and so must come in a pair with that.
func (w *want) isNested() bool { return strings.Contains(w.prefix, "{") }

// giver is an operation that can supply a want.
type giver struct {
	op   *operation
	from draft.Extractor
	// noun is the kind of record that it gives, if that is not the one which the want's route names.
	noun string
}

// linker has the operations that may list or create records.
type linker struct {
	*description
	// sources has them by their route and, if that has no placeholder, by the records that it names. nested has the others by those.
	sources, nested map[string][]*operation
	declared        map[*operation]map[string][]giver
	// mentions has the reads by the kinds of record that their responses mention. It is filled when it is first needed.
	mentions map[string][]*operation
}

// maxSources bounds the operations that are examined for one id in one way.
const maxSources = 10

func note(index map[string][]*operation, key string, op *operation) {
	if key != "" && len(index[key]) < maxSources && !slices.Contains(index[key], op) {
		index[key] = append(index[key], op)
	}
}

// link ties each id to an operation that gives such ids. The surer ways are tried for all wants first, since a link may
// rule out a later one, which would close a circle.
func (d *description) link() {
	l := &linker{description: d, sources: map[string][]*operation{}, nested: map[string][]*operation{}, declared: d.declaredLinks()}
	for _, op := range d.operations {
		if op.Method != "POST" && (op.Method != "GET" || op.Write) {
			continue
		}
		note(l.sources, route(op.template), op)
		if strings.Contains(op.template, "{") {
			note(l.nested, lastNoun(op.template), op)
		} else {
			note(l.sources, lastNoun(op.template), op)
			note(l.sources, lastNoun(parent(op.template)), op)
		}
	}
	for _, optional := range []bool{false, true} {
		// A read that mentions a record may itself have waited for such a read.
		for _, way := range []func(*operation, *want) []giver{l.byRoute, l.byNestedList, l.byGuess, l.byMention, l.byMention, l.byNestedRoute, l.byLocation} {
			for _, op := range d.operations {
				for _, w := range op.wants {
					if w.giver == nil && w.optional == optional {
						d.supply(op, w, way(op, w))
					}
				}
			}
		}
	}
	d.linkOwnAccount()
}

// byRoute finds the links that the description declares, and the operations on the record's own collection.
func (l *linker) byRoute(op *operation, w *want) []giver {
	candidates := slices.Concat(l.sources[route(w.prefix)], l.sources[route(parent(w.prefix))], l.sources[w.noun()])
	return slices.Concat(l.declared[op][w.name], l.offering(candidates, w))
}

// byNestedList is byNestedRoute without making a read wait for a write, while another read may yet supply it.
func (l *linker) byNestedList(op *operation, w *want) []giver {
	return slices.DeleteFunc(l.byNestedRoute(op, w), func(g giver) bool { return g.op.Write && !op.Write })
}

// byNestedRoute finds /teams/{id}/projects for /projects/{id}.
func (l *linker) byNestedRoute(_ *operation, w *want) []giver {
	if w.isNested() {
		return nil
	}
	return l.offering(l.nested[w.noun()], w)
}

func (l *linker) offering(candidates []*operation, w *want) (givers []giver) {
	for _, op := range candidates {
		if from, ok := w.among(l.offersOf(op), w.noun()); ok {
			givers = append(givers, giver{op: op, from: from})
		}
	}
	return givers
}

// byGuess finds the operations on the record's collection whose responses are not described. The run then looks for the usual keys.
func (l *linker) byGuess(op *operation, w *want) (givers []giver) {
	if w.local == "" || (w.known && !op.Write) {
		return nil
	}
	candidates := l.sources[route(w.prefix)]
	if !w.isNested() {
		candidates = slices.Concat(candidates, l.nested[w.noun()])
	}
	from := draft.Extractor{Key: strings.Join(w.usualKeys(), " "), After: w.collection(), Optional: true}
	for _, other := range candidates {
		isUndescribed := len(l.offersOf(other)) == 0
		isCreated := l.declaresHeader(other, "Location") || (op.Write && isUndescribed && l.at(other.node, "responses", "201") != nil)
		if (other.Write && isCreated) || (!other.Write && !op.Write && isUndescribed) {
			givers = append(givers, giver{op: other, from: from})
		}
	}
	return givers
}

// byMention finds the reads whose responses hold such a record at any depth, or its id in another record.
func (l *linker) byMention(op *operation, w *want) (givers []giver) {
	isOwnRecord := op.Write && (w.local != "" || op.Method != "POST")
	if isOwnRecord || (w.known && !isMadeUpUUID(w.value)) {
		return nil
	}
	if l.mentions == nil {
		l.indexMentions()
	}
	for _, noun := range []string{w.noun(), draft.Noun(w.name)} {
		// What gives the operation's other ids comes first, so that they stay in their pairs.
		var candidates []*operation
		for _, other := range op.wants {
			if other.giver != nil && !other.giver.Write {
				candidates = append(candidates, other.giver)
			}
		}
		if !w.isNested() {
			candidates = append(candidates, l.mentions[squeeze(noun)]...)
		}
		for _, other := range candidates {
			if from, ok := w.among(l.deepOffersOf(other), noun); ok && other.isReachable() {
				from.Optional = true
				givers = append(givers, giver{other, from, noun})
			}
		}
	}
	return givers
}

func (l *linker) indexMentions() {
	l.mentions = map[string][]*operation{}
	reads := slices.DeleteFunc(slices.Clone(l.operations), func(op *operation) bool { return op.Method != "GET" || op.Write })
	slices.SortStableFunc(reads, func(a, b *operation) int { return strings.Count(a.template, "{") - strings.Count(b.template, "{") })
	for _, op := range reads {
		for _, o := range l.deepOffersOf(op) {
			note(l.mentions, squeeze(o.owner), op)
			note(l.mentions, squeeze(o.record), op)
			if draft.IsID(o.key) {
				note(l.mentions, squeeze(draft.Noun(o.key)), op)
			}
		}
	}
}

// isReachable reports whether each id in a read's path is likely to name a record, without any write.
func (op *operation) isReachable() bool {
	return !slices.ContainsFunc(op.wants, func(w *want) bool { return !w.known && (w.giver == nil || w.giver.Write) })
}

// byLocation finds a POST that answers with the address of a record elsewhere, as POST /exports does with /jobs/7.
func (l *linker) byLocation(op *operation, w *want) []giver {
	if w.known || op.Write || w.collection() == "" || w.value.Kind == draft.KindRange {
		return nil
	}
	for _, other := range l.operations {
		if other.Method == "POST" && len(other.Saves) == 0 && l.at(other.node, "responses", "202") != nil && l.declaresHeader(other, "Location") {
			return []giver{{op: other, from: draft.Extractor{Header: "Location", Regex: regexp.QuoteMeta(w.collection()) + `/([^/?#\s]+)`, Decode: true}}}
		}
	}
	return nil
}

func parent(template string) string {
	return template[:max(strings.LastIndexByte(strings.TrimRight(template, "/"), '/'), 0)]
}

// route returns a template without the names of its placeholders.
func route(template string) string {
	return strings.TrimRight(placeholder.ReplaceAllString(template, "{}"), "/") + "/"
}

// lastNoun returns the kind of record that a path ends in: "pet" for /owners/{id}/pets/.
func lastNoun(template string) string {
	segments := strings.Split(strings.Trim(template, "/"), "/")
	if last := segments[len(segments)-1]; !strings.Contains(last, "{") {
		return draft.Noun(last)
	}
	return ""
}

// supply links a want to the best of its givers. A write takes a record that its own sequence created. A read takes
// one that another read lists, or else the values that the description gives, and only then waits for a write.
func (d *description) supply(op *operation, w *want, givers []giver) {
	ownRecord := op.Write && w.local != ""
	givers = slices.DeleteFunc(givers, func(g giver) bool {
		isLessOpen := g.op.Write || (g.op.secured && !op.secured)
		return isLessOpen && (w.optional || (!op.Write && w.known))
	})
	best := slices.DeleteFunc(slices.Clone(givers), func(g giver) bool { return g.op.Write != ownRecord })
	locals := op.Values
	for _, g := range append(best, givers...) {
		// Its own value stays beside one that may never come.
		isUnsure := g.from.Optional && !g.op.Write && (g.from.Key != "" || w.value.Kind == draft.KindRange)
		keepOwn := !op.Write && (w.bounded || isUnsure)
		op.Values = locals
		if !keepOwn { // the saved name may be the one that the local value had
			op.Values = slices.DeleteFunc(slices.Clone(locals), func(f draft.Field) bool { return f.Name == w.local })
		}
		name := d.sink.Links.Link(g.op.Endpoint, op.Endpoint, g.from, cmp.Or(g.noun, w.noun(), w.name))
		switch own := *w.value; {
		case name == "":
			continue
		case keepOwn:
			*w.value = *draft.Choice(draft.Slot(name), &own)
		case w.local == "":
			*w.value = *draft.Slot(name)
			w.value.Optional = own.Optional
		default:
			op.Path[slices.Index(op.Path, draft.Part{Slot: w.local})].Slot = name
		}
		w.giver, w.saved = g.op, name
		return
	}
	op.Values = locals
}
