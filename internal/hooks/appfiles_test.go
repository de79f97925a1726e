//go:build unix

package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOnlyFilesThatTheAppRanAreRead(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "app")
	must(t, os.MkdirAll(filepath.Join(root, "node_modules/orm"), 0o777))
	for _, file := range []string{"app/list.js", "app/edited.js", "app/.env", "app/unused.js", "app/node_modules/orm/run.js", "other.js"} {
		must(t, os.WriteFile(filepath.Join(outside, file), []byte("one\ntwo\nthree\n"), 0o666))
	}
	must(t, os.Symlink(filepath.Join(root, ".env"), filepath.Join(root, "link.js")))
	conn, c := fakeHook(t)
	must(t, os.Chtimes(filepath.Join(root, "edited.js"), time.Time{}, time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, `{"event":"app","own":[%q]}`+"\n"+`{"event":"begin","request":1,"tag":"a"}`+"\n", root)
	for i, file := range []string{"list.js", "edited.js", "link.js", "node_modules/orm/run.js", "../other.js"} {
		fmt.Fprintf(conn, `{"event":"start","request":1,"operation":%d,"kind":"postgres","text":"SELECT 1","callers":[{"file":%q,"line":2}]}`+"\n", i, filepath.Join(root, file))
	}
	if lines, err := c.SourceLines(t.Context(), "list.js", 2, 2); err != nil || !slices.Equal(lines, []string{"two", "three"}) {
		t.Errorf("got %q, %v", lines, err)
	}
	for _, file := range []string{".env", "unused.js", "edited.js", "link.js", "/node_modules/orm/run.js", "../other.js", filepath.Join(outside, "other.js")} {
		if lines, err := c.SourceLines(t.Context(), file, 1, 1); err == nil {
			t.Errorf("%s gave %q", file, lines)
		}
	}
}
