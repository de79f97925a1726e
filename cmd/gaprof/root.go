package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/store"
)

// The exit codes.
const (
	exitVerdict     = 1
	exitInput       = 2
	exitUnsure      = 3
	exitInterrupted = 130
)

// errVerdict says that a command did its job, and has printed a verdict that fails.
var errVerdict = errors.New("the verdict failed")

// cli is what all commands share.
type cli struct {
	stdout, stderr io.Writer
	database       string
	json           bool
	// gateID is the run of the gate command, and gateRedact masks its campaign's secrets. Both are set once that has been read.
	gateID     string
	gateRedact func(string) string
}

// root returns the command that holds all others.
func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:     "gaprof",
		Short:   "Search a web app for the inputs that make it slow, and name the method to blame",
		Example: "  gaprof demo\n  gaprof run campaign.yaml",
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.PersistentFlags().StringVar(&c.database, "db", "", "a postgres:// URL or a SQLite file (default $GAPROF_DB, or "+store.DefaultPath+")")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as one JSON document")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Set up", c.demoCommand(), c.initCommand(), c.buildCommand(), c.execCommand(), c.jarCommand(), c.checkCommand())
	group("Search", c.runCommand(), c.runsCommand(), c.reportCommand(), c.analyzeCommand())
	group("Work on a finding", c.explainCommand(), c.replayCommand(), c.acceptCommand())
	group("Every night", c.gateCommand(), c.serveCommand(), c.workerCommand())
	group("Test gaprof on your app", c.compareCommand(), c.selfcheckCommand())
	c.addCompletion(root)
	return root
}

// execute runs one command line, and returns its exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &cli{stdout: stdout, stderr: stderr}
	root := c.root()
	root.SetArgs(args)
	// Whatever fails before a command starts is a fault of the command line.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = fault.Input("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	if err != nil && command.Name() == "gate" {
		c.noteFailedGate(ctx, err)
	}
	return c.exit(ctx, err)
}

func (c *cli) exit(ctx context.Context, err error) int {
	var passed exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &passed):
		return int(passed)
	case errors.Is(err, errVerdict):
		return exitVerdict
	case ctx.Err() != nil:
		fmt.Fprintln(c.stderr, "gaprof: interrupted")
		return exitInterrupted
	}
	for line := range strings.Lines("gaprof: " + err.Error()) {
		fmt.Fprintln(c.stderr, report.Clean(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	if fault.IsInput(err) {
		return exitInput
	}
	return exitUnsure
}

func version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(info.Main.Version, version)
	}
	return version + " " + runtime.Version()
}

// openStore opens the database. Commands that only read do not create its file.
func (c *cli) openStore(ctx context.Context, create bool) (*store.Store, error) {
	return store.Open(ctx, c.storeAddress(), create)
}

func (c *cli) storeAddress() string {
	return cmp.Or(c.database, os.Getenv("GAPROF_DB"), store.DefaultPath)
}

// print writes a result: as JSON if that was asked for, and else through text.
func (c *cli) print(document any, text func(io.Writer, report.Style) error) error {
	if c.json {
		return report.JSON(c.stdout, document)
	}
	return text(c.stdout, styleOf(c.stdout))
}

func (c *cli) warn(warning string) { fmt.Fprintln(c.stderr, "warning:", report.Clean(warning)) }

func styleOf(w io.Writer) report.Style {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return report.Style{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return report.Style{Width: cmp.Or(max(width, 0), 80), Color: os.Getenv("NO_COLOR") == ""}
}
