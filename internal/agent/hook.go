package agent

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/rewrite"
)

// hookArgument, as the first argument, marks a process that go build started as its hook.
const hookArgument = "gaprof-toolexec"

// RunHook does the job of the -toolexec hook and exits, if Build's go command
// started this process. Otherwise it returns at once. Call it first in main, or in TestMain.
func RunHook() {
	if len(os.Args) < 3 || os.Args[1] != hookArgument {
		return
	}
	err := hook(os.Args[2], os.Args[3:])
	if err == nil {
		os.Exit(0)
	}
	// A tool that has failed has said why.
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.ExitCode() > 0 {
		os.Exit(exit.ExitCode())
	}
	fmt.Fprintln(os.Stderr, "gaprof:", err)
	os.Exit(1)
}

func hook(tool string, args []string) error {
	name, asksVersion := strings.TrimSuffix(filepath.Base(tool), ".exe"), slices.Equal(args, []string{"-V=full"})
	if name != "compile" && (name != "link" || asksVersion) {
		return runTool(tool, args)
	}
	p, err := loadPlan()
	switch {
	case err != nil:
		return err
	case name == "link":
		return link(tool, args, p)
	case asksVersion:
		return printVersion(tool, p.Key)
	}
	// A variant of a package is described as "path [main package]".
	importPath, _, _ := strings.Cut(os.Getenv("TOOLEXEC_IMPORTPATH"), " ")
	c := newCompilation(tool, args)
	planned, isSelected := p.Packages[importPath]
	if host, ok := rewrite.HostOf(importPath); ok {
		return c.compileHost(host, planned, isSelected)
	}
	if isSelected {
		return c.compileSelected(importPath, planned)
	}
	return runTool(tool, args)
}

func runTool(tool string, args []string) error {
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// printVersion extends the last field, which is all that go reads of a development compiler's answer.
func printVersion(tool, key string) error {
	cmd := exec.Command(tool, "-V=full")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		_, err = fmt.Printf("%s+gaprof-%s\n", bytes.TrimSpace(out), key)
	}
	return err
}

// compilation is one call of the compiler.
type compilation struct {
	tool         string
	flags, paths []string
}

func newCompilation(tool string, args []string) compilation {
	first := len(args)
	for first > 0 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	return compilation{tool: tool, flags: args[:first], paths: args[first:]}
}

func (c compilation) flag(name string) string { return flagValue(c.flags, name) }

func flagValue(args []string, name string) string {
	if i := slices.Index(args, name); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// compileHost goes on without a library that the agent does not fit. Go shows the warning on cached builds too.
func (c compilation) compileHost(host rewrite.Host, planned plannedPackage, isSelected bool) error {
	err := c.compile(func(files []rewrite.File) (rewrite.Result, error) {
		grafted, err := graft(host, files)
		if err != nil || !isSelected {
			return grafted, err
		}
		return grafted.Then(files, c.instrumenter(planned))
	})
	if err == nil {
		return nil
	}
	if host.Untraced == "" {
		if plainErr := c.compilePlain(); plainErr != nil {
			return plainErr
		}
		return fmt.Errorf("the agent does not fit this release of Go; use %s\n%w", knownGo, err)
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	fmt.Printf("gaprof: warning: the agent does not fit this version of %s, so it will not see %s (%s)\n", host.Path, host.Untraced, reason)
	if isSelected {
		return c.compileSelected(host.Path, planned)
	}
	return c.compilePlain()
}

func (c compilation) instrumenter(planned plannedPackage) func([]rewrite.File) (rewrite.Result, error) {
	return func(files []rewrite.File) (rewrite.Result, error) {
		return rewrite.Instrument(rewrite.Package{Path: c.flag("-p"), Dir: planned.Dir, Label: planned.Label, Files: files, Lang: c.lang()})
	}
}

// compileSelected falls back on the untouched files, so that the app's own errors have their true columns.
func (c compilation) compileSelected(importPath string, planned plannedPackage) error {
	err := c.compile(c.instrumenter(planned))
	if err == nil {
		return nil
	}
	if plainErr := c.compilePlain(); plainErr != nil {
		return plainErr
	}
	return fmt.Errorf("cannot instrument %s; if it uses newer syntax than gaprof knows, rebuild gaprof with the same Go, "+
		"or else build with --exclude %[1]s\n%w", importPath, err)
}

func (c compilation) compilePlain() error {
	return runTool(c.tool, slices.Concat(c.flags, c.paths))
}

// compile runs the compiler on the changed files. If that fails, the error holds its output.
func (c compilation) compile(change func([]rewrite.File) (rewrite.Result, error)) error {
	files, err := c.read()
	if err != nil {
		return err
	}
	result, err := change(files)
	if err != nil {
		return err
	}
	paths, err := c.write(files, result)
	if err != nil {
		return err
	}
	out, err := exec.Command(c.tool, slices.Concat(c.flags, paths)...).CombinedOutput()
	if err != nil {
		return errors.New(string(out) + err.Error())
	}
	_, err = os.Stdout.Write(out)
	return err
}

func (c compilation) read() ([]rewrite.File, error) {
	files := make([]rewrite.File, len(c.paths))
	for i, path := range c.paths {
		var err error
		if files[i].Path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		if files[i].Text, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// write returns the paths to compile. New files go beside the compiler's
// output, in a directory that go removes and keeps out of the binary.
func (c compilation) write(files []rewrite.File, result rewrite.Result) ([]string, error) {
	var paths []string
	var failure error
	put := func(name string, text []byte) {
		path := filepath.Join(filepath.Dir(c.flag("-o")), name)
		failure = errors.Join(failure, os.WriteFile(path, text, 0o600))
		paths = append(paths, path)
	}
	for _, file := range result.Added {
		put(file.Path, file.Text)
	}
	for i, file := range files {
		if text, ok := result.Changed[file.Path]; ok {
			put("gaprof_"+strconv.Itoa(i)+"_"+filepath.Base(file.Path), text)
		} else {
			paths = append(paths, c.paths[i])
		}
	}
	return paths, failure
}

// lang returns the version of the language that the package is compiled in, or "".
func (c compilation) lang() string {
	for _, flag := range slices.Backward(c.flags) {
		if version, ok := strings.CutPrefix(flag, "-lang="); ok {
			return version
		}
	}
	return ""
}
