package pprof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"golang.org/x/mod/module"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

var (
	// standard matches the functions of the standard library. A module's path need not have a dot, so the roots are listed.
	standard = regexp.MustCompile(`^(archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|encoding|errors|expvar|flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|plugin|reflect|regexp|runtime|simd|slices|sort|strconv|strings|structs|sync|syscall|testing|text|time|unicode|unique|unsafe|uuid|vendor|weak)(/|\.[^/]*$|\.[^/]*\[)|^[^.]*$|^type:`)
	closure  = regexp.MustCompile(`(\.(func|gowrap|deferwrap)\d+|-range\d+|-fm)([.-].*)?$`)
	// versioned matches the folder of a module in the module cache, with or without -trimpath.
	versioned = regexp.MustCompile(`^.*?@v\d[^/]*/`)
)

// thinShare is the part of the served samples below which the main module is taken to only start a framework.
const thinShare = 10

// code tells the app's functions from its libraries'.
type code struct {
	frames source.Frames
	// main is the file of main.main, and started the folder of the dependency that it is blocked in, if any.
	main, started string
	// modules has the folders in the module cache that are the app's.
	modules []string
	// isSettled says that enough has been seen to tell whether the main module is thin.
	isSettled bool
	methods   map[string]*traces.Method
}

func newCode(goroutines *profile.Profile, frames source.Frames) *code {
	c := &code{frames: frames, methods: map[string]*traces.Method{}}
	for _, s := range goroutines.Sample {
		stack := stackOf(s)
		at := slices.IndexFunc(stack, func(f *profile.Function) bool { return f.Name == "main.main" })
		if at < 0 {
			continue
		}
		c.main = stack[at].Filename
		c.modules = []string{versioned.FindString(c.main)} // built by `go install`, it lies in the cache itself
		for _, f := range slices.Backward(stack[:at]) {
			if module := versioned.FindString(f.Filename); c.started == "" && module != c.modules[0] {
				c.started = module
			}
		}
	}
	return c
}

func (c *code) method(f *profile.Function) *traces.Method {
	m := c.methods[f.Name]
	if m == nil {
		module := versioned.FindString(f.Filename)
		isOthers := standard.MatchString(f.Name) || strings.Contains(f.Filename, "/vendor/") || (module != "" && !slices.Contains(c.modules, module))
		m = &traces.Method{Name: f.Name, File: c.file(f.Filename), Line: int(f.StartLine), Library: c.frames.IsLibrary(f.Name, f.Filename, isOthers)}
		if outer := closure.ReplaceAllString(f.Name, ""); outer != f.Name {
			m.Within = outer
		}
		if m.Library && module != "" {
			m.Package, m.Version = library(module)
		}
		if !m.Library && path.Ext(f.Filename) == ".go" {
			m.Looped = source.Looped(source.Lines(f.Filename), m.Line)
		}
		c.methods[f.Name] = m
	}
	return m
}

// library returns the path and the version of a module, from its folder in the module cache.
func library(folder string) (name, version string) {
	if _, cached, ok := strings.Cut(folder, "/pkg/mod/"); ok {
		folder = cached
	}
	name, version, _ = strings.Cut(strings.TrimSuffix(folder, "/"), "@")
	if unescaped, err := module.UnescapePath(name); err == nil {
		name = unescaped
	}
	return name, version
}

// file leaves out the folders of the machine that built the app.
func (c *code) file(name string) string {
	if _, cached, ok := strings.Cut(name, "/pkg/mod/"); ok {
		return cached
	}
	for dir := path.Dir(c.main); len(dir) > 1; dir = path.Dir(dir) {
		if relative, ok := strings.CutPrefix(name, dir+"/"); ok {
			return relative
		}
	}
	return name
}

func has(stack []*profile.Function, prefix string) bool {
	return slices.ContainsFunc(stack, func(f *profile.Function) bool { return strings.HasPrefix(f.Name, prefix) })
}

func (c *code) isApps(stack []*profile.Function) bool {
	return slices.ContainsFunc(stack, func(f *profile.Function) bool { return !c.method(f).Library })
}

// sum makes a trace of the samples, but for the profiler's own, and for waits outside the app's code such as those of idle connections.
func (c *code) sum(samples []sample) *traces.Trace {
	samples = slices.DeleteFunc(samples, func(s sample) bool { return has(s.stack, "net/http/pprof.") || has(s.stack, "runtime/pprof.") })
	c.adoptFramework(samples)
	var sum traces.Stacks
	for _, s := range c.joinHandoffs(samples) {
		if s.waiting && !c.isApps(s.stack) {
			continue
		}
		var stack []*traces.Method
		inDriver := false
		for _, f := range slices.Backward(s.stack) {
			// What database/sql calls is a driver, even if the app has its own.
			if m := c.method(f); m.Library || !inDriver {
				stack = append(stack, m)
			}
			inDriver = inDriver || strings.HasPrefix(f.Name, "database/sql.")
		}
		sum.Add(stack, s.time, s.waiting)
	}
	return sum.Trace()
}

// adoptFramework makes the dependency that main has started part of the app, if requests are served with next to none of the main module.
func (c *code) adoptFramework(samples []sample) {
	var served, own int64
	for _, s := range samples {
		if !s.waiting && isServed(s) {
			served += s.time.Milliseconds()
			if c.isApps(s.stack) {
				own += s.time.Milliseconds()
			}
		}
	}
	if c.isSettled || served < 100 {
		return
	}
	c.isSettled = true
	if thinShare*own < served && c.started != "" {
		c.modules = append(c.modules, c.started)
		clear(c.methods)
	}
}
