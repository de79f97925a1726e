package rewrite

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var realPackages = flag.String("packages", "go/printer go/constant", "the patterns of the packages that TestRealPackagesStillCompile instruments")

// TestRealPackagesStillCompile checks the types of instrumented packages, and that their code keeps its lines.
func TestRealPackagesStillCompile(t *testing.T) {
	mode := packages.NeedName | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedDeps | packages.NeedExportFile | packages.NeedModule
	loaded, err := packages.Load(&packages.Config{Mode: mode}, strings.Fields(*realPackages)...)
	if err != nil || len(loaded) == 0 {
		t.Fatalf("loaded %d packages: %v", len(loaded), err)
	}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 || len(pkg.CompiledGoFiles) == 0 {
			t.Logf("%s does not load", pkg)
			continue
		}
		own := Package{Path: pkg.PkgPath}
		if pkg.Module != nil && pkg.Module.GoVersion != "" {
			own.Lang = "go" + pkg.Module.GoVersion
		}
		for _, path := range pkg.CompiledGoFiles {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			own.Files = append(own.Files, File{path, text})
		}
		checkInstrumented(t, own, pkg.Imports)
	}
}

func checkInstrumented(t *testing.T, pkg Package, imports map[string]*packages.Package) {
	result, err := Instrument(pkg)
	if err != nil {
		t.Fatal(err)
	}
	fset := token.NewFileSet()
	read := func(path string, text []byte) *ast.File {
		syntax, err := parser.ParseFile(fset, path, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		return syntax
	}
	var files []*ast.File
	for _, file := range append(result.Added, pkg.Files...) {
		syntax := read(file.Path, file.Text)
		if text, ok := result.Changed[file.Path]; ok {
			before := selectorLines(fset, syntax)
			syntax = read(file.Path, text)
			for at := range selectorLines(fset, syntax) {
				if !before[at] {
					t.Errorf("%s: %v has moved there", file.Path, at)
				}
			}
		}
		files = append(files, syntax)
	}
	exports := importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(imports[path].ExportFile) })
	config := types.Config{Importer: exports, GoVersion: pkg.Lang, Error: func(err error) { t.Error(err) }}
	_, _ = config.Check(pkg.Path, fset, files, nil) // Error has had them all.
}

type selectorLine struct {
	name string
	line int
}

func selectorLines(fset *token.FileSet, file *ast.File) map[selectorLine]bool {
	found := map[selectorLine]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name != "watching" {
			found[selectorLine{selector.Sel.Name, fset.Position(selector.Sel.Pos()).Line}] = true
		}
	}
	return found
}
