package agent

import (
	"bytes"
	"fmt"
	"go/build"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// thinLines is the size below which an app is taken for a wrapper that only
// configures and starts a framework. It leaves room for a few hooks, but not for handlers and their storage.
const thinLines = 150

// listedPackage is a package outside the standard library, as go list describes it.
type listedPackage struct {
	ImportPath, Dir            string
	Standard                   bool
	Module                     *listedModule
	Imports, GoFiles, CgoFiles []string
}

type listedModule struct {
	Path, Version, Dir string
	Main               bool
	Replace            *listedModule
}

// own reports whether p belongs to a main module, or to none.
func (p *listedPackage) own() bool { return p.Module == nil || p.Module.Main }

// label returns the name of p's directory in traces.
func (p *listedPackage) label() string {
	switch {
	case p.Module == nil:
		return ""
	case p.Module.Main:
		relative, err := filepath.Rel(p.Module.Dir, p.Dir)
		if err != nil || !filepath.IsLocal(relative) {
			return ""
		}
		return filepath.ToSlash(relative)
	}
	return path.Join(p.Module.Path+"@"+p.Module.Version, strings.TrimPrefix(p.ImportPath, p.Module.Path))
}

// selectPackages returns the import paths of the packages to instrument.
func selectPackages(packages []*listedPackage, dir string, opts BuildOptions) (map[string]bool, error) {
	selected := map[string]bool{}
	frameworks := frameworksOf(packages)
	for _, p := range packages {
		selected[p.ImportPath] = p.own() || frameworks[p.Module.Path]
	}
	for _, rule := range []struct {
		flag     string
		patterns []string
		selects  bool
	}{{"--include", opts.Include, true}, {"--exclude", opts.Exclude, false}} {
		for _, pattern := range rule.patterns {
			matches := matching(packages, pattern, dir)
			if len(matches) == 0 {
				return nil, fmt.Errorf("%s %s matches no package of this build outside the standard library; go list -deps shows them", rule.flag, pattern)
			}
			for _, p := range matches {
				selected[p.ImportPath] = rule.selects
			}
		}
	}
	maps.DeleteFunc(frameworks, func(module string, _ bool) bool {
		return !slices.ContainsFunc(packages, func(p *listedPackage) bool {
			return selected[p.ImportPath] && !p.own() && p.Module.Path == module
		})
	})
	if len(frameworks) > 0 && opts.Stderr != nil {
		fmt.Fprintf(opts.Stderr, "gaprof: the app has little code of its own, so these are traced too: %s\n",
			strings.Join(slices.Sorted(maps.Keys(frameworks)), ", "))
	}
	return selected, nil
}

// frameworksOf returns the modules that do the work of a thin app: those that it
// imports directly and that use net/http. Other apps have none.
func frameworksOf(packages []*listedPackage) map[string]bool {
	imported, servesHTTP := map[string]bool{}, map[string]bool{}
	lines := 0
	for _, p := range packages {
		if !p.own() {
			servesHTTP[p.Module.Path] = servesHTTP[p.Module.Path] || slices.Contains(p.Imports, "net/http")
			continue
		}
		lines += p.lines()
		if lines >= thinLines {
			return nil
		}
		for _, importPath := range p.Imports {
			imported[importPath] = true
		}
	}
	frameworks := map[string]bool{}
	for _, p := range packages {
		if !p.own() && imported[p.ImportPath] && servesHTTP[p.Module.Path] {
			frameworks[p.Module.Path] = true
		}
	}
	return frameworks
}

func (p *listedPackage) lines() (count int) {
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		// A file that cannot be read is for the compiler to report, or exists only in an overlay.
		if text, err := os.ReadFile(filepath.Join(p.Dir, name)); err == nil {
			count += bytes.Count(text, []byte("\n"))
		}
	}
	return count
}

// matching returns the packages that a pattern names, by the rules of go help packages.
func matching(packages []*listedPackage, pattern, dir string) []*listedPackage {
	local := build.IsLocalImport(pattern)
	if local {
		if absolute, err := filepath.Abs(filepath.Join(dir, pattern)); err == nil {
			pattern = filepath.ToSlash(absolute)
		}
	}
	expr := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))
	if parent, ok := strings.CutSuffix(expr, `/\.\.\.`); ok {
		expr = parent + `(/.*)?`
	}
	matcher := regexp.MustCompile("^" + strings.ReplaceAll(expr, `\.\.\.`, ".*") + "$")
	return slices.DeleteFunc(slices.Clone(packages), func(p *listedPackage) bool {
		if local {
			return !p.own() && strings.Contains(filepath.ToSlash(p.Dir), "/vendor/") || !matcher.MatchString(filepath.ToSlash(p.Dir))
		}
		return !matcher.MatchString(p.ImportPath)
	})
}
