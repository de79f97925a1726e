package crawl

import (
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/crawl/browser"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// logInByScript fills a form that a script draws and sends. The importer makes the login's steps of the calls.
func (c *crawler) logInByScript(ctx context.Context, address *url.URL) error {
	if err := c.startTour(ctx, address); err != nil {
		return err
	}
	t := c.tour
	t.relay.isLoggingIn.Store(true)
	before, err := t.fillLogin()
	t.relay.isLoggingIn.Store(false)
	if err != nil {
		return err
	}
	calls, last := t.relay.recorded()
	switch {
	case before == nil:
		return fault.Input("there is no login form at %s, also in Chromium%s; give --login the page that asks for the password", c.Login, t.blocked())
	case last.Status == 0:
		return fault.Input("the form at %s sent no login to the target%s; check %s, or record the login and name the HAR file", c.Login, t.blocked(), UserVariable)
	case last.Status >= 400 || t.doc.Find(passwordBox).Length() == 1:
		return c.loginFailed(last, newText(t.doc, before))
	}
	c.found.Calls = calls
	if err := c.open(ctx); err != nil || len(c.campaign.Login) > 0 {
		return c.checkLogin(err, nil)
	}
	return fault.Input("the login worked in Chromium, but gaprof cannot tell how to repeat it; type it under `auth` in a campaign")
}

// fillLogin types the account into the page, and sends it. It returns the page that asked for the password, or nil.
func (t *tour) fillLogin() (*goquery.Document, error) {
	// Some forms ask for the password only once they have the account's name.
	for range 2 {
		page, password := t.doc, t.doc.Find(passwordBox)
		around := password.First().Closest("form")
		if around.Length() == 0 {
			around = page.Selection
		}
		user := userBox(around.Find(textBoxes))
		if password.Length() == 0 && !accountWords.In(user.AttrOr("autocomplete", "")+" "+user.AttrOr("name", "")+" "+user.AttrOr("type", "")) {
			break
		}
		_, err := t.tab.Type(browser.Element{Selector: textBoxes, Index: page.Find(textBoxes).IndexOfSelection(user)}, os.Getenv(UserVariable))
		if err == nil {
			_, err = t.tab.Type(browser.Element{Selector: passwordBox}, os.Getenv(PasswordVariable))
		}
		if err == nil {
			err = t.sendLogin()
		}
		if err != nil || password.Length() > 0 {
			return page, err
		}
	}
	return nil, nil
}

var loginLabels = draft.NewVocabulary("login signin logon continue next submit")

// sendLogin presses Enter, and then the button if the boxes stand in no form.
func (t *tour) sendLogin() error {
	before := t.shown.HTML
	if err := t.tab.PressEnter(); err != nil {
		return err
	}
	if err := t.see(t.tab.Settle()); err != nil {
		return err
	}
	if _, last := t.relay.recorded(); last.Status != 0 || strings.Count(t.shown.HTML, "<input") != strings.Count(before, "<input") {
		return nil
	}
	for i, button := range t.doc.Find(clickables).EachIter() {
		if loginLabels.In(button.Text()) {
			if _, err := t.tab.Click(browser.Element{Selector: clickables, Index: i}, button.Text()); err != nil {
				return err
			}
			return t.see(t.tab.Settle())
		}
	}
	return nil
}
