package secret

import (
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/words"
)

// strength is how surely a name says that its value is a credential.
type strength int

const (
	ordinary strength = iota
	// possible names, such as code and state, mostly hold data. Only a random value is a credential.
	possible
	// An ambiguous name is key: as often a sort key as an API key. An ordinary word or number is data, and all else a credential.
	ambiguous
	// likely names, such as session, are judged like ambiguous ones, but count as credentials where no value is known.
	likely
	certain
)

// ending returns a pattern for the last words of a name, as spaced returns them.
func ending(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(` (?:` + alternatives + `)\d* $`)
}

var (
	// stems are long enough to be told within other letters, as in X-AUTHTOKEN and newpassword2.
	stems = regexp.MustCompile(`passw(or)?d|pass(phrase|code)|secret($|[^a]|a[^r])|token($|[^is]|id|s[a-z])|credential|` +
		`authori[sz]ation|authentication|csrf|xsrf|jwt|hmac|bearer|sess(ion)?id|sesskey|sectok|codeverifier|samlresponse|` +
		`(credit|debit)card|(card|cc)(number|num|no)$|(auth|access|security|recovery|backup|verification|mfa|2fa)code|` +
		`(api|app|auth|access|private|subscription|licen[cs]e|client|consumer|master|admin|signing|encryption|session|shared|service|account)key($|[^sw])`)
	// abbreviations count only as words of their own.
	abbreviations = regexp.MustCompile(` (pw|[a-z]*pwd|auth|t?otp|cv[vc]|ccn|ssn)\d* `)
	// lastWords have other meanings before a noun, as in pass_rate, pin_color and cookie_consent.
	lastWords = ending(`(db|user|admin|new|old)?(pass|pw)|pin|sig|sid|cookies?|assertion|oauth|x .*key`)
	// filler words after those change nothing, as in pin_code and pass_confirmation.
	filler = regexp.MustCompile(`( (value|code|confirm|confirmation|again|repeat|new|old|\d+))+ $`)

	likelyWords    = ending(`session|signature`)
	ambiguousWords = ending(`key`)
	possibleWords  = ending(`code|[a-z]*nonce|state|ticket`)

	// A name with one of these endings says something about a credential, or is a key that opens nothing.
	describing = ending(`type|kind|count|length|size|limit|policy|method|mode|scheme|provider|version|algorithm|endpoint|` +
		`ttl|timeout|lifetime|expiry|expires|expires in|at|enabled|required|protected|status|file|path|dir|` +
		`(sort|order|group|partition|primary|foreign|cache|idempotency|public|project|issue) ?key`)
	// paging names mark a place in a list. Their values are random, and open nothing.
	paging = regexp.MustCompile(` ((page|next|prev|previous|continuation|pagination|sync) ?token|cursor) | (after|before|marker|next|continue) $`)

	idWords = ending(`[a-z]*ids?|pk|sku|slug|name|handle|ref|sha|(sha\d+|query) hash|(commit|blob|tree|avatar)s?|rev|revision|etag|checksum|digest|md|version|` +
		`by|author|owner|parent|user|(sort|partition|primary|foreign|cache|idempotency) key`)
	accessWords = regexp.MustCompile(` (s|shares?|shared|sharing|invites?|invitations?|reset|verify|verification|confirm|confirmation|` +
		`activate|activation|magic|unsubscribe|unlock|(web)?hooks?|signed|tokens|secrets|sessions) `)
)

// spaced returns the words of a name in lower case, with a space before and after each.
func spaced(name string) string { return " " + strings.Join(words.Split(name), " ") + " " }

func strengthOf(name string) strength {
	name = spaced(name)
	switch {
	case describing.MatchString(name), paging.MatchString(name):
		return ordinary
	case stems.MatchString(strings.ReplaceAll(name, " ", "")), abbreviations.MatchString(name),
		lastWords.MatchString(filler.ReplaceAllString(name, " ")):
		return certain
	case likelyWords.MatchString(name):
		return likely
	case ambiguousWords.MatchString(name):
		return ambiguous
	case possibleWords.MatchString(name):
		return possible
	}
	return ordinary
}

// namesID reports whether a random value under the name only identifies a record or a place in a list.
func namesID(name string) bool {
	name = spaced(name)
	return idWords.MatchString(name) || paging.MatchString(name)
}

// grantsAccess reports whether knowing a random value under the name is enough to get in, as with a share link.
func grantsAccess(name string) bool { return accessWords.MatchString(spaced(name)) }
