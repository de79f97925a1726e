// Package curl writes a transcript as one line for a POSIX shell. Secrets stay
// variables, and whatever came from the user or the app stays text.
package curl

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

// Target is where the requests go.
type Target struct {
	URL string
	// Flags are curl's for the campaign's TLS settings.
	Flags []string
}

// maxArgument is well below the 128 KB that Linux allows one argument of a program.
const maxArgument = 64 << 10

// Line returns the commands that send a transcript. With cookies, they share the file cookies.txt.
func (t Target) Line(lines []workload.Line, cookies bool) string {
	var commands []string
	set := map[string]bool{}
	for i, line := range lines {
		// A read that only supplied an id is not needed: later lines hold the id itself.
		isSupplier := !line.Endpoint.Write && len(line.Endpoint.Save) > 0 && len(line.Captures) == 0 && !cookies
		if i == len(lines)-1 || !isSupplier {
			commands = append(commands, uniques(line, set)+t.command(line, cookies, i == len(lines)-1))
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

// uniques sets the suffixes that a line needs, but for those that it shares with an earlier line.
func uniques(line workload.Line, set map[string]bool) (assignments string) {
	for _, name := range line.Variables {
		if strings.TrimRight(name, "_0123456789") == workload.UniqueVariable && !set[name] {
			set[name] = name != workload.UniqueVariable
			assignments += name + "=$(od -An -N6 -tx1 /dev/urandom | tr -d ' '); "
		}
	}
	return assignments
}

func (t Target) command(line workload.Line, cookies, isLast bool) string {
	words := []string{"curl"}
	if len(line.Captures) > 0 {
		words = append(words, "-s")
	} else if !isLast {
		words = append(words, "-so /dev/null")
	}
	for _, flag := range t.Flags {
		words = append(words, literal(flag))
	}
	if cookies {
		words = append(words, "-b cookies.txt -c cookies.txt")
	}
	address := append(word{{text: t.URL}}, parse(line.Script.URL, line.Variables)...)
	if address.has(func(r rune) bool { return strings.ContainsRune("[]{}", r) }) {
		words = append(words, "-g")
	}
	if strings.Contains(line.Script.URL, "/.") {
		words = append(words, "--path-as-is")
	}
	feed, flags := request(line)
	return capture(feed+strings.Join(slices.Concat(words, flags, []string{address.quoted()}), " "), line.Captures)
}

// request returns the flags for a line's method, headers and body, and the pipe that feeds the body if one must.
func request(line workload.Line) (feed string, flags []string) {
	m := line.Script
	// After a redirect curl repeats the method of -X, and would so delete or change whatever it is sent to.
	if line.Endpoint.Follow && slices.Contains([]string{"GET", "HEAD", "POST"}, m.Method) {
		if flags = append(flags, "-L"); m.Method == "POST" && m.Body == nil {
			m.Body = []byte{}
		}
	}
	if m.Method == "HEAD" {
		flags = append(flags, "-I")
	} else if (m.Method != "GET" || m.Body != nil) && (m.Method != "POST" || m.Body == nil) {
		flags = append(flags, "-X", literal(m.Method))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Header)) {
		header := name + ": " + m.Header[name][0]
		if strings.TrimSpace(m.Header[name][0]) == "" {
			header = name + ";" // with a colon, curl would leave it out
		}
		flags = append(flags, "-H", parse(header, line.Variables).quoted())
	}
	if m.Body == nil {
		return "", flags
	}
	if m.Header["Content-Type"] == nil {
		flags = append(flags, "-H", "Content-Type:") // or curl calls it a form
	}
	body := parse(string(m.Body), line.Variables)
	if body.has(unprintable) || len(m.Body) > maxArgument {
		return body.printf() + " | ", append(flags, "--data-binary @-")
	}
	return "", append(flags, "--data-raw", body.quoted())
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
// Where redirects were followed, a header is the last answer's, and a cookie is the last of its name.
func filter(c workload.Capture) string {
	first := func(pattern string) string {
		return "P=" + literal(pattern) + ` perl -0ne 'print $1 // $& if /$ENV{P}/'`
	}
	var stages []string
	switch rule := c.Rule; {
	case c.Filter != "":
		stages = append(stages, "jq -r "+literal(c.Filter))
	case rule.Header != "":
		stages = append(stages, first(`(?ims).*^HTTP/.*?^`+regexp.QuoteMeta(rule.Header)+`: *([^\r\n]*)`))
	case rule.Cookie != "":
		stages = append(stages, first(`(?ms).*^(?i:set-cookie): *`+regexp.QuoteMeta(rule.Cookie)+`="?([^";\r\n]*)`))
	case rule.CSS != "" && rule.Attr != "":
		stages = append(stages, "htmlq -a "+literal(rule.Attr)+" "+literal(rule.CSS), "head -n 1")
	case rule.CSS != "":
		stages = append(stages, "htmlq -t "+literal(rule.CSS), "head -n 1")
	}
	if c.Rule.Regex != "" {
		stages = append(stages, first(c.Rule.Regex))
	}
	return cmp.Or(strings.Join(stages, " | "), "cat")
}
