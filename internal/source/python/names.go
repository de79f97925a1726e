package python

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

var (
	// installed and standard capture a file's path below the root of its packages.
	installed = regexp.MustCompile(`^.*/(?:site|dist)-packages/(.+)`)
	standard  = regexp.MustCompile(`^.*/(?:lib(?:64)?/python\d[\d.]*t?|Lib)/(.+)`)
	// scope and block match the lines that open an indented part, with a name and without.
	scope = regexp.MustCompile(`^\s*(class|def|async\s+def)\s+(\w+)`)
	block = regexp.MustCompile(`^\s*(if|elif|else|try|except|finally|with|for|while)\b.*:\s*$`)
)

// frame is a function as py-spy gives it, by its first line.
type frame struct {
	Name, File string
	Line       int
}

// namer makes methods of the frames of one app. Equal frames get the same pointer.
type namer struct {
	// dir is the app's working folder, and packages are the installed ones that its command line starts.
	dir      string
	packages []string
	frames   source.Frames
	// layout takes the place of packages, if it is known.
	layout  source.Layout
	methods map[frame]*traces.Method
	// files has the whole path of each method.
	files map[*traces.Method]string
	// sites has the distributions in each folder of installed packages.
	sites map[string]map[string]distribution
}

// Names returns a function that names the frames which the hook of `gaprof exec` reports, as the sampler would.
// It is given a function's bare name and first line. A template has no name, and is named by its file.
func Names(layout source.Layout) func(name, file string, first int) *traces.Method {
	n := newNamer(nil, nil, "", source.Frames{})
	n.adopt(layout)
	return func(name, file string, first int) *traces.Method {
		return n.method(frame{Name: name, File: file, Line: first})
	}
}

func (n *namer) adopt(layout source.Layout) {
	n.layout = layout
	if len(layout.Own) > 0 {
		n.dir, n.packages = layout.Own[0], nil
	}
}

func newNamer(command, environ []string, dir string, frames source.Frames) *namer {
	return &namer{
		dir: filepath.ToSlash(dir), packages: startedPackages(command, environ, dir), frames: frames,
		methods: map[frame]*traces.Method{}, files: map[*traces.Method]string{}, sites: map[string]map[string]distribution{},
	}
}

// absolute resolves a file as the app would.
func (n *namer) absolute(file string) string {
	if filepath.IsAbs(file) {
		return path.Clean(filepath.ToSlash(file))
	}
	return path.Join(n.dir, filepath.ToSlash(file))
}

func (n *namer) method(f frame) *traces.Method {
	if m := n.methods[f]; m != nil {
		return m
	}
	file := f.File
	if !strings.HasPrefix(file, "<") {
		file = n.absolute(file)
	}
	short, guess := n.locate(file)
	module := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(short, ".py"), "/__init__"), "/", ".")
	m := &traces.Method{Name: module + "." + f.Name, File: short, Line: f.Line}
	if path.Ext(file) == ".py" {
		lines := source.Lines(file)
		m.Looped = source.Looped(lines, f.Line)
		if outer, isFunction := enclosing(lines, f.Line); outer != "" {
			m.Name = module + outer + "." + f.Name
			if isFunction {
				m.Within = module + outer
			}
		}
	} else if !guess && path.Ext(file) != "" {
		m.Name, m.Line = short, 1 // This is a template.
	}
	m.Library = n.frames.IsLibrary(m.Name, file, guess)
	if m.Library && installed.MatchString(file) {
		d := n.distributionsBeside(file, short)[topPackage(short)]
		m.Package, m.Version = cmp.Or(d.name, topPackage(short)), d.version
	}
	n.methods[f], n.files[m] = m, file
	return m
}

// callLine returns the line on which one of the app's functions calls a library's, or 0.
func (n *namer) callLine(caller, callee *traces.Method) int {
	return source.CallLine(source.Lines(n.files[caller]), caller.Line, callee)
}

// distributionsBeside returns those of the folder that has an installed file, given also by its path below that folder.
func (n *namer) distributionsBeside(file, short string) map[string]distribution {
	site := strings.TrimSuffix(file, short)
	if n.sites[site] == nil {
		n.sites[site] = distributions(site)
	}
	return n.sites[site]
}

// locate returns a file's path as its module is named, and guesses whether it is a library's.
func (n *namer) locate(file string) (short string, isLibrary bool) {
	if match := installed.FindStringSubmatch(file); match != nil {
		if len(n.layout.Own) > 0 {
			return match[1], !source.IsWithin(file, n.layout.Own[1:]...)
		}
		top, all := topPackage(match[1]), n.distributionsBeside(file, match[1])
		// The app is all that was installed with a started package. By custom, its plug-ins start with that name.
		isApps := func(name string) bool {
			return strings.HasPrefix(top+"_", name+"_") || (all[name].name != "" && all[name] == all[top])
		}
		return match[1], !slices.ContainsFunc(n.packages, isApps)
	}
	if match := standard.FindStringSubmatch(file); match != nil {
		return match[1], true
	}
	if below, ok := strings.CutPrefix(file, n.dir+"/"); ok {
		return below, false
	}
	// A console script such as bin/gunicorn only starts the app.
	isScript := path.Ext(file) == ""
	// The folders of a package have an __init__.py each.
	root := path.Dir(file)
	for root != path.Dir(root) && exists(root+"/__init__.py") {
		root = path.Dir(root)
	}
	return strings.TrimPrefix(file, root+"/"), strings.HasPrefix(file, "<") || isScript
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// enclosing reads from a source file the classes and functions around a line, as ".Class.method", and whether
// the nearest is a function. py-spy gives bare names, by which the `get` of every view would be one method.
func enclosing(lines []string, line int) (outer string, isFunction bool) {
	if line < 1 || line > len(lines) {
		return "", false
	}
	depth := source.Indent(lines[line-1])
	for _, above := range slices.Backward(lines[:line-1]) {
		match := scope.FindStringSubmatch(above)
		switch {
		case source.Indent(above) >= depth:
		case match != nil:
			isFunction = isFunction || (outer == "" && match[1] != "class")
			outer, depth = "."+match[2]+outer, source.Indent(above)
		case block.MatchString(above):
			depth = source.Indent(above)
		}
	}
	return outer, isFunction
}
