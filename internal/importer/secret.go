package importer

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

const (
	maxSecrets = 1000
	// A shorter credential is hidden where its name gives it away, but would match innocent text elsewhere.
	minSecretLength = 6
)

var (
	// tokenLike matches credentials that their look gives away: JWTs, the keys of well-known services, and PEM keys.
	tokenLike = regexp.MustCompile(`eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*|\b(?:[sr]k_(?:live|test)_|sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza)[\w-]{12,}|` +
		`(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*)|\b(?:Bearer|Basic) [\w.~+/=-]{12,}`)
	// labelled matches a name and its value inside other text: a URL's user and query, XML, or JSON that is not sound.
	labelled = []*regexp.Regexp{
		regexp.MustCompile(`()://([^/\s@]+)@`),
		regexp.MustCompile(`([\w.-]+)\\?["']?\s*[:=]\s*\\?"([^"]*?)\\?"`),
		regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*'([^']*)'`),
		regexp.MustCompile(`<([\w:.-]+)[^<>]*>(<!\[CDATA\[.*?\]\]>|[^<]+)`),
		regexp.MustCompile(`(?i)(?:^|[^\w.-]|%3F|%26)((?:[\w.-]*?))(?:=|%3D|: )([^&\s"'<>;,?=]+=*)(?:$|[&\s"'<>;,])`),
	}
	// Names under which only a value that looks random is a credential.
	keyWords     = draft.NewVocabulary("key code nonce state ticket")
	secretRoutes = draft.NewVocabulary("reset verify confirm invite invitation activate magic unsubscribe hook hooks webhook webhooks")
	scheme       = regexp.MustCompile(`^([A-Za-z]{2,12}) `)
	knownSchemes = draft.NewVocabulary("bearer basic token jwt bot apikey key oauth")
)

// secrets knows the credentials of the recordings, so that each is hidden wherever else it turns up.
type secrets struct {
	vars *draft.Vars
	// names holds the name under which each value was first seen.
	names map[string]string
}

func newSecrets(vars *draft.Vars) *secrets { return &secrets{vars: vars, names: map[string]string{}} }

func (x *secrets) remember(name, value string) {
	if len(value) >= minSecretLength && len(x.names) < maxSecrets && x.names[value] == "" && !x.vars.Marked(value) {
		x.names[strings.Clone(value)] = x.vars.Show(name)
	}
}

// isSecret reports whether a parameter holds a credential, by its name and the look of its value.
func isSecret(name, value string) bool {
	return value != "" && value != "true" && value != "false" && (draft.Secret(name) || keyWords.Ends(name) && isOpaque(value))
}

// rememberHeader notes the credentials in a header.
func (x *secrets) rememberHeader(h draft.Pair) {
	if !strings.EqualFold(h.Name, "Cookie") {
		scheme := schemeOf(h.Value)
		value := strings.TrimPrefix(h.Value, scheme+" ")
		x.remember(credentialName(h.Name, scheme), value)
		if account, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "Basic") {
			_, password, _ := strings.Cut(string(account), ":")
			x.remember("password", password)
		}
		return
	}
	for cookie := range strings.SplitSeq(h.Value, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(cookie), "="); draft.Secret(name) || isOpaque(value) {
			x.remember(name, draft.Unescape(value))
		}
	}
}

// rememberFields notes the credentials in the parameters of a request.
func (x *secrets) rememberFields(s *sample) {
	for _, f := range s.fields {
		for _, value := range f.values {
			if isSecret(f.name, value) {
				x.remember(f.name, value)
			}
		}
	}
	eachScalar(s.json, "", "", func(_, key string, n *tree.Node) {
		if isSecret(key, n.Text) {
			x.remember(key, n.Text)
		}
	})
}

// span is a credential within other text.
type span struct {
	from, to int
	name     string
}

// isWord reports whether a credential is an ordinary word, as a test account's "password" is. Such a one is also
// found in routes and keys, so it is hidden only where it is a whole value.
func isWord(value string) bool {
	return len(value) < 12 && !strings.ContainsFunc(value, func(r rune) bool { return r < 'a' || r > 'z' })
}

