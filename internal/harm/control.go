package harm

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/PuerkitoBio/goquery"
)

// Control is a link or a form on a page.
type Control struct {
	// Form tells a form from a link.
	Form bool
	// Labels are the texts of a link, or of the buttons that send a form.
	Labels []string
	// Method is what a script sends in place of a GET, as data-method says.
	Method string
	// Confirms is set if the user is asked first, as data-confirm says.
	Confirms bool
}

var (
	methodAttribute  = regexp.MustCompile(`^data-(\w+-)?method$`)
	htmxAttribute    = regexp.MustCompile(`^(?:data-)?hx-(post|put|patch|delete)$`)
	confirmAttribute = regexp.MustCompile(`[:-]confirm`)
	confirmCall      = regexp.MustCompile(`(?i)confirm\w*\s*\(`)
)

// ControlOf reads the signs of an element that is a link or a form.
func ControlOf(element *goquery.Selection) Control {
	c := Control{Form: element.Is("form")}
	c.readAttributes(element)
	if !c.Form {
		c.readLabels(element)
		return c
	}
	buttons := element.Find("button, input").FilterFunction(func(_ int, s *goquery.Selection) bool {
		kind := strings.ToLower(s.AttrOr("type", ""))
		return kind == "submit" || kind == "image" || kind == "" && s.Is("button")
	})
	for i, button := range buttons.Not("[formaction], [formmethod]").EachIter() {
		// The app can tell a later button with a name from the first, so without that name it is not pressed.
		if i == 0 || button.AttrOr("name", "") == "" {
			c.readAttributes(button)
			c.readLabels(button)
		}
	}
	return c
}

func (c *Control) readAttributes(element *goquery.Selection) {
	for _, a := range element.Nodes[0].Attr {
		if m := htmxAttribute.FindStringSubmatch(a.Key); m != nil {
			c.Method = m[1]
		} else if methodAttribute.MatchString(a.Key) {
			c.Method = cmp.Or(c.Method, a.Val)
		}
		c.Confirms = c.Confirms || confirmAttribute.MatchString(a.Key) || strings.HasPrefix(a.Key, "on") && confirmCall.MatchString(a.Val)
	}
}

// readLabels adds an element's text, and what names it if it is an icon.
func (c *Control) readLabels(element *goquery.Selection) {
	labels := []string{element.Text()}
	if element.Is("input") {
		labels = append(labels, element.AttrOr("value", ""))
	}
	for _, part := range element.AddSelection(element.Children()).EachIter() {
		labels = append(labels, part.AttrOr("title", ""), part.AttrOr("aria-label", ""), part.AttrOr("alt", ""))
	}
	for _, label := range labels {
		label = strings.TrimSpace(label)
		if len(split(label)) > 0 {
			c.Labels = append(c.Labels, label)
		}
	}
}

func judgeControl(r Request) Verdict {
	if v := judgeMethod(r.Control.Method); v.Harmful() {
		return Verdict{ScriptedMethod, v.Word}
	}
	if r.Control.Confirms {
		return Verdict{Sign: Confirmation}
	}
	for _, label := range r.Control.Labels {
		if verb := commandInLabel(phrase(label), r); verb != "" {
			return Verdict{LabelWord, verb}
		}
	}
	return Verdict{}
}

var (
	// dismissals alone also label the way back from a form or a dialog.
	dismissals = newSet(`cancel close clear reset refresh dismiss discard exit`)
	// neutralButtons send a search form as often as any other.
	neutralButtons = newSet(`submit run start refresh`)
	preambles      = newSet(`yes ok permanently really please force bulk`)
	viewObjects    = newSet(`filter search result sort selection view form query menu`)
)

// longestLink is the most words of a link that is a command. A longer one is the title of a record.
const longestLink = 5

// commandInLabel returns the verb that starts the text of a link or a button, or "".
func commandInLabel(words []string, r Request) string {
	for len(words) > 1 && preambles[words[0]] {
		words = words[1:]
	}
	if len(words) == 0 || viewObjects.hasAny(words[1:]) || manuals.hasSingular(last(words)) {
		return ""
	}
	verb, c := words[0], classOf(words[0])
	if r.Control.Form {
		if c > state && !neutralButtons[verb] {
			return verb
		}
		return ""
	}
	// A link to a record or a list shows it. A command is a segment after the record, or takes the record as a parameter.
	about := contextOf(r)
	acts := about.queryRecord || about.pathRecord && !recordAt(r.Path, len(r.Path)-1)
	switch {
	case len(words) > longestLink, c <= state, len(words) == 1 && dismissals[verb] && !acts:
	case c == destructive, c == command && (len(words) == 1 || objects.hasSingular(words[1])):
		return verb
	case c != form && acts && (len(words) == 1 || objects.hasSingular(words[1])), verb == "move" && acts:
		return verb
	}
	return ""
}

// checkingVerbs start the titles of tests and of queries, which only read.
var checkingVerbs = newSet(`verify confirm run execute resolve watch scan`)

// judgeTitle looks at the verb that starts a title, also in the third person: "Deletes a user", "Logs out".
func judgeTitle(title string) Verdict {
	words := split(title)
	if len(words) > 1 && classOf(words[0]) == noVerb {
		words[0] = strings.TrimSuffix(words[0], "s")
	}
	words = phrase(strings.Join(words, " "))
	if len(words) == 0 {
		return Verdict{}
	}
	verb, c := words[0], classOf(words[0])
	hasObject := len(words) > 1 && (objects.hasSingular(words[1]) || proseWords[words[1]]) && !reports.hasSingular(last(words))
	if c == destructive || c > state && hasObject && !checkingVerbs[verb] {
		return Verdict{TitleWord, verb}
	}
	return Verdict{}
}
