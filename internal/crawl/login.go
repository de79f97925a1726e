package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

// The variables that fill a login form.
const (
	UserVariable     = "TARGET_USER"
	PasswordVariable = "TARGET_PASSWORD"
)

// logIn makes the login's steps from the app's form, and logs in with them.
func (c *crawler) logIn(ctx context.Context) error {
	if c.Login == "" {
		return nil
	}
	address, err := c.loginAddress()
	if err != nil {
		return err
	}
	if os.Getenv(PasswordVariable) == "" {
		return fault.Input("set %s and %s to the account that fills the form at %s", UserVariable, PasswordVariable, c.Login)
	}
	c.found.WantsLogin = true
	shownAt, r, err := c.follow(ctx, address)
	if err != nil {
		return err
	}
	doc, _ := parseHTML(r.mediaType(), r.Response.Body) // what cannot be parsed has no form
	form := loginFormIn(doc)
	if form == nil {
		return c.logInWithoutForm(ctx, shownAt, r)
	}
	if c.found.Login, err = c.loginSteps(address, shownAt, doc, form); err != nil {
		return err
	}
	return c.checkLogin(c.open(ctx), doc)
}

// loginAddress takes the login's path with or without the target's base path, and a whole URL on the target.
func (c *crawler) loginAddress() (*url.URL, error) {
	given := c.Login
	if !strings.Contains(given, "://") {
		given = "/" + strings.TrimLeft(given, "/")
	}
	u, err := c.root().Parse(given)
	if err != nil || workload.Origin(u) != workload.Origin(c.Target) || u.User != nil {
		return nil, fault.Input("--login takes a path on the target, such as /login")
	}
	if _, isInside := c.site.relative(u); !isInside && !strings.Contains(given, "://") {
		return url.Parse(c.Target.String() + given)
	}
	return u, nil
}

// follow gets a page as a new visitor, through redirects on the origin, and returns where it ends.
func (c *crawler) follow(ctx context.Context, address *url.URL) (*url.URL, response, error) {
	const maxRedirects = 5
	visitor := c.client.anonymous()
	for redirects := 0; ; redirects++ {
		r, err := visitor.get(ctx, address)
		switch {
		case err != nil:
			return nil, r, err
		case r.Err != nil:
			return nil, r, fmt.Errorf("cannot get the login page: %w%s", r.Err, certificateHint(r.Err))
		case r.Redirect == nil || redirects == maxRedirects:
			return address, r, nil
		case workload.Origin(r.Redirect) != workload.Origin(c.Target):
			return nil, r, fault.Input("the login page redirects to %s, and a crawl stays on the target; "+
				"give that address as the target, or record the login and name the HAR file", workload.Origin(r.Redirect))
		}
		address, visitor.session.Cookies = r.Redirect, r.cookies
	}
}

func certificateHint(err error) string {
	if measure.Hint(err) == "" {
		return ""
	}
	return "; check the scheme, and add --insecure for a certificate that this machine does not trust"
}

// logInWithoutForm uses the login that a source or the app's description has.
func (c *crawler) logInWithoutForm(ctx context.Context, _ *url.URL, r response) error {
	if err := c.findDescription(ctx); err != nil {
		return err
	}
	if err := c.open(ctx); err != nil || len(c.campaign.Login) > 0 {
		return c.checkLogin(err, nil)
	}
	return fault.Input("there is no login form at %s, where the app answered %s; give --login the page that asks for the password", c.Login, measure.Describe(r.Reply))
}

const passwordBox = `input[type="password" i]`

// loginFormIn returns the form that posts one password, or nil. A form with two signs a user up. doc may be nil.
func loginFormIn(doc *goquery.Document) *goquery.Selection {
	if doc == nil {
		return nil
	}
	for _, form := range doc.Find(`form[method="post" i]`).EachIter() {
		if boxes := form.Find(passwordBox); boxes.Length() == 1 && boxes.AttrOr("name", "") != "" {
			return form
		}
	}
	return nil
}

