// Package agent builds a Go app with the tracing agent compiled in, and with no
// change to the app's source or go.mod.
//
// Build runs go build with the running program as its -toolexec hook. The hook
// hands the compiler rewritten copies of the selected packages (package rewrite),
// and adds the agent to three standard ones: tracer to runtime, port and wire to
// net/http, and sqlhook to database/sql. internal/source/agent fetches the traces.
package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// oldestGo is the first release that has all that the agent uses of the standard library.
	oldestGo = "go1.24"
	// knownGo names the releases that the agent is tested with.
	knownGo = "Go 1.26 or 1.27"
)

// BuildOptions configures Build.
type BuildOptions struct {
	// Dir is where go build runs. Empty means the current directory.
	Dir string
	// Args are the flags and packages of go build, as typed.
	Args []string
	// Include adds packages to those traced by default, and Exclude removes some.
	// Each is an import path or a ./relative directory, in which ... matches anything.
	Include, Exclude []string
	// Stdout and Stderr receive the output of go build. Nil discards it.
	Stdout, Stderr io.Writer
}

// Build runs go build with the agent compiled in. The running program must call
// RunHook when it starts.
func Build(ctx context.Context, opts BuildOptions) error {
	args, err := parseArgs(opts.Args)
	if err != nil {
		return err
	}
	tool, err := findGo(ctx, opts.Dir, args)
	if err != nil {
		return err
	}
	packages, err := tool.list(ctx, args)
	if err != nil {
		return err
	}
	selected, err := selectPackages(packages, args.workDir(opts.Dir), opts)
	if err != nil {
		return err
	}
	p, err := newPlan(packages, selected, tool.GOMODCACHE)
	if err != nil {
		return err
	}
	return tool.build(ctx, args, p, opts)
}

// goTool is the go command, as it behaves in dir.
type goTool struct {
	dir                          string
	GOVERSION, GOMOD, GOMODCACHE string
}

func findGo(ctx context.Context, dir string, args buildArgs) (*goTool, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("the go command is not on PATH; install %s from https://go.dev/dl", knownGo)
	}
	tool := &goTool{dir: args.workDir(dir)}
	out, err := tool.output(ctx, "env", "-json", "GOVERSION", "GOMOD", "GOMODCACHE")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, tool); err != nil {
		return nil, fmt.Errorf("reading the output of go env: %w", err)
	}
	release, _, _ := strings.Cut(tool.GOVERSION, " ")
	if version.IsValid(release) && version.Compare(release, oldestGo) < 0 {
		return nil, fmt.Errorf("the agent cannot be built with %s; use %s", release, knownGo)
	}
	return tool, nil
}

func (g *goTool) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = g.dir
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (g *goTool) output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && stderr.Len() > 0:
		return nil, fmt.Errorf("%s\ncheck that plain go build works with the same arguments", bytes.TrimSpace(stderr.Bytes()))
	case err != nil:
		return nil, fmt.Errorf("running go %s: %w", args[0], err)
	}
	return out, nil
}

// list returns the packages of the build, dependencies included.
func (g *goTool) list(ctx context.Context, args buildArgs) ([]*listedPackage, error) {
	// With a profile, go list would name a variant of each package for each main package.
	command := []string{"list", "-deps", "-pgo=off", "-json=ImportPath,Dir,Standard,Module,Imports,GoFiles,CgoFiles"}
	out, err := g.output(ctx, slices.Concat(command, args.listFlags, args.packages)...)
	if err != nil {
		return nil, err
	}
	var packages []*listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		pkg := new(listedPackage)
		if err := decoder.Decode(pkg); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		if pkg.Standard {
			continue
		}
		// Files named on the command line are listed without their module.
		if pkg.Module == nil && filepath.Base(g.GOMOD) == "go.mod" {
			pkg.Module = &listedModule{Dir: filepath.Dir(g.GOMOD), Main: true}
		}
		packages = append(packages, pkg)
	}
	if len(packages) == 0 {
		return nil, errors.New("no package of an app is named; give its main package, such as . or ./cmd/server")
	}
	return packages, nil
}

func (g *goTool) build(ctx context.Context, args buildArgs, p *plan, opts BuildOptions) error {
	hook, err := hookCommand()
	if err != nil {
		return err
	}
	planFile, err := p.save()
	if err != nil {
		return err
	}
	defer os.Remove(planFile)
	cmd := g.command(ctx, slices.Concat([]string{"build", "-toolexec", hook}, args.flags, args.packages)...)
	cmd.Env = append(cmd.Environ(), planVariable+"="+planFile)
	cmd.Stdout, cmd.Stderr = opts.Stdout, opts.Stderr
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("go build failed (%w); fix the errors that it printed, and build again", err)
	}
	return nil
}

// hookCommand returns the value of -toolexec, in which go knows quotes but no escapes.
func hookCommand() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding the gaprof program: %w", err)
	}
	for _, quote := range []string{`"`, `'`} {
		if !strings.Contains(self, quote) {
			return quote + self + quote + " " + hookArgument, nil
		}
	}
	return "", fmt.Errorf("go cannot run %s, whose path has both kinds of quote; move it", self)
}
