package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Package is a package of the app.
type Package struct {
	// Path is the import path, or "main".
	Path string
	// Dir holds the package's files, and Label stands for Dir in traces.
	Dir, Label string
	Files      []File
}

const (
	entryProbe = "_gaprof_n := _gaprof_begin(&_gaprof_methods[%d]); if _gaprof_n != nil { defer _gaprof_exit(_gaprof_n) };"
	loopProbe  = "_gaprof_loop(_gaprof_n);"
)

// probes declares what the probes use, in syntax that every language version
// accepts. _gaprof_begin and _gaprof_loop are inlined, so that an untraced call
// costs a load and two branches. A loop counts straight into its node, where a
// snapshot of a running request finds it.
const probes = `package %s

import _ "unsafe"

type _gaprof_method struct {
	name, file   string
	line, within int32
	recursive    bool
	helper       bool
	id           int32
}

//go:linkname _gaprof_active runtime.gaprof_Active
var _gaprof_active int32

//go:linkname _gaprof_enter runtime.gaprof_Enter
func _gaprof_enter(*_gaprof_method) *int64

//go:linkname _gaprof_exit runtime.gaprof_Exit
func _gaprof_exit(*int64)

func _gaprof_begin(m *_gaprof_method) *int64 {
	if _gaprof_active == 0 {
		return nil
	}
	return _gaprof_enter(m)
}

//go:norace
func _gaprof_loop(loops *int64) {
	if loops != nil {
		*loops++
	}
}

var _gaprof_methods = [...]_gaprof_method{
%s}
`

// unsafePragmas mark functions that may run where the stack cannot grow or the runtime cannot be called.
var unsafePragmas = []string{"//go:nosplit", "//go:norace", "//go:systemstack", "//go:cgo_unsafe_args", "//go:uintptrkeepalive"}

// freeCalls look like calls, but compile to a few instructions.
var freeCalls = strings.Fields(`len cap min max real imag complex bool byte rune uintptr float32 float64
	int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64`)

// Instrument adds a probe to every function of pkg that has a call, a loop or a
// channel operation, and to each of its loops.
func Instrument(pkg Package) (Result, error) {
	var sources []*source
	for _, file := range pkg.Files {
		if strings.HasPrefix(filepath.Base(file.Path), "_cgo_") {
			continue
		}
		s, err := parse(file)
		if err != nil {
			return Result{}, err
		}
		sources = append(sources, s)
	}
	in := instrumenter{pkg: pkg, calls: newCallGraph(sources), globals: function{name: symbolPrefix(pkg.Path) + ".init"}}
	for _, in.file = range sources {
		for _, decl := range in.file.syntax.Decls {
			in.declaration(decl)
		}
	}
	if in.count == 0 {
		return Result{}, nil
	}
	table := fmt.Appendf(nil, probes, sources[0].syntax.Name.Name, in.table.String())
	return Result{Changed: changed(sources), Added: []File{{Path: "gaprof_methods.go", Text: table}}}, nil
}

type instrumenter struct {
	pkg   Package
	calls *callGraph
	file  *source
	// globals stands for the function that initialises the package's variables.
	globals function
	inits   int
	table   strings.Builder
	count   int
}

// function is a declared function or a closure.
type function struct {
	name string
	// outermost names the function that holds this one, or this one itself.
	outermost string
	closure   bool
	recursive bool
	helper    bool
	closures  int
}

// nextClosure names closures as the compiler does: F.func1, F.func2, and F.func1.1 inside the first.
func (f *function) nextClosure() *function {
	f.closures++
	format := "%s.func%d"
	if f.closure {
		format = "%s.%d"
	}
	inner := &function{name: fmt.Sprintf(format, f.name, f.closures), outermost: f.outermost, closure: true, recursive: f.recursive}
	if inner.outermost == "" {
		inner.outermost = inner.name
	}
	return inner
}

func (in *instrumenter) declaration(decl ast.Decl) {
	fn, ok := decl.(*ast.FuncDecl)
	if !ok {
		in.walk(decl, &in.globals)
		return
	}
	name := declaredName(fn)
	if name == "init" {
		name = fmt.Sprintf("init.%d", in.inits)
		in.inits++
	}
	if fn.Body == nil || fn.Name.Name == "_" || hasUnsafePragma(fn) {
		return
	}
	name = symbolPrefix(in.pkg.Path) + "." + name
	in.body(fn.Pos(), fn.Body, &function{name: name, outermost: name, recursive: in.calls.onCycle(fn.Name.Name), helper: in.calls.isHelper(fn)})
}

func (in *instrumenter) body(keyword token.Pos, body *ast.BlockStmt, f *function) {
	if !in.walk(body, f) {
		return
	}
	within := 0
	if f.outermost != f.name {
		within = len(f.outermost)
	}
	position := in.file.lines.Position(keyword)
	fmt.Fprintf(&in.table, "\t{%q, %q, %d, %d, %t, %t, 0},\n", f.name, in.label(position.Filename), position.Line, within, f.recursive, f.helper)
	in.file.insert(body.Lbrace+1, fmt.Sprintf(entryProbe, in.count))
	in.count++
}

// walk instruments the loops and closures under root, and reports whether f itself does work there.
func (in *instrumenter) walk(root ast.Node, f *function) (works bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			in.body(node.Pos(), node.Body, f.nextClosure())
			return false
		case *ast.ForStmt:
			in.file.insert(node.Body.Lbrace+1, loopProbe)
			works = true
		case *ast.RangeStmt:
			in.file.insert(node.Body.Lbrace+1, loopProbe)
			works = true
		case *ast.CallExpr:
			name, ok := node.Fun.(*ast.Ident)
			works = works || !ok || !slices.Contains(freeCalls, name.Name) || in.calls.declares(name.Name)
		case *ast.UnaryExpr:
			works = works || node.Op == token.ARROW
		case *ast.BranchStmt:
			works = works || node.Tok == token.GOTO
		case *ast.SendStmt, *ast.SelectStmt:
			works = true
		}
		return true
	})
	return works
}

// label returns the name of a file in traces, which never shows where the package was built.
func (in *instrumenter) label(file string) string {
	relative, err := filepath.Rel(in.pkg.Dir, file)
	if err != nil || !filepath.IsLocal(relative) {
		relative = filepath.Base(file)
	}
	return path.Join(in.pkg.Label, filepath.ToSlash(relative))
}

func hasUnsafePragma(fn *ast.FuncDecl) bool {
	return fn.Doc != nil && slices.ContainsFunc(fn.Doc.List, func(c *ast.Comment) bool {
		return slices.Contains(unsafePragmas, strings.TrimSpace(c.Text))
	})
}
