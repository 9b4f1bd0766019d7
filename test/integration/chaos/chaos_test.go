//go:build integration && linux

package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/test/fault"
)

const (
	executors = 3
	attempts  = 4 // of a task, and of a stage, by default
)

// A reference is a workload's run without faults.
type reference struct {
	answer string
	visits int
}

// TestChaos runs CHAOS_RUNS seeds from CHAOS_SEED on. A seed fixes the workload, the settings and
// the faults, though not the timing of the processes that they hit.
func TestChaos(t *testing.T) {
	first, runs := number(t, "CHAOS_SEED", "1"), number(t, "CHAOS_RUNS", "24")
	references := map[string]reference{}
	for _, w := range workloads {
		t.Run("fault-free "+w.name, func(t *testing.T) {
			d, gate := newDisk(t), fault.NewGate(t, nil)
			answer, err := w.build(setting{openApp(t, d, rdd.Conf{}), gate, rdd.MemoryOnly, d.output()})(fault.Context(t))
			if err != nil {
				t.Fatal(err)
			}
			references[w.name] = reference{answer, len(gate.Visits())}
		})
	}
	if t.Failed() {
		return
	}
	results := &tally{landed: map[*kind]int{}}
	t.Run("seed", func(t *testing.T) {
		for seed := first; seed < first+runs; seed++ {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				w := workloads[seed%len(workloads)]
				runSeed(t, seed, w, references[w.name], results)
			})
		}
	})
	t.Logf("%d runs: %d identical (at least %d of them after redoing work), %d clear errors, %d wrong or hung",
		runs, results.identical, results.redone, results.errors, runs-results.identical-results.errors)
	for _, k := range kinds {
		t.Logf("%5d x %s", results.landed[k], k.name)
	}
	if runs >= 10 && results.redone < runs/4 {
		t.Error("too few runs had to recover: the faults miss")
	}
}

func number(t *testing.T, variable, otherwise string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), otherwise))
	if err != nil || n < 0 {
		t.Fatalf("%s must be a whole number", variable)
	}
	return n
}

type tally struct {
	sync.Mutex
	identical, redone, errors int
	landed                    map[*kind]int
}

// openApp returns an application that must leave no scratch file, whatever happens to it.
func openApp(t *testing.T, d disk, conf rdd.Conf) *rdd.App {
	conf["spark.master"], conf["spark.local.dir"] = fmt.Sprintf("local-cluster[%d,1,256]", executors), d.scratch()
	conf["spark.checkpoint.dir"] = d.checkpoints()
	conf["spark.executor.heartbeatInterval"], conf["spark.network.timeout"], conf["spark.log.level"] = "100ms", "3s", "error"
	app, err := rdd.NewApp(t.Context(), conf)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := app.Close(); err != nil {
			t.Error(err)
		}
		if left := fault.Files(d.root); len(left) > 0 {
			t.Errorf("files are left: %v", left)
		}
	})
	fault.Executors(fault.Context(t), t, app, executors)
	return app
}

func runSeed(t *testing.T, seed int, w workload, want reference, results *tally) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	sometimes := func() string { return strconv.FormatBool(random.IntN(4) == 0) }
	conf := rdd.Conf{
		"spark.locality.wait": pick([]string{"0", "50ms"}, random.Float64()), "spark.excludeOnFailure.enabled": sometimes(),
		"spark.speculation": sometimes(), "spark.speculation.quantile": "0.3", "spark.speculation.multiplier": "1",
		"spark.speculation.interval": "2ms", "spark.speculation.minTaskRuntime": "1ms",
	}
	level := pick([]rdd.StorageLevel{rdd.MemoryOnly, rdd.MemoryAndDisk, rdd.DiskOnly, rdd.MemoryAndDisk2}, random.Float64())
	d := newDisk(t)
	s := newStorm(t, d, plan(random, want.visits))
	act := w.build(setting{openApp(t, d, conf), s.gate, level, d.output()})

	answer, failure := act(fault.Context(t))
	landed, visits := s.end(), len(s.gate.Visits())
	if failure != nil {
		if !exhausted(failure, landed) {
			t.Errorf("the job failed with attempts to spare: %v", failure)
		}
		t.Log(failure)
		var err error
		if answer, err = act(fault.Context(t)); err != nil {
			t.Errorf("with the faults over, the job failed again: %v", err)
		}
	}
	if !t.Failed() && answer != want.answer {
		t.Errorf("wrong answer:\n got %s\nwant %s", answer, want.answer)
	}

	results.Lock()
	defer results.Unlock()
	var names []string
	for _, k := range landed {
		results.landed[k]++
		names = append(names, k.name)
	}
	switch {
	case t.Failed():
		t.Logf("%s with %v under %q; repeat with: CHAOS_SEED=%d make chaos RUNS=1", w.name, conf, names, seed)
	case failure != nil:
		results.errors++
	default:
		if results.identical++; visits > want.visits && conf["spark.speculation"] == "false" {
			results.redone++
		}
	}
}

var (
	gaveUp   = regexp.MustCompile(fmt.Sprintf(`(failed|lost its input) %d times`, attempts))
	diskFull = regexp.MustCompile(`no space left on device|file too large`)
)

// exhausted reports whether err says that every attempt was used, and the faults were enough for that.
func exhausted(err error, landed []*kind) bool {
	lasting := slices.ContainsFunc(landed, func(k *kind) bool { return k.lasting })
	if strings.Contains(err.Error(), "no executor is left that has not been excluded") { // one failure on each is enough
		return lasting || len(landed) >= executors
	}
	return gaveUp.MatchString(err.Error()) && (len(landed) >= attempts || lasting && (len(landed) > 1 || diskFull.MatchString(err.Error())))
}
