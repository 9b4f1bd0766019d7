package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

var rivals = []string{"spark-rdd", "spark-df", "floor"}

// report prints each engine's time, and how many times as fast as each rival Iskra is.
func report(workloads []string, all results) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "workload\tIskra\tSpark RDD\tSpark DataFrame\tfloor\tvs RDD\tvs DataFrame\tvs floor\t")
	logSums, counts := map[string]float64{}, map[string]float64{}
	for _, workload := range workloads {
		row := all[workload]
		fmt.Fprint(w, workload, "\t")
		for _, engine := range append([]string{"iskra"}, rivals...) {
			fmt.Fprint(w, cell("%.3f", row[engine].seconds))
		}
		for _, rival := range rivals {
			ratio := row[rival].seconds / row["iskra"].seconds
			if fmt.Fprint(w, cell("%.2fx", ratio)); measured(ratio) && slices.Contains(dataWorkloads, workload) {
				logSums[rival] += math.Log(ratio)
				counts[rival]++
			}
		}
		fmt.Fprintln(w)
	}
	fmt.Fprint(w, "geometric mean of data workloads\t\t\t\t\t")
	for _, rival := range rivals {
		fmt.Fprint(w, cell("%.2fx", math.Exp(logSums[rival]/counts[rival])))
	}
	fmt.Fprintln(w)
	spec.Check(w.Flush())
}

func measured(x float64) bool { return x > 0 && !math.IsInf(x, 0) }

func cell(format string, x float64) string {
	if !measured(x) {
		return "-\t"
	}
	return fmt.Sprintf(format+"\t", x)
}

// agree checks that every engine computed the same answers.
func agree(workloads []string, all results) (err error) {
	for _, workload := range workloads {
		engines := map[string][]string{}
		for engine, r := range all[workload] {
			engines[r.checksum] = append(engines[r.checksum], engine)
		}
		if len(engines) != 1 {
			err = errors.Join(err, fmt.Errorf("the checksums of %s differ: %v", workload, engines))
		}
	}
	if err == nil {
		fmt.Println("\nAll checksums agree.")
	}
	return err
}
