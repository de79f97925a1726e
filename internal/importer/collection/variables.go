package collection

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

var (
	reference = regexp.MustCompile(`\{\{[^{}]+\}\}`)
	// fromMachine matches the references to the environment of the client's own process, which gaprof never reads.
	fromMachine = regexp.MustCompile(`^(?:process\.env\.|\$env\.|\$(?:processEnv|dotenv)\s+%?)(\S+)$`)
)

// expand replaces each {{name}} by its value, or by a mark where the collection gives it no fixed one.
// within names the variables whose values the text is a part of.
func (c *walker) expand(text string, s *scope, within ...string) string {
	var b strings.Builder
	done := 0
	for _, m := range reference.FindAllStringIndex(text, -1) {
		name := strings.TrimPrefix(strings.TrimSpace(text[m[0]+2:m[1]-2]), "%") // REST Client's % only encodes
		b.WriteString(text[done:m[0]])
		b.WriteString(c.variable(name, useAt(text, m[0], m[1]), s, within))
		done = m[1]
	}
	return b.String() + text[done:]
}

func (c *walker) variable(name string, how use, s *scope, within []string) string {
	v, vars := c.lookup(name, s), c.sink.Vars
	if !c.room.Take(len(name) + len(v.Value)) {
		return ""
	}
	if m := fromMachine.FindStringSubmatch(name); m != nil {
		return c.credential(m[1])
	}
	switch {
	case strings.HasPrefix(name, "$"):
		return c.dynamic(name, how)
	case v.Secret && !c.saved[name]:
		return c.credential(name)
	case slices.Contains(within, name) || len(within) >= draft.MaxVarDepth:
		return vars.Mark(name)
	case v.Value == "" || v.Secret || secret.Named(name):
		return vars.Mark(c.savedAs(name, s))
	case c.saved[name] && !reference.MatchString(v.Value):
		return vars.Define(name, draft.Observed(v.Value))
	case c.saved[name]:
		return vars.Mark(name)
	}
	return c.expand(v.Value, s, append(within, name)...)
}

// savedAs returns the saved variable for which a name is only another name, or else the name itself.
func (c *walker) savedAs(name string, s *scope) string {
	other := name
	for range draft.MaxVarDepth {
		if c.saved[other] {
			return other
		}
		value := c.lookup(other, s).Value
		if value == "" || reference.FindString(value) != value {
			break
		}
		other = strings.Trim(value, "{} ")
	}
	return name
}

// credential returns the mark of a variable that becomes one of the campaign's environment, whatever its name.
func (c *walker) credential(name string) string {
	if !secret.Named(name) {
		name += "_secret"
	}
	return c.sink.Vars.Mark(name)
}

// lookup returns the innermost definition of a name, which has no value if there is none.
func (c *walker) lookup(name string, s *scope) draft.Variable {
	if value := c.assigned[name]; value != "" {
		return draft.Variable{Value: value}
	}
	for ; s != nil; s = s.outer {
		if v, ok := s.vars[name]; ok {
			return v
		}
	}
	return draft.Variable{}
}

var stringsAndComments = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)

// expandBody also takes the comments out of JSON, as the clients do before they send it.
func (c *walker) expandBody(text string, s *scope) string {
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "{{") || strings.HasPrefix(start, "[") {
		text = stringsAndComments.ReplaceAllStringFunc(text, func(match string) string {
			if match[0] == '"' {
				return match
			}
			return ""
		})
	}
	return c.expand(text, s)
}
