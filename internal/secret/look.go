package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gaprof/gaprof/internal/words"
)

var (
	// looks matches the credentials that announce themselves: JWTs, PEM keys, and the keys of well-known services.
	looks = regexp.MustCompile(`eyJ[\w-]{6,}\.[\w-]*\.[\w-]*(?:\.[\w-]+\.[\w-]+)?|` +
		`(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$))|` +
		`\b(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|AIza|ya29\.|shp(?:at|ss)_|dop_v1_|hvs\.)[\w-]{12,}|` +
		`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bSG\.[\w-]{16,}\.[\w-]{16,}|\b(?:npm|hf)_[A-Za-z0-9]{30,}|\$2[aby]\$\d\d\$[\w./]{53}`)
	// introduced matches what is a credential unless it is a word, as in "Basic authentication" and "sk-learn-tutorial".
	introduced = regexp.MustCompile(`\b(?:(?i:bearer|basic) +([\w.~+/-]{8,}=*)|(sk-[\w-]{12,}))`)

	// email leaves out a package's version and an image's scale: react@18.2.0, logo@2x.png.
	email = regexp.MustCompile(`[\pL\d][\pL\d._%+'-]*(?:@|%40|\\u0040|&#64;)(?:[\pL\d-]*\pL[\pL\d-]+|\d\d+|\pL)(?:\.[\pL\d-]+)*\.\pL{2,}`)

	// card matches the numbers of the large issuers, with or without their usual gaps.
	card = regexp.MustCompile(`\b(?:(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6[025]\d\d|35\d\d)(?:[ +-]?\d{4}){3}|3[04678]\d\d[ +-]?\d{6}[ +-]?\d{4,5})\b`)

	uuid = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
	// idForm matches the ids that databases make: UUIDs, MongoDB's, ULIDs, cuids, and those with a type before them, as in cus_9s6XKzkNRiz8i3.
	idForm = regexp.MustCompile(`^(?:(?:[a-z]+[_-])?` + uuid + `|[\da-f]{24}|0[\dA-HJKMNP-TV-Z]{25}|c[\da-z]{24}|[a-z]{2,5}_[A-Za-z\d]{14,27})$`)
	// hexadecimal is random however its digits and letters happen to fall.
	hexadecimal = regexp.MustCompile(uuid + `|[[:xdigit:]]{20,}`)

	tokenAlphabet   = regexp.MustCompile(`^[\w.~+/=%:|$-]+$`)
	alphanumeric    = regexp.MustCompile(`[A-Za-z\d]+`)
	lettersOrDigits = regexp.MustCompile(`\d+|[a-z]+`)
	unpronounceable = regexp.MustCompile(`^[^aeiouy]*$|[^aeiouy]{5}|q[^ul]|^.$`)
	consonants      = regexp.MustCompile(`[^aeiouy]{5,}`)
)

const (
	// minOpaque is the least number of random characters that could not be guessed.
	minOpaque = 12
	// minRandom is the length below which a piece of text cannot be told from an abbreviation.
	minRandom = 6
	// maxWord is the longest that a word of a name or a slug usually gets.
	maxWord = 16
	// maxPlainDigits covers counts, years and most row ids. A longer number under a name such as key may be a code.
	maxPlainDigits = 7
)

// Opaque reports whether text looks drawn at random, as tokens and many ids do, and unlike words, slugs, dates and numbers.
func Opaque(text string) bool {
	if len(text) < minOpaque || !tokenAlphabet.MatchString(text) || isFiller(text) {
		return false
	}
	if isJumbled(text) {
		return true
	}
	random := 0
	for _, match := range hexadecimal.FindAllString(text, -1) {
		if !isDigits(match) {
			random += len(match)
		}
	}
	for _, piece := range alphanumeric.FindAllString(hexadecimal.ReplaceAllString(text, " "), -1) {
		if isRandom(piece) {
			random += len(piece)
		}
	}
	return random >= minOpaque && 2*random >= len(text)
}

