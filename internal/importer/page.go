package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

const (
	maxOffers  = 5000
	maxOptions = 100
)

// offer is a request that a page offers. A visitor picks one option of a menu; the page lists them all.
type offer struct {
	*sample
	// form is set for a form, and clear for a link.
	form bool
}

// readPage notes the ids in a page's links, its hidden fields, and what its forms allow.
func (r *recording) readPage(request *draft.Request, s *sample) {
	base, err := url.Parse(request.URL)
	if err != nil {
		return
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader(request.Response.Body))
	if err != nil {
		return
	}
	for _, a := range page.Find("a[href]").EachIter() {
		href := a.AttrOr("href", "")
		if link := r.offer(base, "GET", href); link != nil {
			r.indexLink(href, s)
			r.judge(offer{sample: link}, a, s)
			if len(link.fields) > 0 {
				r.responses.offer(href, offer{sample: link})
			}
		}
	}
	r.indexPage(page, request.Response.Body, s)
	for _, form := range page.Find("form").EachIter() {
		r.readForm(base, form, s)
	}
}

var selectable = regexp.MustCompile(`^[\w/.:\[\]-]+$`)

// indexLink notes the id at the end of a link such as /posts/17.
func (r *recording) indexLink(href string, s *sample) {
	href, _, _ = strings.Cut(href, "?")
	prefix, id := path.Split(strings.TrimSuffix(href, "/"))
	if selectable.MatchString(prefix) && IsIdentifier(id) && !strings.Contains(id, ".") && !IsIdentifier(strings.ReplaceAll(prefix, "/", " ")) &&
		!strings.ContainsFunc(path.Base(prefix), func(c rune) bool { return c >= '0' && c <= '9' }) {
		r.responses.add(id, &origin{sample: s, key: "id", owner: draft.Noun(path.Base(prefix)), from: draft.Extractor{
			CSS: fmt.Sprintf("a[href^='%s']", prefix), Attr: "href", Regex: regexp.QuoteMeta(prefix) + `([^/?#]*\d[^/?#]*)`,
		}})
	}
}

// offer returns the request that a link or a form's action makes, or nil if it leaves the app.
func (r *recording) offer(base *url.URL, method, reference string) *sample {
	u, err := base.Parse(strings.TrimSpace(reference))
	if err != nil || u.Scheme != base.Scheme || u.Host != base.Host {
		return nil
	}
	a := splitURL(u.String())
	s, reason := r.locate(method, a)
	if reason != "" || isAsset(a, "") {
		return nil
	}
	return s
}

// judge classifies the request of a link or a form on a page, by its address and by the element itself.
func (r *recording) judge(o offer, element *goquery.Selection, page *sample) {
	r.classify(o.sample)
	if o.changes {
		return
	}
	signs := o.signs(r.vars)
	signs.Control = harm.ControlOf(element)
	o.doubt = harm.Judge(signs)
	o.changes = o.doubt.Harmful()
	r.controls.note(o, page, signs.Control.Labels, o.doubt)
}

func (a *responses) offer(identity string, o offer) {
	if !a.offered[identity] && len(a.offers) < maxOffers {
		forgetPeople(o.sample)
		a.offered[identity], a.offers = true, append(a.offers, o)
	}
}

func (r *recording) readForm(base *url.URL, form *goquery.Selection, page *sample) {
	method, _ := draft.Method(form.AttrOr("method", "GET"))
	s := r.offer(base, method, form.AttrOr("action", ""))
	if s == nil || method == "" {
		return
	}
	in := inForm
	switch {
	case method == "GET":
		in, s.fields = inQuery, nil
	case strings.Contains(form.AttrOr("enctype", ""), "multipart"):
		s.encoding = draft.Multipart
	default:
		s.encoding = draft.Form
	}
	identity := method + strings.Join(s.segments, "/")
	for _, control := range form.Find("input[name], select[name], textarea[name]").Not("[disabled]").EachIter() {
		name, kind := control.AttrOr("name", ""), strings.ToLower(control.AttrOr("type", ""))
		if kind == "submit" || kind == "button" || kind == "reset" || kind == "image" || kind == "file" {
			continue
		}
		allowed := AllowedBy(control, kind)
		if f := s.field(spot{in, name}); f != nil {
			f.offered = draft.Choice(f.offered, allowed)
		} else {
			s.addField(spot{in, name}, control.AttrOr("value", ""), allowed)
		}
		identity += "&" + name
	}
	if accept := page.field(spot{inHeader, "Accept"}); accept != nil {
		s.fields = append(s.fields, *accept)
	}
	// A form without an action is usually one that a script handles, and says nothing about the page's own URL.
	_, hasAction := form.Attr("action")
	hasFields := strings.Contains(identity, "&")
	if !hasFields && slices.Equal(s.segments, page.segments) {
		return
	}
	r.judge(offer{sample: s, form: true}, form, page)
	r.responses.offer(identity, offer{sample: s, form: hasAction && hasFields})
}

// AllowedBy returns all the values that a control can send, or nil if it does not say.
func AllowedBy(control *goquery.Selection, kind string) *draft.Value {
	switch {
	case control.Is("select"):
		var options []*draft.Value
		for i, option := range control.Find("option").Not("[disabled]").EachIter() {
			if i < maxOptions {
				options = append(options, draft.Observed(option.AttrOr("value", strings.TrimSpace(option.Text()))))
			}
		}
		return draft.Choice(options...)
	case kind == "radio" || kind == "checkbox":
		return draft.Observed(control.AttrOr("value", "on"))
	case kind == "number" || kind == "range":
		least, most := cmp.Or(control.AttrOr("min", ""), "0"), control.AttrOr("max", "")
		lo, loErr := strconv.ParseFloat(least, 64)
		hi, hiErr := strconv.ParseFloat(most, 64)
		if loErr != nil || hiErr != nil || !(max(-lo, hi) < draft.MaxInteger && lo <= hi) {
			return nil
		}
		if strings.Contains(least+most+control.AttrOr("step", ""), ".") {
			return draft.Decimals(lo, hi)
		}
		return draft.Integers(int64(lo), int64(hi))
	}
	if most, err := strconv.ParseUint(control.AttrOr("maxlength", ""), 10, 19); err == nil && most > 0 {
		return draft.String(1, int(most))
	}
	return nil
}
