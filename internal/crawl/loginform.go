package crawl

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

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
	user := userBox(form.Find(textBoxes).Filter("[name]"))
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

// userBox returns the box for the account's name: one that says so, or else the first.
func userBox(boxes *goquery.Selection) *goquery.Selection {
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
