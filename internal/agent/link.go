package agent

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// link runs the linker, and has it tell package port where the selected packages lie. That is
// how the runtime's own stacks, which know nothing of the selection, are read like traces.
func link(tool string, args []string, p *plan) error {
	config := flagValue(args, "-importcfg")
	settings, err := os.ReadFile(config)
	if err != nil {
		return err
	}
	dirs := p.dirs(bytes.Contains(settings, []byte("-trimpath=true")))
	// A large app's list would not fit on a command line. Escaped as a query, it needs no quotes in a response file.
	response := filepath.Join(filepath.Dir(config), "gaprof_link.args")
	if err := os.WriteFile(response, []byte("-X=net/http.gaprof_selectedDirs="+dirs.Encode()), 0o600); err != nil {
		return err
	}
	return runTool(tool, slices.Concat([]string{"@" + response}, args))
}

// dirs returns the label of each selected package, by its directory as stacks spell it.
func (p *plan) dirs(trimmed bool) url.Values {
	dirs := url.Values{}
	for importPath, planned := range p.Packages {
		switch {
		case !trimmed:
			dirs.Set(filepath.ToSlash(planned.Dir), planned.Label)
		case strings.Contains(planned.Label, "@"):
			dirs.Set(planned.Label, planned.Label)
		default:
			dirs.Set(importPath, planned.Label)
		}
	}
	return dirs
}
