// Package words splits a name into its words, however they are joined.
package words

import "strings"

// Split returns the words of a name in any style (pageSize, page_size, X-Page-Size), in lower-case ASCII.
func Split(name string) []string {
	var words []string
	start := 0
	for i := 0; i <= len(name); i++ {
		inWord := i < len(name) && (isLower(name[i]) || isUpper(name[i]) || isDigit(name[i]))
		if inWord && (i == start || !isHump(name, i)) {
			continue
		}
		if i > start {
			words = append(words, strings.ToLower(name[start:i]))
		}
		start = i
		if !inWord {
			start++
		}
	}
	return words
}

// isHump reports whether a capital starts a new word at i, as in pageSize and APIKey, but not in userIDs.
func isHump(name string, i int) bool {
	endsAcronym := i+1 < len(name) && isLower(name[i+1]) && name[i+1:] != "s"
	return isUpper(name[i]) && (!isUpper(name[i-1]) || endsAcronym)
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
