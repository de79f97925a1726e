package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/source/jvm"
)

func (c *cli) jarCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "jar",
		Short: "Write the JVM sampler, for an app that gaprof cannot attach to",
		Long: "Jar writes the sampler that `jvm: PID` attaches. Start a JVM in a container with it, and name its side port\n" +
			"in the campaign as `jvm: URL`. Any address but loopback needs GAPROF_AGENT_TOKEN in the app's environment.",
		Example: "  gaprof jar -o gaprof.jar\n  java -javaagent:gaprof.jar=127.0.0.1:7171 -jar app.jar",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := os.WriteFile(file, jvm.Jar, 0o644); err != nil {
				return fault.Input("cannot write the jar: %w", err)
			}
			return c.print(map[string]string{"file": file}, func(w io.Writer, _ report.Style) error {
				_, err := fmt.Fprintf(w, "Wrote %s. Start the app with -javaagent:%[1]s=127.0.0.1:7171, and set `jvm: http://127.0.0.1:7171` under `traces`.\n", report.Clean(file))
				return err
			})
		},
	}
	command.Flags().StringVarP(&file, "output", "o", "gaprof.jar", "the file to write")
	return command
}
