package importer

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

// A token is a value that a response gives and a later request sends back to prove who it is, or that it is no forgery.
// This file finds both ends. login.go makes steps of them.

// token is a place in a request that holds what an earlier response gave.
type token struct {
	at spot
	// before and after are the text around it, such as "Bearer ".
	before, after string
	source        *origin
}

// minEmbedded is the least length of a token that is looked for within other text. A shorter one could be there by chance.
const minEmbedded = 12

// indexHeaders notes the tokens in the headers and cookies of a response. Every header of a login's may be one.
func (r *recording) indexHeaders(response draft.Response, s *sample) {
	for _, h := range response.Headers {
		switch name := http.CanonicalHeaderKey(h.Name); {
		case name == "Set-Cookie":
			pair, _, _ := strings.Cut(h.Value, ";")
			r.indexCookie(pair, s)
		case name == "Location":
			r.indexLabelled(h.Value, s, draft.Extractor{Header: name, Decode: true})
		case draft.ValidHeader(name) && (isCredential(h) || r.login.is(s) && isOwnHeader(name)):
			from := draft.Extractor{Header: name}
			value := h.Value
			if scheme := schemeOf(value); scheme != "" {
				from.Regex, value = `\S+$`, value[len(scheme)+1:]
			}
			r.responses.add(value, &origin{sample: s, key: name, from: from, isTokenOnly: true})
		}
	}
}

// isOwnHeader reports whether the meaning of a header is the app's, and not HTTP's.
func isOwnHeader(name string) bool {
	return !plumbing.MatchString(name) && !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "Accept") && name != "Date"
}

// indexCookie notes a cookie, written as name=value, both as it is and as a script reads it.
func (r *recording) indexCookie(pair string, s *sample) {
	name, value, decoded := splitCookie(pair)
	r.responses.add(value, &origin{sample: s, key: name, from: draft.Extractor{Cookie: name, Decode: value == decoded}, isTokenOnly: true})
	if decoded != value {
		r.responses.add(decoded, &origin{sample: s, key: name, from: draft.Extractor{Cookie: name, Decode: true}, isTokenOnly: true})
	}
}

func splitCookie(pair string) (name, value, decoded string) {
	name, value, _ = strings.Cut(pair, "=")
	name, value = strings.TrimSpace(name), strings.Trim(value, ` "`)
	if !selectable.MatchString(name) {
		return "", "", ""
	}
	decoded, err := url.PathUnescape(value)
	if err != nil {
		return name, value, value
	}
	return name, value, decoded
}

// indexPage notes the tokens of a page: in its hidden fields, its meta tags, its attributes and its scripts.
// Of several places with one value the last is preferred, so the most exact come last.
func (r *recording) indexPage(page *goquery.Document, text string, s *sample) {
	r.indexLabelled(text, s, draft.Extractor{})
	add := func(name, value, selector, attribute string) {
		if selectable.MatchString(name) && (secret.Named(name) || secret.Opaque(value)) {
			o := &origin{sample: s, key: name, from: draft.Extractor{CSS: selector, Attr: attribute}}
			r.responses.add(value, o)
			if forgeryWords.In(name) && !s.changes && !slices.ContainsFunc(s.segments, IsIdentifier) && len(r.responses.withoutID) < maxFields {
				r.responses.withoutID[o.from] = o
			}
		}
	}
	for _, meta := range page.Find("meta[name][content]").EachIter() {
		name := meta.AttrOr("name", "")
		add(name, meta.AttrOr("content", ""), fmt.Sprintf("meta[name='%s']", name), "content")
	}
	first := map[string]string{}
	for _, input := range page.Find("input[type=hidden][name]").EachIter() {
		name, value := input.AttrOr("name", ""), input.AttrOr("value", "")
		selector := fmt.Sprintf("input[name='%s']", name)
		first[name] = cmp.Or(first[name], value)
		// Rails gives each form of a page a token of its own.
		if action := input.Closest("form").AttrOr("action", ""); value != first[name] && fixedAction.MatchString(action) {
			selector = fmt.Sprintf("form[action$='%s'] %s", splitURL(action).path, selector)
		}
		add(name, value, selector, "value")
	}
}

var (
	// fixedAction matches a form's address that holds no id, and so is the same on staging.
	fixedAction = regexp.MustCompile(`^(https?://[\w.:-]+)?/[A-Za-z_/.-]*$`)
	// labelledToken matches a name and a long value in a script, an attribute or a URL.
	labelledToken = regexp.MustCompile(`([A-Za-z_][\w-]{1,40})(["']? ?[:=] ?["']?)(` + tokenText + `{16,})`)
)

const tokenText = `[\w.~+/=%:-]`

// indexLabelled notes the values in text that stand behind the name of a token, as in csrfToken: "...".
func (r *recording) indexLabelled(text string, s *sample, from draft.Extractor) {
	const maxLabelled = 1000 // a page's tokens are few, and stand among its first long values
	for _, m := range labelledToken.FindAllStringSubmatch(text, maxLabelled) {
		if name, value := m[1], m[3]; secret.Named(name) {
			from.Regex = regexp.QuoteMeta(name+m[2]) + "(" + tokenText + "+)"
			if from.Decode {
				value = draft.Unescape(value)
			}
			r.responses.add(value, &origin{sample: s, key: name, from: from, isTokenOnly: true})
		}
	}
}

