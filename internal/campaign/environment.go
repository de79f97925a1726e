package campaign

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	variablePattern = regexp.MustCompile(`\$\{[A-Za-z_]\w*(?::-(?:\$\{[A-Za-z_]\w*\}|[^}]*))?\}`)
	secretName      = regexp.MustCompile(`(?i)pass(word|wd|phrase)?$|secret|token$|jwt|csrf|xsrf|session(_?id)?$|(api|access|private)[-_]?key|authorization|cookie|credential|[-_]auth$|(^|[._-])(pwd|pin|otp)$`)
)

// environment gives the values of ${NAME}, and remembers which of them are secret.
type environment struct {
	overlay map[string]string
	secrets map[string]string // name by value
	// confine, if set, hides the process's variables but for those that it offers.
	confine *Confinement
}

func newEnvironment(o Options) *environment {
	e := &environment{overlay: map[string]string{}, secrets: map[string]string{}, confine: o.Confine}
	maps.Copy(e.overlay, o.Env)
	return e
}

func (e *environment) lookup(name string) (string, bool) {
	value, ok := e.overlay[name]
	if !ok && e.offers(name) {
		value, ok = os.LookupEnv(name)
	}
	if secretName.MatchString(name) {
		e.hide(name, value)
	}
	return value, ok
}

func (e *environment) offers(name string) bool {
	return e.confine == nil || slices.Contains(e.confine.Env, name)
}

// hide has redact replace a value. Very short ones would garble other text, and guard nothing.
func (e *environment) hide(name, value string) {
	if len(value) >= 4 && e.secrets[value] == "" {
		e.secrets[value] = name
	}
}

func (e *environment) redact(text string) string {
	longestFirst := slices.SortedFunc(maps.Keys(e.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, value := range longestFirst {
		replacements = append(replacements, value, "${"+e.secrets[value]+"}")
	}
	return strings.NewReplacer(replacements...).Replace(text)
}
