package ruby

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

var (
	// bundled matches a gem's file anywhere, and a vendored file below the app's root.
	bundled = regexp.MustCompile(`(^|/)gems/|^vendor/`)
	// gem captures the name, the version and the rest of a gem's file. Bundler gives a gem from Git its commit for a version.
	gem = regexp.MustCompile(`^.*/gems/([^/]+?)-(\d+\.[\w.]+|[0-9a-f]{12})(?:-[^/]*)?/(.+)`)
	// vendored captures the file of a library that Debian installs outside a gem's folder.
	vendored = regexp.MustCompile(`/vendor_ruby/(?:\d[\d.]*/)?((\w[\w-]*).*)`)
	// opening matches the first line of a class, a module or a method.
	opening = regexp.MustCompile(`^\s*(?:(?:class|module)\s+(?:::)?([A-Z][\w:]*)|(class\s*<<)|(?:\w+\s+)?def\s+(\w+\.)?([^\s(;]+))`)
	// statement matches a line that opens a block, as opposed to a comment or the text of a heredoc at the margin.
	statement = regexp.MustCompile(`^\s*(?:(?:if|unless|begin|case|while|until)\b|.*(?:\bdo|\{)\s*(?:\|.*\|)?\s*(?:#.*)?$)`)
	// closing matches a line that stands level with the one that opens its method or block.
	closing = regexp.MustCompile(`^\s*(?:end|else|rescue|ensure)\b`)
	// declaration matches a call with a name that opens a block at the level of a class, such as a scope, a callback or a route.
	declaration = regexp.MustCompile(`^\s*(\w+)[ (]+(:\w+[?!]?|['"]/[^'"]{0,80}['"])?`)
)

// Names makes methods of the places in one app's files. Ruby's own labels have no class before 3.4, and differ for
// each block, so names are read from the source. Equal methods are the same pointer. It is not safe for concurrent use.
type Names struct {
	layout  source.Layout
	files   map[string][]string
	places  map[place]*traces.Method
	methods map[traces.Method]*traces.Method
}

type place struct {
	file string
	line int
}

// NewNames returns the names of an app.
func NewNames(layout source.Layout) *Names {
	return &Names{layout: layout, files: map[string][]string{}, places: map[place]*traces.Method{}, methods: map[traces.Method]*traces.Method{}}
}

// At returns the method that holds a line, such as Issue#visible?. A template is one method, named by its file.
func (n *Names) At(file string, line int) *traces.Method {
	if m := n.places[place{file, line}]; m != nil {
		return m
	}
	m := n.locate(file)
	m.Name, m.Line = m.File, 1
	if extension := path.Ext(file); extension == ".rb" || extension == ".ru" {
		if _, ok := n.files[file]; !ok {
			n.files[file] = source.Lines(file)
		}
		if name, first := enclosing(n.files[file], line); name != "" {
			m.Name, m.Line = name, first
		}
	}
	if n.methods[m] == nil {
		n.methods[m] = &m
	}
	n.places[place{file, line}] = n.methods[m]
	return n.methods[m]
}

// locate says whose a file is, by the rule of the hook in the app, and leaves out the part of its path that differs between two deployments.
func (n *Names) locate(file string) traces.Method {
	home := ""
	for _, folder := range n.layout.Own {
		if source.IsWithin(file, folder) && len(folder) > len(home) {
			home = folder
		}
	}
	below := strings.TrimPrefix(file, home+"/")
	if home != "" && !bundled.MatchString(below) {
		return traces.Method{File: below}
	}
	if match := gem.FindStringSubmatch(file); match != nil {
		return traces.Method{File: match[1] + "/" + match[3], Library: true, Package: match[1], Version: match[2]}
	}
	if match := vendored.FindStringSubmatch(file); match != nil {
		return traces.Method{File: match[1], Library: true, Package: match[2]}
	}
	isLibrary := bundled.MatchString(file) || source.IsWithin(file, n.layout.Libraries...) || !path.IsAbs(file) || path.Ext(file) == ""
	return traces.Method{File: file, Library: isLibrary}
}

// enclosing names the method around a line, and returns its first line. It goes by indentation.
// Code in a class but in no method is named after the call that holds it, as in Issue.scope(:visible).
func enclosing(lines []string, line int) (name string, first int) {
	if line < 1 || line > len(lines) {
		return "", 0
	}
	var owners []string
	method, separator, held, depth := "", "#", line, source.Indent(lines[line-1])+1
	for i, text := range slices.Backward(lines[:line]) {
		match := opening.FindStringSubmatch(text)
		isStart := match != nil || statement.MatchString(text) || (i == line-1 && !closing.MatchString(text))
		if !isStart || source.Indent(text) >= depth {
			continue
		}
		depth = source.Indent(text)
		switch {
		case match == nil && owners == nil:
			held = i + 1
		case match == nil:
		case match[1] != "":
			owners = append(owners, match[1])
		case owners != nil:
		case match[2] != "":
			separator = "."
		case method == "":
			method, first = match[4], i+1
			if strings.Contains(method, "#{") {
				method = "(generated)"
			}
			if match[3] != "" {
				separator = "."
			}
		}
	}
	slices.Reverse(owners)
	owner := cmp.Or(strings.Join(owners, "::"), "Object")
	if method != "" {
		return owner + separator + method, first
	}
	if call := declaration.FindStringSubmatch(lines[held-1]); call != nil && call[2] != "" {
		return owner + "." + call[1] + "(" + call[2] + ")", held
	}
	return strings.Join(owners, "::"), held
}
