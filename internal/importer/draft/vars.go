package draft

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/secret"
)

// Limits on variables that are defined through other variables.
const (
	MaxVarDepth = 16
	// MaxExpanded bounds what they expand to in one request, and maxExpandedInAll in one file.
	MaxExpanded      = 1 << 20
	maxExpandedInAll = 16 << 20
)

// Room counts down how far the variables of a file may still expand. The zero value is ready for Renew.
type Room struct{ left, spent int }

// Renew starts the next request.
func (r *Room) Renew() { r.left = min(MaxExpanded, maxExpandedInAll-r.spent) }

// Take charges some bytes, and reports false once the room is used up.
func (r *Room) Take(bytes int) bool {
	if r.left >= 0 {
		r.left, r.spent = r.left-bytes, r.spent+bytes
	}
	return r.left >= 0
}

// Fault returns the reason to skip a request that used up the room, or "".
func (r *Room) Fault() string {
	if r.left >= 0 {
		return ""
	}
	return fmt.Sprintf("its variables expand past the limit of %d MB, or of %d MB for the file", MaxExpanded>>20, maxExpandedInAll>>20)
}

// Vars holds the variables of scripted sources whose values are known only at run time, or not at all.
//
// A reader puts a mark in place of each. A mark is made of lower-case letters and digits, so it passes unchanged
// through the parsing of URLs, forms and JSON. It starts with a random prefix, so no file can forge one.
type Vars struct {
	prefix string
	marks  *regexp.Regexp
	// stringsAndMarks matches a JSON string, or a mark outside one.
	stringsAndMarks *regexp.Regexp
	names           []string
	index           map[string]int
	values          map[string]*Value
	// bare holds the variables that stand for a whole JSON value, without quotes.
	bare map[string]bool
}

// NewVars returns an empty set.
func NewVars() *Vars {
	prefix := "v" + strings.ToLower(rand.Text())
	return &Vars{
		prefix: prefix, marks: regexp.MustCompile(prefix + `(\d+)v`), stringsAndMarks: regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + prefix + `\d+v`),
		index: map[string]int{}, values: map[string]*Value{}, bare: map[string]bool{},
	}
}

// Mark returns the text that stands for a variable.
func (v *Vars) Mark(name string) string {
	name = Identifier(v.Show(name))
	i, ok := v.index[name]
	if !ok {
		i = len(v.names)
		v.index[name], v.names = i, append(v.names, name)
	}
	return v.prefix + strconv.Itoa(i) + "v"
}

// Define gives a variable its values, unless it is a credential, and returns its mark.
func (v *Vars) Define(name string, value *Value) string {
	if !secret.Named(name) {
		v.values[Identifier(v.Show(name))] = value
	}
	return v.Mark(name)
}

// Generate returns the mark of a variable with these values, named as nearly as possible as asked.
func (v *Vars) Generate(name string, value *Value) string {
	return v.Define(Unused(Identifier(name), func(n string) bool { return v.Has(n) && !value.Equal(v.values[n]) }), value)
}

// Names returns the variables in the order in which they were first marked.
func (v *Vars) Names() []string { return v.names }

// Has reports whether a variable has that name.
func (v *Vars) Has(name string) bool {
	_, ok := v.index[name]
	return ok
}

// Value returns the values of a variable, or nil if its source does not define it.
func (v *Vars) Value(name string) *Value { return v.values[name] }

// Marked reports whether text holds a mark.
func (v *Vars) Marked(text string) bool { return len(v.names) > 0 && strings.Contains(text, v.prefix) }

// Split cuts text into its literal parts and its variables.
func (v *Vars) Split(text string) []Part {
	var parts []Part
	done := 0
	for _, m := range v.marks.FindAllStringSubmatchIndex(text, -1) {
		if i, err := strconv.Atoi(text[m[2]:m[3]]); err == nil && i < len(v.names) {
			if m[0] > done {
				parts = append(parts, Part{Text: text[done:m[0]]})
			}
			parts, done = append(parts, Part{Slot: v.names[i]}), m[1]
		}
	}
	if done < len(text) {
		parts = append(parts, Part{Text: text[done:]})
	}
	return parts
}

// Show returns text with the name of each variable in place of its mark.
func (v *Vars) Show(text string) string {
	if !v.Marked(text) {
		return text
	}
	var b strings.Builder
	for _, p := range v.Split(text) {
		b.WriteString(p.Text + p.Slot)
	}
	return b.String()
}

// Replace returns text with the same other text in place of each mark.
func (v *Vars) Replace(text, with string) string {
	if !v.Marked(text) {
		return text
	}
	return v.marks.ReplaceAllLiteralString(text, with)
}

// QuoteBare puts quotes around the marks that stand for whole JSON values, as in {"id": MARK}.
func (v *Vars) QuoteBare(json string) string {
	if !v.Marked(json) {
		return json
	}
	return v.stringsAndMarks.ReplaceAllStringFunc(json, func(s string) string {
		if s[0] == '"' {
			return s
		}
		v.bare[v.Show(s)] = true
		return `"` + s + `"`
	})
}

// IsBare reports whether a variable has stood in JSON without quotes, where it cannot be a string.
func (v *Vars) IsBare(name string) bool { return v.bare[name] }

// Rooted drops a variable that stands for the start of a URL, as in {{baseUrl}}/posts: the target takes its place.
// It returns the variable's name too, or "" if the URL starts with none.
func (v *Vars) Rooted(url string) (rest, name string) {
	if !strings.HasPrefix(url, v.prefix) {
		return url, ""
	}
	name = v.Split(url)[0].Slot
	if _, afterScheme, ok := strings.Cut(url, "://"); ok && !strings.ContainsAny(url[:len(url)-len(afterScheme)-3], "/?") {
		return "http://" + afterScheme, name
	}
	rest = strings.TrimPrefix(url, v.Mark(name))
	if strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, ".") {
		_, rest, _ = strings.Cut(rest, "/")
	}
	return "/" + strings.TrimPrefix(rest, "/"), name
}
