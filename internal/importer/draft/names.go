package draft

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/words"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Vocabulary is a set of lower-case words.
type Vocabulary map[string]bool

// NewVocabulary returns the set of the words in a list that spaces separate.
func NewVocabulary(list string) Vocabulary {
	v := Vocabulary{}
	for word := range strings.FieldsSeq(list) {
		v[word] = true
	}
	return v
}

// In reports whether a word of the name, or two neighbours written as one, is in the vocabulary.
func (v Vocabulary) In(name string) bool {
	parts := words.Split(name)
	for i, word := range parts {
		if v[word] || i > 0 && v[parts[i-1]+word] {
			return true
		}
	}
	return false
}

// Ends reports whether the last word of the name is in the vocabulary.
func (v Vocabulary) Ends(name string) bool {
	parts := words.Split(name)
	return len(parts) > 0 && v[parts[len(parts)-1]]
}

var idWords = NewVocabulary("id ids uuid guid pk sku slug")

// EnvName returns the environment variable for a credential. The fixed prefix keeps an imported file from choosing
// a variable that is already set for something else.
func EnvName(name string) string {
	parts := words.Split(name)
	if len(parts) > 1 && parts[0] == "x" {
		parts = parts[1:]
	}
	if len(parts) == 0 {
		parts = []string{"secret"}
	}
	name = "TARGET_" + strings.ToUpper(strings.Join(parts, "_"))
	if !hiddenByCI.MatchString(name) {
		name += "_SECRET"
	}
	return name
}

// hiddenByCI matches the names of variables that a CI system knows to hide. Users export these names, so it must not change.
var hiddenByCI = regexp.MustCompile(`PASSW(OR)?D$|TOKEN$|SECRET|API_?KEY|COOKIE|CREDENTIAL|AUTHORIZATION|CSRF|XSRF`)

var closedWords = NewVocabulary(`sort sortby order orderby dir direction format type kind mode status state lang language
	locale currency country unit units view group groupby version action include expand fields callback cursor phone
	telephone zip postcode`)

// Closed reports whether a parameter of that name takes one of a few words, so that made-up text would be refused.
func Closed(name string) bool { return closedWords.Ends(name) || IsID(name) }

// Usable reports whether a campaign can hold a parameter of that name.
func Usable(name string) bool {
	return name != "" && name != "<<" && len(name) <= 200 && plain(strings.NewReplacer("{", "(", "}", ")", "..", ".").Replace(name)) &&
		!strings.Contains(name, "${")
}

// IsID reports whether a parameter of that name identifies a record.
func IsID(name string) bool { return idWords.Ends(name) }

// Noun returns the kind of record that a name speaks of: "order" for orders, order_id and orderIds, "" for id.
func Noun(name string) string {
	parts := words.Split(name)
	if IsID(name) {
		parts = parts[:len(parts)-1]
	}
	noun := strings.Join(parts, "_")
	for _, rule := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"ches", "ch"}, {"xes", "x"}, {"ss", "ss"}, {"us", "us"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(noun, rule[0]); ok && stem != "" {
			return stem + rule[1]
		}
	}
	return noun
}

var notIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Identifier returns the nearest name that a slot may have.
func Identifier(name string) string {
	name = strings.Trim(notIdentifier.ReplaceAllString(name, "_"), "_")
	if name == "" || isDigit(name[0]) {
		return "v" + name
	}
	return name
}

// Unused returns the name, with a number added if it is taken.
func Unused(name string, taken func(string) bool) string {
	unused := name
	for n := 2; taken(unused); n++ {
		unused = name + strconv.Itoa(n)
	}
	return unused
}

// plain reports whether text is printable and holds nothing that a campaign would expand.
func plain(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsAny(text, `{}\`) && !strings.Contains(text, "..") &&
		!slices.ContainsFunc([]rune(text), func(r rune) bool { return !unicode.IsPrint(r) })
}

var headerName = regexp.MustCompile("^[A-Za-z0-9!#%&'*+.^_`|~-]+$")

// ValidHeader reports whether HTTP allows a header of that name.
func ValidHeader(name string) bool { return headerName.MatchString(name) }

var simpleKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Member returns the JSONPath of a key of the object at path, and false for a key that cannot be written safely.
func Member(path, key string) (string, bool) {
	if simpleKey.MatchString(key) {
		return path + "." + key, true
	}
	return path + "['" + key + "']", plain(key) && !strings.Contains(key, "'")
}
