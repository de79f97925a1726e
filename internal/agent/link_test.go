package agent

import (
	"path/filepath"
	"testing"
)

func TestDirsAreSpeltAsInStacks(t *testing.T) {
	p := &plan{Packages: map[string]plannedPackage{
		"acme.dev/blog/store": {Dir: filepath.FromSlash("/my blog/store"), Label: "store"},
		"acme.dev/kit/web":    {Dir: filepath.FromSlash("/mod/acme.dev/kit@v1.2.0/web"), Label: "acme.dev/kit@v1.2.0/web"},
	}}
	if dirs := p.dirs(false); dirs.Get("/my blog/store") != "store" || len(dirs) != 2 {
		t.Errorf("got %v", dirs)
	}
	if dirs := p.dirs(true); dirs.Get("acme.dev/blog/store") != "store" || !dirs.Has("acme.dev/kit@v1.2.0/web") || len(dirs) != 2 {
		t.Errorf("with -trimpath, got %v", dirs)
	}
}
