package workload

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
)

// Counter and Letter stand in a pattern's unit for what differs from one repeat to the next:
// its number, from 0, and a non-ASCII letter of its own. They are private-use characters.
const (
	Counter = "\uE000"
	Letter  = "\uE001"
)

// The letters that take the place of Letter are the CJK ideographs, the longest run of letters in Unicode.
const (
	FirstLetter = 0x4E00
	Letters     = 20992
)

// Pattern is a text that can grow: Prefix, A so many times, Middle, B as many times, and Suffix.
type Pattern struct {
	Prefix string `json:"prefix,omitempty"`
	A      string `json:"a,omitempty"`
	Middle string `json:"middle,omitempty"`
	B      string `json:"b,omitempty"`
	Suffix string `json:"suffix,omitempty"`
	// Varies makes the text a little different on every send, so that no cache has it.
	Varies bool `json:"varies,omitempty"`
}

// Run is a unit with the number of its repeats.
type Run struct {
	Unit    string
	Repeats int
}

func (r Run) String() string {
	if !strings.ContainsAny(r.Unit, Counter+Letter) {
		return strings.Repeat(r.Unit, r.Repeats)
	}
	var out strings.Builder
	for i := range r.Repeats {
		unit := strings.ReplaceAll(r.Unit, Counter, strconv.Itoa(i))
		out.WriteString(strings.ReplaceAll(unit, Letter, string(rune(FirstLetter+i%Letters))))
	}
	return out.String()
}

// length is that of String, in bytes. Letter is as long as the letters that replace it.
func (r Run) length() int {
	digits := r.Repeats
	for from := 10; from < r.Repeats; from *= 10 {
		digits += r.Repeats - from
	}
	counters := strings.Count(r.Unit, Counter)
	return r.Repeats*(len(r.Unit)-counters*len(Counter)) + counters*digits
}

func (p Pattern) runs(n int) [5]Run {
	return [...]Run{{p.Prefix, 1}, {p.A, n}, {p.Middle, 1}, {p.B, n}, {p.Suffix, 1}}
}

// Text returns the text with n repeats.
func (p Pattern) Text(n int) string {
	var out strings.Builder
	for _, run := range p.runs(n) {
		out.WriteString(run.String())
	}
	return out.String()
}

// Length returns the bytes of the text with n repeats.
func (p Pattern) Length(n int) (bytes int) {
	for _, run := range p.runs(n) {
		bytes += run.length()
	}
	return bytes
}

// Repeats returns how many fit in so many bytes.
func (p Pattern) Repeats(bytes int) int {
	if p.A+p.B == "" {
		return 0
	}
	return sort.Search(bytes, func(n int) bool { return p.Length(n+1) > bytes })
}

var placeholderNames = strings.NewReplacer(Counter, "{0,1,2…}", Letter, "{一,丁,丂…}")

// Describe writes the text with n repeats for people, as in "a" + " " × 1,300 + "!".
func (p Pattern) Describe(n int) string {
	var terms []string
	for _, run := range p.runs(n) {
		if run.Unit == "" || run.Repeats == 0 {
			continue
		}
		term := strconv.Quote(placeholderNames.Replace(run.Unit))
		if run.Repeats > 1 {
			term += " × " + withCommas(run.Repeats)
		}
		terms = append(terms, term)
	}
	return strings.Join(terms, " + ")
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
