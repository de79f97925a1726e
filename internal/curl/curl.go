// Package curl writes a transcript as one line for a POSIX shell. Secrets stay
// variables, and whatever came from the user or the app stays text.
package curl

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/workload"
)

// Target is where the requests go.
type Target struct {
	// URL may hold variables, as ${NAME}.
	URL string
	// Flags are curl's for the campaign's TLS settings.
	Flags []string
	// HasSession says that the login line leaves cookies in cookies.txt, without which the app would refuse the requests.
	HasSession bool
}

const (
	// maxArgument is well below the 128 KB that Linux allows one argument of a program.
	maxArgument = 64 << 10
	// expectFrom is the size of body past which some versions of curl first wait up to a second for a 100 Continue.
	expectFrom = 1024
)

// Line returns the commands that send a transcript. With cookies, they share the file cookies.txt.
func (t Target) Line(lines []workload.Line, cookies bool) string {
	var commands []string
	var sent []workload.Line
	set := map[string]bool{}
	for i, line := range lines {
		// A read that only supplied an id is not needed: later lines hold the id itself.
		isSupplier := !line.Endpoint.Write && len(line.Endpoint.Save) > 0 && len(line.Captures) == 0 && !cookies
		if i == len(lines)-1 || !isSupplier {
			sent = append(append(sent, line.Lookups...), line)
			commands = append(commands, t.lookups(line, set, cookies)...)
			commands = append(commands, uniques(line, set)+runs(line)+t.command(line, cookies, i == len(lines)-1))
		}
	}
	folded := t.guards(sent, cookies)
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

// lookups returns the commands that get the private values of a line, but for those that an earlier line has got.
func (t Target) lookups(line workload.Line, set map[string]bool, cookies bool) (commands []string) {
	for _, lookup := range line.Lookups {
		if name := lookup.Captures[0].Variable; !set[name] {
			set[name] = true
			commands = append(commands, uniques(lookup, set)+t.command(lookup, cookies, false))
		}
	}
	return commands
}

// uniques sets the suffixes that a line needs, but for those that it shares with an earlier line.
func uniques(line workload.Line, set map[string]bool) (assignments string) {
	for _, name := range line.Variables {
		if isUnique(name) && !set[name] {
			set[name] = name != workload.UniqueVariable
			assignments += name + "=$(od -An -N4 -tx1 /dev/urandom | tr -d ' '); "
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
	words = append(words, t.tlsFlags(line.Endpoint)...)
	if cookies {
		words = append(words, "-b cookies.txt -c cookies.txt")
	}
	address := parse(line.Script.URL, line.Variables)
	if line.Endpoint.Origin == "" {
		address = append(expand(t.URL), address...)
	}
	if address.has(func(r rune) bool { return strings.ContainsRune("[]{}", r) }) {
		words = append(words, "-g")
	}
	if strings.Contains(line.Script.URL, "/.") {
		words = append(words, "--path-as-is")
	}
	words = append(words, t.impliedFlags(line, cookies)...)
	feed, flags := request(line)
	return capture(feed+strings.Join(slices.Concat(words, flags, []string{address.quoted()}), " "), line.Captures)
}

// origin returns the scheme and the host that an endpoint is sent to.
func (t Target) origin(e *workload.Endpoint) *url.URL {
	scheme, rest, _ := strings.Cut(cmp.Or(e.Origin, t.URL), "://")
	host, _, _ := strings.Cut(rest, "/")
	return &url.URL{Scheme: scheme, Host: host}
}

// tlsFlags keeps the target's certificates from a login on another origin.
func (t Target) tlsFlags(e *workload.Endpoint) (flags []string) {
	isElsewhere := e.Origin != "" && e.Origin != workload.Origin(t.origin(&workload.Endpoint{}))
	for _, flag := range t.Flags {
		if !isElsewhere || flag == "--insecure" {
			flags = append(flags, literal(flag))
		}
	}
	return flags
}

// impliedFlags have curl send the headers that gaprof adds by itself, and none of curl's own that change the app's
// work or the time: compressing a response can cost more than making it, and Accept can select another format.
func (t Target) impliedFlags(line workload.Line, cookies bool) []string {
	m := line.Script
	header := http.Header(m.Header)
	implied := loadgen.ImpliedHeader(m.Method, t.origin(line.Endpoint), header, cookies || header["Cookie"] != nil)
	var flags []string
	if implied["Accept-Encoding"] != nil || header["Accept-Encoding"] != nil {
		flags = append(flags, "--compressed")
	}
	for _, name := range slices.Sorted(maps.Keys(implied)) {
		flags = append(flags, "-H", parse(name+": "+implied.Get(name), line.Variables).quoted())
	}
	if header["Accept"] == nil {
		flags = append(flags, "-H", "Accept:")
	}
	if header["Expect"] == nil && len(m.Body) > expectFrom {
		flags = append(flags, "-H", "Expect:")
	}
	return flags
}

// request returns the flags for a line's method, headers and body, and the pipe that feeds the body if one must.
func request(line workload.Line) (feed string, flags []string) {
	m := line.Script
	// After a redirect curl repeats the method of -X, and would so delete or change whatever it is sent to.
	if line.Endpoint.Follow && slices.Contains([]string{"GET", "HEAD", "POST"}, m.Method) {
		flags = append(flags, "-L")
		if m.Method == "POST" && m.Body == nil {
			m.Body = []byte{}
		}
	}
	if m.Method == "HEAD" {
		flags = append(flags, "-I")
	} else if (m.Method != "GET" || m.Body != nil) && (m.Method != "POST" || m.Body == nil) {
		flags = append(flags, "-X", literal(m.Method))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Header)) {
		if loadgen.IsSuppressed(name, m.Header) {
			continue
		}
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
	if body.has(unprintable) || len(m.Body) > maxArgument || len(line.Shown.Body) > maxArgument {
		return body.printf() + " | ", append(flags, "--data-binary @-")
	}
	return "", append(flags, "--data-raw", body.quoted())
}

// capture has a command set the variables that its response holds.
func capture(command string, captures []workload.Capture) string {
	needsHeader := slices.ContainsFunc(captures, func(c workload.Capture) bool { return c.Rule.Header != "" || c.Rule.Cookie != "" })
	if len(captures) == 1 && !needsHeader {
		return fmt.Sprintf("%s=$(%s | %s)", captures[0].Variable, command, filter(captures[0]))
	}
	if len(captures) > 0 {
		command += " -D headers.txt -o body.txt"
	}
	for _, c := range captures {
		file := "body.txt"
		if c.Rule.Header != "" || c.Rule.Cookie != "" {
			file = "headers.txt"
		}
		command += fmt.Sprintf("; %s=$(cat %s | %s)", c.Variable, file, filter(c))
	}
	return command
}

// filter returns the pipeline that finds a value: with jq, perl or, for HTML, htmlq.
// Where redirects were followed, a header is the last response's, and a cookie is the last of its name.
func filter(c workload.Capture) string {
	var stages []string
	switch rule := c.Rule; {
	case c.Filter != "":
		stages = append(stages, "jq -r "+literal(c.Filter))
	case rule.Header != "":
		stages = append(stages, first(`(?ims).*^HTTP/.*?^`+regexp.QuoteMeta(rule.Header)+`: *([^\r\n]*)`))
	case rule.Cookie != "":
		stages = append(stages, first(`(?ms).*^(?i:set-cookie): *`+regexp.QuoteMeta(rule.Cookie)+` *= *(?|"([^;\r\n]*)"(?= *[;\r\n])|([^;\r\n]*))`))
	case rule.CSS != "" && rule.Attr != "":
		stages = append(stages, "htmlq -a "+literal(rule.Attr)+" "+literal(rule.CSS))
	case rule.CSS != "":
		stages = append(stages, "htmlq -t "+literal(rule.CSS))
	}
	stages = append(stages, narrow(c)...)
	if c.Rule.Decode {
		stages = append(stages, `perl -pe 's/%([[:xdigit:]]{2})/chr hex $1/ge'`)
	}
	return cmp.Or(strings.Join(stages, " | "), "cat")
}

// narrow returns the stages that take one value from the elements or the text that a rule has selected.
func narrow(c workload.Capture) []string {
	later := func(flags string) []string {
		program := fmt.Sprintf(`chomp; while (/$ENV{P}/g) { print $1 // $& if $n++ == %d }`, c.Skip)
		return []string{fmt.Sprintf("P=%s perl %s '%s'", literal(c.Rule.Regex), flags, program)}
	}
	switch hasElements, hasPattern := c.Rule.CSS != "", c.Rule.Regex != ""; {
	case hasElements && hasPattern:
		return later("-ne")
	case hasElements:
		return []string{fmt.Sprintf("sed -n %dp", c.Skip+1)}
	case hasPattern && c.Skip > 0:
		return later("-0ne")
	case hasPattern:
		return []string{first(c.Rule.Regex)}
	}
	return nil
}

// first returns the command that prints the first match of a pattern, or its group.
func first(pattern string) string {
	return "P=" + literal(pattern) + ` perl -0ne 'print $1 // $& if /$ENV{P}/'`
}