// isFiller reports whether text has too few different characters to be random, as xxxx-xxxx and 00000000 have.
func isFiller(text string) bool {
	const leastVariety = 6
	var seen []rune
	for _, c := range text {
		if !slices.Contains(seen, c) {
			seen = append(seen, c)
		}
		if len(seen) == leastVariety {
			return false
		}
	}
	return true
}

// syllables cuts text into numbers and what may be words: getHTTP2 into get, http and 2.
func syllables(text string) []string {
	return lettersOrDigits.FindAllString(strings.Join(words.Split(text), " "), -1)
}

// tally counts the numbers among syllables, and the letters of those that are no word. The longest short one is
// spared, since a name often has an acronym.
func tally(parts []string) (numbers, odd int) {
	const maxAcronym = 4
	acronym := 0
	for _, part := range parts {
		if isDigits(part) {
			numbers++
		} else if unpronounceable.MatchString(part) {
			odd += len(part)
			if len(part) <= maxAcronym {
				acronym = max(acronym, len(part))
			}
		}
	}
	return numbers, odd - acronym
}

// isRandom reports whether a run of letters and digits is no name: it has three numbers, or a quarter of it cannot be
// pronounced. One word alone may be a compound, and must be half clusters of consonants.
func isRandom(piece string) bool {
	if len(piece) < minRandom || isDigits(piece) {
		return false
	}
	parts := syllables(piece)
	if len(parts) == 1 {
		return 2*len(strings.Join(consonants.FindAllString(parts[0], -1), "")) >= len(piece)
	}
	numbers, odd := tally(parts)
	return numbers > 2 || 4*odd >= len(piece)
}

// isJumbled reports whether capitals fall in text as they do in base64: at least one in five letters, and so that the
// words between them are short or cannot be pronounced.
func isJumbled(text string) bool {
	capitals, small := 0, 0
	for _, c := range text {
		if unicode.IsUpper(c) {
			capitals++
		} else if unicode.IsLower(c) {
			small++
		}
	}
	letters := capitals + small
	if letters < minOpaque || 5*min(capitals, small) < letters {
		return false
	}
	parts := syllables(text)
	// A name that is a third capitals has an acronym, and few words.
	const maxWords = 4
	if letters == len(text) && len(parts) > maxWords && 3*min(capitals, small) >= letters {
		return true
	}
	numbers, odd := tally(parts)
	return 3*(len(parts)-numbers) > letters || 5*odd >= letters
}

var (
	// ordinaryText is words and numbers with the marks that join them in names, paths, dates and sort orders.
	ordinaryText = regexp.MustCompile(`^[\pL\d\s_.,:/+\[\]()-]*$`)
	// madeUp is a word with digits or a run of capitals glued to it, which is how people make passwords.
	madeUp     = regexp.MustCompile(`[a-z][A-Z]{4}|[A-Za-z]{5}\d|[A-Za-z]\d{3}|\d[A-Za-z]+\d`)
	secretWord = regexp.MustCompile(`(?i)secret|passw(or)?d`)
)

// IsOrdinary reports whether a value is what a sort key, a label or a small id looks like: created_at, PROJ-123, 42.
func IsOrdinary(value string) bool {
	if !ordinaryText.MatchString(value) || madeUp.MatchString(value) || secretWord.MatchString(value) || Opaque(value) {
		return false
	}
	return !slices.ContainsFunc(alphanumeric.FindAllString(value, -1), func(piece string) bool {
		return isRandom(piece) || slices.ContainsFunc(syllables(piece), func(part string) bool {
			return len(part) > maxWord || (isDigits(part) && len(part) > maxPlainDigits)
		})
	})
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// passesLuhn checks the last digit of a card's number, which nine in ten other numbers fail.
func passesLuhn(number string) bool {
	sum, doubled := 0, false
	for _, c := range slices.Backward([]byte(number)) {
		if c < '0' || c > '9' {
			continue
		}
		digit := int(c - '0')
		if doubled {
			digit = 2*digit/10 + 2*digit%10
		}
		sum, doubled = sum+digit, !doubled
	}
	return sum%10 == 0
}
