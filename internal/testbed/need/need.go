// Package need lets a test skip on a machine that lacks a program, but never in CI.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test, or in CI fails it.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Program returns the path of the first of these programs that is installed.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, "needs "+names[0]+" on the PATH")
	return ""
}
