package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
	"github.com/gaprof/gaprof/internal/secret"
)

var (
	loginWords    = draft.NewVocabulary("login logon signin session sessions auth authenticate token authwithpassword")
	notLoginWords = draft.NewVocabulary("register signup reset change forgot logout refresh")
	// exchangeWords name the POSTs that only hand out a token, unless one of notExchangeWords stands beside them.
	exchangeWords    = draft.NewVocabulary("login signin session auth token csrf xsrf refresh")
	notExchangeWords = draft.NewVocabulary("register signup reset change forgot logout revoke create personal")
)

const (
	// tokenName is what the campaign calls the token that goes in the Authorization header.
	tokenName = "token"
	// maxSteps bounds a chain of requests that each need a token from the one before. Real logins have up to four.
	maxSteps = 8
)

// login is the `auth:` section of a campaign.
type login struct {
	steps   []*draft.Endpoint
	headers []draft.Field
	// optional is set when the app is worth searching without it. It is then written as a comment.
	optional bool
	// isIncomplete is set when it cannot work as it is written.
	isIncomplete bool
}

// recordedLogin is the first login of the recordings, and what later requests took from it.
type recordedLogin struct {
	sample *sample
	// carried are the tokens that later requests sent in headers, one for each header.
	carried []token
	// parameters are the places in its response whose values later requests sent in a query or a body, with their saved names.
	parameters map[draft.Extractor]string
	// saves are those of every request to the login's path: a script may log in twice and save once.
	saves []draft.Save
	// returns are the credentials in its JSON response, under their keys.
	returns []draft.Save
	// isStripped says that a browser recorded it, and that no cookie or Authorization header has been seen since.
	// Browsers leave both out of what they export by default.
	isStripped bool
}

func isLoginRoute(route string) bool { return loginWords.In(route) && !notLoginWords.In(route) }

func (s *sample) route() string { return strings.Join(s.segments, "/") + "/" + s.operation }

// is reports whether a request is the login, or another try at it. l may be nil.
func (l *recordedLogin) is(s *sample) bool {
	return l != nil && s.method == l.sample.method && s.operation == l.sample.operation && slices.Equal(s.segments, l.sample.segments)
}

// canBeStep reports whether a login may send a request: nobody has allowed it to write anything else.
func (s *sample) canBeStep() bool {
	return !s.changes || s.method == "POST" && IsLoginStep(s.route())
}

// IsLoginStep reports whether a POST to a route logs a user in, or only hands out a token.
func IsLoginStep(route string) bool {
	return isLoginRoute(route) || exchangeWords.In(route) && !notExchangeWords.In(route)
}

// noteLogin takes a request for the login if it is the first that succeeds in sending a password to such a route.
func (r *recording) noteLogin(request *draft.Request, s *sample) {
	if r.login != nil || s.method != "POST" || s.encoding == "" || s.encoding == draft.Raw || s.status >= 400 {
		return
	}
	hasPassword := slices.ContainsFunc(s.fields, func(f field) bool { return f.in == inForm && passwordWords.Ends(f.name) })
	eachScalar(s.json, "", "", func(_, key string, _ *tree.Node) { hasPassword = hasPassword || passwordWords.Ends(key) })
	if hasPassword && isLoginRoute(s.route()) {
		isBrowser := strings.HasPrefix(request.Header("User-Agent"), "Mozilla/") && s.status != 0
		r.login = &recordedLogin{sample: s, parameters: map[draft.Extractor]string{}, isStripped: isBrowser}
	}
}

// noteUse notes what a request, sent with or after the login, shows of it.
func (l *recordedLogin) noteUse(request *draft.Request, s *sample) {
	l.isStripped = l.isStripped && request.Header("Cookie")+request.Header("Authorization") == ""
	if l.is(s) {
		l.saves = append(l.saves, s.saves[:min(len(s.saves), max(0, maxFields-len(l.saves)))]...)
		return
	}
	for _, t := range s.tokens {
		if t.at.in != inHeader {
			if l.is(t.source.sample) && secret.Named(t.source.key) {
				l.parameters[t.source.from], s.signed = "", true
			}
			continue
		}
		i := slices.IndexFunc(l.carried, func(old token) bool { return old.at == t.at })
		if i < 0 {
			l.carried = append(l.carried, t)
		} else if l.precedes(l.carried[i].source) && !l.precedes(t.source) {
			l.carried[i] = t // the login has renewed it, and the first request still had the old one
		}
	}
}

