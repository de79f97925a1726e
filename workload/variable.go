package workload

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A variable travels through the encoders as a mark: its name and a probe, between words that none
// of them escapes. What has become of the probe then tells how the variable's value must be escaped.
const (
	uriProbe  = "/"
	jsonProbe = `"`
)

// edge returns the word around the parts of a mark. No text from the app can hold it.
func (v *Visit) edge() string { return fmt.Sprintf("gaprof%016x", v.nonce) }

// probe returns a character that the same encoders escape as do the value, or "" if none does.
func probe(value any) string {
	switch s := text(value); {
	case strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }):
		return jsonProbe
	case url.PathEscape(s) != s || url.QueryEscape(s) != s:
		return uriProbe
	}
	return ""
}

// secret returns a value for the wire, and its variable for a transcript.
func (r *renderer) secret(name string, value any, probe string) any {
	if r.mode == wire {
		return value
	}
	mark := r.mark(name, probe)
	if _, isText := value.(string); isText || value == nil {
		return mark
	}
	return json.Number(mark) // stands in JSON without quotes
}

func (r *renderer) mark(name, probe string) string {
	edge := r.visit.edge()
	return edge + name + edge + probe + edge
}

// uniqueVariable returns a suffix that differs from the others of this request.
func (r *renderer) uniqueVariable() string {
	name := UniqueVariable
	if r.inShared && len(r.endpoint.Save) > 0 {
		name += "_" + strconv.Itoa(r.step+1)
	}
	r.notes.uniques++
	return fmt.Sprintf("%s%04x", r.mark(name, ""), r.notes.uniques)
}

// shellNames are those that sh, bash or zsh give a meaning, or do not let a script set.
var shellNames = regexp.MustCompile(`^(PATH|HOME|IFS|PWD|USER|SHELL|LANG|TERM|RANDOM|SECONDS|GROUPS|E?[UG]ID|PPID|USERNAME|path|status|_|` +
	UniqueVariable + `(_\d+)?|` + RunVariable + `\d)$`)

// variableName returns the variable of a saved name.
func variableName(name string, secret bool) string {
	if secret {
		name = strings.ToUpper(name)
	}
	if shellNames.MatchString(name) {
		return "saved_" + name
	}
	return name
}

// unmark turns the marks of a message into references, and returns their names.
func (v *Visit) unmark(message *Message, m mode) (names []string) {
	edge, body := v.edge(), string(message.Body)
	texts := []*string{&message.URL, &body}
	for _, key := range slices.Sorted(maps.Keys(message.Header)) {
		texts = append(texts, &message.Header[key][0])
	}
	if !slices.ContainsFunc(texts, func(s *string) bool { return strings.Contains(*s, edge) }) {
		return nil
	}
	for _, s := range texts {
		if m == script {
			*s = strings.ReplaceAll(*s, "${", "${$}{")
		}
		parts := strings.Split(*s, edge) // text, name, probe, text, ...
		for i := 1; i+1 < len(parts); i += 3 {
			name, escapes := parts[i], ""
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			if m == script {
				escapes = escapesOf(parts[i+1])
			}
			parts[i], parts[i+1] = "${"+name+escapes+"}", ""
		}
		*s = strings.Join(parts, "")
	}
	if message.Body != nil {
		message.Body = []byte(body)
	}
	return names
}

// escapesOf tells from an encoded probe what was done to it, in order.
func escapesOf(encoded string) string {
	if plain, err := url.PathUnescape(encoded); err == nil && plain != encoded {
		return escapesOf(plain) + "|uri"
	}
	if plain, err := strconv.Unquote(`"` + encoded + `"`); err == nil && plain != encoded {
		return escapesOf(plain) + "|json"
	}
	return ""
}
