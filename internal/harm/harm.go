// Package harm judges whether a request that HTTP calls safe may still change the app's data, or make the app fetch
// a URL. It goes by plain signs: the words of the path and the query, a nonce, the link or button that sends the
// request, and a redirect in place of content.
//
// A read that is wrongly switched off costs the user one line under `allow`, and a deletion that is wrongly sent
// costs data. So doubt counts as harm. The package sends nothing.
package harm

import (
	"net/http"
	"strings"
)

// Request is what is known of a request. Only Path is needed.
type Request struct {
	// Method is GET if it is empty.
	Method string
	// Path holds the decoded segments. One that stands for any record may be Record.
	Path []string
	// Parameters are those of the query or the form, decoded. A name may come several times.
	Parameters []Parameter
	// Title is what a description or a collection calls the request, such as "Delete a user" or deleteUser.
	Title string
	// Control is the link or the form that sends the request.
	Control Control
	// Status and Location are those of a response to it. A log has a status only.
	Status   int
	Location string
}

// Record stands in a path for an id whose value is not known.
const Record = "{id}"

// Parameter is a name with one of its values. The value is empty if it is not known.
type Parameter struct{ Name, Value string }

// Sign is a kind of evidence of harm.
type Sign uint8

// The signs, in the order in which Judge looks for them.
const (
	None Sign = iota
	// UnsafeMethod is a method such as POST, also as the value of _method.
	UnsafeMethod
	// PathWord is a verb in the path, and ParameterWord one in the name or the value of a parameter.
	PathWord
	ParameterWord
	// Nonce is a token against request forgery, which only a change needs.
	Nonce
	// FetchesURL is a URL that the app may fetch.
	FetchesURL
	// TitleWord is a verb at the start of the title.
	TitleWord
	// ScriptedMethod is a link that a script sends with another method. A GET of the same URL may well be a read.
	ScriptedMethod
	// Confirmation is a control that asks the user first.
	Confirmation
	// LabelWord is a verb at the start of a link's or a button's text.
	LabelWord
	// Redirect is a redirect in place of content.
	Redirect
)

// Verdict is the first sign that a request shows. The zero value says that it shows none.
type Verdict struct {
	Sign Sign
	// Word is the verb, the method or the parameter's name. It is never a value, which may be a secret.
	Word string
}

// Harmful reports whether the request must not be sent unless the user allows it.
func (v Verdict) Harmful() bool { return v.Sign != None }

var reasons = map[Sign]string{
	UnsafeMethod:   "it asks for the method %",
	PathWord:       `its path says "%"`,
	ParameterWord:  `a parameter says "%"`,
	Nonce:          "it carries the nonce %",
	FetchesURL:     "the app may fetch the URL in %",
	TitleWord:      `its title says "%"`,
	ScriptedMethod: "its link is sent as %",
	Confirmation:   "its user is asked to confirm it",
	LabelWord:      `its link or button says "%"`,
	Redirect:       "it was redirected, and gave no content",
}

// Reason returns the verdict as a clause for the user, or "" if there is no sign.
func (v Verdict) Reason() string { return strings.Replace(reasons[v.Sign], "%", v.Word, 1) }

// Judge returns the first sign of harm in a request.
func Judge(r Request) Verdict { return judgeRest(r, judgeAddress(r)) }

// judgeAddress looks at the method, the path, the parameters and the title.
func judgeAddress(r Request) Verdict {
	if v := judgeMethod(r.Method); v.Harmful() {
		return v
	}
	about := contextOf(r)
	if v := judgePath(r.Path, about); v.Harmful() {
		return v
	}
	for _, p := range r.Parameters {
		if v := judgeParameter(p, about); v.Harmful() {
			return v
		}
	}
	return judgeTitle(r.Title)
}

// judgeRest returns the verdict on the address if that is harmful, and else looks at the control and the response.
func judgeRest(r Request, address Verdict) Verdict {
	if address.Harmful() {
		return address
	}
	if v := judgeControl(r); v.Harmful() {
		return v
	}
	return judgeResponse(r)
}

// JudgeParameters returns a verdict for each of a request's parameters, so that a caller can leave out the harmful
// values and keep the rest of the request.
func JudgeParameters(r Request) []Verdict {
	about := contextOf(r)
	verdicts := make([]Verdict, len(r.Parameters))
	for i, p := range r.Parameters {
		verdicts[i] = judgeParameter(p, about)
	}
	return verdicts
}

// JudgeHeader looks for a header that makes the app take the request for another method.
func JudgeHeader(name, value string) Verdict {
	if strings.Contains(strings.ToLower(name), "method") {
		return judgeMethod(value)
	}
	return Verdict{}
}

// IsCommand reports whether a segment of a path is a command even without a record. Such a segment must stay a
// route of its own, and never become one value of a parameter among others.
func IsCommand(segment string) bool { return commandIn(phrase(stem(segment)), position{}) != "" }

func judgeMethod(method string) Verdict {
	method = strings.ToUpper(strings.TrimSpace(method))
	switch method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return Verdict{UnsafeMethod, method}
	}
	return Verdict{}
}

// context is what the rest of a request tells about one of its words.
type context struct {
	// queryRecord is set if a parameter names a record, and pathRecord if a segment does.
	queryRecord, pathRecord bool
	// arguments is set if a parameter does more than choose a view.
	arguments bool
	// titledRead is set if the title starts with a verb of reading.
	titledRead bool
}

func contextOf(r Request) (c context) {
	for _, p := range r.Parameters {
		if name := split(p.Name); !choosesView(name) {
			c.arguments = true
			c.queryRecord = c.queryRecord || idWords[last(name)] || isRecord(p.Value) && !isYear(p.Value)
		}
	}
	for i := range r.Path {
		c.pathRecord = c.pathRecord || recordAt(r.Path, i)
	}
	title := split(r.Title)
	c.titledRead = len(title) > 0 && readingVerbs.hasSingular(title[0])
	return c
}
