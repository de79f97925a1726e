package agent

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBuildErrorsSayTheRemedy(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":  "module example.test/broken\n\ngo 1.24\n",
		"main.go": "package main\n\nfunc main() { println(missing) }\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, opts := range map[string]BuildOptions{
		"main.go:3:23: undefined: missing": {},
		"plain go build":                   {Args: []string{"./absent"}},
		"give its main package":            {Args: []string{"errors"}},
		"needs -toolexec for itself":       {Args: []string{"-toolexec=time"}},
		"-o needs a value":                 {Args: []string{"-o"}},
		"put the flags first":              {Args: []string{".", "-o", "app"}},
		"--include fmt matches no package": {Include: []string{"fmt"}},
	} {
		var stderr bytes.Buffer
		opts.Dir, opts.Stderr = dir, &stderr
		if err := Build(t.Context(), opts); err == nil || !strings.Contains(stderr.String()+err.Error(), want) {
			t.Errorf("want %q, got %v after %q", want, err, &stderr)
		}
	}
	t.Setenv("PATH", dir)
	if err := Build(t.Context(), BuildOptions{Dir: dir}); err == nil || !strings.Contains(err.Error(), "not on PATH") {
		t.Errorf("without go: %v", err)
	}
}

func TestParseArgs(t *testing.T) {
	got, err := parseArgs([]string{"-C", "sub", "-ldflags", "-s -w", "--tags=a,b", "-race", "-mod", "vendor", "-o", "x", "./cmd", "./other"})
	if err != nil || got.workDir("top") != filepath.Join("top", "sub") ||
		!slices.Equal(got.flags, []string{"-ldflags", "-s -w", "--tags=a,b", "-race", "-mod", "vendor", "-o", "x"}) ||
		!slices.Equal(got.listFlags, []string{"--tags=a,b", "-race", "-mod", "vendor"}) ||
		!slices.Equal(got.packages, []string{"./cmd", "./other"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// sampleBuild is an app of so many lines on a framework, with a library that it uses and one that the framework uses.
func sampleBuild(t *testing.T, lines int) (packages []*listedPackage, dir string) {
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), bytes.Repeat([]byte("\n"), lines), 0o600); err != nil {
		t.Fatal(err)
	}
	app, frame := &listedModule{Path: "app", Dir: dir, Main: true}, &listedModule{Path: "x/frame", Version: "v1.2.0"}
	return []*listedPackage{
		{ImportPath: "app", Dir: dir, Module: app, GoFiles: []string{"main.go"}, Imports: []string{"app/store", "x/frame", "x/uuid"}},
		{ImportPath: "app/store", Dir: filepath.Join(dir, "store"), Module: app},
		{ImportPath: "x/frame", Module: frame},
		{ImportPath: "x/frame/api", Module: frame, Imports: []string{"net/http", "x/oauth"}},
		{ImportPath: "x/oauth", Module: &listedModule{Path: "x/oauth", Version: "v1.0.0"}, Imports: []string{"net/http"}},
		{ImportPath: "x/uuid", Module: &listedModule{Path: "x/uuid", Version: "v1.0.0"}},
	}, dir
}

func planOf(t *testing.T, packages []*listedPackage, dir string, opts BuildOptions) *plan {
	t.Helper()
	selected, err := selectPackages(packages, dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	p, err := newPlan(packages, selected, "/cache")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSelectionAndCacheKey(t *testing.T) {
	keys := map[string]string{}
	for _, c := range []struct {
		lines int
		opts  BuildOptions
		want  string
	}{
		{thinLines, BuildOptions{}, "app app/store"},
		{20, BuildOptions{}, "app app/store x/frame x/frame/api"},
		{20, BuildOptions{Exclude: []string{"x/frame/..."}}, "app app/store"},
		{thinLines, BuildOptions{Include: []string{"x/..."}, Exclude: []string{"x/frame...", "x/oauth"}}, "app app/store x/uuid"},
		{thinLines, BuildOptions{Exclude: []string{"./store/..."}}, "app"},
	} {
		packages, dir := sampleBuild(t, c.lines)
		p := planOf(t, packages, dir, c.opts)
		if got := strings.Join(slices.Sorted(maps.Keys(p.Packages)), " "); got != c.want {
			t.Errorf("%d lines with %+v select %s, want %s", c.lines, c.opts, got, c.want)
		}
		if other, ok := keys[p.Key]; ok && other != c.want {
			t.Errorf("%q and %q share a key", other, c.want)
		}
		keys[p.Key] = c.want
	}
	if ordinary := planOf(t, nil, "", BuildOptions{}).Key; len(keys) != 4 || keys[ordinary] != "app app/store" {
		t.Errorf("apps that trace only themselves must have the key %s: %v", ordinary, keys)
	}
}

func TestOneDirectoryAsMainModuleAndAsDependency(t *testing.T) {
	dependency := &listedPackage{ImportPath: "lib/db", Dir: "/src/lib/db", Module: &listedModule{Path: "lib", Version: "v0.1.0", Replace: &listedModule{}}}
	main := &listedPackage{ImportPath: "lib/db", Dir: "/src/lib/db", Module: &listedModule{Path: "lib", Dir: "/src/lib", Main: true}}
	own := planOf(t, []*listedPackage{main}, "", BuildOptions{})
	ignored := planOf(t, []*listedPackage{dependency}, "", BuildOptions{})
	included := planOf(t, []*listedPackage{dependency}, "", BuildOptions{Include: []string{"lib/..."}})
	if own.Key == ignored.Key || own.Key == included.Key || ignored.Key == included.Key {
		t.Errorf("keys %s, %s and %s must differ", own.Key, ignored.Key, included.Key)
	}
	if a, b := own.Packages["lib/db"].Label, included.Packages["lib/db"].Label; a != "db" || b != "lib@v0.1.0/db" {
		t.Errorf("labels are %q and %q", a, b)
	}
}

// A file missing from the list would let the build cache serve stale objects.
func TestEverySourceIsEmbedded(t *testing.T) {
	names, err := filepath.Glob("*/*.go")
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		_, err := fs.Stat(embedded, filepath.ToSlash(name))
		if want := !strings.HasSuffix(name, "_test.go") && filepath.Base(name) != "host.go" && filepath.Base(name) != "diagnose.go"; want != (err == nil) {
			t.Errorf("%s: embedded must be %t", name, want)
		}
	}
}
