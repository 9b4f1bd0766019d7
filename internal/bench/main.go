// Command bench races Iskra against Spark and hand-written Go, checks that all their checksums
// agree, and prints times and ratios. Run it with make bench; docs/performance.md has the method.
//
// Environment: WORKLOADS and ENGINES (lists), MASTER, SCALE, SEED, REPS, DATA, and SPARK_HOME.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

var (
	dataWorkloads = []string{"wordcount", "sort", "reduce", "group", "join", "pagerank", "kmeans", "logs"}
	allWorkloads  = append(slices.Clone(dataWorkloads), "tasks", "jobs", "start")
)

// A result is one engine's best time on one workload.
type result struct {
	seconds  float64
	checksum string
}

// results is by workload, then by engine.
type results map[string]map[string]result

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := race(); err != nil {
		log.Fatal(err)
	}
}

func race() error {
	workloads, engines := chosen("WORKLOADS", allWorkloads), chosen("ENGINES", []string{"iskra", "floor", "spark"})
	master := cmp.Or(os.Getenv("MASTER"), "local[2]")
	root := spec.Must(filepath.Abs(cmp.Or(os.Getenv("DATA"), filepath.Join(os.TempDir(), "iskra-bench"))))
	data := filepath.Join(root, fmt.Sprintf("scale-%v-seed-%d", spec.Scale, spec.Seed))
	spec.Check(os.MkdirAll(data, 0o750))
	work := spec.Must(os.MkdirTemp(root, "run-"))
	defer os.RemoveAll(work)

	const here = "github.com/iskra-engine/iskra/internal/bench/"
	output(exec.Command("go", "build", "-o", work, here+"job", here+"floor"))
	if slices.ContainsFunc(workloads, func(w string) bool { return w == "wordcount" || w == "sort" || w == "logs" }) {
		output(exec.Command(filepath.Join(work, "floor"), "gen", data))
	}
	commands := map[string]func(workload string) *exec.Cmd{
		"floor": func(workload string) *exec.Cmd { return exec.Command(filepath.Join(work, "floor"), workload, data) },
		"iskra": func(workload string) *exec.Cmd {
			cmd := exec.Command(filepath.Join(work, "job"), workload, data)
			cmd.Env = append(os.Environ(), "ISKRA_MASTER="+master)
			return cmd
		},
	}
	if slices.Contains(engines, "spark") {
		commands["spark"] = prepareSpark(work, master, data)
	}
	all := results{}
	for _, workload := range workloads {
		all[workload] = map[string]result{}
		for _, engine := range engines {
			if engine != "floor" || slices.Contains(dataWorkloads, workload) {
				log.Printf("%s on %s", workload, engine)
				measure(all[workload], engine, workload, commands[engine])
			}
		}
	}
	fmt.Printf("\n%s, scale %v, seed %d, seconds (best of %d)\n\n", master, spec.Scale, spec.Seed, spec.Reps)
	report(workloads, all)
	return agree(workloads, all)
}

func chosen(variable string, known []string) []string {
	names := strings.Fields(strings.ReplaceAll(os.Getenv(variable), ",", " "))
	for _, name := range names {
		if !slices.Contains(known, name) {
			log.Fatalf("%s has %q, which is not one of: %s", variable, name, strings.Join(known, " "))
		}
	}
	if len(names) == 0 {
		return known
	}
	return names
}

// measure runs one engine's process, which times itself and may report several variants.
// The workload start is the whole process, and so is timed from here.
func measure(into map[string]result, engine, workload string, command func(string) *exec.Cmd) {
	if workload == "start" {
		if engine == "spark" {
			engine = "spark-rdd"
		}
		for rep := range spec.Reps {
			begin := time.Now()
			checksum := strings.TrimSpace(output(command(workload)))
			if seconds := time.Since(begin).Seconds(); rep == 0 || seconds < into[engine].seconds {
				into[engine] = result{seconds, checksum}
			}
		}
		return
	}
	for line := range strings.Lines(output(command(workload))) {
		fields := strings.Fields(line)
		if len(fields) != 4 {
			log.Fatalf("%s printed %q", engine, line)
		}
		into[fields[0]] = result{spec.Must(strconv.ParseFloat(fields[2], 64)), fields[3]}
	}
}

// output shows a command's standard error only if it fails.
func output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