// precedes reports whether a value was given before the login.
func (l *recordedLogin) precedes(o *origin) bool { return o.sample.order < l.sample.order }

// savesData reports whether a script takes more than credentials from the login's response.
func (l *recordedLogin) savesData() bool {
	return slices.ContainsFunc(l.saves, func(s draft.Save) bool {
		return !secret.Named(s.Name) && !slices.ContainsFunc(l.carried, func(t token) bool { return t.source.from == s.From })
	})
}

// parameter returns the name under which the login saves what an origin gave, or "". l may be nil.
func (l *recordedLogin) parameter(o *origin) string {
	if !l.is(o.sample) {
		return ""
	}
	return l.parameters[o.from]
}

// assumeBearer has a recording without Authorization headers send the login's token in the usual way.
func (l *recordedLogin) assumeBearer() {
	from := likeliestToken(l.returns)
	isUsed := len(l.parameters) > 0 || slices.ContainsFunc(l.carried, func(t token) bool { return t.source.from == from })
	if l.isStripped && from != (draft.Extractor{}) && !isUsed {
		l.carried = append(l.carried, token{at: spot{inHeader, "Authorization"}, before: "Bearer ", source: &origin{sample: l.sample, from: from}})
		l.sample.source.warn("the browser left cookies and Authorization headers out of the file, so the login's token is assumed to be a bearer token; check `auth.headers`")
	}
}

// loginWriter makes the steps of a recorded login: the POST, and the requests that give the tokens for it and after it.
type loginWriter struct {
	*importing
	groups []*group
	steps  map[*sample]*draft.Endpoint
	names  map[string]bool
	// isIncomplete is set when a step needs a value that no step can give.
	isIncomplete bool
}

