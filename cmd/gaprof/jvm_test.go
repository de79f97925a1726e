package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/jvm"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

func TestJar(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sampler.jar")
	gaprof(t, 0, "jar", "-o", file).has(t, "-javaagent:"+file)
	if written, _ := os.ReadFile(file); !bytes.Equal(written, jvm.Jar) {
		t.Error("the file is not the jar")
	}
	gaprof(t, 2, "jar", "-o", filepath.Join(file, "below")).has(t, "cannot write")
}

func TestJVMRun(t *testing.T) {
	need.Program(t, "jcmd")
	app := live.Start(t, exec.Command(need.Program(t, "java"), "../../internal/source/jvm/testdata/App.java"))
	blamesNap(t, app, "jvm", "com.example.shop.App.nap")
}

// blamesNap runs a campaign against a small app whose /nap sleeps for n milliseconds.
func blamesNap(t *testing.T, app live.App, key, method string) {
	const text = "traces: {%s: %d}\nrequests: [{get: /nap, query: {n: 0..120}, required: [n]}]\n"
	file, db := campaignFile(t, app.URL, fmt.Sprintf(text, key, os.Getpid()))
	gaprof(t, 2, "check", file).has(t, "traces."+key, "is not a")

	file, _ = campaignFile(t, app.URL, fmt.Sprintf(text, key, app.PID))
	p := gaprof(t, 0, "run", file, "--db", db, "--requests", "150", "--seed", "1", "--json")
	run := document[result.Run](t, p)
	if len(run.Findings) != 1 || run.Findings[0].Method == nil || run.Findings[0].Method.Name != method {
		t.Errorf("want one finding in %s, got\n%s", method, p.stdout)
	}
}
