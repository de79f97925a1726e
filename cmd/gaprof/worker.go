package main

import "github.com/spf13/cobra"

func (c *cli) workerCommand() *cobra.Command { return &cobra.Command{Use: "worker"} }
