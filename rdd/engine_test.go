package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/harness"
)

func TestEngine(t *testing.T) {
	table{
		{"word count", func(t *testing.T, app *rdd.App) {
			stop := map[string]bool{"a": true}
			counts := app.TextFile(writeFile(t, "in.txt", "to be\r\nor not\n\nto be a"), rdd.Partitions(5)).
				FlatMap(strings.Fields).
				Filter(func(w string) bool { return !stop[w] }).
				MapToPair(func(w string) (string, int64) { return w, 1 }).
				ReduceByKey(rdd.Add).SortByKey()
			equal(t, fmt.Sprint(must(counts.Collect(t.Context()))), "[{be 2} {not 1} {or 1} {to 2}]")
		}},
		{"lines know their origin", func(t *testing.T, app *rdd.App) {
			path := writeFile(t, "in.txt", "ab\r\nc\n")
			equal(t, must(app.TextLines(path).Collect(t.Context())), []rdd.Line{{path, 0, "ab"}, {path, 4, "c"}})
		}},
		{"transformations do no I/O", func(t *testing.T, app *rdd.App) {
			path := filepath.Join(t.TempDir(), "late.txt")
			lines := app.TextFile(path).SortBy(strings.ToLower)
			if _, err := lines.Count(t.Context()); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("got %v before the file exists", err)
			}
			equal(t, os.WriteFile(path, []byte("b\nA\n"), 0o600), nil)
			equal(t, must(lines.Collect(t.Context())), []string{"A", "b"})
		}},
		{"a large shuffle", func(t *testing.T, app *rdd.App) {
			const n, keys = 400_000, 150_000
			sums := byRemainder(app, n, keys, 3).ReduceByKey(rdd.Add)
			equal(t, must(sums.Count(t.Context())), keys)
			equal(t, must(rdd.Sum(t.Context(), sums.Values())), n*(n-1)/2)
			equal(t, must(sums.Lookup(t.Context(), 7)), []int64{3*7 + 3*keys})
		}},
		{"a sort is stable", func(t *testing.T, app *rdd.App) {
			want := upTo(50_000)
			slices.SortStableFunc(want, func(a, b int64) int { return int(b%1000 - a%1000) })
			equal(t, must(byRemainder(app, 50_000, 1000, 4).SortByKey(rdd.Descending(), rdd.Partitions(3)).Values().Collect(t.Context())), want)
		}},
		{"results merge in partition order", func(t *testing.T, app *rdd.App) {
			letters := app.Parallelize(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), rdd.Partitions(30))
			join := func(a, b string) string { return a + b }
			equal(t, must(letters.Reduce(t.Context(), join)), "abcdefghijklmnopqrstuvwxyz")
			equal(t, must(letters.TreeReduce(t.Context(), join, rdd.Depth(3))), "abcdefghijklmnopqrstuvwxyz")
		}},
		{"ranges reach the ends of int64", func(t *testing.T, app *rdd.App) {
			equal(t, must(app.Range(math.MinInt64, math.MaxInt64, rdd.Step(math.MaxInt64), rdd.Partitions(5)).Collect(t.Context())),
				[]int64{math.MinInt64, -1, math.MaxInt64 - 1})
			equal(t, must(app.Range(3, -3, rdd.Step(-2)).Collect(t.Context())), []int64{3, 1, -1})
		}},
		{"captures are copied when the operation is called", func(t *testing.T, app *rdd.App) {
			r, addend := app.Range(0, 2), int64(0)
			for addend = 1; addend < 1000; addend *= 10 {
				r = r.Map(func(i int64) int64 { return i + addend })
			}
			equal(t, must(r.Collect(t.Context())), []int64{111, 112})
		}},
		{"each task has its own captures", func(t *testing.T, app *rdd.App) {
			seen := int64(0)
			numbered := app.Range(0, 6, rdd.Partitions(3)).Map(func(int64) int64 { seen++; return seen })
			equal(t, must(numbered.Collect(t.Context())), []int64{1, 2, 1, 2, 1, 2})
		}},
		{"large captures and collections", func(t *testing.T, app *rdd.App) {
			large := upTo(300_000)
			reversed := app.Parallelize(large, rdd.Partitions(5)).Map(func(i int64) int64 { return large[len(large)-1-int(i)] })
			got := must(reversed.Collect(t.Context()))
			slices.Reverse(got)
			equal(t, got, large)
		}},
		{"map stages and cached partitions are computed once", func(t *testing.T, app *rdd.App) {
			dir := t.TempDir()
			logged := func(r rdd.RDD[int64], name string) rdd.RDD[int64] {
				return r.MapPartitions(func(task *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
					_, err := os.MkdirTemp(dir, name)
					return errors.Join(err, identity(task, in, emit))
				})
			}
			runs := func(name string) int { return len(must(filepath.Glob(filepath.Join(dir, name+"*")))) }
			cached := logged(logged(app.Range(0, 100, rdd.Partitions(4)), "map").Repartition(3), "cached").Cache()
			for range 3 {
				equal(t, must(rdd.Sum(t.Context(), cached)), 4950)
			}
			equal(t, [2]int{runs("map"), runs("cached")}, [2]int{4, 3})
			cached.Unpersist()
			equal(t, must(rdd.Sum(t.Context(), cached)), 4950)
			equal(t, [2]int{runs("map"), runs("cached")}, [2]int{4, 6})
		}},
		{"the map stages of a join run side by side", func(t *testing.T, app *rdd.App) {
			dir := t.TempDir()
			meeting := func(self, other string) rdd.PairRDD[int64, int64] {
				return app.Range(0, 1, rdd.Partitions(1)).TryMapToPair(func(i int64) (int64, int64, error) {
					return i, i, errors.Join(os.Mkdir(filepath.Join(dir, self), 0o700), awaitFile(filepath.Join(dir, other)))
				})
			}
			equal(t, must(meeting("left", "right").Join(meeting("right", "left")).Count(t.Context())), 1)
		}},
		{"take stops early", func(t *testing.T, app *rdd.App) {
			endless := app.Range(0, math.MaxInt64, rdd.Partitions(100)).MapPartitions(identity[int64])
			equal(t, must(endless.Take(t.Context(), 3)), upTo(3))
			equal(t, must(endless.IsEmpty(t.Context())), false)
			only := app.Range(0, 100, rdd.Partitions(10)).Map(func(i int64) int64 { return i / (1 - i/10) }) // later partitions divide by zero
			equal(t, must(only.Take(t.Context(), 10)), upTo(10))
		}},
		{"a partition that is read in part is not cached", func(t *testing.T, app *rdd.App) {
			cached := app.Range(0, 10_000, rdd.Partitions(1)).Cache()
			equal(t, must(cached.First(t.Context())), 0)
			equal(t, must(cached.Count(t.Context())), 10_000)
		}},
		{"a partition function may use goroutines", func(t *testing.T, app *rdd.App) {
			doubled := app.Range(0, 20_000).Repartition(2).MapPartitions(func(_ *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
				work := make(chan int64, 10)
				var emitter sync.WaitGroup
				defer emitter.Wait()
				defer close(work)
				emitter.Go(func() {
					for i := range work {
						emit(2 * i)
					}
				})
				for i := range in {
					work <- i
				}
				return nil
			})
			equal(t, must(rdd.Sum(t.Context(), doubled.Repartition(3))), 20_000*19_999)
			equal(t, len(must(doubled.Take(t.Context(), 5))), 5)
		}},
		{"iterators can be pulled", func(t *testing.T, app *rdd.App) {
			sums := app.Range(0, 9000).ZipPartitions(app.Range(0, 18_000), func(_ *rdd.Task, a, b iter.Seq[int64], emit func(int64)) error {
				next, stop := iter.Pull(b)
				defer stop()
				for x := range a {
					y, _ := next()
					emit(x + y)
				}
				return nil
			})
			equal(t, must(sums.Count(t.Context())), 9000)
			equal(t, must(sums.Take(t.Context(), 3)), []int64{0, 2, 4})
		}},
		{"streaming", func(t *testing.T, app *rdd.App) {
			var got []int64
			for i, err := range app.Range(0, 100, rdd.Partitions(10)).Map(func(i int64) int64 { return i / (1 - i/20) }).All(t.Context()) {
				if err != nil {
					fails(t, err, "divide by zero")
					break
				}
				got = append(got, i)
			}
			equal(t, got, upTo(20))
		}},
		{"saving", func(t *testing.T, app *rdd.App) {
			parent := t.TempDir()
			out := filepath.Join(parent, "out")
			equal(t, byRemainder(app, 2, 2, 3).SaveAsTextFile(t.Context(), out), nil)
			want := map[string]string{"_SUCCESS": "", "part-00000": "", "part-00001": "0\t0\n", "part-00002": "1\t1\n"}
			equal(t, contents(out), want)

			if err := app.Range(0, 9).SaveAsTextFile(t.Context(), out); !errors.Is(err, fs.ErrExist) {
				t.Errorf("saving over a directory gives %v", err)
			}
			fails(t, app.Range(0, 9).Map(func(i int64) int64 { return 1 / (i - 8) }).SaveAsTextFile(t.Context(), out+"2"), "divide by zero")
			equal(t, contents(out), want)
			equal(t, len(must(os.ReadDir(parent))), 1)
		}},
		{"goroutines run jobs at once", func(t *testing.T, app *rdd.App) {
			shared := byRemainder(app, 1000, 10, 4).ReduceByKey(rdd.Add).SortByKey()
			var jobs sync.WaitGroup
			for k := range int64(8) {
				jobs.Go(func() { equal(t, must(shared.Lookup(t.Context(), k)), []int64{49_500 + 100*k}) })
			}
			jobs.Wait()
		}},
		{"cancelling a context cancels its job", func(t *testing.T, app *rdd.App) {
			started := filepath.Join(t.TempDir(), "started")
			ctx, cancel := context.WithCancel(rdd.WithPool(rdd.WithDescription(t.Context(), "endless"), "slow"))
			go func() {
				defer cancel()
				equal(t, awaitFile(started), nil)
			}()
			_, err := app.Range(0, math.MaxInt64).Filter(func(i int64) bool { return i == 0 && os.Mkdir(started, 0o700) == nil }).Count(ctx)
			equal(t, errors.Is(err, context.Canceled), true)
			equal(t, must(app.Range(0, 5).Count(t.Context())), 5)
		}},
		{"pipe", func(t *testing.T, app *rdd.App) {
			numbers := app.Range(0, 200_000, rdd.Partitions(2))
			equal(t, must(numbers.Pipe([]string{"cat"}).Count(t.Context())), 200_000)
			equal(t, must(numbers.Pipe([]string{"cat"}).First(t.Context())), "0")
			equal(t, must(numbers.Pipe([]string{"sh", "-c", `head -n 1; echo "$X $ISKRA_PARTITION"`}, rdd.Env("X", "$y; z")).Collect(t.Context())),
				[]string{"0", "$y; z 0", "100000", "$y; z 1"})
			fails(t, errorOf(numbers.Pipe([]string{"sh", "-c", "echo broken >&2; exit 3"}).Count(t.Context())), `exit status 3\nbroken`)
			fails(t, errorOf(numbers.Map(func(i int64) int64 { return 1 / (i - 5000) }).Pipe([]string{"cat"}).Count(t.Context())), "divide by zero")
		}},
		{"an RDD of one's own", func(t *testing.T, app *rdd.App) {
			// Each partition holds its neighbour's sum, and how many pairs a shuffle gave it.
			numbers := rdd.Narrow(app.Range(0, 9, rdd.Partitions(3)), func(p int) []int { return []int{(p + 1) % 3, p} })
			placed := rdd.Shuffled(byRemainder(app, 10, 10, 2), rdd.CustomPartitioner(3, func(k int64) int { return int(k % 3) }))
			own := app.Define(rdd.Definition{
				Name: "Neighbours", Dependencies: []rdd.Dependency{numbers, placed},
				PreferredLocations: func(p int) []string { return []string{fmt.Sprint("host", p)} },
			}, func(task *rdd.Task, emit func(string)) error {
				emit(fmt.Sprint(slices.Collect(numbers.ReadPartition(task, (task.Partition()+1)%3)), len(slices.Collect(placed.Read(task)))))
				return nil
			})
			equal(t, must(own.Collect(t.Context())), []string{"[3 4 5] 4", "[6 7 8] 3", "[0 1 2] 3"})
			equal(t, strings.HasPrefix(fmt.Sprint(own), "Neighbours["), true)
			equal(t, must(own.CollectPartition(t.Context(), 1)), []string{"[6 7 8] 3"})
			p := must(own.Properties(t.Context()))
			edges := p.Dependencies()
			equal(t, fmt.Sprintln(p.Operation, p.NumPartitions, p.Partitioner, p.PreferredLocations(1), edges[0].Reads(2), edges[1].Shuffle, edges[1].Reads(0)),
				"Neighbours 3 none [host1] [0 2] true [0 1]\n")
		}},
	}.run(t)
}

