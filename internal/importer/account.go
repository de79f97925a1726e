package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/words"
)

var (
	passwordWords = draft.NewVocabulary("password passwd pass pwd pw")
	userWords     = draft.NewVocabulary("user username email login identity identifier uid userid account name")
)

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

// describedLogin suggests a login from the operation that looks like one.
func describedLogin(endpoints []*draft.Endpoint, credentials []draft.Field) *login {
	for _, e := range endpoints {
		if e.Method != "POST" || len(e.Values) > 0 || !isLoginRoute(e.Route()) {
			continue
		}
		if body := accountFields(e.Body); body != nil {
			step := &draft.Endpoint{Method: "POST", Path: e.Path, Encoding: e.Encoding, Body: body}
			askForAccount(step)
			l := &login{optional: true, steps: []*draft.Endpoint{step}}
			// An app that asks for a cookie gets it without our help.
			if header, prefix := tokenHeader(credentials); header != "Cookie" {
				step.Saves = []draft.Save{{Name: tokenName, From: cmp.Or(likeliestToken(e.Returns), draft.Extractor{JSONPath: "$.token"})}}
				l.headers = []draft.Field{{Name: header, Value: draft.Template(draft.Part{Text: prefix}, draft.Part{Slot: tokenName})}}
			}
			return l
		}
	}
	return nil
}

// tokenHeader returns the header that takes a login's token, and the text before the token.
// Authorization is preferred, since other headers more often hold a key that no login gives.
func tokenHeader(credentials []draft.Field) (header, prefix string) {
	if v := draft.Find(credentials, "Authorization"); v != nil && v.Parts[0].Text != "Basic " {
		return "Authorization", v.Parts[0].Text
	}
	if i := slices.IndexFunc(credentials, func(f draft.Field) bool { return f.Name != "Authorization" }); i >= 0 {
		return credentials[i].Name, credentials[i].Value.Parts[0].Text
	}
	return "Authorization", "Bearer "
}

// tokenNames match the names of a login's token, the likeliest first. A refresh token opens no request.
var (
	tokenNames = []*regexp.Regexp{
		regexp.MustCompile(`^access(token|jwt)?$`), regexp.MustCompile(`^(auth|authentication|bearer|jwt|session|api|user)?token$`),
		regexp.MustCompile(`(token|jwt|authorization)$`), regexp.MustCompile(`^(api|auth|session)?key$|^session(id)?$`),
	}
	otherTokens = draft.NewVocabulary("refresh csrf xsrf reset")
)

// likeliestToken returns the place of the token among the parts of a login's response, or the zero value.
func likeliestToken(parts []draft.Save) draft.Extractor {
	for _, pattern := range tokenNames {
		for _, part := range parts {
			if pattern.MatchString(strings.Join(words.Split(part.Name), "")) && !otherTokens.In(part.From.JSONPath+" "+part.Name) {
				return part.From
			}
		}
	}
	return draft.Extractor{}
}

// accountFields returns a copy of a body with only its user and its password, or nil if it has no password.
func accountFields(body *draft.Value) *draft.Value {
	var fields []draft.Field
	found := false
	for _, f := range cmp.Or(body, draft.Object(nil)).Fields {
		inner := accountFields(f.Value)
		hasPassword := inner != nil || passwordWords.Ends(f.Name)
		found = found || hasPassword
		if hasPassword || userWords.Ends(f.Name) {
			fields = append(fields, draft.Field{Name: f.Name, Value: cmp.Or(inner, f.Value)})
		}
	}
	if !found {
		return nil
	}
	return draft.Object(fields)
}