func (im *importing) recordedLogin(groups []*group) *login {
	recorded := im.login
	if recorded == nil {
		return nil
	}
	recorded.assumeBearer()
	w := &loginWriter{importing: im, groups: groups, steps: map[*sample]*draft.Endpoint{}, names: map[string]bool{}}
	askForAccount(w.step(recorded.sample))
	l := &login{}
	for _, t := range recorded.carried {
		if v := w.value(t); v != nil {
			l.headers = append(l.headers, draft.Field{Name: t.at.name, Value: v})
		}
	}
	isWanted := im.Crawl != nil && im.Crawl.WantsLogin
	l.isIncomplete = w.isIncomplete
	l.optional = w.isIncomplete || !isWanted && !recorded.isStripped && mostlyPublic(groups, recorded)
	for _, from := range slices.SortedFunc(maps.Keys(recorded.parameters), func(a, b draft.Extractor) int { return strings.Compare(a.JSONPath, b.JSONPath) }) {
		if !l.optional { // a request cannot use a name that only a comment saves
			recorded.parameters[from] = w.save(&origin{sample: recorded.sample, from: from}, "login_token")
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(w.steps), func(a, b *sample) int { return a.order - b.order }) {
		l.steps = append(l.steps, w.steps[s])
	}
	return l
}

// step returns the step that sends a request as it was recorded, but with fresh tokens. It is nil past the limit.
func (w *loginWriter) step(s *sample) *draft.Endpoint {
	if w.steps[s] != nil || len(w.steps) == maxSteps {
		return w.steps[s]
	}
	t := &templater{importing: w.importing, e: &draft.Endpoint{Method: s.method}, samples: []*sample{s}, exact: true}
	t.build()
	e := t.e
	e.Name, e.Saves, e.Required = "", nil, nil
	if s.status >= 400 {
		e.Status = s.status // an app may hand out its CSRF cookie with a 401
	}
	w.steps[s] = e
	for _, name := range w.savedSlots(e) {
		if page, save := savingPage(w.groups, name, s.order); page != nil && w.step(page) != nil {
			addSaves(w.steps[page], []draft.Save{save})
		} else {
			w.isIncomplete = true
		}
	}
	for _, t := range s.tokens {
		if v := w.value(t); v != nil {
			place(e, t.at, v)
		}
	}
	return e
}

// value has a step save a token, and returns the text that sends it back. It is nil if no step can.
func (w *loginWriter) value(t token) *draft.Value {
	name := t.at.name[strings.LastIndexByte(t.at.name, '.')+1:]
	if t.at.in == inHeader {
		name = strings.TrimPrefix(strings.ToLower(name), "x-")
	}
	switch {
	case name == "authorization" || name == "cookie":
		name = tokenName
	case !secret.Named(name):
		name = "login_" + name
	}
	name = w.save(t.source, draft.Identifier(name))
	if name == "" {
		return nil
	}
	parts := []draft.Part{{Text: w.secrets.redact(t.before)}, {Slot: name}, {Text: w.secrets.redact(t.after)}}
	return draft.Template(slices.DeleteFunc(parts, func(p draft.Part) bool { return p == draft.Part{} })...)
}

// save has the step of an origin save its value, and returns the name, which is near the one asked for, or "".
func (w *loginWriter) save(o *origin, name string) string {
	s := o.sample
	if w.login.is(s) {
		s = w.login.sample
	}
	e := w.step(s)
	if e == nil {
		w.isIncomplete = true
		return ""
	}
	if i := slices.IndexFunc(e.Saves, func(save draft.Save) bool { return save.From == o.from }); i >= 0 {
		return e.Saves[i].Name
	}
	name = draft.Unused(name, func(n string) bool { return w.names[n] || w.vars.Has(n) && n != tokenName })
	w.names[name] = true
	e.Saves = append(e.Saves, draft.Save{Name: name, From: o.from})
	return name
}

// place puts a value at a spot of an endpoint. Only a header is added if it is not there.
func place(e *draft.Endpoint, at spot, v *draft.Value) {
	replace := func(fields []draft.Field, name string) {
		if old := draft.Find(fields, name); old != nil {
			*old = *v
		}
	}
	switch at.in {
	case inHeader:
		e.Headers = draft.Set(e.Headers, at.name, v)
	case inQuery:
		replace(e.Query, at.name)
	case inForm:
		replace(e.Body.Fields, at.name)
	case inJSON:
		keys, object := strings.Split(at.name, ".")[1:], e.Body
		for ; len(keys) > 1 && object != nil; keys = keys[1:] {
			object = draft.Find(object.Fields, keys[0])
		}
		if object != nil && len(keys) == 1 {
			replace(object.Fields, keys[0])
		}
	case inPath:
	}
}

// savedSlots returns the variables of an endpoint that a script takes from a response.
func (im *importing) savedSlots(e *draft.Endpoint) (names []string) {
	e.Walk(func(v *draft.Value) {
		for _, p := range v.Parts {
			if im.saved[p.Slot] {
				names = append(names, p.Slot)
			}
		}
	})
	return names
}

// savingPage returns the last read before a request that saves a variable, or nil.
func savingPage(groups []*group, name string, before int) (page *sample, save draft.Save) {
	for _, g := range groups {
		for _, s := range g.samples() {
			i := slices.IndexFunc(s.saves, func(save draft.Save) bool { return save.Name == name })
			if i >= 0 && !s.changes && s.order < before && (page == nil || s.order > page.order) {
				page, save = s, s.saves[i]
			}
		}
	}
	return page, save
}

// supplies reports whether e is a step of the login, and an earlier step saves that name for it.
func (l *login) supplies(e *draft.Endpoint, name string) bool {
	return l != nil && slices.ContainsFunc(l.steps[:max(0, slices.Index(l.steps, e))], func(step *draft.Endpoint) bool {
		return slices.ContainsFunc(step.Saves, func(s draft.Save) bool { return s.Name == name })
	})
}

// mostlyPublic reports whether most of the reads are known to have gone without the login.
func mostlyPublic(groups []*group, l *recordedLogin) bool {
	public, reads := 0, 0
	for _, g := range groups {
		if g.first.changes || isLoginRoute(strings.Join(g.first.segments, "/")) || g.first.segments[0] == "" {
			continue
		}
		reads++
		if slices.ContainsFunc(g.samples(), func(s *sample) bool { return !s.signed && (s.answered || len(l.carried) > 0) }) {
			public++
		}
	}
	return 2*public > reads
}
