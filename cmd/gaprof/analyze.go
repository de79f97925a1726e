package main

import "github.com/spf13/cobra"

func (c *cli) analyzeCommand() *cobra.Command { return &cobra.Command{Use: "analyze"} }
