// Package curl writes a transcript as one line for a POSIX shell. Secrets stay
// variables, and whatever came from the user or the app stays text.
package curl

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gaprof/gaprof/workload"
)

// Target is where the requests go.
type Target struct {
	URL string
	// Flags are curl's for the campaign's TLS settings.
	Flags []string
}

var (
	reference = regexp.MustCompile(`\$\{(\w+)\}`)
	plainWord = regexp.MustCompile(`^[\w./:@-]+$`)
)

// Line returns the commands that send a transcript. With cookies, they share the file cookies.txt.
func (t Target) Line(lines []workload.Line, cookies bool) string {
	var commands []string
	for i, line := range lines {
		// A read that only supplied an id is not needed: later lines hold the id itself.
		isSupplier := !line.Endpoint.Write && len(line.Endpoint.Save) > 0 && len(line.Captures) == 0 && !cookies
		if i == len(lines)-1 || !isSupplier {
			commands = append(commands, t.command(line, cookies, i == len(lines)-1))
		}
	}
	var folded []string
	for len(commands) > 0 {
		n := 1
		for n < len(commands) && commands[n] == commands[0] {
			n++
		}
		if n > 1 {
			commands[0] = fmt.Sprintf("for _ in $(seq %d); do %s; done", n, commands[0])
		}
		folded, commands = append(folded, commands[0]), commands[n:]
	}
	return strings.Join(folded, "; ")
}

func (t Target) command(line workload.Line, cookies, isLast bool) string {
	m, words := line.Script, []string{"curl"}
	add := func(flag, value string) { words = append(words, flag, quote(value, line.Variables)) }
	if len(line.Captures) > 0 {
		words = append(words, "-s")
	} else if !isLast {
		words = append(words, "-so /dev/null")
	}
	for _, flag := range t.Flags {
		words = append(words, quote(flag, nil))
	}
	if cookies {
		words = append(words, "-b cookies.txt -c cookies.txt")
	}
	if line.Endpoint.Follow {
		words = append(words, "-L")
	}
	if m.Method == "HEAD" {
		words = append(words, "-I")
	} else if (m.Method != "GET" || m.Body != nil) && (m.Method != "POST" || m.Body == nil) {
		add("-X", m.Method)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Header)) {
		add("-H", name+": "+m.Header[name][0])
	}
	if m.Body != nil {
		add("--data-raw", string(m.Body))
	}
	command := capture(strings.Join(append(words, quote(t.URL+m.URL, line.Variables)), " "), line.Captures)
	if slices.Contains(line.Variables, workload.UniqueVariable) {
		return workload.UniqueVariable + "=$(od -An -N6 -tx1 /dev/urandom | tr -d ' '); " + command
	}
	return command
}

// capture has a command set the variables that its answer holds.
func capture(command string, captures []workload.Capture) string {
	needsHeader := slices.ContainsFunc(captures, func(c workload.Capture) bool { return c.Rule.Header != "" || c.Rule.Cookie != "" })
	if len(captures) == 1 && !needsHeader {
		return fmt.Sprintf("%s=$(%s | %s)", captures[0].Variable, command, filter(captures[0]))
	}
	if len(captures) > 0 {
		command += " -D headers.txt -o answer.txt"
	}
	for _, c := range captures {
		file := "answer.txt"
		if c.Rule.Header != "" || c.Rule.Cookie != "" {
			file = "headers.txt"
		}
		command += fmt.Sprintf("; %s=$(cat %s | %s)", c.Variable, file, filter(c))
	}
	return command
}

// filter returns the pipeline that finds a value: with jq, perl or, for HTML, htmlq.
func filter(c workload.Capture) string {
	first := func(pattern string) string {
		return "P=" + quote(pattern, nil) + ` perl -0ne 'print $1 // $& if /$ENV{P}/'`
	}
	var stages []string
	switch rule := c.Rule; {
	case c.Filter != "":
		stages = append(stages, "jq -r "+quote(c.Filter, nil))
	case rule.Header != "":
		stages = append(stages, first(`(?im)^`+regexp.QuoteMeta(rule.Header)+`: *([^\r\n]*)`))
	case rule.Cookie != "":
		stages = append(stages, first(`(?im)^set-cookie: *`+regexp.QuoteMeta(rule.Cookie)+`=([^;\r\n]*)`))
	case rule.CSS != "" && rule.Attr != "":
		stages = append(stages, "htmlq -a "+quote(rule.Attr, nil)+" "+quote(rule.CSS, nil), "head -n 1")
	case rule.CSS != "":
		stages = append(stages, "htmlq -t "+quote(rule.CSS, nil), "head -n 1")
	}
	if c.Rule.Regex != "" {
		stages = append(stages, first(c.Rule.Regex))
	}
	return strings.Join(stages, " | ")
}

// quote makes one shell word of text, in which only the given variables are expanded.
func quote(text string, variables []string) string {
	var parts []string // literal, variable, literal, ...
	end := 0
	for _, span := range reference.FindAllStringSubmatchIndex(text, -1) {
		if slices.Contains(variables, text[span[2]:span[3]]) {
			parts, end = append(parts, text[end:span[0]], text[span[0]:span[1]]), span[1]
		}
	}
	parts = append(parts, text[end:])
	isTame := len(parts) > 1
	for i := 0; i < len(parts); i += 2 {
		isTame = isTame && !strings.ContainsFunc(parts[i], func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune("$`\\\"!", r) })
	}
	if isTame {
		return `"` + text + `"`
	}
	for i, part := range parts {
		if i%2 == 1 {
			parts[i] = `"` + part + `"`
		} else if part != "" || len(parts) == 1 {
			parts[i] = literal(part)
		}
	}
	return strings.Join(parts, "")
}

func literal(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	// No shell word can hold a NUL, which is the only text that Quote refuses.
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash)
	return quoted
}
