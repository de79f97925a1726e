package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/version"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/sites"
)

// Package is a package of the app.
type Package struct {
	// Path is the import path, or "main".
	Path string
	// Dir holds the package's files, and Label stands for Dir in traces.
	Dir, Label string
	Files      []File
	// Lang is the compiler's -lang flag, such as go1.22, or empty if it has none.
	Lang string
}

// hasGenerics reports whether the package may use what the probes of values need.
func (p Package) hasGenerics() bool { return p.Lang == "" || version.Compare(p.Lang, "go1.18") >= 0 }

// unsafePragmas mark functions that may run where the stack cannot grow or the runtime cannot be called.
var unsafePragmas = []string{"//go:nosplit", "//go:norace", "//go:systemstack", "//go:cgo_unsafe_args", "//go:uintptrkeepalive"}

// freeCalls look like calls, but compile to a few instructions.
var freeCalls = strings.Fields(`len cap min max real imag complex bool byte rune uintptr float32 float64
	int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64`)

// Instrument adds a probe to every function of pkg that has a call, a loop or a
// channel operation, and to each of its loops and branches.
func Instrument(pkg Package) (Result, error) {
	sources, err := parseAll(slices.DeleteFunc(slices.Clone(pkg.Files), func(f File) bool { return strings.HasPrefix(filepath.Base(f.Path), "_cgo_") }))
	if err != nil {
		return Result{}, err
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
	table := fmt.Appendf(nil, support, sources[0].syntax.Name.Name, in.table.String())
	if pkg.hasGenerics() {
		table = append(table, valueSupport...)
	}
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
		in.closures(decl, &in.globals)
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
	in.body(fn, fn.Body, &function{name: name, outermost: name, recursive: in.calls.onCycle(fn.Name.Name), helper: in.calls.isHelper(fn)})
}

// body instruments a function, if it works, and its closures.
func (in *instrumenter) body(fn ast.Node, body *ast.BlockStmt, f *function) {
	if in.works(body) {
		in.method(fn, body, f)
	}
	in.closures(body, f)
}

func (in *instrumenter) method(fn ast.Node, body *ast.BlockStmt, f *function) {
	entry := len(in.file.edits)
	in.file.insert(body.Lbrace+1, fmt.Sprintf(entryProbe, in.count))
	in.count++
	p := prober{source: in.file, calls: in.calls, values: in.pkg.hasGenerics()}
	p.statements(body.List, &region{site: -1})
	if len(p.sites) > 0 {
		in.file.edits[entry].text += activationProbe
	}
	within := 0
	if f.outermost != f.name {
		within = len(f.outermost)
	}
	position := in.file.lines.Position(fn.Pos())
	fmt.Fprintf(&in.table, "\t{%q, %q, %d, %d, %t, %t, 0, %d, %q},\n",
		f.name, in.label(position.Filename), position.Line, within, f.recursive, f.helper, len(p.sites), sites.Format(p.sites))
}

func (in *instrumenter) closures(root ast.Node, f *function) {
	ast.Inspect(root, func(node ast.Node) bool {
		closure, ok := node.(*ast.FuncLit)
		if ok {
			in.body(closure, closure.Body, f.nextClosure())
		}
		return !ok
	})
}

// works reports whether a function has a call, a loop or a channel operation outside its closures.
func (in *instrumenter) works(body *ast.BlockStmt) (works bool) {
	ast.Inspect(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr:
			name, ok := node.Fun.(*ast.Ident)
			works = works || !ok || !slices.Contains(freeCalls, name.Name) || in.calls.declares(name.Name)
		case *ast.UnaryExpr:
			works = works || node.Op == token.ARROW
		case *ast.BranchStmt:
			works = works || node.Tok == token.GOTO
		case *ast.ForStmt, *ast.RangeStmt, *ast.SendStmt, *ast.SelectStmt:
			works = true
		}
		return !works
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
