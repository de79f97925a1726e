package crawl

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// maxOptions is how many options of a select are read.
const maxOptions = 200

// form is a form that is sent with a GET.
type form struct {
	action  *url.URL
	fields  []*field
	control harm.Control
}

// field is all the controls of a form that have one name.
type field struct {
	name string
	// sent are the values that the untouched form sends, and options all that a visitor can choose among.
	sent, options []string
	// bounds is what a box for a number or a date allows, or nil.
	bounds *draft.Value
	// isHidden is set if no control of the name is shown, and isMultiple if several values can be sent at once.
	isHidden, isMultiple bool
	// isBox is set for a box of free text, and isRequired if it may not be left empty.
	isBox, isRequired bool
}

// readForm returns a form of the page at an address, or nil if it is not sent with a GET or has no fields.
func readForm(address, base *url.URL, element *goquery.Selection) *form {
	method := strings.ToUpper(strings.TrimSpace(element.AttrOr("method", "")))
	action := actionOf(address, base, element)
	if method != "" && method != "GET" || action == nil || element.Find("input[type=password]").Length() > 0 {
		return nil
	}
	f := &form{action: action, control: harm.ControlOf(element)}
	for _, control := range element.Find("input[name], select[name], textarea[name], button[name]").Not("[disabled]").EachIter() {
		f.read(control)
	}
	f.fields = slices.DeleteFunc(f.fields, func(d *field) bool {
		return len(d.sent)+len(d.options) == 0 && !d.isBox && d.bounds == nil || len(d.sent) > 0 && changesNothing(harm.Parameter{Name: d.name, Value: d.sent[0]})
	})
	if len(f.fields) == 0 {
		return nil
	}
	return f
}

// actionOf returns where a form is sent, or nil.
func actionOf(address, base *url.URL, element *goquery.Selection) *url.URL {
	if action := strings.TrimSpace(element.AttrOr("action", "")); action != "" && action[0] != '#' {
		return resolve(base, action)
	}
	return address
}

func (f *form) field(name string) *field {
	if i := slices.IndexFunc(f.fields, func(d *field) bool { return d.name == name }); i >= 0 {
		return f.fields[i]
	}
	f.fields = append(f.fields, &field{name: name, isHidden: true, isMultiple: strings.HasSuffix(name, "[]")})
	return f.fields[len(f.fields)-1]
}

func (f *form) read(control *goquery.Selection) {
	name, kind, value := control.AttrOr("name", ""), strings.ToLower(control.AttrOr("type", "")), control.AttrOr("value", "")
	switch {
	case name == "", kind == "button", kind == "reset", kind == "image", kind == "file", feeds(control) != nil:
		return
	case kind == "submit" || control.Is("button"):
		f.readButton(name, value)
		return
	}
	d := f.field(name)
	d.isRequired = d.isRequired || control.Is("[required]")
	switch {
	case kind == "hidden":
		d.sent = append(d.sent, value)
		return
	case control.Is("select"):
		d.readSelect(control)
	case kind == "checkbox" || kind == "radio":
		value = control.AttrOr("value", "on")
		d.isMultiple = d.isMultiple || kind == "checkbox" && len(d.options) > 0
		d.options = append(d.options, value)
		if control.Is("[checked]") {
			d.sent = append(d.sent, value)
		}
	default:
		d.readBox(control, kind, value)
	}
	d.isHidden = false
}

// readButton keeps the name of a form's first button only for a script, which may test it to learn that the form was sent.
func (f *form) readButton(name, value string) {
	isFirst := len(f.control.Labels) == 0 || f.control.Labels[0] == value
	if isFirst && scripts[strings.ToLower(path.Ext(f.action.Path))] {
		f.field(name).sent = []string{value}
	}
}

func (d *field) readBox(control *goquery.Selection, kind, value string) {
	if value != "" {
		d.sent = append(d.sent, value)
	}
	switch kind {
	case "number", "range":
		d.bounds = importer.AllowedBy(control, kind)
		if d.bounds == nil && value == "" {
			d.bounds = draft.Integers(draft.Guess(d.name))
		}
	case "date":
		if value == "" {
			d.bounds = draft.Formatted("date")
		}
	case "", "text", "search":
		d.isBox = true
	}
}

func (d *field) readSelect(control *goquery.Selection) {
	isMultiple := control.Is("[multiple]")
	d.isMultiple = d.isMultiple || isMultiple
	options, selected := optionsOf(control, "option"), optionsOf(control, "option[selected]")
	for _, other := range neighbours(control).EachIter() {
		if fed := feeds(other); fed != nil && fed.IsSelection(control) {
			// A script selects all that stands in the chosen box when the form is sent.
			selected, options = options, slices.Concat(options, optionsOf(other, "option"))
		}
	}
	if len(selected) == 0 && !isMultiple {
		selected = options[:min(len(options), 1)]
	}
	d.sent, d.options = append(d.sent, selected...), append(d.options, options...)
}

func optionsOf(control *goquery.Selection, selector string) (values []string) {
	for i, option := range control.Find(selector).Not("[disabled]").EachIter() {
		if i < maxOptions {
			values = append(values, option.AttrOr("value", strings.TrimSpace(option.Text())))
		}
	}
	return values
}

// neighbours returns the list boxes that stand together with one, itself included.
func neighbours(control *goquery.Selection) *goquery.Selection {
	const maxLevels = 3 // each box of a pair has a wrapper or two of its own
	around := control.Parent()
	for level := 1; level < maxLevels && !around.Is("form") && around.Find("select[multiple]").Length() < 2; level++ {
		around = around.Parent()
	}
	return around.Find("select[multiple]")
}

var sourceBoxes = draft.NewVocabulary("available avail unselected unassigned source from left")

// feeds returns the box that a visitor fills from this one, if this is the "available" half of a dual list box, or else nil.
func feeds(control *goquery.Selection) *goquery.Selection {
	isSource := func(s *goquery.Selection) bool {
		return s.AttrOr("name", "") == "" || sourceBoxes.In(s.AttrOr("name", "")+" "+s.AttrOr("id", ""))
	}
	if !control.Is("select[multiple]") || !isSource(control) {
		return nil
	}
	if other := neighbours(control).NotSelection(control); other.Length() == 1 && !isSource(other) {
		return other
	}
	return nil
}

// shownNames returns the names of the fields that a visitor sees.
func (f *form) shownNames() string {
	var names []string
	for _, d := range f.fields {
		if !d.isHidden {
			names = append(names, d.name)
		}
	}
	return strings.Join(names, "&")
}

func (f *form) hasSearchBox() bool {
	return slices.ContainsFunc(f.fields, func(d *field) bool { return d.isBox && searchNames.In(d.name) })
}

// address returns what the form sends as it stands, but for its empty values.
func (f *form) address() *url.URL {
	var query []harm.Parameter
	for _, d := range f.fields {
		for _, value := range d.sent {
			if value != "" {
				query = append(query, harm.Parameter{Name: d.name, Value: value})
			}
		}
	}
	u := *f.action
	u.RawQuery, u.Fragment = encodeQuery(query), ""
	return &u
}
