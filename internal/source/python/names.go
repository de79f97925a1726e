package python

import (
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
	methods  map[frame]*traces.Method
}

func newNamer(command []string, dir string, frames source.Frames) *namer {
	n := &namer{dir: filepath.ToSlash(dir), frames: frames, methods: map[frame]*traces.Method{}}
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
	}
	m.Library = n.frames.IsLibrary(m.Name, file, guess)
	n.methods[f] = m
	return m
}

// locate returns a file's path as its module is named, and guesses whether it is a library's.
func (n *namer) locate(file string) (short string, isLibrary bool) {
	if match := installed.FindStringSubmatch(file); match != nil {
		top := strings.TrimSuffix(strings.Split(match[1], "/")[0], ".py")
		// By custom, an app's plug-ins start with its name.
		return match[1], !slices.ContainsFunc(n.packages, func(name string) bool { return strings.HasPrefix(top+"_", name+"_") })
	}
	if match := standard.FindStringSubmatch(file); match != nil {
		return match[1], true
	}
	if below, ok := strings.CutPrefix(file, n.dir+"/"); ok {
		return below, false
	}
	// The folders of a package have an __init__.py each.
	root := path.Dir(file)
	for root != path.Dir(root) && exists(root+"/__init__.py") {
		root = path.Dir(root)
	}
	return strings.TrimPrefix(file, root+"/"), strings.HasPrefix(file, "<")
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
