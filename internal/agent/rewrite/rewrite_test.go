package rewrite

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// methodsOf instruments a file of package example.test/p.v2, and returns the rows of its table of methods.
func methodsOf(t *testing.T, code string) (rows []string) {
	t.Helper()
	file := File{Path: "/src/p/p.go", Text: []byte("\ufeffpackage p; " + code)}
	result, err := Instrument(Package{Path: "example.test/p.v2", Dir: "/src/p", Label: "p", Files: []File{file}})
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Added) == 0 {
		return nil
	}
	text := result.Changed[file.Path]
	if _, err := parse(File{Text: text}); err != nil {
		t.Errorf("%v in\n%s", err, text)
	}
	row := regexp.MustCompile(`\{"example.test/p%2ev2\.(.*)", "(.*)", (\d+), \d+, (\w+), \w+, 0, `)
	for _, match := range row.FindAllStringSubmatch(string(result.Added[0].Text), -1) {
		rows = append(rows, match[1]+" "+match[2]+":"+match[3]+strings.Replace(strings.Replace(match[4], "false", "", 1), "true", " recursive", 1))
	}
	slices.Sort(rows)
	return rows
}

func TestInstrument(t *testing.T) {
	for code, want := range map[string]string{
		"func f(s string) int { return int(len(s)) }; func asm(); func _() { f() }": "",
		"\n//go:nosplit\nfunc f() { for {} }":                                       "",
		"func f() { g() }\nfunc g() { for {} }":                                     "f p/p.go:1, g p/p.go:2",
		"func f() { <-c }; func g() { c <- 1 }; func h() { select {} }":             "f p/p.go:1, g p/p.go:1, h p/p.go:1",
		"func min() {}; func f() { min() }":                                         "f p/p.go:1",
		"func f() any { return func() { _ = func() { g() } } }":                     "f.func1.1 p/p.go:1",
		"var v = func() { g() }; func init() {}; func init() { g() }":               "init.1 p/p.go:1, init.func1 p/p.go:1",
		"func (*T[K, V]) m() { g() }; func ((U)) n() { g() }":                       "(*T[...]).m p/p.go:1, U.n p/p.go:1",
		"func f() { x.g() }; func (T) g() { f() }; func h() { f() }":                "T.g p/p.go:1 recursive, f p/p.go:1 recursive, h p/p.go:1",
		"\n//line /elsewhere/p.y:40\nfunc f() { g() }":                              "f p/p.y:40",
	} {
		if got := strings.Join(methodsOf(t, code), ", "); got != want {
			t.Errorf("%s\n got %s\nwant %s", code, got, want)
		}
	}
}

func TestGraft(t *testing.T) {
	host := Host{Path: "net/http", name: "http", guests: []string{"guest"}, patches: []patch{{"(*T).serve", atEnd, "gaprof_Serve(nil);"}}}
	agent := map[string][]File{
		tracerGuest: {{Path: "t.go", Text: []byte("package tracer; type Trace struct{ n int }; func End(t *Trace) {}")}},
		"guest":     {{Path: "g.go", Text: []byte(`package guest; import ("net/http"; "x/tracer"); func Serve(*http.Request) { tracer.End(nil) }`)}},
	}
	result, err := host.Graft([]File{{Path: "h.go", Text: []byte("package http; func (*T) serve() int { return 1 }")}}, agent)
	if err != nil {
		t.Fatal(err)
	}
	all := string(slices.Concat(result.Changed["h.go"], result.Added[0].Text, result.Added[1].Text))
	for _, want := range []string{
		"{ gaprof_Serve(nil);return 1 }",
		"//go:linkname gaprof_End runtime.gaprof_End\nfunc gaprof_End(t *gaprof_Trace)",
		"package http; import (_ \"unsafe\"; _ \"unsafe\"); func gaprof_Serve(*Request) { gaprof_End(nil) }",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("no %q in\n%s", want, all)
		}
	}
	_, err = host.Graft([]File{{Path: "h.go", Text: []byte("package http; func (T) serve() { g() }")}}, agent)
	if err == nil || !strings.Contains(err.Error(), "has no (*T).serve") {
		t.Errorf("a missing anchor gave %v", err)
	}
}

func TestHelpersAreToldFromTheSource(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "a.go", `package a
		func nap(d time.Duration) {}
		func retry(url string, timeout time.Duration) {}
		func shared(n int) { shared(n - 1) }
		func twice(n int) { twice(n - 1) }
		func a() { shared(1); twice(1); twice(2); x.lone() }
		func b() { shared(1); twice(1); x.lone() }
		func lone() { shared(1); x.lone() }`, 0)
	if err != nil {
		t.Fatal(err)
	}
	graph := newCallGraph([]*source{{syntax: file}})
	for _, decl := range file.Decls {
		fn := decl.(*ast.FuncDecl)
		if want := fn.Name.Name == "nap" || fn.Name.Name == "shared"; graph.isHelper(fn) != want {
			t.Errorf("%s: want %t", fn.Name.Name, want)
		}
	}
}
