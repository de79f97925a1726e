package hint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gaprof/gaprof/internal/words"
)

// Limits on one error response.
const (
	maxComplaints = 50
	maxDepth      = 8
)

// Complaint is one thing that an error response finds fault with.
type Complaint struct {
	// Field is the name that the response's form gives to the faulty value, such as "sort" in {"sort": ["is wrong"]}. It may be empty.
	Field string
	Text  string
	// Values are those that it allows instead.
	Values []string
}

// The keys of error responses, spelled by squeeze.
var (
	// fieldKeys name the faulty value.
	fieldKeys = strings.Fields("loc field param parameter property propertypath instancepath datapath pointer attribute path key name")
	// valueKeys list what is allowed.
	valueKeys = strings.Fields("options values valids allowed allowedvalues validvalues enum enumvalues choices")
	// wrapperKeys hold messages, and name no field.
	wrapperKeys = strings.Fields("error errors message messages msg detail details description defaultmessage title reason issues violations " +
		"fieldviolations fielderrors formerrors nonfielderrors invalidparams constraints data errordescription errormessage")
	// otherKeys hold nothing that is said to the sender: what was sent, and the server's own notes.
	otherKeys = strings.Fields("input value received rejectedvalue original trace stack stacktrace traceback exception timestamp type code codes " +
		"status statuscode url instance requestid traceid ctx context arguments objectname schemapath keyword location in source params")
)

func squeeze(name string) string { return strings.Join(words.Split(name), "") }

var markup = regexp.MustCompile(`(?is)<script.*?(?:</script>|$)|<style.*?(?:</style>|$)|<[^>]*(?:>|$)`)

// WithoutMarkup returns the text of a page, or of the start of one.
func WithoutMarkup(page string) string { return markup.ReplaceAllString(page, " ") }

// Complaints reads an error response, which is JSON or plain text.
func Complaints(body string) []Complaint {
	var all complaints
	if gjson.Valid(body) {
		all.read(gjson.Parse(body), "", 0)
	} else {
		all.add("", body)
	}
	return all
}

type complaints []Complaint

// add makes a complaint of each clause, since one text may be about several values.
func (all *complaints) add(field, text string) {
	for clause := range strings.SplitSeq(text, "; ") {
		if clause = strings.TrimSpace(clause); clause != "" && len(*all) < maxComplaints {
			*all = append(*all, Complaint{field, clause, Values(clause)})
		}
	}
}

func (all *complaints) read(n gjson.Result, field string, depth int) {
	switch {
	case depth > maxDepth || len(*all) >= maxComplaints:
	case n.Type == gjson.String:
		all.add(field, n.Str)
	case n.IsArray():
		for _, element := range n.Array() {
			all.read(element, field, depth+1)
		}
	case n.IsObject():
		all.readObject(n, field, depth)
	}
}

func (all *complaints) readObject(n gjson.Result, outer string, depth int) {
	field, fieldKey := fieldOf(n, depth)
	if field == "" {
		field = outer
	}
	for key, value := range n.ForEach {
		// A key such as status may also be a field of the app, and then holds a list of sentences.
		name, isSentences := squeeze(key.Str), strings.Contains(value.Get("0").Str, " ") && fieldKey == ""
		switch {
		case key.Str == fieldKey, depth == 0 && name == "path":
		case slices.Contains(valueKeys, name) && value.IsArray() && !isSentences:
			all.addValues(field, value)
		case name == "params": // where Ajv has what is allowed
			all.addValues(field, value.Get("allowedValues"))
		case slices.Contains(otherKeys, name) && !isSentences:
		case slices.Contains(wrapperKeys, name), field != outer, outer != "" && value.Type == gjson.String:
			all.read(value, field, depth+1)
		default:
			all.read(value, key.Str, depth+1)
		}
	}
}

func (all *complaints) addValues(field string, list gjson.Result) {
	var values []string
	for _, value := range list.Array() {
		if value.Type != gjson.JSON {
			values = append(values, value.String())
		}
	}
	if values != nil {
		*all = append(*all, Complaint{Field: field, Values: tidy(values)})
	}
}

// fieldOf returns the field that an object names, and the key under which it does.
func fieldOf(n gjson.Result, depth int) (field, key string) {
	members := n.Map()
	for inner, value := range n.Get("source").ForEach { // as in JSON:API
		members[inner.Str] = value
	}
	for _, wanted := range fieldKeys {
		// At the top, these are the request's path and the error's name.
		if depth == 0 && (wanted == "path" || wanted == "name") {
			continue
		}
		for key, value := range members {
			if squeeze(key) != wanted {
				continue
			}
			for _, step := range slices.Backward(value.Array()) {
				if step.Type == gjson.String && step.Str != "" && !strings.Contains(step.Str, " ") {
					return step.Str, key
				}
			}
		}
	}
	return "", ""
}

// Message returns what complaints say, as one text.
func Message(all []Complaint) string {
	var said []string
	for _, c := range all {
		text := c.Text
		if c.Field != "" && !strings.Contains(text, c.Field) {
			text = c.Field + ": " + text
		}
		if c.Text != "" && !slices.Contains(said, text) {
			said = append(said, text)
		}
	}
	return strings.Join(said, "; ")
}