// findTokens notes where a request sends back what a response gave.
func (r *recording) findTokens(request *draft.Request, s *sample) {
	for _, h := range request.Headers {
		name := http.CanonicalHeaderKey(h.Name)
		switch {
		case name == "Cookie":
			r.findScriptCookies(h.Value, s)
		case !draft.ValidHeader(name):
		case isCredential(h):
			if t := r.headerToken(request, s, name, h.Value); t.source != nil {
				s.tokens = append(s.tokens, t)
			}
		default:
			// Beside its token, a login may give headers with ordinary names to send back, such as client and uid.
			o := r.giver(h.Value, func(o *origin) bool { return o.from.Header == name && r.login.is(o.sample) })
			if o != nil {
				s.tokens = append(s.tokens, token{at: spot{inHeader, name}, source: o})
				s.fields = slices.DeleteFunc(s.fields, func(f field) bool { return f.spot == spot{inHeader, name} })
			}
		}
	}
	parameter := func(at spot, name, value string) {
		if !passwordWords.Ends(name) && (secret.Named(name) || secret.Opaque(value)) {
			if o := r.giver(value, nil); o != nil {
				s.tokens = append(s.tokens, token{at: at, source: o})
			}
		}
	}
	for _, f := range s.fields {
		if f.in != inHeader && len(f.values) == 1 {
			parameter(f.spot, f.name, f.values[0])
		}
	}
	eachScalar(s.json, "", "", func(trail, key string, n *tree.Node) { parameter(spot{inJSON, trail}, key, n.Text) })
}

// findScriptCookies finds the cookies that no response set: a script has made them of the login's token.
func (r *recording) findScriptCookies(header string, s *sample) {
	for pair := range strings.SplitSeq(header, ";") {
		name, value, decoded := splitCookie(pair)
		isSet := slices.ContainsFunc(r.responses.origins[value], func(o *origin) bool { return o.from.Cookie == name })
		o := r.giver(decoded, func(o *origin) bool { return r.login.is(o.sample) && o.isSecret(decoded) })
		if o != nil && !isSet {
			s.tokens = append(s.tokens, token{at: spot{inHeader, "Cookie"}, before: name + "=", source: o})
		}
	}
}

// headerToken finds the response that gave a credential header its value. Its source is nil if none did.
func (r *recording) headerToken(request *draft.Request, s *sample, name, value string) token {
	t := token{at: spot{inHeader, name}}
	if scheme := schemeOf(value); scheme != "" {
		t.before, value = scheme+" ", value[len(scheme)+1:]
	}
	if parts := r.vars.Split(value); len(parts) == 1 && parts[0].Slot != "" {
		t.source = r.responses.scripted[parts[0].Slot]
		return t
	}
	t.source = r.giver(value, nil)
	if t.source != nil {
		return t
	}
	for _, known := range r.responses.ofLogin {
		if before, after, found := strings.Cut(value, known); found && len(before+after) < len(known) && !secret.Opaque(before+after) {
			t.before, t.after, t.source = t.before+before, after, r.giver(known, nil)
			return t
		}
	}
	t.source = r.unseenCookie(request, s, name, value)
	return t
}

// cookieOfHeader has the cookies that axios and Angular, and Django's scripts, copy into a header.
var cookieOfHeader = map[string]string{"X-Xsrf-Token": "XSRF-TOKEN", "X-Csrftoken": "csrftoken"}

// unseenCookie returns the origin of a header that copies a cookie which the recording does not show being set.
// The cookie may be older than the recording, and browsers leave cookies out of what they export by default.
func (r *recording) unseenCookie(request *draft.Request, s *sample, header, value string) *origin {
	cookie := ""
	if request.Header("Cookie") == "" {
		cookie = cookieOfHeader[header]
	}
	for pair := range strings.SplitSeq(request.Header("Cookie"), ";") {
		if name, raw, decoded := splitCookie(pair); value != "" && (raw == value || decoded == value) {
			cookie = name
		}
	}
	isAfterLogin := r.login != nil && r.login.sample != s
	if cookie == "" || r.login == nil || isAfterLogin && request.Header("Cookie") != "" {
		return nil
	}
	o := &origin{sample: r.responses.entrance, key: cookie, from: draft.Extractor{Cookie: cookie, Decode: true}, isTokenOnly: true}
	if isAfterLogin {
		o.sample = r.login.sample // a login renews the token
	} else if o.sample == nil {
		o.sample = &sample{source: s.source, method: "GET", segments: []string{""}, spelt: []string{""}}
	}
	r.responses.add(value, o)
	return o
}

// giver returns the best of the responses that gave a value and that a login may ask for, or nil. The login's own is
// best, and then the latest that needs no id. accept may be nil.
func (r *recording) giver(value string, accept func(*origin) bool) (best *origin) {
	bestRank := 0
	for _, o := range r.responses.origins[value] {
		rank := 2
		switch {
		case accept != nil && !accept(o), !o.sample.canBeStep():
			continue
		case r.login.is(o.sample):
			rank = 3
		case slices.ContainsFunc(o.sample.segments, IsIdentifier):
			rank = 1
		}
		if rank >= bestRank {
			best, bestRank = o, rank
		}
	}
	// Staging may lack the recorded record, and any page of the same session holds such a token.
	if bestRank == 1 {
		other := r.responses.withoutID[best.from]
		if other != nil && (r.login == nil || r.login.precedes(other) == r.login.precedes(best)) {
			return other
		}
	}
	return best
}

// isSecret reports whether the value that an origin gave is a credential, and not the id of a record.
func (o *origin) isSecret(value string) bool {
	return secret.Named(o.key) || !draft.IsID(o.key) && secret.Opaque(value)
}
