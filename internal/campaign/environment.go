package campaign

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/secret"
)

var variablePattern = regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-(?:\$\{[A-Za-z_]\w*\}|[^}]*))?\}`)

// environment gives the values of ${NAME}, and remembers them so that they can be taken out of text again.
type environment struct {
	overlay map[string]string
	// secrets has the values that are secret by their name, their place or their look, and variables has all.
	secrets, variables secret.Known
	// confine, if set, hides the process's variables but for those that it offers.
	confine *Confinement
}

func newEnvironment(o Options) *environment {
	e := &environment{overlay: map[string]string{}, confine: o.Confine}
	maps.Copy(e.overlay, o.Env)
	return e
}

func (e *environment) lookup(name string) (string, bool) {
	value, ok := e.overlay[name]
	if !ok && e.offers(name) {
		value, ok = os.LookupEnv(name)
	}
	if isSecretVariable(name, value) {
		e.hide(name, value)
	} else if !setting.MatchString(value) {
		e.variables.Add(name, value)
	}
	return value, ok
}

// expand returns text with the values of those of its variables that are set.
func (e *environment) expand(text string) string {
	return variablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		name, _, _ := strings.Cut(reference[2:len(reference)-1], ":-")
		value, _ := e.lookup(name)
		return cmp.Or(value, reference)
	})
}

// setting matches the values that say how much or whether, and that other text has for reasons of its own.
var setting = regexp.MustCompile(`^(?i:true|false|\d{1,5})$`)

func isSecretVariable(name, value string) bool {
	return secret.Is(name, value) || secret.Opaque(value) || secret.FindTokens(value) != nil
}

func (e *environment) offers(name string) bool {
	return e.confine == nil || slices.Contains(e.confine.Env, name)
}

func (e *environment) hide(name, value string) {
	e.secrets.Add(name, value)
	e.variables.Add(name, value)
}

// hideInherited notes the secrets among the process's variables, which a command can print although the campaign
// never names them. A path is none, though it may stand under a name such as PWD.
func (e *environment) hideInherited() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !filepath.IsAbs(value) && (secret.Is(name, value) || secret.Find(value) != nil) {
			e.variables.Add(name, value)
		}
	}
}

// Redact returns gaprof's own text, or source code, without the secrets that the campaign has read and those that
// their look gives away.
func (c *Campaign) Redact(text string) string {
	text = c.env.secrets.Replace(text)
	return secret.Replace(text, secret.FindByLook(text), func(secret.Span) string { return secret.Hidden })
}

// RedactOutput returns what the app or a command wrote, without the value of any variable, and without anything
// private that its name or its look gives away. What shown, the text beside it, has anyway is kept.
func (c *Campaign) RedactOutput(text, shown string) string {
	return secret.MaskBeside(c.env.variables.Replace(text), shown)
}
