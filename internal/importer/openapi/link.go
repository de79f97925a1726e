package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/words"
)

// want is a parameter that takes the id of a record.
type want struct {
	name  string
	value *draft.Value
	// For a parameter of the path: the template before it, and its name in the entry's values.
	prefix, local string
	// known is set when the description gives values for it, and bounded when they are a whole range.
	known, bounded bool
}

// offer is a scalar in an operation's response.
type offer struct {
	path, key string
	// owner is the kind of record that holds it, going by the route and the keys, and record going by its schema's name.
	owner, record string
}

// wantID notes a required field such as productId.
func (b *builder) wantID(name string, v *draft.Value, required bool) {
	if required && draft.IsID(name) && draft.Noun(name) != "" && (v.Kind == draft.KindRange || v.Kind == draft.KindString || v.Kind == draft.KindText) {
		b.op.wants = append(b.op.wants, &want{name: name, value: v, known: true})
	}
}

// giver is an operation that can supply a want.
type giver struct {
	op   *operation
	from draft.Extractor
}

// link ties each id to the operation that lists or creates such records.
func (d *description) link() {
	// An operation is found by its route and, if that has no placeholder, by the records that it names.
	sources := map[string][]*operation{}
	for _, op := range d.operations {
		if op.Method != "POST" && (op.Method != "GET" || op.Write) {
			continue
		}
		keys := []string{route(op.template)}
		if !strings.Contains(op.template, "{") {
			keys = append(keys, lastNoun(op.template), lastNoun(parent(op.template)))
		}
		for _, key := range keys {
			if key != "" && len(sources[key]) < maxSources {
				sources[key] = append(sources[key], op)
			}
		}
	}
	declared := d.declaredLinks()
	for _, op := range d.operations {
		for _, w := range op.wants {
			noun := lastNoun(w.prefix)
			if noun == "" && draft.IsID(w.name) {
				noun = draft.Noun(w.name)
			}
			givers := slices.Clone(declared[op][w.name])
			for _, other := range slices.Concat(sources[route(w.prefix)], sources[route(parent(w.prefix))], sources[noun]) {
				if path := d.offered(other, w, noun); path != "" {
					givers = append(givers, giver{other, draft.Extractor{JSONPath: path}})
				}
			}
			d.supply(op, w, noun, givers)
		}
	}
}

// maxSources bounds the operations that are examined for one id.
const maxSources = 10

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
func (d *description) supply(op *operation, w *want, noun string, givers []giver) {
	ownRecord := op.Write && w.local != ""
	givers = slices.DeleteFunc(givers, func(g giver) bool {
		return !op.Write && w.known && (g.op.Write || g.op.secured && !op.secured)
	})
	best := slices.DeleteFunc(slices.Clone(givers), func(g giver) bool { return g.op.Write != ownRecord })
	locals, keepOwn := op.Values, w.bounded && !op.Write
	if !keepOwn { // the saved name may be the one that the local value had
		op.Values = slices.DeleteFunc(slices.Clone(locals), func(f draft.Field) bool { return f.Name == w.local })
	}
	for _, g := range append(best, givers...) {
		name := d.sink.Links.Link(g.op.Endpoint, op.Endpoint, g.from, cmp.Or(noun, w.name))
		switch own := *w.value; {
		case name == "":
			continue
		case keepOwn:
			*w.value = *draft.Choice(draft.Slot(name), &own)
		case w.local == "":
			*w.value = *draft.Slot(name)
		default:
			op.Path[slices.Index(op.Path, draft.Part{Slot: w.local})].Slot = name
		}
		return
	}
	op.Values = locals
}

// offered returns the JSONPath at which an operation's response holds the wanted id of a kind of record, or "".
func (d *description) offered(op *operation, w *want, noun string) string {
	if op.offers == nil {
		op.offers = []offer{}
		d.steps = 0
		for status, response := range d.at(op.node, "responses").Pairs() {
			if strings.HasPrefix(status, "2") {
				d.readResponse(op, response)
			}
		}
	}
	noun, whole := squeeze(noun), squeeze(w.name)
	own := strings.TrimPrefix(whole, noun)
	keys := []string{whole, own, noun + own}
	if own == "" && w.value.Kind == draft.KindRange { // as in /users/{user}
		keys = []string{"id"}
	} else if own == "" {
		keys = []string{"slug", "username", "login", "name"}
	}
	for _, o := range op.offers {
		if noun != "" && (squeeze(o.owner) == noun || squeeze(o.record) == noun) && slices.Contains(keys, squeeze(o.key)) {
			return o.path
		}
	}
	return ""
}

