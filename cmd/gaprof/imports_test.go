package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// importRule is a package's row in docs/architecture.md.
type importRule struct {
	row   int
	never []string
}

var (
	packageRow = regexp.MustCompile("(?m)^\\| (`.*`) \\|.*\\|(.*)\\|\r?$")
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

func importRules(t *testing.T) map[string]importRule {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	rules := map[string]importRule{}
	for row, cells := range packageRow.FindAllStringSubmatch(section, -1) {
		rule := importRule{row: row}
		for _, never := range codeSpan.FindAllStringSubmatch(cells[2], -1) {
			rule.never = append(rule.never, never[1])
		}
		for _, name := range codeSpan.FindAllStringSubmatch(cells[1], -1) {
			rules[name[1]] = rule
		}
	}
	return rules
}

// TestImportRules holds every package to the tables in docs/architecture.md.
func TestImportRules(t *testing.T) {
	const module = "github.com/gaprof/gaprof/"
	listed, err := exec.Command("go", "list", "-json=ImportPath,Imports,Deps", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	rules, exists := importRules(t), map[string]bool{}
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		var p struct {
			ImportPath    string
			Imports, Deps []string
		}
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		name := strings.TrimPrefix(p.ImportPath, module)
		rule, ok := rules[name]
		exists[name] = true
		if !ok {
			t.Errorf("%s has no row", name)
			continue
		}
		for _, path := range p.Imports {
			if imported, isOurs := strings.CutPrefix(path, module); isOurs && rules[imported].row >= rule.row {
				t.Errorf("%s imports %s, whose row is not above its own", name, imported)
			}
		}
		for _, path := range p.Deps {
			reached, isOurs := strings.CutPrefix(path, module)
			for _, never := range rule.never {
				// The standard library has folders named internal too.
				if reached == never || (isOurs && strings.HasPrefix(reached, never+"/")) {
					t.Errorf("%s reaches %s", name, reached)
				}
			}
		}
	}
	for name := range rules {
		if !exists[name] {
			t.Errorf("%s has a row, but does not exist", name)
		}
	}
}
