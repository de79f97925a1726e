// Package testbed builds Go apps with the agent and runs them on loopback, for
// the demo, the benchmarks and the tests. The running program must call agent.RunHook.
package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/process"
)

// Build compiles the module in dir with the agent, and returns the path of the program, which is in dir.
func Build(ctx context.Context, dir string) (string, error) {
	program := filepath.Join(dir, "app")
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	var output strings.Builder
	// -buildvcs would ask git about whatever repository the temporary folder lies in.
	if err := agent.Build(ctx, agent.BuildOptions{Dir: dir, Args: []string{"-buildvcs=false", "-o", program, "."}, Stderr: &output}); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output.String())
	}
	return program, nil
}

// App is a running program.
type App struct {
	// Env has its TARGET and AGENT, for a campaign.
	Env     map[string]string
	process *exec.Cmd
	scratch string
}

// Start runs a program that takes -addr, and first prints "listening on URL".
func Start(program string, env map[string]string, args ...string) (*App, error) {
	side, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	app := &App{Env: map[string]string{"AGENT": "http://" + side}, process: exec.Command(program, append(args, "-addr", "127.0.0.1:0")...)}
	app.process.Env = append(os.Environ(), "GAPROF_AGENT="+side, "GAPROF_AGENT_TOKEN=")
	for name, value := range env {
		app.Env[name], app.process.Env = value, append(app.process.Env, name+"="+value)
	}
	addresses, err := process.Listen(app.process)
	if err != nil {
		return nil, err
	}
	app.Env["TARGET"] = addresses[0]
	return app, nil
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Close ends the program, and removes what was written for it.
func (app *App) Close() {
	process.Kill(app.process)
	if app.scratch != "" {
		_ = os.RemoveAll(app.scratch)
	}
}
