package source

import (
	"errors"
	"strings"
	"testing"
)

func TestProfilerFailuresNameTheRemedy(t *testing.T) {
	for said, want := range map[string]string{
		"Permission Denied: Try running again with elevated permissions":   "setcap cap_sys_ptrace+ep /bin/py-spy",
		"Error: Unsupported version of Python: 3.99.0\n\nStack backtrace:": "Unsupported version of Python: 3.99.0; if",
	} {
		if err := (Profiler{Path: "/bin/py-spy", PID: 7}).failure(said, errors.New("exit status 1")); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
