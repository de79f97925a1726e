package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// planVariable holds the name of the plan's file, in the environment of the hook.
const planVariable = "GAPROF_BUILD_PLAN"

// plan is what Build tells the hook.
type plan struct {
	// Key is added to the compiler's version, and so to the build cache's key of every package.
	Key string
	// Packages are those to instrument, by import path.
	Packages map[string]plannedPackage
}

type plannedPackage struct {
	Dir, Label string
}

// newPlan chooses a key under which the build cache cannot serve a package that
// was compiled for another selection. Each new key recompiles the standard
// library, so the key lists only the exceptions to a fixed rule: a package in a
// directory that someone edits is instrumented as part of a main module, and a
// downloaded one is left alone. Ordinary apps have no exceptions, and share one key.
func newPlan(packages []*listedPackage, selected map[string]bool, moduleCache string) (*plan, error) {
	p := &plan{Packages: map[string]plannedPackage{}}
	var exceptions []string
	for _, pkg := range packages {
		chosen := selected[pkg.ImportPath]
		if chosen {
			p.Packages[pkg.ImportPath] = plannedPackage{Dir: pkg.Dir, Label: pkg.label()}
		}
		if editable := pkg.editable(moduleCache); chosen != editable || pkg.own() != editable {
			exceptions = append(exceptions, fmt.Sprint(pkg.ImportPath, " ", chosen, " ", pkg.label()))
		}
	}
	slices.Sort(exceptions)
	var err error
	p.Key, err = fingerprint(exceptions)
	return p, err
}

// editable reports whether p's source is outside the module cache, and no vendored copy of it.
func (p *listedPackage) editable(moduleCache string) bool {
	if p.own() {
		return !strings.HasPrefix(p.Dir, moduleCache+string(filepath.Separator))
	}
	return p.Module.Replace != nil && p.Module.Replace.Version == ""
}

// save writes the plan to a temporary file, and returns its name.
func (p *plan) save() (string, error) {
	file, err := os.CreateTemp("", "gaprof-plan-*.json")
	if err != nil {
		return "", err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(p), file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

func loadPlan() (*plan, error) {
	text, err := os.ReadFile(os.Getenv(planVariable))
	if err != nil {
		return nil, fmt.Errorf("the hook runs only under gaprof build: %w", err)
	}
	p := new(plan)
	return p, json.Unmarshal(text, p)
}
