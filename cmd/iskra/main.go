// Command iskra runs Iskra jobs.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "iskra", Short: "Iskra runs RDD jobs written in Go", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(
		submitCommand(),
		memoryCommand(),
		versionCommand(),
		vetCommand(),
	)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "iskra:", err)
		os.Exit(1)
	}
}
