package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/words"
)

// offer is a scalar in an operation's response.
type offer struct {
	path, key string
	// owner is the kind of record that holds it, going by the route and the keys, and record going by its schema's name.
	owner, record string
}

// squeeze spells petTypeId, pet_type_id and pettypeid the same.
func squeeze(name string) string { return strings.Join(words.Split(name), "") }

// keys returns, in tiers, the keys under which a kind of record may have what a want takes, spelled by squeeze.
func (w *want) keys(noun string) [][]string {
	whole := squeeze(w.name)
	own := strings.TrimPrefix(whole, noun)
	switch {
	case own == "id" && w.local != "" && w.value.Kind != draft.KindRange:
		return [][]string{{whole, own, noun + own}, {"uuid", "uid", "guid"}, {"name", "url", "href", "self"}}
	case own != "":
		return [][]string{{whole, own, noun + own}}
	case w.value.Kind == draft.KindRange: // as in /users/{user}
		return [][]string{{"id"}}
	case isMadeUpUUID(w.value):
		return [][]string{{"uuid", "id", "uid", "guid"}}
	}
	return [][]string{{"slug", "username", "login", "name"}, {"id", "uuid", "uid", "key"}, {"url", "href", "self"}}
}

// usualKeys returns the keys to look for in a response that is not described.
func (w *want) usualKeys() []string {
	keys := []string{"id", "uuid", "_id", "slug", "name"}
	parts := words.Split(w.name)
	if len(parts) == 0 || !draft.ValidHeader(w.name) || w.name == "id" {
		return keys
	}
	own := []string{w.name}
	if last := parts[len(parts)-1]; len(parts) > 1 {
		own = append(own, last)
	}
	return append(own, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(own, key) })...)
}

// pathKeys may hold a path that ends in the id, such as notes/7.
var pathKeys = draft.NewVocabulary("name url href self")

// among returns the extractor for the offer that has the wanted id of a kind of record.
func (w *want) among(offers []offer, noun string) (draft.Extractor, bool) {
	noun = squeeze(noun)
	if noun == "" {
		return draft.Extractor{}, false
	}
	for _, keys := range w.keys(noun) {
		for _, o := range offers {
			key := squeeze(o.key)
			isOwn := squeeze(o.owner) == noun || squeeze(o.record) == noun
			if !isOwn || !slices.Contains(keys, key) {
				continue
			}
			if pathKeys[key] {
				return draft.Extractor{JSONPath: o.path, After: w.collection()}, true
			}
			return draft.Extractor{JSONPath: o.path}, true
		}
	}
	return draft.Extractor{}, false
}

// Reaches into a response.
const (
	// nearDepth finds the records of a list, as in $.data.items[*].id, and farDepth those within them.
	nearDepth, farDepth = 5, 8
	// maxDeepSteps bounds the schemas that are visited in one response, so that all of a large description's can be.
	maxDeepSteps = 1000
)

// offersOf returns the scalars of the records that an operation's response is about, the shallowest first.
func (d *description) offersOf(op *operation) []offer {
	if op.offers == nil {
		c := &collector{description: d, maxDepth: nearDepth}
		if err := c.read(op); err != nil {
			d.sink.Warn(fmt.Sprintf("no id is taken from the response of %s %s: %v", op.Method, op.template, err))
		}
		op.offers = c.offers
	}
	return op.offers
}

// deepOffersOf returns those of the related records too. A key such as author_id counts as the id of an author.
func (d *description) deepOffersOf(op *operation) []offer {
	if op.deepOffers == nil {
		c := &collector{description: d, maxDepth: farDepth, isDeep: true}
		_ = c.read(op) // what was found before a fault is still of use
		op.deepOffers = c.offers
		for _, o := range c.offers {
			if noun := draft.Noun(o.key); draft.IsID(o.key) && noun != "" && !strings.HasSuffix(o.path, "[*]") {
				op.deepOffers = append(op.deepOffers, offer{path: o.path, key: lastWord(o.key), owner: noun})
			}
		}
	}
	return op.deepOffers
}

func lastWord(name string) string {
	parts := words.Split(name)
	return parts[len(parts)-1]
}

// collector finds the offers of one operation.
type collector struct {
	*description
	maxDepth int
	isDeep   bool
	offers   []offer
}

func (c *collector) read(op *operation) (err error) {
	c.offers, c.steps = []offer{}, 0
	for status, response := range c.at(op.node, "responses").Pairs() {
		if strings.HasPrefix(status, "2") {
			root, schemaErr := c.responseSchema(response)
			err = cmp.Or(err, schemaErr, c.collect(root, offer{path: "$", owner: lastNoun(op.template)}, nil))
		}
	}
	slices.SortStableFunc(c.offers, func(a, b offer) int { return strings.Count(a.path, ".") - strings.Count(b.path, ".") })
	return err
}

// responseSchema returns the schema of a response's JSON, or nil.
func (d *description) responseSchema(response *tree.Node) (*tree.Node, error) {
	response, err := d.resolve(response)
	for mediaType, media := range response.Get("content").Pairs() {
		if encoding(mediaType) == draft.JSON {
			return d.at(media).Get("schema"), err
		}
	}
	return response.Get("schema"), err
}

// collect adds the scalars of a schema, which stands within those that are around it.
func (c *collector) collect(n *tree.Node, at offer, around []*tree.Node) error {
	s, err := c.flatten(nil, n)
	isSpent := c.isDeep && (c.steps > maxDeepSteps || slices.Contains(around, n))
	if err != nil || n == nil || len(around) > c.maxDepth || isSpent {
		return err
	}
	around = append(slices.Clip(around), n)
	variants := cmp.Or(s.get("oneOf"), s.get("anyOf")).Each()
	for _, variant := range variants[:min(len(variants), maxVariants)] {
		err = cmp.Or(err, c.collect(variant, at, around))
	}
	switch s.kind() {
	case "array":
		at.path += "[*]"
		return c.collect(s.get("items"), at, around)
	case "object":
		if owner := draft.Owner(at.owner, at.key); at.key != "" && owner != at.owner {
			if !strings.HasSuffix(at.path, "[*]") && !c.isDeep {
				return nil // one related record, which makes no list
			}
			at.owner = owner
		}
		at.record = draft.Noun(refName(s.get("$ref").Str()))
		for _, p := range c.properties(s) {
			if path, ok := draft.Member(at.path, p.name); ok && err == nil {
				err = c.collect(p.nodes[0], offer{path, p.name, at.owner, at.record}, around)
			}
		}
	default:
		if variants == nil || s.kind() != "" {
			c.offers = append(c.offers, at)
		}
	}
	return err
}

// declaresHeader reports whether an operation's response to a request that went well has a header.
func (d *description) declaresHeader(op *operation, name string) bool {
	d.steps = 0
	for status, response := range d.at(op.node, "responses").Pairs() {
		for header := range d.at(response, "headers").Pairs() {
			if strings.EqualFold(header, name) && status < "400" {
				return true
			}
		}
	}
	return false
}
