package main

import (
	"net/http"
	"strings"
	"unicode/utf8"
)

const (
	maxQuery = 40
	// maxDoubles is how many repeated letters the spelling fix will consider.
	maxDoubles = 19
)

func (s *Store) search(r *http.Request) (object, error) {
	text := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("q")))
	length := utf8.RuneCountInString(text)
	if length > maxQuery {
		return nil, badRequest("q must be at most %d characters", maxQuery)
	}
	if length <= 6 {
		text = s.completeWord(text)
	}
	text = s.fixDoubledLetters(text)
	found := []Product{}
	for _, p := range s.products {
		if len(found) < pageSize && strings.Contains(p.Name, text) {
			found = append(found, p)
		}
	}
	return object{"query": text, "items": found}, nil
}

// completeWord returns the article that starts with text, or else text.
func (s *Store) completeWord(text string) string {
	for _, article := range articles {
		if strings.HasPrefix(article, text) {
			return article
		}
	}
	return text
}

// fixDoubledLetters forgives a sticky key, as in "kkettlle". It tries dropping
// repeated letters until a known word is left, and returns word if none is.
func (s *Store) fixDoubledLetters(word string) string {
	var doubles []int
	for i := 1; i < len(word) && len(doubles) < maxDoubles; i++ {
		if word[i] == word[i-1] {
			doubles = append(doubles, i)
		}
	}
	var guess []byte
	for dropped := range 1 << len(doubles) {
		guess = guess[:0]
		from := 0
		for bit, at := range doubles {
			if dropped>>bit&1 == 1 {
				guess, from = append(guess, word[from:at]...), at+1
			}
		}
		guess = append(guess, word[from:]...)
		if s.vocabulary[string(guess)] {
			return string(guess)
		}
	}
	return word
}
