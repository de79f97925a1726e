package campaign

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gaprof/gaprof/internal/fault"
)

// syntaxError says on which line a campaign stops being YAML, and what to do about it.
func syntaxError(path string, data []byte, err error) error {
	problem, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fault.Input("%s: is not YAML: %w", path, err)
	}
	lines := strings.Split(string(data), "\n")
	found := findSlip(lines, problem)
	line, message := lines[found.line-1], problem.Message
	remedy := "check the indentation, and that each bracket and quote is closed"
	switch {
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		remedy = "save the file as UTF-8 text"
	case strings.HasPrefix(line, "```"):
		remedy = "remove the ``` lines around it"
	case bytes.Contains(data, []byte("\u00a0")):
		before, _, _ := bytes.Cut(data, []byte("\u00a0"))
		remedy = fmt.Sprintf("line %d has a no-break space, as text from a web page does; make it a plain one", 1+bytes.Count(before, []byte("\n")))
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		remedy = "indent with spaces, not tabs"
	case !strings.Contains(lines[0], ":") && !strings.ContainsAny(lines[0], "#{") && strings.Trim(lines[0], "- \t\r") != "":
		remedy = "if line 1 is a title, start it with #"
	case found.what != "":
		message, remedy = found.what, found.remedy
	case strings.ContainsAny(line, "{[") && strings.Contains(line, "$"):
		remedy = `inside {...} or [...], quote a value that holds ${NAME} or a JSONPath with brackets`
	}
	return fault.Input("%s:%d: is not YAML: %s; %s", path, found.line, message, remedy)
}

// slip is a mistake in the YAML. It has only a line if the parser's own message describes it.
type slip struct {
	line         int
	what, remedy string
}

var (
	// continued matches a line within brackets after which another entry may follow.
	continued = regexp.MustCompile(`[\[{,]\s*(#.*)?$`)
	// keyed matches a line that has a key.
	keyed = regexp.MustCompile(`:(\s|$)`)
)

// findSlip returns the line that has the mistake. The parser names the one where it could not go on,
// which is later if something was left open. Parsing only the lines before that one shows what that is.
func findSlip(lines []string, problem *yaml.LoadError) slip {
	stop := max(1, problem.Mark.Line)
	before := lines[:min(stop-1, len(lines))]
	at := slip{line: min(stop, len(lines))}
	previous := lastFilled(before)
	open := firstProblem(before)
	if open != nil && strings.HasSuffix(open.ContextMsg, "flow node") {
		open = firstProblem(append(before[:len(before):len(before)], " entry")) // the parser then names the bracket
	}
	noColon := slip{previous, "this line has no key", "write a colon and a space after the key"}
	if open == nil {
		// A line without its colon is read as text that runs on to the next.
		if previous > 0 && strings.Contains(problem.Message, "mapping values") && !keyed.MatchString(lines[previous-1]) {
			return noColon
		}
		return at
	}
	opened := cmp.Or(min(open.ContextMark.Line, len(lines)), at.line)
	switch {
	case strings.HasSuffix(open.ContextMsg, "quoted scalar"):
		return slip{opened, "a quote opens here and is not closed", "close it"}
	case strings.HasSuffix(open.ContextMsg, "simple key"):
		noColon.line = opened
		return noColon
	case !strings.Contains(open.ContextMsg, "flow"):
		return at
	case !continued.MatchString(lines[opened-1]) || !goesOn(lines[opened-1], lines[at.line-1]):
		return slip{opened, "a bracket opens here and is not closed", "close it, or put a comma after the entry"}
	case !continued.MatchString(lines[previous-1]):
		return slip{previous, "the entry on this line is not ended", "put a comma or a closing bracket after it"}
	}
	return at
}

// firstProblem returns nil if some lines are YAML.
func firstProblem(lines []string) *yaml.LoadError {
	problem, _ := errors.AsType[*yaml.LoadError](yaml.Unmarshal([]byte(strings.Join(lines, "\n")+"\n"), new(yaml.Node)))
	return problem
}

// lastFilled returns the number of the last line that is neither blank nor a comment, or 0.
func lastFilled(lines []string) int {
	for n := len(lines); n > 0; n-- {
		if text := strings.TrimSpace(lines[n-1]); text != "" && text[0] != '#' {
			return n
		}
	}
	return 0
}

// goesOn reports whether a line is laid out as a part of the brackets that an earlier one opens.
func goesOn(opening, line string) bool {
	indent := func(text string) int { return len(text) - len(strings.TrimLeft(text, " \t")) }
	text := strings.TrimSpace(line)
	return text != "" && (indent(line) > indent(opening) || strings.ContainsAny(text[:1], "]}"))
}
