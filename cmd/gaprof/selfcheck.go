package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/study"
)

func (c *cli) selfcheckCommand() *cobra.Command {
	var flags searchFlags
	command := &cobra.Command{
		Use:   "selfcheck CAMPAIGN",
		Short: "Inject delays into your own app, and see how many the search finds",
		Long: "Selfcheck makes two runs. The first shows which methods only some inputs reach. The agent then delays nine of\n" +
			"them by 25 ms, in gaprof's own requests only, and the second run has to find them.",
		Example: "  gaprof selfcheck campaign.yaml --requests 3000",
		Args:    cobra.ExactArgs(1),
	}
	flags.register(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		var check *result.Selfcheck
		if err := c.study(command.Context(), &flags, args[0], func(loaded *campaign.Campaign, o engine.Options) (err error) {
			check, err = study.Selfcheck(command.Context(), loaded, o)
			return err
		}); err != nil {
			return err
		}
		return c.print(check, func(w io.Writer, style report.Style) error { return report.Selfcheck(w, check, style) })
	}
	return command
}
