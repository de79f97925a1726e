package main

import "github.com/spf13/cobra"

func (c *cli) gateCommand() *cobra.Command { return &cobra.Command{Use: "gate"} }
