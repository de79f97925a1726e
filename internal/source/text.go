package source

import (
	"iter"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/traces"
)

// maxSourceBytes is far more than a file that people write, and maxLine more than a line.
const maxSourceBytes, maxLine = 16 << 20, 1000

var (
	// loop matches a line of Go, JavaScript or Python that repeats its own calls and those indented under it.
	loop = regexp.MustCompile(`\b(for|while)\b[ (]|\.(map|flatMap|forEach|reduce)\(`)
	// retry matches a loop that seldom goes round twice.
	retry = regexp.MustCompile(`(?i)attempt|retry|retries|\btries`)
	// prose matches strings and comments.
	prose = regexp.MustCompile(`""".*|"[^"]*"|'[^']*'|//.*|(^|\s)# .*|^\s*/?\* .*`)
	call  = regexp.MustCompile(`([\w$]+)\(`)
	// head matches what may follow a function's first line at the same depth: more decorators, or the end of its parameters.
	head = regexp.MustCompile(`^\s*(@|\))`)
)

// Lines reads a source file, and returns nil if this machine does not have it.
func Lines(file string) []string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceBytes {
		return nil
	}
	text, _ := os.ReadFile(file)
	return strings.Split(string(text), "\n")
}

// Indent counts the blanks at the start of a line.
func Indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// body yields the numbers and the code of the lines of the function that starts at first, counted from 1. It goes by indentation.
func body(lines []string, first int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if first < 1 || first > len(lines) {
			return
		}
		depth := Indent(lines[first-1])
		for i := first - 1; i < len(lines) && len(lines[i]) <= maxLine; i++ {
			line := prose.ReplaceAllString(lines[i], "")
			if strings.TrimSpace(line) == "" {
				continue
			}
			hasEnded := i >= first && Indent(line) <= depth && !head.MatchString(line) && !strings.HasPrefix(strings.TrimSpace(lines[i-1]), "@")
			if hasEnded || !yield(i+1, line) {
				return
			}
		}
	}
}

// CallLine returns the line on which the function that starts at first calls a library's, by that one's
// own name or else by its library's. It returns 0 unless there is exactly one such line.
func CallLine(lines []string, first int, callee *traces.Method) int {
	for _, name := range []string{callee.Name[strings.LastIndex(callee.Name, ".")+1:], path.Base(callee.Package)} {
		use := regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(name) + `(\.\w+)*\(`)
		var found []int
		for number, line := range body(lines, first) {
			if use.MatchString(line) {
				found = append(found, number)
			}
		}
		if len(found) == 1 && name != "." {
			return found[0]
		}
	}
	return 0
}

// Looped returns the traces.Method.Looped of the function that starts at a line, counted from 1.
func Looped(lines []string, first int) string {
	var names []string
	loopDepth := -1
	for _, line := range body(lines, first) {
		if Indent(line) <= loopDepth {
			loopDepth = -1
		}
		if at := loop.FindStringIndex(line); at != nil && loopDepth < 0 && !retry.MatchString(line) {
			loopDepth, line = Indent(line), repeatedPart(line, at)
		}
		if loopDepth >= 0 {
			for _, match := range call.FindAllStringSubmatch(line, -1) {
				names = append(names, match[1])
			}
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

// repeatedPart leaves out of a loop's first line the calls that only give it its items.
func repeatedPart(line string, keyword []int) string {
	if line[keyword[0]] == '.' {
		return line[keyword[1]:]
	}
	if _, body, ok := strings.Cut(line[keyword[1]:], ") "); ok && strings.HasSuffix(line, ";") {
		return body
	}
	return line[:keyword[0]] // a comprehension has its body first
}
