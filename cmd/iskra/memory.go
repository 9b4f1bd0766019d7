package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/memory"
)

func memoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "memory [flags]",
		Short: "Show how an executor's memory is divided",
		Long: "Memory prints the regions of an executor's memory under submit's flags and settings.\n" +
			"With --driver-memory or a local master it prints the driver's, where local tasks run.",
		Example: "  iskra memory --executor-memory 4g\n" +
			"  iskra memory --executor-memory 256m --conf spark.executor.memoryOverhead=64m",
		Args: cobra.NoArgs,
	}
	flags := newSettingFlags(cmd.Flags())
	flags.add("master", conf.MasterURL.Name, "where tasks run, a `URL`; local-cluster's gives the executors' default size")
	flags.addMemory()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, warnings, err := flags.settings()
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "iskra:", warning)
		}
		_, sizesExecutor := conf.ExecutorMemory.Lookup(settings)
		_, sizesDriver := conf.DriverMemory.Lookup(settings)
		master, named := conf.MasterURL.Lookup(settings)
		showDriver := sizesDriver || named && master.Kind == conf.Local
		showExecutor := !showDriver || sizesExecutor || master.Kind != conf.Local

		out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		if showExecutor {
			printRegions(out, "executor", memory.ExecutorRegions(settings))
		}
		if showExecutor && showDriver {
			fmt.Fprintln(out)
		}
		if showDriver {
			printRegions(out, "driver", memory.DriverRegions(settings))
		}
		return out.Flush()
	}
	return cmd
}

func printRegions(out io.Writer, process string, r memory.Regions) {
	fmt.Fprintln(out, process)
	for _, row := range []struct {
		name  string
		bytes int64
		about string
	}{
		{"container", r.Container, "the limit on resident size"},
		{"  overhead", r.Overhead, r.Setting + "Overhead"},
		{"  off-heap", r.OffHeap, conf.OffHeapSize.Name},
		{"  memory", r.Memory, r.Setting},
		{"    reserved", r.Reserved, "the Go runtime, buffers and garbage"},
		{"    usable", r.Usable(), "the rest"},
		{"      user", r.User, "what your functions keep"},
		{"      unified", r.Unified, conf.MemoryFraction.Name + " of usable"},
		{"        storage", r.Storage, conf.StorageFraction.Name + " of unified; safe from eviction by tasks"},
		{"        execution", r.Unified - r.Storage, "shuffles, tables and sorts; either borrows what the other leaves free"},
	} {
		size := fmt.Sprintf("%.0f MiB", float64(row.bytes)/units.MiB)
		if row.bytes >= units.GiB {
			size = fmt.Sprintf("%.1f GiB", float64(row.bytes)/units.GiB)
		}
		fmt.Fprintf(out, "%s\t%9s\t%s\n", row.name, size, row.about)
	}
}
