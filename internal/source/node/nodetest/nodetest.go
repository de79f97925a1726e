// Package nodetest runs Node apps for tests.
package nodetest

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

// Start runs node until the test ends. It returns the words of the first line that the app prints, which are its addresses.
func Start(t testing.TB, env []string, args ...string) (*exec.Cmd, []string) {
	t.Helper()
	app := exec.Command(need.Program(t, "node"), args...)
	var stderr strings.Builder
	app.Env, app.Stderr = append(os.Environ(), env...), &stderr
	stdout, err := app.StdoutPipe()
	if err == nil {
		err = app.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = app.Process.Kill()
		_ = app.Wait()
	}
	t.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("node %v did not start:\n%s", args, &stderr)
	}
	return app, strings.Fields(line)
}
