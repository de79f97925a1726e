// Package secret decides what is secret, and masks it. Every other package asks here.
//
// How much is hidden depends on where a value came from:
//
//   - What the user typed is hidden if it is a credential: [Is] for a named value, [Find] within text.
//   - A recording also holds tokens that the user never saw: [IsToken], [TokensIn] and [FindTokens].
//   - What the app answered also holds other people's addresses: [IsPrivate] and [Mask].
//
// Values that are known to be secret, such as those of variables, go into a [Known] and are then found wherever they
// turn up. Ids, slugs and ordinary text are left alone, since a report without them cannot be read.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Named reports whether a name alone says that its value is a credential. Where the value is at hand, Is judges better.
func Named(name string) bool { return strengthOf(name) >= likely }

// NamedForAccess reports whether a name stands for a credential in a header or a login, where key is no sort key.
func NamedForAccess(name string) bool { return strengthOf(name) >= ambiguous }

// trivial matches the values that guard nothing under any name: flags, the smallest numbers, and the names of schemes.
var trivial = regexp.MustCompile(`^(?i:|true|false|null|none|\d\d?|basic|bearer)$`)

// Is reports whether a name and its value make a credential: any value under password, but under key only one that is
// not an ordinary word or number. It does not look within the value, as Find does.
func Is(name, value string) bool { return strengthOf(name).covers(value) }

func (s strength) covers(value string) bool {
	switch s {
	case certain:
		return !trivial.MatchString(value)
	case likely, ambiguous:
		return !IsOrdinary(value)
	case possible:
		return Opaque(value)
	}
	return false
}

// minToken is the length from which random text is taken for a token although its name does not say so. Shorter ones
// are mostly ids, such as a video's 11 characters or a record's 15.
const minToken = 16

// IsToken reports whether a value that the app made may open something: it is a credential, or it is random and
// neither its name nor its form says that it is an id. The name may be empty.
func IsToken(name, value string) bool {
	switch {
	case Is(name, value):
		return true
	case !Opaque(value) || isAddress(value):
		return false
	case grantsAccess(name):
		return true
	}
	return len(value) >= minToken && !namesID(name) && !idForm.MatchString(value)
}

// isAddress reports whether a value is a URL or a path, whose segments are judged one by one.
func isAddress(value string) bool {
	return strings.Contains(value, "://") || (strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1)
}

// TokensIn returns, in order, the credentials and tokens in a named value that the app made. The name may be empty.
func TokensIn(name, value string) []Span {
	switch {
	case IsToken(name, value):
		return []Span{{0, len(value), name}}
	case namesID(name) && !isAddress(value):
		return Find(value)
	}
	return FindTokens(value)
}

// IsPrivate reports whether a value from a response must be neither stored nor shown: it is, or holds, a credential,
// a token, a card number or an e-mail address. The name is the value's key in the response, and may be empty.
func IsPrivate(name, value string) bool { return HasEmail(value) || len(TokensIn(name, value)) > 0 }

// HasEmail reports whether text holds an e-mail address.
func HasEmail(text string) bool { return email.MatchString(text) }

// Hidden stands in text for a secret that has no variable.
const Hidden = "***"

// Mask returns text from the app with Hidden in place of all that IsPrivate would refuse.
func Mask(text string) string { return MaskBeside(text, "") }

// MaskBeside is Mask for text that is shown beside other text, such as a response beside its request. What the other
// text shows anyway is kept, unless this one names it as a credential.
func MaskBeside(text, shown string) string {
	spans := findRandom(text, true)
	for _, m := range email.FindAllStringIndex(text, -1) {
		spans = append(spans, Span{m[0], m[1], "email"})
	}
	spans = slices.DeleteFunc(spans, func(s Span) bool { return strings.Contains(shown, text[s.Start:s.End]) })
	return Replace(text, append(spans, Find(text)...), func(Span) string { return Hidden })
}

// Replace returns text with something else in place of each span. The spans may overlap, and be in any order.
func Replace(text string, spans []Span, with func(Span) string) string {
	var out strings.Builder
	done := 0
	for _, s := range Merge(spans) {
		out.WriteString(text[done:s.Start] + with(s))
		done = s.End
	}
	return out.String() + text[done:]
}
