package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/hooks"
)

// exitStatus is the exit code of another program, which gaprof passes on without a word.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func (c *cli) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec -- COMMAND...",
		Short: "Start a Ruby, Python or Node app with the tracing agent",
		Long: "Exec runs a command with a hook in each Ruby, Python and Node process that it starts. With GAPROF_AGENT=127.0.0.1:7171\n" +
			"it serves the agent's side port there, for all workers. Without it, exec only runs the command.\n" +
			"Signals, streams and the exit code pass through.",
		Example: "  GAPROF_AGENT=127.0.0.1:7171 gaprof exec -- bundle exec puma\n" +
			"  GAPROF_AGENT=127.0.0.1:7171 gaprof exec -- gunicorn -w 3 shop.wsgi\n" +
			"  GAPROF_AGENT=127.0.0.1:7171 gaprof exec -- npm start",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fault.Input("exec needs the command that starts the app, as in `gaprof exec -- bundle exec puma`")
			}
			return exitStatus(hooks.Run(args, c.stdout, c.stderr))
		},
	}
	command.Flags().SetInterspersed(false) // The command's flags are its own, even without the two dashes.
	return command
}
