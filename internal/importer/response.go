package importer

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// What bounds the memory and the time spent on recorded responses.
const (
	maxResponseBytes = 4 << 20
	maxIndexed       = 200_000
	maxOrigins       = 16
)

// origin is the place in a response that gave a value.
type origin struct {
	sample *sample
	from   draft.Extractor
	// key is the value's own name, and owner the kind of record that it identifies.
	key, owner string
	// isTokenOnly marks a place, such as a cookie, that is saved for a login and for no other request.
	isTokenOnly bool
}

// responses remembers what the recorded responses gave, for the requests that come after them.
type responses struct {
	origins map[string][]*origin
	// offers are the requests that the recorded pages offer, as links and forms.
	offers  []offer
	offered map[string]bool
	// scripted has the place from which a script last saved each of its variables.
	scripted map[string]*origin
	// withoutID has, for each place of a CSRF token, the latest page that gave one there and has no id in its path.
	withoutID map[draft.Extractor]*origin
	// ofLogin are the long credentials that the login's response gave.
	ofLogin []string
	// entrance is the request that most likely set the cookies for a login: one for a CSRF token, or else the last page.
	entrance *sample
	// persisted has the text of each persisted GraphQL query that was recorded with it, by its hash.
	persisted map[string]string
}

func newResponses() *responses {
	return &responses{
		origins: map[string][]*origin{}, offered: map[string]bool{},
		scripted: map[string]*origin{}, withoutID: map[draft.Extractor]*origin{}, persisted: map[string]string{},
	}
}

// add notes where a value was given. Of the responses to one request, the latest stands for all.
func (a *responses) add(value string, o *origin) {
	const maxLength = 4096 // a long JWT
	if value == "" || len(value) > maxLength || len(a.origins) >= maxIndexed {
		return
	}
	others := slices.DeleteFunc(a.origins[value], func(old *origin) bool {
		return old.from == o.from && old.sample.method == o.sample.method && slices.Equal(old.sample.segments, o.sample.segments)
	})
	a.origins[value] = append(others[max(len(others)-maxOrigins+1, 0):], o)
}

// observe ties a request to the responses before it, notes its credentials, and reads its own response.
func (r *recording) observe(request *draft.Request, s *sample) {
	r.recogniseGraphQL(s)
	r.classify(s)
	s.readHost(request)
	s.answered = s.status >= 200 && s.status < 300
	if len(r.responses.origins) > 0 {
		r.responses.trace(s)
	}
	for _, h := range request.Headers {
		if isCredential(h) {
			r.secrets.rememberHeader(h)
			r.credential(h.Name, schemeOf(h.Value))
		}
	}
	r.noteLogin(request, s)
	if len(r.responses.origins)+len(r.responses.scripted) > 0 || r.login != nil {
		r.findTokens(request, s)
	}
	if r.login != nil {
		r.login.noteUse(request, s)
	}
	if s.status < 400 || s.status == http.StatusUnauthorized && !s.changes {
		r.indexHeaders(request.Response, s)
	}
	if s.status < 400 {
		r.readResponse(request, s)
	}
}

// readHost keeps a Host header that differs from the URL's host, and so picks one of several sites at that address.
func (s *sample) readHost(request *draft.Request) {
	host, address := strings.TrimSpace(request.Header("Host")), splitURL(request.URL).host
	if host != "" && address != "" && hostOf(host) != address && s.field(spot{inHeader, "Host"}) == nil {
		s.addField(spot{inHeader, "Host"}, printable(host), nil)
	}
}

var forgeryWords = draft.NewVocabulary("csrf xsrf csrfmiddlewaretoken authenticity")

