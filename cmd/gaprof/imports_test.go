package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// TestImportRules holds the packages to the table in docs/architecture.md.
func TestImportRules(t *testing.T) {
	const module = "github.com/gaprof/gaprof/"
	never := map[string]string{
		"workload": "^(ga|loadgen|ica|mining|internal/)", "traces": ".", "ica": ".",
		"ga": "^(loadgen|mining|internal/)", "loadgen": "^(ga|mining|internal/)", "mining": "^(loadgen|ga|internal/)",
		"internal/importer": "campaign", "internal/source/agent": "^(ga|mining)$", "internal/measure": "^ga$|store",
		"internal/confirm": "engine|store", "internal/result": "^internal/", "internal/store": "engine",
		"internal/engine": "report", "internal/study": "report", "internal/check": "report",
	}
	listed, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Deps \" \"}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			if dependency, isOurs := strings.CutPrefix(path, module); isOurs && never[name] != "" && regexp.MustCompile(never[name]).MatchString(dependency) {
				t.Errorf("%s imports %s", name, dependency)
			}
		}
		delete(never, name)
	}
	if len(never) > 0 {
		t.Errorf("rules for packages that do not exist: %v", never)
	}
}