// loginSteps returns the GET of the login page, which saves its hidden tokens, and the POST of its form.
func (c *crawler) loginSteps(address, shownAt *url.URL, doc *goquery.Document, form *goquery.Selection) ([]*draft.Endpoint, error) {
	action := actionOf(shownAt, baseOf(shownAt, doc), form)
	if action == nil || workload.Origin(action) != workload.Origin(c.Target) {
		return nil, fault.Input("the form at %s is sent to another origin, and a crawl stays on the target; "+
			"give the app's own name as the target, or type that login into a campaign", c.Login)
	}
	page, post := c.step("GET", address), c.step("POST", action)
	post.Encoding, post.Body = draft.Form, draft.Object(nil)
	if strings.Contains(form.AttrOr("enctype", ""), "multipart") {
		post.Encoding = draft.Multipart
	}
	user := userBox(form)
	hasButton := false
	for _, control := range form.Find("input[name], select[name], button[name]").Not("[disabled]").EachIter() {
		name, kind := control.AttrOr("name", ""), strings.ToLower(control.AttrOr("type", ""))
		var v *draft.Value
		switch value := control.AttrOr("value", ""); {
		case !draft.Usable(name), changesNothing(harm.Parameter{Name: name, Value: value}), kind == "button", kind == "reset":
		case kind == "password":
			v = draft.Template(draft.Part{Env: PasswordVariable, Needed: true})
		case control.IsSelection(user):
			v = draft.Template(draft.Part{Env: UserVariable, Needed: true})
		case kind == "submit" || control.Is("button"):
			if !hasButton {
				v, hasButton = draft.Text(value), true
			}
		case kind == "checkbox" || kind == "radio":
			if control.Is("[checked]") {
				v = draft.Text(control.AttrOr("value", "on"))
			}
		case control.Is("select"):
			v = draft.Text(append(slices.Concat(optionsOf(control, "option[selected]"), optionsOf(control, "option")), "")[0])
		default:
			v = hiddenValue(page, name, value)
		}
		if v != nil {
			post.Body.Fields = draft.Set(post.Body.Fields, name, v)
		}
	}
	return []*draft.Endpoint{page, post}, nil
}

// step returns a step of the login. Outside the target's base path, it is a whole URL.
func (c *crawler) step(method string, u *url.URL) *draft.Endpoint {
	path, isInside := c.site.relative(u)
	if !isInside {
		path = u.Scheme + "://" + u.Host + u.EscapedPath()
	}
	// A session's id or a token in the address is that of the crawl's own visit, and the run gets its own as a cookie.
	path, _, _ = strings.Cut(path, ";")
	query := slices.DeleteFunc(parseQuery(u.RawQuery), func(p harm.Parameter) bool { return secret.IsPrivate(p.Name, p.Value) })
	if len(query) > 0 {
		path += "?" + encodeQuery(query)
	}
	return &draft.Endpoint{Method: method, Path: []draft.Part{{Text: path}}, Follow: true}
}

var accountWords = draft.NewVocabulary("user username email mail login log identity account name uid")

// userBox returns the box for the account's name: one that says so, or else the first box for text.
func userBox(form *goquery.Selection) *goquery.Selection {
	boxes := form.Find(`input:not([type]), input[type="text" i], input[type="email" i], input[type="tel" i]`).Filter("[name]")
	named := boxes.FilterFunction(func(_ int, box *goquery.Selection) bool {
		return accountWords.In(box.AttrOr("autocomplete", "") + " " + box.AttrOr("name", "") + " " + box.AttrOr("id", ""))
	})
	return named.AddSelection(boxes).First()
}

// hiddenValue returns what to send in a field that the page has filled. What may differ with each visit is saved from the page.
func hiddenValue(page *draft.Endpoint, name, value string) *draft.Value {
	const longestConstant = 8 // such as "login" or "1". A time stamp is longer.
	if value == "" || len(value) <= longestConstant && !secret.Named(name) || strings.Contains(name, "'") {
		return draft.Text(value)
	}
	saved := draft.Unused("login_"+strings.ToLower(draft.Identifier(name)), func(taken string) bool {
		return slices.ContainsFunc(page.Saves, func(s draft.Save) bool { return s.Name == taken })
	})
	selector := fmt.Sprintf("form:has(input[type=password]) input[name='%s']", name)
	page.Saves = append(page.Saves, draft.Save{Name: saved, From: draft.Extractor{CSS: selector, Attr: "value"}})
	return draft.Slot(saved)
}

