package curl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

// A failed ${NAME:?} ends a script, and in a terminal the whole pasted line, so nothing is sent with an empty token.
const (
	unsetMessage = ":?must be set}"
	sessionGuard = `jar=$(ls cookies.txt); : "${jar:?log in first}"`
)

var guarded = regexp.MustCompile(`^ "\$\{(\w+)` + regexp.QuoteMeta(unsetMessage) + `"`)

// guards returns the commands that stop a line unless it has what it needs from outside.
func (t Target) guards(lines []workload.Line, cookies bool) (commands []string) {
	var checks strings.Builder
	for _, name := range t.outside(lines) {
		checks.WriteString(` "${` + name + unsetMessage + `"`)
	}
	if checks.Len() > 0 {
		commands = append(commands, ":"+checks.String())
	}
	if cookies && t.HasSession {
		commands = append(commands, sessionGuard)
	}
	return commands
}

// outside returns the variables that lines use before any of them has set one.
func (t Target) outside(lines []workload.Line) (names []string) {
	known := map[string]bool{"$": true}
	use := func(reference string) {
		name, _, _ := strings.Cut(reference, "#")
		if !known[name] && !isUnique(name) {
			names, known[name] = append(names, name), true
		}
	}
	for _, match := range reference.FindAllStringSubmatch(t.URL, -1) {
		use(match[1])
	}
	for _, line := range lines {
		for name := range line.Runs {
			known[name] = true
		}
		for _, name := range line.Variables {
			use(name)
		}
		for _, c := range line.Captures {
			known[c.Variable] = true
		}
	}
	return names
}

// Needs returns the variables that must be set for one of these lines, each once.
func Needs(lines ...string) (names []string) {
	for _, line := range lines {
		rest := strings.TrimPrefix(line, ":")
		for match := guarded.FindStringSubmatch(rest); match != nil; match = guarded.FindStringSubmatch(rest) {
			if !slices.Contains(names, match[1]) {
				names = append(names, match[1])
			}
			rest = rest[len(match[0]):]
		}
	}
	return names
}

// Sets reports whether a line sets a variable from a response, as a login's does with its token.
func Sets(line, name string) bool {
	return strings.HasPrefix(line, name+"=$(") || strings.Contains(line, "; "+name+"=$(")
}

// isUnique reports whether a variable is a random suffix, which a line makes itself.
func isUnique(name string) bool {
	return strings.TrimRight(name, "_0123456789") == workload.UniqueVariable
}
