package importer

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

var (
	loginWords    = draft.NewVocabulary("login logon signin session sessions auth authenticate token authwithpassword")
	notLoginWords = draft.NewVocabulary("register signup reset change forgot logout refresh")
	passwordWords = draft.NewVocabulary("password passwd pass pwd pw")
	userWords     = draft.NewVocabulary("user username email login identity identifier uid userid account name")
)

// login is the `auth:` section of a campaign.
type login struct {
	steps   []*draft.Endpoint
	headers []draft.Field
	// optional is set when the app is worth searching without it. It is then written as a comment.
	optional bool
}

// recordedLogin is the first login of the recordings, and the header that later requests carried its token in.
type recordedLogin struct {
	sample         *sample
	header, scheme string
	token          draft.Extractor
	// saves are those of every request to the login's path: a script may log in twice and save once.
	saves []draft.Save
}

func isLoginRoute(route string) bool { return loginWords.In(route) && !notLoginWords.In(route) }

func (r *recording) noteLogin(s *sample) {
	defer func() {
		if l := r.login; l != nil && len(l.saves) < maxFields && slices.Equal(s.segments, l.sample.segments) {
			l.saves = append(l.saves, s.saves...)
		}
	}()
	if r.login != nil || s.method != "POST" || s.encoding == "" || s.encoding == draft.Raw {
		return
	}
	hasPassword := slices.ContainsFunc(s.fields, func(f field) bool { return f.in == inForm && passwordWords.Ends(f.name) })
	eachScalar(s.json, "", "", func(_, key string, _ *tree.Node) { hasPassword = hasPassword || passwordWords.Ends(key) })
	if hasPassword && isLoginRoute(strings.Join(s.segments, "/")+"/"+s.operation) {
		r.login = &recordedLogin{sample: s}
	}
}

// noteToken looks for the login's token in a later request's header: its text in a recording, its variable in a script.
func (r *recording) noteToken(h draft.Pair) {
	l := r.login
	if l == nil || l.header != "" || !draft.ValidHeader(h.Name) {
		return
	}
	scheme := schemeOf(h.Value)
	token := strings.TrimPrefix(h.Value, scheme+" ")
	for _, o := range r.answers.origins[token] {
		if slices.Equal(o.sample.segments, l.sample.segments) {
			l.token = o.from
		}
	}
	for _, save := range l.saves {
		if token == r.vars.Mark(save.Name) {
			l.token = save.From
		}
	}
	if l.token != (draft.Extractor{}) {
		l.header, l.scheme = http.CanonicalHeaderKey(h.Name), scheme
	}
}

// savesData reports whether a script takes more than credentials from the login's answer.
func (l *recordedLogin) savesData() bool {
	return slices.ContainsFunc(l.saves, func(s draft.Save) bool { return !draft.Secret(s.Name) && s.From != l.token })
}

// recordedLogin makes the steps of the login: the page that gave its hidden fields, if there was one, and the POST.
func (im *importing) recordedLogin(groups []*group) *login {
	if im.login == nil {
		return nil
	}
	l := &login{optional: mostlyPublic(groups, im.login)}
	s := im.login.sample
	post := im.exactly(s)
	askForAccount(post)
	take := func(page *sample, save draft.Save) {
		if l.steps == nil {
			l.steps = append(l.steps, im.exactly(page))
		}
		if !slices.Contains(l.steps[0].Saves, save) {
			l.steps[0].Saves = append(l.steps[0].Saves, save)
		}
	}
	for _, f := range s.fields {
		if o := s.given[f.spot]; o != nil && f.in == inForm && o.from.CSS != "" && draft.Find(post.Body.Fields, f.name) != nil {
			name := draft.Unused(draft.Identifier(f.name), im.vars.Has)
			take(o.sample, draft.Save{Name: name, From: o.from})
			draft.Set(post.Body.Fields, f.name, draft.Slot(name))
		}
	}
	for _, name := range im.savedSlots(post) {
		if page, save := savingPage(groups, name, s.order); page != nil {
			take(page, save)
		} else {
			l.optional = true
		}
	}
	l.optional = l.optional || l.steps != nil && im.savedSlots(l.steps[0]) != nil
	l.steps = append(l.steps, post)
	l.carry(im.login.header, im.login.scheme, im.login.token)
	return l
}

// savedSlots returns the variables of an endpoint that a script takes from an answer.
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

// exactly returns the endpoint that sends one request as it was recorded.
func (im *importing) exactly(s *sample) *draft.Endpoint {
	t := &templater{importing: im, e: &draft.Endpoint{Method: s.method}, samples: []*sample{s}, exact: true}
	t.build()
	t.e.Name, t.e.Saves, t.e.Required = "", nil, nil
	return t.e
}

// supplies reports whether e is a step of the login, and the first step saves that name for it.
func (l *login) supplies(e *draft.Endpoint, name string) bool {
	return l != nil && slices.Index(l.steps, e) > 0 && slices.ContainsFunc(l.steps[0].Saves, func(s draft.Save) bool { return s.Name == name })
}

// carry has the last step save a token, and every request send it in a header.
func (l *login) carry(header, scheme string, token draft.Extractor) {
	if header == "" {
		return
	}
	const name = "token"
	l.steps[len(l.steps)-1].Saves = []draft.Save{{Name: name, From: token}}
	l.headers = []draft.Field{{Name: header, Value: draft.Template(draft.Part{Text: strings.TrimLeft(scheme+" ", " ")}, draft.Part{Slot: name})}}
}

// askForAccount makes the user and the password variables that must be set: a recorded account is not staging's.
func askForAccount(post *draft.Endpoint) {
	needed := func(name string) *draft.Value { return draft.Template(draft.Part{Env: name, Needed: true}) }
	post.Body.Walk(func(v *draft.Value) {
		hasUser := false
		for i, f := range v.Fields {
			switch {
			case f.Value.Kind == draft.KindObject:
			case passwordWords.Ends(f.Name):
				v.Fields[i].Value = needed("TARGET_PASSWORD")
			case userWords.Ends(f.Name) && !hasUser:
				v.Fields[i].Value, hasUser = needed("TARGET_USER"), true
			}
		}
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
		if slices.ContainsFunc(g.samples(), func(s *sample) bool { return !s.signed && (s.answered || l.header != "") }) {
			public++
		}
	}
	return 2*public > reads
}

// describedLogin suggests a login from the operation that looks like one. Where its token is, is a guess.
func describedLogin(endpoints []*draft.Endpoint) *login {
	for _, e := range endpoints {
		if e.Method != "POST" || len(e.Values) > 0 || !isLoginRoute(e.Route()) {
			continue
		}
		if body := accountFields(e.Body); body != nil {
			l := &login{optional: true, steps: []*draft.Endpoint{{Method: "POST", Path: e.Path, Encoding: e.Encoding, Body: body}}}
			askForAccount(l.steps[0])
			l.carry("Authorization", "Bearer", draft.Extractor{JSONPath: "$.token"})
			return l
		}
	}
	return nil
}

// accountFields returns a copy of a body with only its user and its password, or nil if it has no password.
func accountFields(body *draft.Value) *draft.Value {
	var fields []draft.Field
	found := false
	for _, f := range cmp.Or(body, draft.Object(nil)).Fields {
		inner := accountFields(f.Value)
		if found = found || inner != nil || passwordWords.Ends(f.Name); inner != nil || passwordWords.Ends(f.Name) || userWords.Ends(f.Name) {
			fields = append(fields, draft.Field{Name: f.Name, Value: cmp.Or(inner, f.Value)})
		}
	}
	if !found {
		return nil
	}
	return draft.Object(fields)
}
