// Package apptest gives tests Go apps on loopback. Each app is built once for all the
// tests of a package, and started afresh for each. With -short, those tests are skipped.
package apptest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/testbed"
)

var (
	// scratch holds a folder for each build.
	scratch string
	// builds has a func() (program string, err error) for each name.
	builds sync.Map
)

// Main is the TestMain of a package that uses this one. It fails if the tests leave a goroutine behind.
func Main(m *testing.M) {
	agent.RunHook()
	var err error
	if scratch, err = os.MkdirTemp("", "gaprof-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	if m.Run() != 0 {
		return
	}
	http.DefaultClient.CloseIdleConnections()
	if err := goleak.Find(); err != nil {
		panic(err)
	}
}

// once returns the program of that name. The first test to ask builds it, in a folder with a space in its name.
func once(t testing.TB, name string, build func(ctx context.Context, dir string) (string, error)) string {
	t.Helper()
	if scratch == "" {
		t.Fatal("TestMain must call apptest.Main")
	}
	if testing.Short() {
		t.Skip("builds " + name)
	}
	built, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(scratch, "the app ")
		if err != nil {
			return "", err
		}
		return build(context.Background(), dir)
	}))
	program, err := built.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Build returns the program of the module in source, with the agent. It lies in a copy of that folder, which tests share.
func Build(t testing.TB, source string) string {
	t.Helper()
	return once(t, source, func(ctx context.Context, dir string) (string, error) {
		if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
			return "", err
		}
		return testbed.Build(ctx, dir)
	})
}

// Plain returns the program of the main package in source, without the agent.
func Plain(t testing.TB, source string) string {
	t.Helper()
	return once(t, "plain "+source, func(ctx context.Context, dir string) (string, error) {
		program := filepath.Join(dir, "plain.exe")
		build := exec.CommandContext(ctx, "go", "build", "-C", source, "-buildvcs=false", "-o", program, ".")
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return program, nil
	})
}

// Start runs a program as testbed.Start does, until the test ends.
func Start(t testing.TB, program string, args ...string) *testbed.App {
	t.Helper()
	app, err := testbed.Start(program, nil, args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Close)
	return app
}

// Shop runs the bundled shop until the test ends, and returns it with its campaign.
func Shop(t testing.TB, only ...string) (*testbed.App, *campaign.Campaign) {
	t.Helper()
	app, c, err := testbed.StartShop(once(t, "the shop", testbed.BuildShop), only)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Close)
	return app, c
}
