package node

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestALibraryHasItsNameVersionAndTheLineThatCallsIt(t *testing.T) {
	read := func(file string) string {
		return map[string]string{
			"/srv/app.js": "function show(text) {\n  check(text);\n  return md.render(text);\n}\nmd.render('');",
			"/srv/node_modules/a/node_modules/@text/md/package.json": `{"name": "@text/md", "version": "4.0.9"}`,
		}[file]
	}
	n := newNames("/srv", source.Frames{})
	show := n.method(frame{FunctionName: "show", URL: "file:///srv/app.js"}, read)
	for _, name := range []string{"render", ""} {
		m := n.method(frame{FunctionName: name, URL: "file:///srv/node_modules/a/node_modules/@text/md/lib/index.js"}, read)
		if got := fmt.Sprintf("%s %s at %d", m.Package, m.Version, n.callLine(show, m)); got != "@text/md 4.0.9 at 3" {
			t.Errorf("%q: got %s", name, got)
		}
	}
	if m := n.method(frame{FunctionName: "parse", URL: "node:url"}, read); m.Package != "" || n.callLine(show, m) != 0 {
		t.Errorf("a built-in is %+v", m)
	}
}

func TestAScriptThatOnlyLoadsAPackageStartsThatOne(t *testing.T) {
	dir := t.TempDir()
	installed := filepath.Join(dir, "node_modules", "wiki")
	if err := os.CopyFS(installed, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for file, text := range map[string]string{filepath.Join(installed, "package.json"): "{}", filepath.Join(dir, "server.js"): "require('wiki/app.js');"} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	app := live.Start(t, exec.Command(need.Program(t, "node"), "--inspect=127.0.0.1:0", filepath.Join(dir, "server.js")))
	if home := dial(t, app.Side).names.home; !strings.HasSuffix(home, "/node_modules/wiki/") {
		t.Errorf("the app is taken to be in %s", home)
	}
}
