package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const modules = "node_modules/"

var (
	// sleeper matches the names that apps give to their wrapper of setTimeout.
	sleeper = regexp.MustCompile(`^(sleep|delay|wait|pause)(Ms|For)?$`)
	// installed matches the folder of the innermost package in a path, with its name.
	installed = regexp.MustCompile(`^.*/node_modules/((?:@[^/]+/)?[^/]+)/`)
	// drive matches the path of a file: URL on Windows.
	drive = regexp.MustCompile(`^/[A-Za-z]:`)
)

// names turns frames into methods, such as routes/orders.loadItems.
type names struct {
	// home is the folder of the package that was started, which is the app's even within node_modules.
	home    string
	frames  source.Frames
	layout  source.Layout
	methods map[frame]*traces.Method
	scripts map[string]script
	// versions has the version of each package, by its folder.
	versions map[string]string
	// files has the whole path of each of the app's methods.
	files map[*traces.Method]string
}

// Names returns a function that names the frames which the hook of `gaprof exec` reports, as the sampler would.
// It is given V8's name for a function, and the line and column of its start, counted from 1.
func Names(layout source.Layout) func(name, file string, line, column int) *traces.Method {
	n := newNames(cmp.Or(layout.Own...), source.Frames{})
	n.layout = layout
	read := func(file string) string { return strings.Join(source.Lines(file), "\n") }
	return func(name, file string, line, column int) *traces.Method {
		return n.method(frame{FunctionName: name, URL: file, LineNumber: line - 1, ColumnNumber: column - 1}, read)
	}
}

func newNames(home string, frames source.Frames) *names {
	return &names{
		home: strings.TrimSuffix(filePath(home), "/") + "/", frames: frames, methods: map[frame]*traces.Method{}, scripts: map[string]script{},
		versions: map[string]string{}, files: map[*traces.Method]string{},
	}
}

// isFamily reports whether a file's package is in the scope of an installed app, as @acme/db is for acme and for @acme/server.
func (n *names) isFamily(file string) bool {
	scope := func(file string) string {
		name, _, _ := strings.Cut(file[strings.LastIndex(file, modules)+len(modules):], "/")
		return name
	}
	return strings.Contains(n.home, modules) && scope(file) == "@"+strings.TrimPrefix(scope(n.home), "@")
}

func (n *names) isDependency(file string) bool {
	isNamed := slices.ContainsFunc(n.layout.Own, func(folder string) bool {
		return source.IsWithin(file, folder) && !strings.Contains(file[len(folder):], modules)
	})
	return strings.Contains(strings.TrimPrefix(file, n.home), modules) && !n.isFamily(file) && !isNamed
}

// packageOf returns the name and version of the package that a file belongs to, if it is below node_modules.
func (n *names) packageOf(file string, read func(file string) string) (name, version string) {
	match := installed.FindStringSubmatch(file)
	if match == nil {
		return "", ""
	}
	folder, name := match[0], match[1]
	if _, ok := n.versions[folder]; !ok {
		var manifest struct{ Version string }
		_ = json.Unmarshal([]byte(read(folder+"package.json")), &manifest) // The name is of use without a version.
		n.versions[folder] = manifest.Version
	}
	return name, n.versions[folder]
}

// method names a frame. It reads the text of a file only for the app's own functions, and only once.
func (n *names) method(f frame, read func(file string) string) *traces.Method {
	if m := n.methods[f]; m != nil {
		return m
	}
	file := filePath(f.URL)
	m := &traces.Method{File: n.relative(file), Line: max(0, f.LineNumber+1)}
	module := ""
	if m.File != "" {
		module = strings.TrimSuffix(strings.TrimPrefix(m.File, modules), path.Ext(m.File)) + "."
	}
	name := lastPart(f.FunctionName)
	isBuiltIn := !strings.Contains(file, "/") || strings.HasPrefix(file, "node:") || strings.HasPrefix(file, "wasm:")
	m.Library = isBuiltIn || n.frames.IsLibrary(module+name, m.File, n.isDependency(file))
	if m.Library {
		m.Package, m.Version = n.packageOf(file, read)
	}
	if !m.Library {
		n.files[m] = file
		if _, ok := n.scripts[file]; !ok {
			n.scripts[file] = strings.Split(read(file), "\n")
		}
		var within string
		name, within = n.scripts[file].name(name, f.LineNumber, f.ColumnNumber)
		if within != "" {
			m.Within = module + within
		}
		m.Helper, m.Looped = sleeper.MatchString(name), source.Looped(n.scripts[file], m.Line)
		name = cmp.Or(name, fmt.Sprintf("(anonymous at %d:%d)", m.Line, f.ColumnNumber+1))
	}
	m.Name = module + cmp.Or(name, "(anonymous)")
	n.methods[f] = m
	return m
}

// callLine returns the line on which one of the app's functions calls a library's, or 0.
func (n *names) callLine(caller, callee *traces.Method) int {
	return source.CallLine(n.scripts[n.files[caller]], caller.Line, callee)
}

// relative leaves out the part of a path that differs between two deployments.
func (n *names) relative(file string) string {
	if i := strings.LastIndex(file, modules); i >= 0 {
		return file[i:]
	}
	return strings.TrimPrefix(file, n.home)
}

// filePath gives a script one spelling. The profiler has file: URLs where stack traces have paths.
func filePath(script string) string {
	if u, err := url.Parse(script); err == nil && u.Scheme == "file" {
		script = u.Path
		if drive.MatchString(script) {
			script = script[1:]
		} else if u.Host != "" { // a Windows share
			script = "//" + u.Host + script
		}
	}
	return strings.ReplaceAll(script, `\`, "/")
}

// lastPart leaves out what V8 infers from an assignment, as in module.exports.list.
func lastPart(name string) string {
	if strings.HasPrefix(name, "RegExp: ") {
		return "RegExp" // the pattern may be the user's input
	}
	return name[strings.LastIndex(name, ".")+1:]
}
