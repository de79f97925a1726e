package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/traces"
)

const useSource = "name the folder of the app's main package with --source"

// location is a folder, and a pattern that the go command finds the main package by from there.
type location struct{ dir, pattern string }

func locate(ctx context.Context, s *subject.Subject) (location, error) {
	where := location{s.Dir, "./..."}
	if s.Dir == "" {
		file, err := s.Agent.MainFile(ctx)
		if err != nil {
			return where, errors.New("the agent does not say where the app was built; " + useSource)
		}
		where = (location{filepath.Dir(file), "."})
		if !filepath.IsAbs(file) { // built with -trimpath
			where = location{".", path.Dir(file)}
		}
	}
	if info, err := os.Stat(where.dir); err != nil || !info.IsDir() {
		return where, fmt.Errorf("there is no folder %s here; %s", where.dir, useSource)
	}
	return where, nil
}

// loader type-checks from source. go/packages would have the compiler do that, which takes minutes
// on a cold cache. Of a package that did not run, only declarations are checked, and only the imports that those use.
type loader struct {
	ctx     context.Context
	program *ssa.Program
	// traced has the methods of each package that ran.
	traced  map[*packages.Package][]*traces.Method
	checked map[*packages.Package]*types.Package
	// sources has the packages that ran and are well typed, and faults the first fault of each other one.
	sources map[*packages.Package]source
	faults  map[*packages.Package]error
}

type source struct {
	pkg  *ssa.Package
	info *types.Info
}

// load reads the packages that ran. It fails unless it finds the method named hotspot.
func load(ctx context.Context, where location, ran run, hotspot string) (p *program, err error) {
	roots, err := packages.Load(&packages.Config{
		Context: ctx, Dir: where.dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps,
		Env: append(os.Environ(), "GOPROXY=off"), // explaining downloads nothing
	}, where.pattern)
	if err != nil {
		text, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("cannot list the packages in %s (%s); %s", where.dir, text, useSource)
	}
	l := &loader{
		ctx: ctx, program: ssa.NewProgram(token.NewFileSet(), ssa.GlobalDebug), traced: tracedPackages(roots, ran),
		checked: map[*packages.Package]*types.Package{}, sources: map[*packages.Package]source{}, faults: map[*packages.Package]error{},
	}
	for pkg := range l.traced {
		l.check(pkg)
	}
	for _, s := range l.sources {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.pkg.Build()
	}
	p = newProgram(l, ran, hotspot)
	if p.hotspot != nil {
		return p, nil
	}
	for pkg, fault := range l.faults {
		if slices.Contains(l.traced[pkg], ran.methods[hotspot]) {
			return nil, fmt.Errorf("package %s does not compile here (%w); try `go vet` in %s, and give any build tags in GOFLAGS", pkg.PkgPath, fault, where.dir)
		}
	}
	return nil, fmt.Errorf("the source in %s does not have %s at line %d, as the app does; %s, as it was built", where.dir, hotspot, ran.methods[hotspot].Line, useSource)
}

// tracedPackages finds the package of each method. Of several main packages it takes the one that has the method's file.
func tracedPackages(roots []*packages.Package, ran run) map[*packages.Package][]*traces.Method {
	byName := map[string][]*packages.Package{}
	for pkg := range packages.Postorder(roots) {
		name := pkg.PkgPath
		if pkg.Name == "main" {
			name = "main"
		}
		byName[name] = append(byName[name], pkg)
	}
	traced := map[*packages.Package][]*traces.Method{}
	for _, m := range ran.methods {
		for _, pkg := range byName[importPath(m.Name)] {
			if pkg.Name != "main" || slices.ContainsFunc(pkg.GoFiles, func(file string) bool { return strings.HasSuffix(filepath.ToSlash(file), "/"+m.File) }) {
				traced[pkg] = append(traced[pkg], m)
			}
		}
	}
	return traced
}

// importPath undoes the linker's escapes in the first part of a method's name.
func importPath(method string) string {
	last := strings.LastIndexByte(method, '/') + 1
	name, _, _ := strings.Cut(method[last:], ".")
	unescaped, _ := url.PathUnescape(method[:last] + name) // what fails is no package
	return unescaped
}

func (l *loader) check(pkg *packages.Package) *types.Package {
	if pkg.PkgPath == "unsafe" && l.checked[pkg] == nil {
		l.checked[pkg] = l.program.CreatePackage(types.Unsafe, nil, nil, true).Pkg
	}
	if l.checked[pkg] != nil {
		return l.checked[pkg]
	}
	isTraced := l.traced[pkg] != nil
	files, fault := l.parse(pkg, isTraced)
	var info *types.Info
	if isTraced {
		info = &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
			Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
			Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
		}
	}
	config := types.Config{IgnoreFuncBodies: !isTraced, Importer: importer{l, pkg}, Error: func(err error) { fault = cmp.Or(fault, err) }}
	checked, _ := config.Check(pkg.PkgPath, l.program.Fset, files, info) // Error has been told
	l.checked[pkg] = checked
	if isTraced && fault == nil {
		l.sources[pkg] = source{l.program.CreatePackage(checked, files, info, true), info}
	} else {
		l.faults[pkg] = fault
		l.program.CreatePackage(checked, nil, nil, true)
	}
	return checked
}

type importer struct {
	*loader
	from *packages.Package
}

func (i importer) Import(path string) (*types.Package, error) {
	if pkg := i.from.Imports[path]; pkg != nil && i.ctx.Err() == nil {
		return i.check(pkg), nil
	}
	return nil, errors.New("it has no Go source")
}

func (l *loader) parse(pkg *packages.Package, isTraced bool) ([]*ast.File, error) {
	files := make([]*ast.File, len(pkg.GoFiles))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range pkg.GoFiles {
		group.Go(func() (err error) {
			if files[i], err = parser.ParseFile(l.program.Fset, name, nil, parser.SkipObjectResolution); err != nil {
				files[i] = nil
			} else {
				trim(files[i], pkg, isTraced)
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(files, func(f *ast.File) bool { return f == nil }), err
}

// trim removes the imports that a file does not need, and unless it is traced the functions that no other package can see, and all bodies.
func trim(file *ast.File, pkg *packages.Package, isTraced bool) {
	file.Decls = slices.DeleteFunc(file.Decls, func(d ast.Decl) bool {
		fn, ok := d.(*ast.FuncDecl)
		if ok && !isTraced {
			fn.Body = nil
		}
		return ok && !isTraced && fn.Recv == nil && !fn.Name.IsExported()
	})
	used := map[string]bool{".": true}
	for n := range ast.Preorder(file) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok {
				used[name.Name] = true
			}
		}
	}
	isUnused := func(spec ast.Spec) bool {
		s := spec.(*ast.ImportSpec)
		if s.Name != nil {
			return !used[s.Name.Name]
		}
		path, _ := strconv.Unquote(s.Path.Value) // the parser has checked it
		return pkg.Imports[path] != nil && !used[pkg.Imports[path].Name]
	}
	file.Decls = slices.DeleteFunc(file.Decls, func(d ast.Decl) bool {
		imports, ok := d.(*ast.GenDecl)
		if ok && imports.Tok == token.IMPORT {
			imports.Specs = slices.DeleteFunc(imports.Specs, isUnused)
		}
		return ok && len(imports.Specs) == 0
	})
}