// readResponse notes what a successful response gives to later requests.
func (r *recording) readResponse(request *draft.Request, s *sample) {
	for _, save := range s.saves {
		r.saved[save.Name] = true
		if s.canBeStep() {
			r.responses.scripted[save.Name] = &origin{sample: s, key: save.Name, from: save.From}
		}
	}
	if old := r.responses.entrance; r.login == nil && !s.changes && s.status != 0 {
		isPage := strings.Contains(request.Response.Type, "html") && s.answered
		if old == nil || forgeryWords.In(s.route()) || isPage && !forgeryWords.In(old.route()) {
			r.responses.entrance = s
		}
	}
	if location := splitURL(request.Response.Location).path; s.method == "POST" && IsIdentifier(path.Base(location)) {
		r.responses.add(path.Base(location), &origin{
			sample: s, from: draft.Extractor{Header: "Location", Regex: `([^/?]+)/?(?:\?|$)`}, key: "id", owner: draft.Noun(path.Base(path.Dir(location))),
		})
	}
	body := strings.TrimSpace(request.Response.Body)
	switch {
	case body == "" || len(body) > maxResponseBytes:
	case body[0] == '{' || body[0] == '[' || body[0] == '"':
		doc, _ := tree.JSON([]byte(body)) // a response that is no JSON gives nothing
		r.index(doc, origin{sample: s, from: draft.Extractor{JSONPath: "$"}, owner: s.subject()})
	case strings.Contains(request.Response.Type, "html"):
		r.readPage(request, s)
	case secret.Opaque(body) && !strings.ContainsAny(body, "<\n"):
		r.responses.add(body, &origin{sample: s, from: draft.Extractor{Regex: `\S+`}, isTokenOnly: true})
	}
}

// subject returns the kind of record that a request is about: the last word of its path.
func (s *sample) subject() string {
	for _, segment := range slices.Backward(s.segments) {
		if name, _ := Stem(segment); name != "" && !IsIdentifier(name) && draft.Owner("", name) != "" {
			return draft.Noun(name)
		}
	}
	return ""
}

var handleWords = draft.NewVocabulary("name username login handle code key number ref cursor")

// index adds the ids and the credentials in a JSON response.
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
				r.index(item, origin{sample: at.sample, from: draft.Extractor{JSONPath: member}, key: key, owner: cmp.Or(draft.Owner(at.owner, at.key), at.owner)})
			}
		}
	case !n.Is(tree.String) && !n.Is(tree.Number):
	case draft.IsID(at.key) || handleWords.Ends(at.key) || secret.Named(at.key) || isDistinct(n.Text) || strings.HasSuffix(at.from.JSONPath, "]"):
		if draft.IsID(at.key) {
			at.owner = cmp.Or(draft.Noun(at.key), at.owner)
		}
		if secret.Is(at.key, n.Text) && secret.Named(at.key) {
			r.secrets.remember(at.key, n.Text)
		}
		r.responses.add(n.Text, &at)
		if r.login.is(at.sample) && at.isSecret(n.Text) && len(n.Text) >= minEmbedded && len(r.responses.ofLogin) < maxOrigins {
			r.responses.ofLogin = append(r.responses.ofLogin, n.Text)
			r.login.returns = append(r.login.returns, draft.Save{Name: at.key, From: at.from})
		}
	}
}

// isDistinct reports whether a value is not in two places by chance. One that is private then needs no place in the
// campaign, which says where to get it.
func isDistinct(value string) bool { return secret.Opaque(value) || secret.HasEmail(value) }

// trace finds the earlier responses that gave the values of a request.
func (a *responses) trace(s *sample) {
	try := func(at spot, name, value string) {
		if o := a.best(s, at, name, value); o != nil {
			if s.given == nil {
				s.given = map[spot]*origin{}
			}
			s.given[at] = o
		}
	}
	for i := 1; i < len(s.segments); i++ {
		if name, _ := Stem(s.segments[i]); !harm.IsCommand(name) {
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

// best returns the likeliest origin of a value. A short one such as 1 is in many responses by chance, so its origin must
// be a record of the kind that the request names. A write prefers what the recording created, and a read what it listed.
func (a *responses) best(s *sample, at spot, name, value string) (best *origin) {
	bestScore := 0
	for _, o := range a.origins[value] {
		noun := cmp.Or(draft.Noun(name), s.subject())
		related := o.owner == noun && (at.in == inPath || draft.IsID(o.key)) || o.key == name && (secret.Named(name) || o.from.CSS != "")
		if o.isTokenOnly || !related && !isDistinct(value) {
			continue
		}
		score := 1
		if related {
			score += 8
		}
		if o.sample.changes == s.changes && (!s.changes || o.sample.method == "POST") {
			score += 4
		}
		if !slices.ContainsFunc(o.sample.segments, IsIdentifier) {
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
