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
	// launched captures the package that an argument starts: a console script, package.module:app, or an installed file.
	launched = regexp.MustCompile(`(?:^|/)(?:bin|Scripts)/(\w+)[\w.-]*$|^([A-Za-z_]\w*)[\w.]*:[A-Za-z_]|-packages/(\w+)`)
	// servers start apps, and are none.
	servers = strings.Fields("gunicorn uvicorn hypercorn daphne waitress granian uwsgi twistd twisted flask fastapi django quart sanic litestar aiohttp " +
		"tornado bottle cherrypy cheroot gevent pserve opentelemetry ddtrace newrelic debugpy coverage")
	// scope and block match the lines that open an indented part, with a name and without.
	scope = regexp.MustCompile(`^\s*(class|def|async\s+def)\s+(\w+)`)
	block = regexp.MustCompile(`^\s*(if|elif|else|try|except|finally|with|for|while)\b.*:\s*$`)
)

// frame is a function as py-spy gives it, by its first line.
type frame = source.SpeedscopeFrame

// namer makes methods of the frames of one app. Equal frames get the same pointer.
type namer struct {
	// dir is the app's working folder, and packages are the installed ones that its command line starts.
	dir      string
	packages []string
	frames   source.Frames
	// layout takes the place of packages, if it is known.
	layout  source.Layout
	methods map[frame]*traces.Method
	// sites has the distributions in each folder of installed packages.
	sites map[string]map[string]distribution
}

// Names returns a function that names the frames which the hook of `gaprof exec` reports, as the sampler would.
// It is given a function's bare name and first line. A template has no name, and is named by its file.
func Names(layout source.Layout) func(name, file string, first int) *traces.Method {
	n := newNamer(nil, "", source.Frames{})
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

func newNamer(command []string, dir string, frames source.Frames) *namer {
	n := &namer{dir: filepath.ToSlash(dir), frames: frames, methods: map[frame]*traces.Method{}, sites: map[string]map[string]distribution{}}
	for i := 1; i < len(command); i++ {
		var name string
		if command[i-1] == "-m" {
			name, _, _ = strings.Cut(command[i], ".")
		} else if match := launched.FindStringSubmatch(filepath.ToSlash(command[i])); match != nil {
			name = strings.Join(match[1:], "")
		}
		if name != "" && !slices.Contains(servers, name) {
			n.packages = append(n.packages, name)
		}
	}
	return n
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
			if m.Name = module + outer + "." + f.Name; isFunction {
				m.Within = module + outer
			}
		}
	} else if !guess && path.Ext(file) != "" {
		m.Name, m.Line = short, 1 // This is a template.
	}
	m.Library = n.frames.IsLibrary(m.Name, file, guess)
	if m.Library && installed.MatchString(file) {
		site := strings.TrimSuffix(file, short)
		if n.sites[site] == nil {
			n.sites[site] = distributions(site)
		}
		d := n.sites[site][topPackage(short)]
		m.Package, m.Version = cmp.Or(d.name, topPackage(short)), d.version
	}
	n.methods[f] = m
	return m
}

// locate returns a file's path as its module is named, and guesses whether it is a library's.
func (n *namer) locate(file string) (short string, isLibrary bool) {
	if match := installed.FindStringSubmatch(file); match != nil {
		if len(n.layout.Own) > 0 {
			return match[1], !source.IsWithin(file, n.layout.Own[1:]...)
		}
		top := topPackage(match[1])
		// By custom, an app's plug-ins start with its name.
		return match[1], !slices.ContainsFunc(n.packages, func(name string) bool { return strings.HasPrefix(top+"_", name+"_") })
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
