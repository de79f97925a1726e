// Package testbed builds Go apps with the agent and runs them on loopback, for
// the demo, the benchmarks and the tests. The running program must call agent.RunHook.
package testbed

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gaprof/gaprof/examples"
	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/campaign"
)

const startTimeout = 30 * time.Second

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
	stdout, err := app.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := app.process.Start(); err != nil {
		return nil, err
	}
	giveUp := time.AfterFunc(startTimeout, func() { _ = app.process.Process.Kill() })
	defer giveUp.Stop()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	target, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if app.Env["TARGET"] = target; !ok {
		app.Close()
		return nil, fmt.Errorf("%s did not start listening", program)
	}
	go io.Copy(io.Discard, stdout) //nolint:errcheck // ends with the process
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
	_ = app.process.Process.Kill()
	_ = app.process.Wait()
	if app.scratch != "" {
		_ = os.RemoveAll(app.scratch)
	}
}

// Shop builds and starts the bundled shop, and returns it with its campaign.
func Shop(ctx context.Context, only []string) (app *App, c *campaign.Campaign, err error) {
	dir, err := os.MkdirTemp("", "gaprof-demo-")
	if err != nil {
		return nil, nil, err
	}
	if app, err = startShop(ctx, dir); err != nil {
		_ = os.RemoveAll(dir)
		return nil, nil, err
	}
	app.scratch = dir
	if c, err = campaign.Load(filepath.Join(dir, "campaign.yaml"), campaign.Options{Env: app.Env, Only: only}); err != nil {
		app.Close()
		return nil, nil, err
	}
	return app, c, nil
}

func startShop(ctx context.Context, dir string) (*App, error) {
	source, err := fs.Sub(examples.Shop, "shop")
	if err == nil {
		err = os.CopyFS(dir, source)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module shop\n\ngo 1.26\n"), 0o666)
	}
	if err != nil {
		return nil, err
	}
	program, err := Build(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("cannot build the shop: %w", err)
	}
	return Start(program, map[string]string{"SHOP_PASSWORD": rand.Text()})
}
