package importer

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// What bounds the memory and the time spent on recorded answers.
const (
	maxAnswerBytes = 4 << 20
	maxIndexed     = 200_000
	maxOrigins     = 16
)

// origin is the place in an answer that gave a value.
type origin struct {
	sample *sample
	from   draft.Extractor
	// key is the value's own name, and owner the kind of record that it identifies.
	key, owner string
}

// answers remembers what the recorded answers gave, for the requests that come after them.
type answers struct {
	origins map[string][]*origin
	// offers are the requests that the recorded pages offer, as links and forms.
	offers  []offer
	offered map[string]bool
}

func newAnswers() *answers {
	return &answers{origins: map[string][]*origin{}, offered: map[string]bool{}}
}

// add notes where a value was given. Of the answers to one request, the latest stands for all.
func (a *answers) add(value string, o *origin) {
	const maxLength = 4096 // a long JWT
	if value == "" || len(value) > maxLength || len(a.origins) >= maxIndexed {
		return
	}
	others := slices.DeleteFunc(a.origins[value], func(old *origin) bool {
		return old.from == o.from && old.sample.method == o.sample.method && slices.Equal(old.sample.segments, o.sample.segments)
	})
	a.origins[value] = append(others[max(len(others)-maxOrigins+1, 0):], o)
}

// observe ties a request to the answers before it, notes its credentials, and reads its own answer.
func (r *recording) observe(request *draft.Request, s *sample) {
	s.classify()
	s.answered = request.Answer.Status >= 200 && request.Answer.Status < 300
	if len(r.answers.origins) > 0 {
		r.answers.trace(s)
	}
	for _, h := range request.Headers {
		if isCredential(h) {
			r.secrets.rememberHeader(h)
			r.credential(h.Name, schemeOf(h.Value))
			r.noteToken(h)
		}
	}
	if request.Answer.Status >= 400 {
		return
	}
	for _, save := range s.saves {
		r.saved[save.Name] = true
	}
	r.noteLogin(s)
	if location := splitURL(request.Answer.Location).path; s.method == "POST" && isIdentifier(path.Base(location)) {
		r.answers.add(path.Base(location), &origin{
			sample: s, from: draft.Extractor{Header: "Location", Regex: `([^/?]+)/?(?:\?|$)`}, key: "id", owner: draft.Noun(path.Base(path.Dir(location))),
		})
	}
	body := strings.TrimSpace(request.Answer.Body)
	switch {
	case body == "" || len(body) > maxAnswerBytes:
	case body[0] == '{' || body[0] == '[':
		doc, _ := tree.JSON([]byte(body)) // an answer that is no JSON gives nothing
		r.index(doc, origin{sample: s, from: draft.Extractor{JSONPath: "$"}, owner: s.subject()})
	case strings.Contains(request.Answer.Type, "html"):
		r.readPage(request, s)
	}
}

// subject returns the kind of record that a request is about: the last word of its path.
func (s *sample) subject() string {
	for _, segment := range slices.Backward(s.segments) {
		if name, _ := stem(segment); name != "" && !isIdentifier(name) && draft.Owner("", name) != "" {
			return draft.Noun(name)
		}
	}
	return ""
}

var handleWords = draft.NewVocabulary("name username login handle code key number ref cursor")

// index adds the ids and the credentials in a JSON answer.
func (r *recording) index(n *tree.Node, at origin) {
	switch {
	case n.Is(tree.List):
		at.from.JSONPath += "[*]"
		for _, item := range n.Items {
			r.index(item, at)
		}
	case n.Is(tree.Map):
		for key, item := range n.Pairs() {
			if member, ok := draft.Member(at.from.JSONPath, key); ok {
				r.index(item, origin{at.sample, draft.Extractor{JSONPath: member}, key, cmp.Or(draft.Owner(at.owner, at.key), at.owner)})
			}
		}
	case !n.Is(tree.String) && !n.Is(tree.Number):
	case draft.IsID(at.key) || handleWords.Ends(at.key) || draft.Secret(at.key) || isOpaque(n.Text) || strings.HasSuffix(at.from.JSONPath, "]"):
		if draft.IsID(at.key) {
			at.owner = cmp.Or(draft.Noun(at.key), at.owner)
		}
		if isSecret(at.key, n.Text) && draft.Secret(at.key) {
			r.secrets.remember(at.key, n.Text)
		}
		r.answers.add(n.Text, &at)
	}
}

// trace finds the earlier answers that gave the values of a request.
func (a *answers) trace(s *sample) {
	try := func(at spot, name, value string) {
		if o := a.best(s, at, name, value); o != nil {
			if s.given == nil {
				s.given = map[spot]*origin{}
			}
			s.given[at] = o
		}
	}
	for i := 1; i < len(s.segments); i++ {
		if name, _ := stem(s.segments[i]); !draft.ChangingSegment(name) {
			try(spot{inPath, strconv.Itoa(i)}, s.segments[i-1], name)
		}
	}
	for _, f := range s.fields {
		if f.in != inHeader && len(f.values) == 1 {
			try(f.spot, f.name, f.values[0])
		}
	}
	eachScalar(s.json, "", "", func(trail, key string, n *tree.Node) { try(spot{inJSON, trail}, key, n.Text) })
}

// best returns the likeliest origin of a value. A short one such as 1 is in many answers by chance, so its origin must
// be a record of the kind that the request names. A write prefers what the recording created, and a read what it listed.
func (a *answers) best(s *sample, at spot, name, value string) (best *origin) {
	bestScore := 0
	for _, o := range a.origins[value] {
		noun := cmp.Or(draft.Noun(name), s.subject())
		related := o.owner == noun && (at.in == inPath || draft.IsID(o.key)) || o.key == name && (draft.Secret(name) || o.from.CSS != "")
		if !related && !isOpaque(value) {
			continue
		}
		score := 1
		if related {
			score += 8
		}
		if o.sample.changes == s.changes && (!s.changes || o.sample.method == "POST") {
			score += 4
		}
		if !slices.ContainsFunc(o.sample.segments, isIdentifier) {
			score += 2
		}
		if o.sample.subject() == noun {
			score++
		}
		if score >= bestScore {
			best, bestScore = o, score
		}
	}
	return best
}