// find returns the credentials in text that are known, that look like one, or that one of the labels marks.
func (x *secrets) find(text string, labels []*regexp.Regexp) (spans []span) {
	for value, name := range x.names {
		for done := 0; !isWord(value); {
			i := strings.Index(text[done:], value)
			if i < 0 {
				break
			}
			spans, done = append(spans, span{done + i, done + i + len(value), name}), done+i+len(value)
		}
	}
	for _, m := range tokenLike.FindAllStringIndex(text, -1) {
		spans = append(spans, span{m[0], m[1], "token"})
	}
	for _, pattern := range labels {
		for done := 0; done < len(text); {
			m := pattern.FindStringSubmatchIndex(text[done:])
			if m == nil {
				break
			}
			name, value := cmp.Or(text[done+m[2]:done+m[3]], "credentials"), text[done+m[4]:done+m[5]]
			if isSecret(name, strings.TrimSpace(value)) {
				spans = append(spans, span{done + m[4], done + m[5], x.vars.Show(name)})
			}
			done += max(m[5], 1) // what ends this value may start the next name
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to, strings.Compare(a.name, b.name)) })
	return spans
}

// parts cuts recorded text into what may be written, the source's variables, and variables for the credentials in it.
func (x *secrets) parts(text string, labels []*regexp.Regexp) (parts []draft.Part) {
	done := 0
	for _, s := range x.find(text, labels) {
		if s.from >= done {
			parts = append(append(parts, x.vars.Split(text[done:s.from])...), draft.Part{Env: draft.EnvName(s.name)})
		}
		done = max(done, s.to)
	}
	return append(parts, x.vars.Split(text[done:])...)
}

// text returns recorded text as a value: itself, or a template if it holds variables or credentials.
func (x *secrets) text(text string) *draft.Value {
	if name := x.names[text]; name != "" {
		return draft.Env(name)
	}
	if parts := x.parts(text, labelled); len(parts) > 1 || len(parts) == 1 && parts[0].Text == "" {
		return draft.Template(parts...)
	}
	return draft.Text(text)
}

// redact returns text that is never expanded, such as a key or a GraphQL document, with a word in place of each credential.
func (x *secrets) redact(text string) string {
	var b strings.Builder
	for _, p := range x.parts(text, nil) {
		if b.WriteString(p.Text + p.Slot); p.Env != "" {
			b.WriteString("REDACTED")
		}
	}
	return b.String()
}

// scrub hides the credentials among the examples of a described endpoint.
func (x *secrets) scrub(e *draft.Endpoint) {
	e.Comment = x.redact(e.Comment)
	e.Walk(func(v *draft.Value) {
		if v.Kind == draft.KindText {
			*v = *x.text(v.Text)
		}
	})
}

// schemeOf returns the word before the credential in a header, such as Bearer, or "".
func schemeOf(value string) string {
	if m := scheme.FindStringSubmatch(value); m != nil && knownSchemes[strings.ToLower(m[1])] {
		return m[1]
	}
	return ""
}

func credentialName(header, scheme string) string {
	switch {
	case strings.EqualFold(scheme, "Basic"):
		return "basic_credentials"
	case scheme != "" && strings.EqualFold(header, "Authorization"):
		return "token"
	}
	return header
}

// credential adds a header to the campaign, which is sent once its variable is set. The first scheme seen wins.
func (im *importing) credential(header, scheme string) {
	const maxHeaders = 20
	header = http.CanonicalHeaderKey(header)
	if !draft.ValidHeader(header) || im.vars.Marked(strings.ToLower(header)) || draft.Find(im.credentials, header) != nil || len(im.credentials) == maxHeaders {
		return
	}
	v := draft.Env(credentialName(header, scheme))
	if scheme != "" {
		v.Parts = slices.Insert(v.Parts, 0, draft.Part{Text: scheme + " "})
	}
	im.credentials = append(im.credentials, draft.Field{Name: header, Value: v})
}
