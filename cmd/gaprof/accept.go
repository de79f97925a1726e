package main

import "github.com/spf13/cobra"

func (c *cli) acceptCommand() *cobra.Command { return &cobra.Command{Use: "accept"} }
