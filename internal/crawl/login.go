package crawl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/crawl/browser"
	"github.com/gaprof/gaprof/internal/fault"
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
	if c.Confine != nil && (!slices.Contains(c.Confine.Env, UserVariable) || !slices.Contains(c.Confine.Env, PasswordVariable)) {
		return fault.Input("a login needs %s and %s, which this server does not offer; its operator can with --allow-env", UserVariable, PasswordVariable)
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
		return c.logInWithoutForm(ctx, address, r)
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

// logInWithoutForm tries a form that a script draws, and then the login that a source or the app's description has.
func (c *crawler) logInWithoutForm(ctx context.Context, address *url.URL, r response) error {
	missing := fault.Input("there is no login form at %s, where the app answered %s; give --login the page that asks for the password", c.Login, measure.Describe(r.Reply))
	if r.isOK() && bytes.Contains(r.Response.Body, []byte("<script")) {
		err := c.logInByScript(ctx, address)
		if !errors.Is(err, browser.ErrMissing) {
			return err
		}
		missing = fault.Input("the page at %s has no login form of its own, and %w; install it, so that the page's scripts can draw the form", c.Login, err)
	}
	if err := c.findDescription(ctx); err != nil {
		return err
	}
	if err := c.open(ctx); err != nil || len(c.campaign.Login) > 0 {
		return c.checkLogin(err, nil)
	}
	return missing
}

const (
	passwordBox = `input[type="password" i]`
	// longestQuote is how much of what the app said about a failed login is shown.
	longestQuote = 200
)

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
	return c.loginFailed(last, newText(after, before))
}

// loginFailed returns an error with the status of the app's response, and with the text that it showed.
func (c *crawler) loginFailed(last response, text string) error {
	var typed secret.Known
	typed.Add("", os.Getenv(PasswordVariable))
	answer := measure.Describe(last.Reply)
	if said := phrase.Clip(c.campaign.RedactOutput(typed.Replace(text), ""), longestQuote); said != "" {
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

// newText returns the text that a page has and an earlier one lacks. Each may be nil.
func newText(after, before *goquery.Document) string {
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
	return strings.Join(fresh, " ")
}
