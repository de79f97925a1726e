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
	"github.com/gaprof/gaprof/internal/secret"
)

// A shorter credential is hidden where its name gives it away, but would match ordinary text elsewhere.
const minSecretLength = 6

// maxSecrets bounds the memory that a recording with a new token in every request can take.
const maxSecrets = 10_000

var (
	scheme       = regexp.MustCompile(`^([A-Za-z]{2,12}) `)
	knownSchemes = draft.NewVocabulary("bearer basic token jwt bot apikey key oauth")
)

// secrets knows the credentials of the recordings, so that each is hidden wherever else it turns up.
type secrets struct {
	vars *draft.Vars
	// known holds each value under the name that it was first seen with.
	known secret.Known
	count int
}

func newSecrets(vars *draft.Vars) *secrets { return &secrets{vars: vars} }

func (x *secrets) remember(name, value string) {
	_, isKnown := x.known.Name(value)
	if !isKnown && len(value) >= minSecretLength && x.count < maxSecrets && !x.vars.Marked(value) {
		x.known.Add(x.vars.Show(name), value)
		x.count++
	}
}

// isSecret reports whether a parameter's value must not be written. The look of one that holds a variable of its
// source says nothing, since the variable is marked with random text.
func (x *secrets) isSecret(name, value string) bool {
	if x.vars.Marked(value) {
		return secret.Named(name)
	}
	return secret.IsToken(name, value)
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
		if name, value, _ := strings.Cut(strings.TrimSpace(cookie), "="); secret.Named(name) || secret.Opaque(value) {
			x.remember(name, draft.Unescape(value))
		}
	}
}

// rememberFields notes the credentials in the parameters of a request.
func (x *secrets) rememberFields(s *sample) {
	for _, f := range s.fields {
		for _, value := range f.values {
			if x.isSecret(f.name, value) {
				x.remember(f.name, value)
			}
		}
	}
	eachScalar(s.json, "", "", func(_, key string, n *tree.Node) {
		if x.isSecret(key, n.Text) {
			x.remember(key, n.Text)
		}
	})
}

// isWord reports whether a credential is an ordinary word, as a test account's "password" is. Such a one is also
// found in routes and keys, so it is hidden only where it is a whole value.
func isWord(value string) bool {
	return secret.IsWord(value) && value == strings.ToLower(value) && !isDigits(value)
}

// parts cuts recorded text into what may be written, the source's variables, and variables for the secrets in it:
// those that are known, and those that were found.
func (x *secrets) parts(text string, found []secret.Span) (parts []draft.Part) {
	known := slices.DeleteFunc(x.known.Find(text), func(s secret.Span) bool { return isWord(text[s.Start:s.End]) })
	found = slices.DeleteFunc(found, func(s secret.Span) bool {
		// A variable's mark looks random. It gives way only to a name within the text.
		isLabelled := s.Start > 0 && secret.Named(s.Name)
		return x.vars.Marked(text[s.Start:s.End]) && !isLabelled
	})
	done := 0
	for _, s := range secret.Merge(append(known, found...)) {
		name := draft.EnvName(cmp.Or(x.vars.Show(s.Name), "token"))
		parts, done = append(append(parts, x.vars.Split(text[done:s.Start])...), draft.Part{Env: name}), s.End
	}
	return append(parts, x.vars.Split(text[done:])...)
}

// recorded returns a named value of a recording: itself, or a template if it holds variables, credentials or tokens.
func (x *secrets) recorded(name, text string) *draft.Value {
	return x.value(text, secret.TokensIn(name, text))
}

// example returns a value that someone wrote to be read. What merely looks random there is made up, and stays.
func (x *secrets) example(text string) *draft.Value { return x.value(text, secret.Find(text)) }

func (x *secrets) value(text string, found []secret.Span) *draft.Value {
	if name, _ := x.known.Name(text); name != "" {
		return draft.Env(name)
	}
	if parts := x.parts(text, found); len(parts) > 1 || len(parts) == 1 && parts[0].Text == "" {
		return draft.Template(parts...)
	}
	return draft.Text(text)
}

// redact returns text that is never expanded, such as a key or a GraphQL document, with a word in place of each credential.
func (x *secrets) redact(text string) string {
	var b strings.Builder
	for _, p := range x.parts(text, secret.FindByLook(text)) {
		b.WriteString(p.Text + p.Slot)
		if p.Env != "" {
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
			isOptional := v.Optional
			*v = *x.example(v.Text)
			v.Optional = isOptional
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

// withoutTokens returns the target with a variable in place of each token in its path.
func withoutTokens(target string) string {
	taken := map[string]bool{}
	return secret.Replace(target, secret.FindTokens(target), func(secret.Span) string {
		name := draft.Unused(draft.EnvName("path_token"), func(name string) bool { return taken[name] })
		taken[name] = true
		return "${" + name + "}"
	})
}

// forgetPeople takes the e-mail addresses and card numbers out of what a page offers. Nobody has sent them, so they are
// only the app's data.
func forgetPeople(s *sample) {
	isPersonal := func(text string) bool { return secret.HasEmail(text) || secret.FindByLook(text) != nil }
	for i := range s.fields {
		f := &s.fields[i]
		for j, value := range f.values {
			if secret.HasEmail(value) {
				f.values[j] = ""
			}
		}
		if f.offered != nil {
			f.offered = draft.Choice(slices.DeleteFunc(slices.Clone(f.offered.Alternatives()), func(v *draft.Value) bool { return isPersonal(v.Text) })...)
		}
	}
}