func awaitFile(path string) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err = os.Stat(path); err == nil {
			break
		}
	}
	return err
}

func contents(dir string) map[string]string {
	files := map[string]string{}
	for _, e := range must(os.ReadDir(dir)) {
		files[e.Name()] = string(must(os.ReadFile(filepath.Join(dir, e.Name()))))
	}
	return files
}

func TestClosingLeavesNothingBehind(t *testing.T) {
	for _, master := range []string{harness.Local, harness.Cluster} {
		scratch := t.TempDir()
		app := rddtest.App(t, rdd.Conf{"spark.master": master, "spark.local.dir": scratch})
		numbers := app.Range(0, 1000).Persist(rdd.DiskOnly)
		equal(t, must(numbers.Count(t.Context())), 1000)
		if len(must(filepath.Glob(filepath.Join(scratch, "*", "*")))) == 0 {
			t.Error("nothing was written to remove")
		}
		equal(t, app.Close(), nil)
		equal(t, len(must(os.ReadDir(scratch))), 0)
		equal(t, errors.Is(errorOf(numbers.Count(t.Context())), rdd.ErrClosed), true)
	}
}

func TestTextMustBeUTF8UnlessAllowed(t *testing.T) {
	path := writeFile(t, "latin.txt", "caf\xe9\n")
	fails(t, errorOf(rddtest.App(t).TextFile(path).Collect(t.Context())), "latin.txt.*UTF-8")
	lenient := rddtest.App(t, rdd.Conf{"spark.files.allowInvalidUTF8": "true"})
	equal(t, must(lenient.TextFile(path).Collect(t.Context())), []string{"caf\xe9"})
}