// checkLogin takes the error of opening the session, and says what the app answered if it refused the login.
// Many apps refuse with the form again, and a status of 200. before is the login page, or nil.
func (c *crawler) checkLogin(err error, before *goquery.Document) error {
	last := response{Reply: c.client.session.Last}
	if last.Status == 0 || fault.IsInput(err) {
		return err
	}
	after, _ := parseHTML(last.mediaType(), last.Response.Body) // without a page, the status is all that the app said
	if err == nil && !asksAgain(after, before) {
		c.home = last.Redirect
		return nil
	}
	answer := measure.Describe(last.Reply)
	if said := c.campaign.RedactOutput(newText(after, before), ""); said != "" {
		answer += fmt.Sprintf(" and said %q", said)
	}
	message := fmt.Sprintf("the login failed: the app answered %s; check %s and %s", answer, UserVariable, PasswordVariable)
	if last.Status >= 500 {
		return errors.New(message)
	}
	return fault.Input("%s", message)
}

// asksAgain reports whether the page after a login has the box for the password again.
func asksAgain(after, before *goquery.Document) bool {
	form, again := loginFormIn(before), loginFormIn(after)
	return form != nil && again != nil && form.Find(passwordBox).AttrOr("name", "") == again.Find(passwordBox).AttrOr("name", "")
}

// newText returns the start of the text that a page has and an earlier one lacks. Each may be nil.
func newText(after, before *goquery.Document) string {
	const longest = 200
	old := map[string]bool{}
	var fresh []string
	for _, doc := range []*goquery.Document{before, after} {
		if doc == nil {
			continue
		}
		for _, text := range readHTML(&url.URL{}, doc).texts {
			text = strings.Join(strings.Fields(text), " ")
			if text != "" && !old[text] && doc == after {
				fresh = append(fresh, text)
			}
			old[text] = true
		}
	}
	return phrase.Clip(strings.Join(fresh, " "), longest)
}

// renewLogin logs in again if the page that the login led to is refused too, and reports whether it did. The link
// that was fetched last may have ended the login, and is then left out.
func (c *crawler) renewLogin(ctx context.Context, previous *link) (bool, error) {
	const maxRenewals = 3
	if len(c.campaign.Login) == 0 || c.renewals == maxRenewals {
		return false, nil
	}
	proof := c.root()
	if c.home != nil {
		proof = c.home
	}
	if r, err := c.client.get(ctx, proof); err != nil || !r.asksForLogin {
		return false, err
	}
	c.renewals++
	if previous != nil {
		previous.refusal = "the login was lost after it"
	}
	var err error
	c.client.session, err = measure.OpenSession(ctx, *c.campaign)
	return true, err
}

// findCanary looks among the quickest pages for one that a stranger is refused. With it, a run notices a wrong
// password or a lost login, also where the app shows most pages to anyone.
func (c *crawler) findCanary(ctx context.Context) error {
	const maxCandidates = 12
	if c.found.Login == nil {
		return nil
	}
	var candidates []*link
	for _, r := range c.site.fold() {
		if i := slices.IndexFunc(r.usable, func(l *link) bool { return l.hasContent() && len(l.query) == 0 }); i >= 0 && r.slots() == 0 {
			candidates = append(candidates, r.usable[i])
		}
	}
	slices.SortStableFunc(candidates, func(a, b *link) int { return int(a.visit.took - b.visit.took) })
	for _, l := range candidates[:min(len(candidates), maxCandidates)] {
		r, err := c.client.anonymous().get(ctx, l.url)
		if err != nil || r.Err != nil {
			return err
		}
		if r.asksForLogin || r.Status >= 300 && r.Status < 500 {
			c.found.Canary = c.step("GET", l.url)
			c.found.Canary.Follow = false
			break
		}
	}
	return nil
}
