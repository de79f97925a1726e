package crawl

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
)

// vocabulary counts the words of an app's content, so that a search box gets words that find something.
type vocabulary struct {
	counts map[string]int
	// seen has the hashes of the texts that were counted. A label that stands on every page counts once.
	seen map[uint64]bool
	seed maphash.Seed
	// first is the word that the crawl itself searches for. It stays the same, so that a form is sent once.
	first string
}

const (
	// maxTexts bounds the memory of the vocabulary.
	maxTexts = 100_000
	// Shorter words are left out by many search engines, and longer ones are seldom words.
	shortestWord, longestWord = 4, 20
)

var (
	searchNames = draft.NewVocabulary("q s query search keyword keywords term terms text find filter")
	// stopWords are left out by search engines, or belong to dates.
	stopWords = draft.NewVocabulary(`about after also been before from have into more over than that their them then there these they
		this were what when which will with your days hours minutes months years almost added updated`)
)

func newVocabulary() vocabulary {
	return vocabulary{counts: map[string]int{}, seen: map[uint64]bool{}, seed: maphash.MakeSeed()}
}

func (v *vocabulary) hash(texts ...string) uint64 {
	return maphash.String(v.seed, strings.Join(texts, ""))
}

func (v *vocabulary) count(texts []string) {
	for _, text := range texts {
		// Labels that differ only in a number, such as "Page 2", are one text.
		hash := v.hash(withoutDigits(strings.TrimSpace(text)))
		if v.seen[hash] || len(v.seen) == maxTexts {
			continue
		}
		v.seen[hash] = true
		for word := range strings.FieldsSeq(strings.ToLower(text)) {
			word = strings.TrimFunc(word, unicode.IsPunct)
			length := utf8.RuneCountInString(word)
			isWord := !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
			if isWord && length >= shortestWord && length <= longestWord && !stopWords[word] {
				v.counts[word]++
			}
		}
	}
}

// searches returns texts for a search box: the commonest word, two common words, and one that finds less.
func (v *vocabulary) searches() []string {
	words := slices.SortedFunc(maps.Keys(v.counts), func(a, b string) int { return cmp.Or(v.counts[b]-v.counts[a], strings.Compare(a, b)) })
	words = slices.DeleteFunc(words, secret.Opaque)
	if len(words) < 4 {
		return words
	}
	return []string{words[0], words[1] + " " + words[2], words[len(words)/2]}
}

// lend types a word into the empty search boxes of a form, once the app has shown any.
func (v *vocabulary) lend(f *form) {
	for _, d := range f.fields {
		if !d.isBox || !searchNames.In(d.name) {
			continue
		}
		if v.first == "" && len(v.counts) > 0 {
			v.first = v.searches()[0]
		}
		d.sent = []string{v.first}
	}
}
