package main

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestPythonRun(t *testing.T) {
	spy := need.Program(t, "py-spy")
	app := live.Start(t, exec.Command(need.Program(t, "python3"), "../../internal/source/python/testdata/app.py"))
	if output, err := exec.Command(spy, "dump", "--pid", strconv.Itoa(app.PID)).CombinedOutput(); err != nil {
		need.Missing(t, "py-spy may not attach: "+string(output))
	}
	blamesNap(t, app, "python", "app.nap")
}
