package openapi

import (
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// In Google's style, one parameter holds a resource's whole name, such as users/1/books/2.
// Generators write that in a path in one of three ways.
var (
	// boundName is as the gRPC annotation has it: {name=users/*/books/*}.
	boundName = regexp.MustCompile(`\{[\w.]+=([\w*/-]+)\}`)
	// namePattern is the pattern of a parameter, once each [^/]+ in it is a star.
	namePattern = regexp.MustCompile(`^[\w-]+/\*(/[\w*-]+)*$`)
	// nameFormat is in the description of the response's name. It completes a path that a generator left with a star.
	nameFormat = regexp.MustCompile(`(?i)\bformat: *"?([\w-]+/)((?:[\w-]+/|\{\w+\}/)*\{\w+\})`)
)

// spellOutName returns an operation's path with a placeholder for each id in a resource's name.
func (d *description) spellOutName(op *operation, parameters []*tree.Node) string {
	path := boundName.ReplaceAllStringFunc(op.template, func(bound string) string {
		return withPlaceholders(boundName.FindStringSubmatch(bound)[1])
	})
	for _, p := range parameters {
		pattern := strings.Trim(p.Str("pattern")+d.at(p, "schema").Str("pattern"), "^$")
		pattern = strings.ReplaceAll(pattern, "[^/]+", "*")
		if location(p) == "path" && namePattern.MatchString(pattern) {
			path = strings.Replace(path, "{"+p.Str("name")+"}", withPlaceholders(pattern), 1)
		}
	}
	if !strings.HasSuffix(path, "/*") {
		return path
	}
	// A response that cannot be read only leaves the path as it is.
	root, _ := d.responseSchema(d.at(op.node, "responses", "200"))
	s, _ := d.flatten(nil, root)
	format := nameFormat.FindStringSubmatch(d.at(s.get("properties"), "name").Str("description"))
	if format == nil {
		return path
	}
	if before, after, ok := strings.Cut(path, "/"+format[1]); ok && strings.Count(after, "/") == strings.Count(format[2], "/") {
		return before + "/" + format[1] + format[2]
	}
	return path
}

// withPlaceholders turns users/*/books/* into users/{user}/books/{book}.
func withPlaceholders(pattern string) string {
	segments, noun := strings.Split(pattern, "/"), "name"
	for i, segment := range segments {
		if strings.HasPrefix(segment, "*") {
			segments[i] = "{" + noun + "}"
		} else {
			noun = draft.Identifier(draft.Noun(segment))
		}
	}
	return strings.Join(segments, "/")
}
