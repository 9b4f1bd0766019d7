package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/iskra-engine/iskra/rdd"
)

// example stands in for rdd.Main, which a test cannot call.
func example(run func(ctx context.Context, app *rdd.App) error) {
	app, err := rdd.NewApp(context.Background(), rdd.Conf{"spark.master": "local[2]"})
	if err == nil {
		err = errors.Join(run(context.Background(), app), app.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	example(func(ctx context.Context, app *rdd.App) error {
		return app.Parallelize([]string{"to be or", "not to be"}).
			FlatMap(strings.Fields).
			MapToPair(func(word string) (string, int64) { return word, 1 }).
			ReduceByKey(rdd.Add).
			SortByKey().
			Show(ctx, 10)
	})
	// Output:
	// Key  Value
	// ---  -----
	// be       2
	// not      1
	// or       1
	// to       2
}

func ExampleNewApp() {
	ctx := context.Background()
	app, err := rdd.NewApp(ctx, rdd.Conf{"spark.master": "local[4]", "spark.app.name": "squares"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(app.Name(), app.DefaultParallelism(), app.Close())
	// Output: squares 4 <nil>
}

func ExampleApp_TextFile() {
	example(func(ctx context.Context, app *rdd.App) error {
		dir, err := os.MkdirTemp("", "example")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		out := filepath.Join(dir, "numbers")
		if err := app.Range(1, 4).SaveAsTextFile(ctx, out); err != nil {
			return err
		}
		fmt.Println(app.TextFile(out).Collect(ctx))
		return nil
	})
	// Output: [1 2 3] <nil>
}

func ExampleRDD_Map() {
	example(func(ctx context.Context, app *rdd.App) error {
		factor := int64(10) // copied to the tasks with the function
		fmt.Println(app.Range(1, 6).
			Filter(func(i int64) bool { return i%2 == 1 }).
			Map(func(i int64) int64 { return i * factor }).
			Collect(ctx))
		return nil
	})
	// Output: [10 30 50] <nil>
}

func ExampleRDD_TryMap() {
	example(func(ctx context.Context, app *rdd.App) error {
		_, err := app.Parallelize([]string{"1", "two"}).TryMap(strconv.Atoi).Count(ctx)
		fmt.Println(errors.Is(err, strconv.ErrSyntax))
		return nil
	})
	// Output: true
}

func ExampleRDD_MapOrReject() {
	example(func(ctx context.Context, app *rdd.App) error {
		numbers, rejected := app.Parallelize([]string{"1", "two", "3"}).MapOrReject(strconv.Atoi)
		fmt.Println(numbers.Collect(ctx))
		return rejected.Show(ctx, 10)
	})
	// Output:
	// [1 3] <nil>
	// Record  Err
	// ------  -------------------------------------------
	// two     strconv.Atoi: parsing "two": invalid syntax
}

func ExampleRDD_MapPartitions() {
	example(func(ctx context.Context, app *rdd.App) error {
		fmt.Println(app.Range(0, 5).MapPartitions(func(t *rdd.Task, in iter.Seq[int64], emit func(string)) error {
			emit(fmt.Sprintf("%d:%v", t.Partition(), slices.Collect(in)))
			return nil
		}).Collect(ctx))
		return nil
	})
	// Output: [0:[0 1] 1:[2 3 4]] <nil>
}

func ExampleRDD_SortBy() {
	example(func(ctx context.Context, app *rdd.App) error {
		type order struct {
			length int64
			word   string
		}
		fmt.Println(app.Parallelize([]string{"pear", "fig", "plum", "date"}).
			SortBy(func(word string) order { return order{-int64(len(word)), word} }).
			Collect(ctx))
		return nil
	})
	// Output: [date pear plum fig] <nil>
}

func ExamplePairRDD_AggregateByKey() {
	example(func(ctx context.Context, app *rdd.App) error {
		type mean struct{ sum, count int64 }
		fmt.Println(rdd.CollectAsMap(ctx, app.Range(1, 7).
			KeyBy(func(i int64) int64 { return i % 2 }).
			AggregateByKey(mean{},
				func(m mean, i int64) mean { return mean{m.sum + i, m.count + 1} },
				func(a, b mean) mean { return mean{a.sum + b.sum, a.count + b.count} }).
			MapValues(func(m mean) int64 { return m.sum / m.count })))
		return nil
	})
	// Output: map[0:4 1:3] <nil>
}

func ExamplePairRDD_GroupByKey() {
	example(func(ctx context.Context, app *rdd.App) error {
		fmt.Println(app.Range(0, 6).KeyBy(func(i int64) int64 { return i % 2 }).GroupByKey().SortByKey().Collect(ctx))
		return nil
	})
	// Output: [{0 [0 2 4]} {1 [1 3 5]}] <nil>
}

func ExamplePairRDD_MapSortedGroups() {
	example(func(ctx context.Context, app *rdd.App) error {
		visits := rdd.AsPairs(app.Parallelize([]rdd.Pair[string, int64]{{"ann", 30}, {"bo", 5}, {"ann", 10}, {"ann", 11}}))
		gaps := visits.MapSortedGroups(func(at int64) int64 { return at }, func(_ string, times iter.Seq[int64], emit func(int64)) error {
			last := int64(0)
			for at := range times {
				emit(at - last)
				last = at
			}
			return nil
		})
		fmt.Println(gaps.SortByKey().Collect(ctx))
		return nil
	})
	// Output: [{ann 10} {ann 1} {ann 19} {bo 5}] <nil>
}

func ExamplePairRDD_LeftOuterJoin() {
	example(func(ctx context.Context, app *rdd.App) error {
		ages := rdd.AsPairs(app.Parallelize([]rdd.Pair[string, int64]{{"ann", 31}, {"bo", 4}}))
		towns := rdd.AsPairs(app.Parallelize([]rdd.Pair[string, string]{{"ann", "Split"}}))
		return ages.LeftOuterJoin(towns).SortByKey().Show(ctx, 10)
	})
	// Output:
	// Key  Value.Left  Value.Right.Value  Value.Right.OK
	// ---  ----------  -----------------  --------------
	// ann          31  Split              true
	// bo            4                     false
}

func ExamplePairRDD_JoinWith() {
	example(func(ctx context.Context, app *rdd.App) error {
		prices := rdd.AsPairs(app.Parallelize([]rdd.Pair[string, int64]{{"fig", 3}, {"pear", 2}}))
		sales := rdd.AsPairs(app.Parallelize([]rdd.Pair[string, int64]{{"fig", 10}, {"fig", 1}}))
		fmt.Println(sales.JoinWith(prices, func(_ string, n, price int64) int64 { return n * price }).Collect(ctx))
		return nil
	})
	// Output: [{fig 30} {fig 3}] <nil>
}

func ExamplePairRDD_PartitionBy() {
	example(func(ctx context.Context, app *rdd.App) error {
		byTens := rdd.CustomPartitioner(3, func(key int64) int { return int(key / 10) })
		fmt.Println(app.Parallelize([]int64{21, 3, 25, 14}).KeyBy(func(i int64) int64 { return i }).PartitionBy(byTens).Keys().Glom().Collect(ctx))
		return nil
	})
	// Output: [[3] [14] [21 25]] <nil>
}

func ExampleApp_Broadcast() {
	example(func(ctx context.Context, app *rdd.App) error {
		names := app.Broadcast(map[int64]string{0: "zero", 1: "one"})
		fmt.Println(app.Range(0, 2).Map(func(i int64) string { return names.Value()[i] }).Collect(ctx))
		return nil
	})
	// Output: [zero one] <nil>
}

func ExampleApp_Counter() {
	example(func(ctx context.Context, app *rdd.App) error {
		total := app.Counter("total")
		err := app.Range(1, 101).Foreach(ctx, total.Add)
		fmt.Println(total.Value())
		return err
	})
	// Output: 5050
}

func ExampleApp_PerExecutor() {
	example(func(ctx context.Context, app *rdd.App) error {
		sink := app.PerExecutor(func(context.Context) (*os.File, error) { return os.OpenFile(os.DevNull, os.O_WRONLY, 0) }, (*os.File).Close)
		fmt.Println(app.Range(0, 100).ForeachPartition(ctx, func(t *rdd.Task, in iter.Seq[int64]) error {
			file, err := sink.Get(t)
			if err == nil {
				_, err = fmt.Fprintln(file, slices.Collect(in))
			}
			return err
		}))
		return nil
	})
	// Output: <nil>
}

func ExampleApp_Define() {
	example(func(ctx context.Context, app *rdd.App) error {
		numbers := rdd.OneToOne(app.Range(1, 7))
		runningSums := app.Define(rdd.Definition{Name: "RunningSum", Dependencies: []rdd.Dependency{numbers}},
			func(t *rdd.Task, emit func(int64)) error {
				sum := int64(0)
				for n := range numbers.Read(t) {
					sum += n
					emit(sum)
				}
				return nil
			})
		fmt.Println(runningSums.Glom().Collect(ctx))
		return nil
	})
	// Output: [[1 3 6] [4 9 15]] <nil>
}

func ExampleStats() {
	example(func(ctx context.Context, app *rdd.App) error {
		numbers := app.Parallelize([]int64{2, 4, 4, 4, 5, 5, 7, 9})
		s, err := rdd.Stats(ctx, numbers)
		fmt.Printf("%.1f ± %.1f\n", s.Mean, s.Stdev())
		fmt.Println(rdd.Histogram(ctx, numbers, 2))
		return err
	})
	// Output:
	// 5.0 ± 2.0
	// [2 5.5 9] [6 2] <nil>
}
