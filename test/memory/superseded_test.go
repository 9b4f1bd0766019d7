package memory_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
)

const (
	rounds     = 12
	roundPages = 8192 // of 4 KiB, so that a round's shuffle is one file, being too large for memory
)

type page = [512]int64

// loop returns every round of a chain of shuffles.
func loop(app *rdd.App) (all []rdd.RDD[page]) {
	r := app.Range(0, roundPages, rdd.Partitions(1)).Map(func(i int64) page { return page{i} })
	for range rounds {
		r = r.Map(func(p page) page {
			p[1]++
			return p
		}).Repartition(1)
		all = append(all, r)
	}
	return all
}

func checkRound(t *testing.T, r rdd.RDD[page], round int64) {
	t.Helper()
	if sum := must(rdd.Sum(t.Context(), r.Map(func(p page) int64 { return p[1] }))); sum != (round+1)*roundPages {
		t.Errorf("round %d adds up to %d", round, sum)
	}
}

func scratchFiles(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*", "*"))) }

func TestALocalLoopFreesTheShufflesThatItHasPassed(t *testing.T) {
	dir := t.TempDir()
	app := on(t, "local[1]", small, rdd.Conf{"spark.local.dir": dir})
	all := loop(app)
	held, derived, last := all[0], all[2].Filter(func(page) bool { return true }), all[rounds-1]
	clear(all)
	runtime.GC()
	checkRound(t, last, rounds-1)
	files := scratchFiles(dir)
	if len(files) > rounds/2 {
		t.Errorf("%d rounds have left %d files", rounds, len(files))
	}
	checkRound(t, held, 0)
	checkRound(t, derived, 2)
	if now := scratchFiles(dir); len(now) != len(files) {
		t.Errorf("what the program still holds was computed again: %v became %v", files, now)
	}
	for _, file := range files {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	checkRound(t, last, rounds-1)
}

func TestALoopKeepsItsShufflesIfTheyAreHeldOrOnACluster(t *testing.T) {
	for master, holds := range map[string]bool{"local[1]": true, smallCluster: false} {
		dir := t.TempDir()
		all := loop(on(t, master, small, rdd.Conf{"spark.local.dir": dir}))
		last := all[rounds-1]
		if !holds {
			clear(all)
		}
		runtime.GC()
		checkRound(t, last, rounds-1)
		if files := scratchFiles(dir); len(files) != rounds {
			t.Errorf("%s: %d rounds have left %d files", master, rounds, len(files))
		}
		runtime.KeepAlive([]any{all, last})
	}
}
