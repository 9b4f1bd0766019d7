//go:build !race

package rdd_test

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
)

// The mistake is a data race, which the race detector would report first.
func TestConcurrentEmitFails(t *testing.T) {
	table{
		{"emit from two goroutines at once", func(t *testing.T, app *rdd.App) {
			// The second call comes while the first is inside the next function, so it is certain to overlap.
			dir := t.TempDir()
			inside, called := filepath.Join(dir, "inside"), filepath.Join(dir, "called")
			fails(t, errorOf(app.Range(0, 1, rdd.Partitions(1)).MapPartitions(func(_ *rdd.Task, _ iter.Seq[int64], emit func(string)) error {
				var first sync.WaitGroup
				defer first.Wait()
				first.Go(func() { emit("first") })
				err := awaitFile(inside)
				emit("second")
				return errors.Join(err, os.Mkdir(called, 0o700))
			}).TryMap(func(s string) (string, error) {
				return s, errors.Join(os.Mkdir(inside, 0o700), awaitFile(called))
			}).Count(t.Context())), "emit was called from two goroutines at once")
		}},
	}.run(t)
}