// squeeze spells petTypeId, pet_type_id and pettypeid the same.
func squeeze(name string) string { return strings.Join(words.Split(name), "") }

func (d *description) readResponse(op *operation, response *tree.Node) {
	response, err := d.resolve(response)
	root := response.Get("schema")
	for mediaType, media := range response.Get("content").Pairs() {
		if encoding(mediaType) == draft.JSON {
			root = d.at(media).Get("schema")
			break
		}
	}
	err = cmp.Or(err, d.collect(op, root, offer{path: "$", owner: lastNoun(op.template)}, 0))
	slices.SortStableFunc(op.offers, func(a, b offer) int { return strings.Count(a.path, ".") - strings.Count(b.path, ".") })
	if err != nil {
		d.sink.Warn(fmt.Sprintf("no id is taken from the response of %s %s: %v", op.Method, op.template, err))
	}
}

// collect adds the scalars near the top of a response to the operation's offers.
func (d *description) collect(op *operation, n *tree.Node, at offer, depth int) error {
	const maxDepth = 4 // as in $.data.items[*].id
	s, err := d.flatten(nil, n)
	if err != nil || n == nil || depth > maxDepth {
		return err
	}
	switch s.kind() {
	case "array":
		at.path += "[*]"
		return d.collect(op, s.get("items"), at, depth+1)
	case "object":
		if owner := draft.Owner(at.owner, at.key); at.key != "" && owner != at.owner {
			if !strings.HasSuffix(at.path, "[*]") {
				return nil // one related record, which makes no list
			}
			at.owner = owner
		}
		at.record = draft.Noun(refName(s.get("$ref").Str()))
		for _, p := range d.properties(s) {
			if path, ok := draft.Member(at.path, p.name); ok && err == nil {
				err = d.collect(op, p.nodes[0], offer{path, p.name, at.owner, at.record}, depth+1)
			}
		}
	default:
		op.offers = append(op.offers, at)
	}
	return err
}

// declaredLinks returns the givers that the description's own `links` name, by operation and parameter.
func (d *description) declaredLinks() map[*operation]map[string][]giver {
	byID, byNode := map[string]*operation{}, map[*tree.Node]*operation{}
	for _, op := range d.operations {
		byID[op.node.Str("operationId")], byNode[op.node] = op, op
	}
	delete(byID, "")
	declared := map[*operation]map[string][]giver{}
	for _, op := range d.operations {
		d.steps = 0
		for _, response := range d.at(op.node, "responses").Pairs() {
			response, _ = d.resolve(response) // without its response an operation merely links nothing
			for _, link := range response.Get("links").Pairs() {
				link, _ = d.resolve(link)
				taker := byID[link.Str("operationId")]
				if ref := link.Get("operationRef"); taker == nil && ref.Is(tree.String) {
					named, _ := d.target(ref) // nor does a link to nowhere
					taker = byNode[d.at(named)]
				}
				for name, expression := range link.Get("parameters").Pairs() {
					if from, ok := extractor(expression.Str()); ok && taker != nil {
						if declared[taker] == nil {
							declared[taker] = map[string][]giver{}
						}
						name = strings.TrimPrefix(strings.TrimPrefix(name, "path."), "query.")
						declared[taker][name] = append(declared[taker][name], giver{op, from})
					}
				}
			}
		}
	}
	return declared
}

// extractor translates a runtime expression such as $response.body#/items/0/id.
func extractor(expression string) (draft.Extractor, bool) {
	if header, ok := strings.CutPrefix(expression, "$response.header."); ok {
		return draft.Extractor{Header: header}, draft.ValidHeader(header)
	}
	pointer, ok := strings.CutPrefix(expression, "$response.body#/")
	path := "$"
	for key := range strings.SplitSeq(pointer, "/") {
		if _, err := strconv.ParseUint(key, 10, 16); err == nil {
			path += "[*]"
		} else if ok {
			path, ok = draft.Member(path, pointerEscapes.Replace(key))
		}
	}
	return draft.Extractor{JSONPath: path}, ok
}
