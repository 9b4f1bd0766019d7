package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/submit"
)

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] BINARY|PACKAGE|FILE.go [job arguments]",
		Short: "Run a job",
		Long:  "Submit runs a job: a built binary, or a Go package or file, which it builds and vets first.\nAll that follows the job goes to it. The exit code is the job's.",
		Example: "  iskra submit ./examples/wordcount README.md\n" +
			"  iskra submit --master 'local-cluster[2,1,512]' --conf spark.default.parallelism=8 ./myjob in out",
		DisableFlagsInUseLine: true,
	}
	cmd.Flags().SetInterspersed(false)
	flags := newSettingFlags(cmd.Flags())
	flags.add("master", conf.MasterURL.Name, "where tasks run, a `URL`: local, local[N], local[*], local[N,F] or local-cluster[N,cores,MiB]")
	flags.add("name", conf.AppName.Name, "the application's `name`")
	flags.add("files", conf.Files.Name, "a comma-separated `list` of files for every executor")
	flags.addMemory()
	noVet := cmd.Flags().Bool("no-vet", false, "do not run iskra vet on a job that is built from source")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("submit needs a job: a built binary or a Go package (see iskra submit --help)")
		}
		settings, _, err := flags.settings() // the job logs the warnings
		if err != nil {
			return err
		}
		job := submit.Job{Path: args[0], Args: args[1:], Settings: settings}
		if !*noVet {
			job.Vet = vetBeforeSubmit
		}
		return job.Run(cmd.Context())
	}
	return cmd
}
