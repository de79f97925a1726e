package importer

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

// When the words at one place in a path are taken for the values of a parameter.
const (
	// manySlugs is enough when they look like titles, as how-to-plant-bulbs does.
	manySlugs = 3
	// manyWords is needed when they do not, since an app can have dozens of routes side by side.
	manyWords = 60
)

// shapes tells the segments of a path that vary from those that name a route.
type shapes struct {
	vars *draft.Vars
	// rules holds what was learnt about the segments after a prefix, itself a shape.
	rules map[string]rule
}

// rule says that titles vary at some place, or with routes set, that everything but those does.
type rule struct{ routes map[string]bool }

func newShapes(vars *draft.Vars) *shapes { return &shapes{vars: vars, rules: map[string]rule{}} }

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

var (
	extension = regexp.MustCompile(`^\.[a-zA-Z][a-zA-Z0-9]{1,5}$`)
	// Numbers in lists and dates, UUIDs and hashes, addresses, and codes such as SKU-1042.
	identifier = regexp.MustCompile(`^-?\d[\d.,:TZ-]*$|^[\da-fA-F-]{8,}$|.@.+\.|\d{3}|^[A-Z]{2,}[-_]?\d+$`)
)

// Stem splits 17.json into the part that may vary and the part that names a format.
func Stem(segment string) (name, suffix string) {
	suffix = path.Ext(segment)
	if suffix != "" && !strings.Contains(segment, "@") && extension.MatchString(suffix) {
		return segment[:len(segment)-len(suffix)], suffix
	}
	return segment, ""
}

// IsIdentifier reports whether a segment is a value on the face of it. A version such as v2 is not.
func IsIdentifier(segment string) bool {
	return isDigits(segment) || strings.ContainsAny(segment, "0123456789@") && (identifier.MatchString(segment) || secret.Opaque(segment))
}

// IsSlug reports whether a segment looks like the title of a record, as how-to-plant-bulbs does.
func IsSlug(segment string) bool {
	return strings.Count(segment, "-") >= 2 || strings.ContainsFunc(segment, func(r rune) bool { return r == ' ' || r > 127 }) ||
		len(segment) > 4 && strings.ContainsAny(segment, "0123456789")
}

// varies reports whether a segment of a sample is a value, given the shape of the path before it.
func (h *shapes) varies(prefix []byte, s *sample, i int, name string) bool {
	if name == "" {
		return false
	}
	if IsIdentifier(name) || h.vars.Marked(name) || s.given != nil && s.given[spot{inPath, strconv.Itoa(i)}] != nil {
		return true
	}
	r, ok := h.rules[string(prefix)]
	return ok && (r.routes == nil && IsSlug(name) || r.routes != nil && !r.routes[name]) && !harm.IsCommand(name)
}

// walk calls visit with each segment that is no value and the shape before it. It returns the whole shape, and a bit
// for each segment that varies.
func (h *shapes) walk(s *sample, visit func(prefix []byte, name string)) (shape []byte, varying uint64) {
	shape = make([]byte, 0, 128)
	for i, segment := range s.segments {
		name, suffix := Stem(segment)
		if h.varies(shape, s, i, name) {
			segment, varying = "\x00"+suffix, varying|1<<i
		} else if visit != nil {
			visit(shape, name)
		}
		shape = append(append(shape, '\x01'), segment...)
	}
	return shape, varying
}

// key returns what the requests of one endpoint have in common, and a bit for each segment that varies.
func (h *shapes) key(s *sample) (string, uint64) {
	shape, varying := h.walk(s, nil)
	document := ""
	if s.encoding == draft.GraphQL {
		document = s.body
	}
	// Requests that were only redirected stay apart until all are read, since others may show that the route has content.
	effect := strconv.FormatBool(s.changes) + strconv.FormatBool(s.doubt.Sign == harm.Redirect)
	return s.method + " " + string(shape) + " " + string(s.encoding) + " " + s.operation + " " + effect + document, varying
}

// learn adds rules for the places where the groups have many words, and reports whether it found any.
func (h *shapes) learn(groups []*group) (found bool) {
	counts := map[string]map[string]int{}
	for _, g := range groups {
		h.walk(g.first, func(prefix []byte, name string) {
			if counts[string(prefix)] == nil {
				counts[string(prefix)] = map[string]int{}
			}
			counts[string(prefix)][name] += g.count
		})
	}
	for prefix, words := range counts {
		slugs, total := 0, 0
		for word, count := range words {
			total += count
			if IsSlug(word) {
				slugs++
			}
		}
		switch old, known := h.rules[prefix]; {
		case !known && slugs >= manySlugs && (prefix != "" || slugs >= manyWords):
			h.rules[prefix], found = rule{}, true
		case old.routes == nil && len(words) >= manyWords && (prefix != "" && !mountPoint.MatchString(prefix) || len(words) >= maxShapes/4):
			h.rules[prefix], found = rule{routes: busiest(words, total)}, true
		}
	}
	return found
}

// mountPoint matches the shapes under which an app has all of its routes.
var mountPoint = regexp.MustCompile(`\x01(?i:api|rest|admin|v\d+)$`)

// busiest returns the words that stay routes among many names, as /users/search does: those with ten times their share.
func busiest(words map[string]int, total int) map[string]bool {
	routes := map[string]bool{}
	for word, count := range words {
		if count*len(words) >= 10*total && !IsSlug(word) {
			routes[word] = true
		}
	}
	return routes
}
