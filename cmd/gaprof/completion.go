package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/report"
)

// addCompletion has the shell complete campaign files, the ids in the database, and the choices of flags.
// What a command takes is read from its usage line.
func (c *cli) addCompletion(root *cobra.Command) {
	names := engine.Strategies()
	choose := func(choices []string) cobra.CompletionFunc {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	arguments := map[string]cobra.CompletionFunc{
		"CAMPAIGN": cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		"FINDING":  c.completeFinding, "[RUN]": c.completeRun, "": cobra.NoFileCompletions,
	}
	flags := map[string]cobra.CompletionFunc{
		"run": c.completeRun, "resume": c.completeRun, "strategy": choose(names), "strategies": choose(names), "analyses": choose(explain.Names()),
	}
	for _, command := range root.Commands() {
		command.ValidArgsFunction = arguments[append(strings.Fields(command.Use), "")[1]]
		for name, complete := range flags {
			_ = command.RegisterFlagCompletionFunc(name, complete) // fails where a command has no such flag
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(gaprof completion bash)\n  gaprof completion fish > ~/.config/fish/completions/gaprof.fish"
}

// completeRun and completeFinding offer nothing where the database cannot be read: a shell has no place for an error.
func (c *cli) completeRun(command *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if db, err := c.openStore(command.Context(), false); err == nil {
		defer db.Close()
		runs, _ := db.Runs(command.Context())
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(run.ID, report.Clean(fmt.Sprintf("%s, %s", run.Campaign, run.Started.Local().Format("2006-01-02 15:04")))))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (c *cli) completeFinding(command *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if db, err := c.openStore(command.Context(), false); err == nil {
		defer db.Close()
		runID, _ := command.Flags().GetString("run")
		if run, _, err := db.Run(command.Context(), runID); err == nil {
			for _, f := range run.Findings {
				ids = append(ids, cobra.CompletionWithDesc(f.ID, report.Clean(report.Title(f))))
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
