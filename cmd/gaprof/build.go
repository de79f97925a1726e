package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/fault"
)

func (c *cli) buildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "build [--include PATTERN] [--exclude PATTERN] [go build flags] PKG",
		Short: "Run go build with the tracing agent compiled in",
		Long: "Build runs go build with the tracing agent compiled in. The app behaves as the plain build until it starts\n" +
			"with GAPROF_AGENT=127.0.0.1:7171. --include and --exclude change which packages are traced.",
		Example:            "  gaprof build -o app ./cmd/app\n  gaprof build --include 'github.com/acme/orm/...' -o app .",
		DisableFlagParsing: true, // they are go build's
		RunE: func(command *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return command.Help()
			}
			o := agent.BuildOptions{Stdout: c.stdout, Stderr: c.stderr}
			ours := map[string]*[]string{"--include": &o.Include, "--exclude": &o.Exclude}
			for i := 0; i < len(args); i++ {
				switch name, value, hasValue := strings.Cut(args[i], "="); {
				case ours[name] == nil:
					o.Args = append(o.Args, args[i])
				case hasValue:
					*ours[name] = append(*ours[name], value)
				case i+1 == len(args):
					return fault.Input("%s needs a package pattern", name)
				default:
					i++
					*ours[name] = append(*ours[name], args[i])
				}
			}
			if err := agent.Build(command.Context(), o); err != nil {
				return fault.Input("%w", err)
			}
			return nil
		},
	}
}
