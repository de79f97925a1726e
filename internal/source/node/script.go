package node

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/gaprof/gaprof/internal/source"
)

// script is the lines of one of the app's files. Its indentation says which function or class
// holds another, which V8 does not, so names need no line numbers and survive an edit.
type script []string

// maxLine is the length from which a line is taken to be minified.
const maxLine = 1000

var (
	className = regexp.MustCompile(`\bclass\s+([\w$]+)`)
	// namedHead matches the first line of a declaration, of an assigned function, or of a method.
	namedHead = regexp.MustCompile(`\bfunction\b[\s*]*([\w$]+)\s*\(` +
		`|([\w$]+)\s*[=:]\s*(?:async\b\s*)?(?:function\b|(?:\([^()]*\)|[\w$]+)\s*=>)` +
		`|^\s*(?:(?:static|async)\s+)*\*?(#?[\w$]+)\s*\([^()]*\)\s*\{\s*$`)
	keywords      = []string{"if", "for", "while", "switch", "catch", "with", "function"}
	anonymousHead = regexp.MustCompile(`\bfunction\b[\s*]*\(|(?:\([^()]*\)|[\w$]+)\s*=>`)
	// routeCall matches a call whose first argument is a path, and bracket a call's start or end.
	routeCall = regexp.MustCompile("^([\\w$]+)\\(\\s*['\"`](/[^'\"`]{0,80})['\"`]")
	bracket   = regexp.MustCompile(`[\w$]*\(|\)`)
)

// name qualifies the function that starts at a place, and that V8 calls given. A method gets its class.
// A function without a name is called after the one that it is within and the call that it is passed to,
// as in list.forEach or get(/orders). Its name is empty if the text has no function there.
func (s script) name(given string, line, column int) (name, within string) {
	if line < 0 || line >= len(s) || len(s[line]) > maxLine {
		return given, ""
	}
	if given != "" {
		if outer := s.outer(line); outer >= 0 {
			if class := className.FindStringSubmatch(s[outer]); class != nil && class[1] != given {
				return class[1] + "." + given, ""
			}
		}
		return given, ""
	}
	units := utf16.Encode([]rune(s[line]))
	if column < 0 || column >= len(units) || !anonymousHead.MatchString(strings.Join(s[line:min(len(s), line+8)], " ")) {
		return "", ""
	}
	before := string(utf16.Decode(units[:column]))
	within = s.holder(line, before)
	label := s.label(line, before)
	// Only callbacks at the top of a file need telling apart. The others are blamed on their holder.
	if within != "" {
		return within + "." + label, within
	}
	if earlier := s.count(label, line); earlier > 0 {
		label += fmt.Sprintf("#%d", earlier+1)
	}
	return label, ""
}

// holder returns the name of the function around a place, if there is one.
func (s script) holder(line int, before string) (name string) {
	for at := line; at >= 0; at = s.outer(at) {
		text := s[at]
		if at == line {
			text = before
		}
		if head := namedHead.FindStringSubmatch(text); head != nil && !slices.Contains(keywords, head[3]) {
			name, _ = s.name(cmp.Or(head[1:]...), at, 0)
			return name
		}
		if head := anonymousHead.FindStringIndex(text); head != nil {
			name, _ = s.name("", at, len(utf16.Encode([]rune(text[:head[0]]))))
			return name
		}
	}
	return ""
}

// label names the call that is open after some text at the start of a line.
func (s script) label(line int, before string) string {
	if outer := s.outer(line); outer >= 0 && strings.HasSuffix(strings.TrimSpace(s[outer]), "(") {
		before = strings.Join(s[outer:line], " ") + before // one argument to a line
	}
	var open []int
	for _, token := range bracket.FindAllStringIndex(before, -1) {
		if before[token[1]-1] == '(' {
			open = append(open, token[0])
		} else if len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	label := ""
	for _, at := range open {
		// A route names its handler through any wrappers, but not the callbacks within it.
		if route := routeCall.FindStringSubmatch(before[at:]); route != nil && !anonymousHead.MatchString(before[at:]) {
			return route[1] + "(" + route[2] + ")"
		}
		label, _, _ = strings.Cut(before[at:], "(")
	}
	return cmp.Or(label, "func")
}

// count returns how many lines before another start a function with the same label.
func (s script) count(label string, to int) (n int) {
	for line := range to {
		if source.Indent(s[line]) != source.Indent(s[to]) || len(s[line]) > maxLine {
			continue
		}
		if head := anonymousHead.FindStringIndex(s[line]); head != nil && s.label(line, s[line][:head[0]]) == label {
			n++
		}
	}
	return n
}

// outer returns the nearest earlier line that is indented less, or -1.
func (s script) outer(line int) int {
	for at, own := line-1, source.Indent(s[line]); at >= 0 && own > 0; at-- {
		if strings.TrimSpace(s[at]) != "" && source.Indent(s[at]) < own {
			return at
		}
	}
	return -1
}
