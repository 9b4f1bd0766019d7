package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestSharing(t *testing.T) {
	table{
		{"a broadcast is a snapshot, decoded once in each executor", func(t *testing.T, app *rdd.App) {
			numbers := upTo(1_200_000) // three pieces
			b := app.Broadcast(numbers)
			numbers[5] = -1
			copies := app.Range(0, 16, rdd.Partitions(16)).Map(func(int64) string {
				return fmt.Sprint(b.Value()[5]+b.Value()[1_199_999], os.Getpid(), &b.Value()[0])
			})
			distinct := must(copies.Distinct().Collect(t.Context()))
			if len(distinct) > 2 || !strings.HasPrefix(distinct[0], "1200004 ") {
				t.Errorf("tasks saw %v", distinct)
			}
			equal(t, b.Value()[5], 5)
			b.Destroy()
			fails(t, errorOf(copies.Count(t.Context())), "destroyed")
		}},
		{"a broadcast may hold another", func(t *testing.T, app *rdd.App) {
			outer := app.Broadcast([]rdd.Broadcast[string]{app.Broadcast("inner")})
			equal(t, must(app.Range(0, 1).Map(func(int64) string { return outer.Value()[0].Value() }).First(t.Context())), "inner")
			equal(t, outer.Value()[0].Value(), "inner")
		}},
		{"an accumulator counts each partition of an operation once", func(t *testing.T, app *rdd.App) {
			mapped, visited := app.Counter("mapped"), app.Counter("visited")
			r := app.Range(0, 10_000, rdd.Partitions(4)).Map(func(i int64) int64 { mapped.Add(1); return i })
			must(r.First(t.Context()))
			if n := mapped.Value(); n < 1 || n > 2500 {
				t.Errorf("First counted %d", n)
			}
			for range 2 {
				equal(t, r.SortBy(func(i int64) int64 { return -i }).Foreach(t.Context(), func(int64) { visited.Add(1) }), nil)
			}
			must(r.First(t.Context()))
			visited.Add(5)
			equal(t, [2]int64{mapped.Value(), visited.Value()}, [2]int64{10_000, 20_005})
		}},
		{"an accumulator of maps", func(t *testing.T, app *rdd.App) {
			zero := map[int64]bool{}
			seen := app.Accumulator("seen", zero, func(a, b map[int64]bool) map[int64]bool { maps.Copy(a, b); return a })
			equal(t, app.Range(0, 9).Foreach(t.Context(), func(i int64) { seen.Add(map[int64]bool{i % 3: true}) }), nil)
			seen.Value()[9] = true
			equal(t, fmt.Sprintln(seen.Name(), seen.Value(), zero), "seen map[0:true 1:true 2:true] map[]\n")
		}},
		{"only the driver reads an accumulator", func(t *testing.T, app *rdd.App) {
			n := app.Counter("n")
			fails(t, errorOf(app.Range(0, 1).Map(func(int64) int64 { return n.Value() }).Count(t.Context())), "only the driver may read accumulator n")
		}},
		{"Bind ships what generic code hides", func(t *testing.T, app *rdd.App) {
			a, b := int64(1), "x"
			fails(t, errorOf(app.Range(0, 1).Map(hiding(&a, &b)).Count(t.Context())), "rdd.Bind")
			equal(t, must(app.Range(0, 1).Map(binding(&a, &b)).First(t.Context())), "1 x")
		}},
	}.run(t)
}

//go:noinline
func hiding[A, B any](a A, b B) func(int64) string {
	return func(int64) string { return fmt.Sprint(a, b) }
}

//go:noinline
func binding[A ~*int64, B ~*string](a A, b B) func(int64) string {
	return rdd.Bind(rdd.Both[A, B]{a, b}, func(arg rdd.Both[A, B], _ int64) string { return fmt.Sprint(*arg.Left, " ", *arg.Right) })
}

func TestAResourceIsOpenedOncePerExecutorAndClosedWithIt(t *testing.T) {
	for _, master := range []string{harness.Local, harness.Cluster} {
		dir := t.TempDir()
		app := rddtest.App(t, rdd.Conf{"spark.master": master})
		log := app.PerExecutor(func(context.Context) (*os.File, error) {
			return os.OpenFile(filepath.Join(dir, fmt.Sprint(os.Getpid())), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		}, func(f *os.File) error { return errors.Join(errorOf(f.WriteString("closed")), f.Close()) })
		equal(t, app.Range(0, 12, rdd.Partitions(12)).ForeachPartition(t.Context(), func(task *rdd.Task, _ iter.Seq[int64]) error {
			f, err := log.Get(task)
			return errors.Join(err, errorOf(f.WriteString(".")))
		}), nil)
		equal(t, app.Close(), nil)
		tasks := 0
		for name, text := range contents(dir) {
			if tasks += strings.Count(text, "."); strings.TrimLeft(text, ".") != "closed" {
				t.Errorf("%s: executor %s wrote %q", master, name, text)
			}
		}
		equal(t, tasks, 12)
	}
}

func TestFilesReachTasks(t *testing.T) {
	harness.Each(t, func(t *testing.T, app *rdd.App) {
		read := func(name string) ([]string, error) {
			return app.Range(0, 1, rdd.Partitions(1)).MapPartitions(func(task *rdd.Task, _ iter.Seq[int64], emit func(string)) error {
				path, err := task.File(name)
				if err == nil {
					emit(string(must(os.ReadFile(path))))
				}
				return err
			}).Collect(t.Context())
		}
		equal(t, must(read("renamed")), []string{"contents"})
		fails(t, errorOf(read("../renamed")), "was not given with --files")
	}, rdd.Conf{"spark.files": writeFile(t, "original", "contents") + "#renamed"})
}
