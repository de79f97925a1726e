// Package hint reads what an app says, in prose, about the values that it takes: in an error message, or in the
// description of a parameter. What it finds are guesses to try beside other values. It sends and stores nothing.
package hint

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxText is how much of a text is read. The patterns are linear, and no rule takes a page to state.
	maxText = 8 << 10
	// maxValues is the most values that one text gives, and maxLength the longest.
	maxValues, maxLength = 100, 200
)

// Values returns the values that a text allows: those that it lists, or samples of the format that it names.
func Values(text string) []string {
	text = codeTags.Replace(text[:min(len(text), maxText)])
	for _, read := range []func(string) []string{spelledDates, listed, namedFormat} {
		if values := tidy(read(text)); values != nil {
			return values
		}
	}
	return nil
}

var codeTags = strings.NewReplacer("<code>", "`", "</code>", "`")

// tidy drops repeats, and what was masked or is too long to be a value.
func tidy(found []string) (values []string) {
	for _, value := range found {
		isMasked := strings.Contains(value, "***") || strings.Contains(value, "${")
		if value != "" && len(value) <= maxLength && !isMasked && !slices.Contains(values, value) && len(values) < maxValues {
			values = append(values, value)
		}
	}
	return values
}

var (
	exampleLead = regexp.MustCompile(`(?i)\b(?:(?:for )?examples?\b|e\.g\.|such as|defaults? (?:to|is)|set to)[:,]?[ \t]*`)
	// exampleBlock is the indented lines under "Examples:".
	exampleBlock = regexp.MustCompile(`(?im)^([ \t]*)examples?:[ \t]*\r?\n((?:[ \t]+\S.*(?:\n|$))+)`)
)

// Examples returns the values that a description shows: those in quotes after "Example:" and the like, or on lines of their own.
func Examples(text string) []string {
	text = codeTags.Replace(text[:min(len(text), maxText)])
	var found []string
	for _, block := range exampleBlock.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(block[2]) {
			if isIndented := len(line)-len(strings.TrimLeft(line, " \t")) > len(block[1]); isIndented {
				found = append(found, strings.Trim(bullet.ReplaceAllString(strings.TrimSpace(line), ""), "`"))
			}
		}
	}
	for _, at := range exampleLead.FindAllStringIndex(text, -1) {
		// One within brackets explains a part of the value, as in "creator (e.g. users/1)".
		before := text[:at[0]]
		isAside := strings.Count(before, "(") > strings.Count(before, ")") && strings.Contains(before, "\n")
		if l := scanList(text[at[1]:]); l.isQuoted && !isAside {
			found = append(found, l.items...)
		}
	}
	return tidy(found)
}
