//go:build linux

package main

import (
	"bytes"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"

	"github.com/iskra-engine/iskra/internal/bench/resident"
	"github.com/iskra-engine/iskra/internal/bench/spec"
)

// A result is one engine's best time on one workload, and the peak resident size of all its processes.
type result struct {
	seconds  float64
	bytes    int64
	checksum string // empty where it cannot be compared
}

// measure runs an engine's process, which times itself.
func measure(e engine, workload string) (r result) {
	var cmd *exec.Cmd
	switch workload {
	case "start":
		return measureProcess(e, workload)
	case "remote":
		var stop func()
		cmd, stop = e.apart(workload)
		defer stop()
	default:
		cmd = e.command(workload)
	}
	out, peak := watch(cmd)
	if _, err := fmt.Sscanln(out, &r.seconds, &r.checksum); err != nil {
		log.Fatalf("%s printed %q", e.name, out)
	}
	if r.bytes = peak; e.ownInput {
		r.checksum = ""
	}
	return r
}

// measureProcess times a whole process from outside.
func measureProcess(e engine, workload string) (best result) {
	for rep := range spec.Reps {
		cmd := e.command(workload)
		begin := time.Now()
		checksum := strings.TrimSpace(output(cmd))
		if seconds := time.Since(begin).Seconds(); rep == 0 || seconds < best.seconds {
			best = result{seconds: seconds, checksum: checksum}
		}
	}
	return best
}

func output(cmd *exec.Cmd) string {
	out, _ := watch(cmd)
	return out
}

// watch returns a command's output and peak resident size. It shows its standard error only if it fails.
func watch(cmd *exec.Cmd) (out string, peak int64) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	spec.Check(cmd.Start())
	stop := resident.WatchFamily(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		log.Fatalf("%v: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), stop()
}
