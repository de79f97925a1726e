package secret

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// minKnown is the length below which a value guards nothing, and would be found in ordinary text.
	minKnown = 4
	// minDistinct is the length from which even letters alone, or digits alone, are not part of another word by chance.
	minDistinct = 12
)

// Known is a set of secret values, each with a name. It finds them in text, also where they were escaped for a URL,
// JSON or HTML. The zero value is empty, and it is safe for concurrent use.
type Known struct {
	mutex sync.RWMutex
	names map[string]string // by each form of a value
	// byStart has those forms under their first bytes, so that a text is read once however many there are.
	byStart map[string][]string
}

// Add notes a secret, and the credentials within it, such as the password of a URL. A value keeps its first name.
// A secret without a name is replaced by Hidden.
func (k *Known) Add(name, value string) {
	if len(value) < minKnown || k.has(value) {
		return
	}
	k.addForms(name, value)
	for _, s := range FindTokens(value) {
		k.addForms("", value[s.Start:s.End])
		if plain, err := url.PathUnescape(value[s.Start:s.End]); err == nil {
			k.addForms("", plain)
		}
	}
}

func (k *Known) addForms(name, value string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.names == nil {
		k.names, k.byStart = map[string]string{}, map[string][]string{}
	}
	quoted, _ := json.Marshal(value) // a string always has an encoding
	inJSON := string(quoted[1 : len(quoted)-1])
	forms := []string{
		strings.Clone(value), url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		inJSON, strings.ReplaceAll(inJSON, "/", `\/`), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value),
	}
	for _, form := range forms {
		if _, ok := k.names[form]; !ok && len(form) >= minKnown {
			k.names[form], k.byStart[form[:minKnown]] = name, append(k.byStart[form[:minKnown]], form)
		}
	}
}

func (k *Known) has(value string) bool {
	_, ok := k.Name(value)
	return ok
}

// Name returns the name of a value that has been added.
func (k *Known) Name(value string) (name string, ok bool) {
	k.mutex.RLock()
	defer k.mutex.RUnlock()
	name, ok = k.names[value]
	return name, ok
}

// Find returns, in order, where text has a known value. One that is a short word or number, as a test account's
// password may be, is found only where it stands alone: "admin" is not part of "administrator".
func (k *Known) Find(text string) (spans []Span) {
	k.mutex.RLock()
	defer k.mutex.RUnlock()
	for i := 0; len(k.names) > 0 && i+minKnown <= len(text); i++ {
		for _, form := range k.byStart[text[i:i+minKnown]] {
			if end := i + len(form); strings.HasPrefix(text[i:], form) && (!IsWord(form) || standsAlone(text, i, end)) {
				spans = append(spans, Span{i, end, k.names[form]})
			}
		}
	}
	return Merge(spans)
}

// Replace returns text with ${NAME} in place of each known value.
func (k *Known) Replace(text string) string {
	return Replace(text, k.Find(text), func(s Span) string {
		if s.Name == "" {
			return Hidden
		}
		return "${" + s.Name + "}"
	})
}

// IsWord reports whether a secret is a short word or number, and so also turns up in text that has nothing to do with it.
func IsWord(value string) bool {
	isLetters := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(value) < minDistinct && (isLetters || isDigits(value))
}

func standsAlone(text string, start, end int) bool {
	joins := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return !joins(before) && !joins(after)
}
