package rdd_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/iskra-engine/iskra/rdd"
)

// everything holds each kind of field that people really use.
type everything struct {
	small  int8
	nested struct {
		name  string
		ratio float32
	}
	Bytes   []byte
	Count   *int
	Flag    *bool
	Tags    map[string][]int
	Any     any
	Err     error
	When    time.Time
	Addr    netip.Addr
	Big     big.Int
	Message *structpb.Value
}

// sampleRecord allocates afresh each time. Odd records are zero, or point to zeros.
func sampleRecord(i int64) (e everything) {
	if i%2 == 1 {
		return everything{small: int8(i), Count: new(0), Flag: new(false)}
	}
	e = everything{
		small: int8(i), Bytes: []byte{byte(i), 0}, Count: new(int(i)), Tags: map[string][]int{"a": {1}, "b": nil, "c": {2, 3}},
		Any: &[]any{i, "x"}, Err: io.EOF, When: time.Unix(i, 5).In(time.FixedZone("east", 3600)), Addr: netip.MustParseAddr("fe80::1%eth0"),
		Message: must(structpb.NewValue(map[string]any{"n": i, "list": []any{"y", true}})),
	}
	e.nested.name, e.nested.ratio = strconv.FormatInt(i, 10), 0.5
	e.Big.Lsh(big.NewInt(-i-1), 100)
	return e
}

func isSample(e everything) bool {
	want := sampleRecord(int64(e.small))
	same := proto.Equal(e.Message, want.Message) && e.When.String() == want.When.String() && errors.Is(e.Err, want.Err)
	e.Message, e.When, want.Message, want.When = nil, time.Time{}, nil, time.Time{}
	return same && reflect.DeepEqual(e, want)
}

func TestRecordTypes(t *testing.T) {
	table{
		{"as values, on every route (golang/go#21929)", func(t *testing.T, app *rdd.App) {
			var records []everything
			for i := range int64(6) {
				records = append(records, sampleRecord(i))
			}
			shared := app.Broadcast(records)
			all := app.Parallelize(records).
				Union(app.Range(0, 6).Map(func(i int64) everything { return records[i] })).
				Union(app.Range(0, 6).Map(func(i int64) everything { return shared.Value()[i] })).
				Repartition(3).Persist(rdd.DiskOnly)
			equal(t, must(all.Filter(isSample).Count(t.Context())), 18)
			equal(t, len(slices.DeleteFunc(must(all.Collect(t.Context())), isSample)), 0)
		}},
		{"as keys, equal by content (SPARK-597)", func(t *testing.T, app *rdd.App) {
			keys := app.Range(0, 60, rdd.Partitions(7)).Map(func(i int64) everything { return sampleRecord(i % 6) })
			counts := must(keys.CountByValue(t.Context()))
			equal(t, len(counts), 6)
			for _, c := range counts {
				equal(t, isSample(c.Key) && c.Value == 10, true)
			}
			equal(t, must(keys.Distinct().Count(t.Context())), 6)
		}},
		{"zeros and NaNs are equal keys (SPARK-26021)", func(t *testing.T, app *rdd.App) {
			floats := app.Parallelize([]float64{0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123)}, rdd.Partitions(4))
			prints(t, must(floats.CountByValue(t.Context())), "{0 2}", "{NaN 2}")
			wrapped := floats.KeyBy(func(x float64) [1]struct{ x float64 } { return [1]struct{ x float64 }{{x}} })
			equal(t, must(wrapped.Join(wrapped).Count(t.Context())), 8)
		}},
		{"times are equal keys by instant", func(t *testing.T, app *rdd.App) {
			noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.FixedZone("east", 3600))
			prints(t, must(app.Parallelize([]time.Time{noon, noon.UTC()}).Distinct().Collect(t.Context())), noon.String())
		}},
		{"what never leaves its task need not be encodable", func(t *testing.T, app *rdd.App) {
			type ring struct {
				next *ring
				f    func() int64
			}
			equal(t, must(app.Range(0, 3).Map(func(i int64) *ring {
				r := &ring{f: func() int64 { return i }}
				r.next = r
				return r
			}).Map(func(r *ring) int64 { return r.next.next.f() }).Collect(t.Context())), upTo(3))
		}},
	}.run(t)
}

func TestRecordsShareNothing(t *testing.T) {
	addInto := func(a, b []int64) []int64 { a[0] += b[0]; return a }
	singletons := func(app *rdd.App, n, keys int64) rdd.PairRDD[int64, []int64] {
		return byRemainder(app, n, keys, 3).MapValues(func(i int64) []int64 { return []int64{i} })
	}
	table{
		{"a zero value is copied (SPARK-9021)", func(t *testing.T, app *rdd.App) {
			zero := map[int64]int64{}
			add := func(m map[int64]int64, i int64) map[int64]int64 { m[i%2]++; return m }
			merge := func(a, b map[int64]int64) map[int64]int64 { a[0] += b[0]; a[1] += b[1]; return a }
			for range 2 {
				equal(t, must(app.Range(0, 80, rdd.Partitions(8)).Aggregate(t.Context(), zero, add, merge)), map[int64]int64{0: 40, 1: 40})
				tallies := byRemainder(app, 60, 3, 8).AggregateByKey(zero, add, merge).Values()
				prints(t, must(tallies.Collect(t.Context())), "map[0:10 1:10]", "map[0:10 1:10]", "map[0:10 1:10]")
				equal(t, must(tallies.Fold(t.Context(), zero, merge)), map[int64]int64{0: 30, 1: 30})
			}
			equal(t, len(zero), 0)
		}},
		{"spare capacity is not shared", func(t *testing.T, app *rdd.App) {
			pairs := byRemainder(app, 6, 2, 1)
			extend := func(a, b []int64) []int64 { return append(a, b...) }
			prints(t, must(pairs.AggregateByKey(make([]int64, 0, 64), func(s []int64, i int64) []int64 { return append(s, i) }, extend).Collect(t.Context())),
				"{0 [0 2 4]}", "{1 [1 3 5]}")
			const keys = 2000 // so that neighbours share a bucket
			grown := byRemainder(app, 2*keys, keys, 1).GroupByKey().MapValues(func(s []int64) []int64 { return append(s, -1) })
			equal(t, must(grown.Filter(func(k int64, s []int64) bool { return slices.Equal(s, []int64{k, k + keys, -1}) }).Count(t.Context())), keys)
			glommed := must(app.Range(0, 4).Glom().Collect(t.Context()))
			equal(t, append(glommed[0], 9), []int64{0, 1, 9})
			equal(t, glommed[1], []int64{2, 3})
		}},
		{"changing a record spares the cache (dask/dask#3674)", func(t *testing.T, app *rdd.App) {
			cached := singletons(app, 4, 1).Cache()
			for range 2 {
				prints(t, must(cached.ReduceByKey(addInto).Collect(t.Context())), "{0 [6]}")
				rows := must(cached.Collect(t.Context()))
				prints(t, rows, "{0 [0]}", "{0 [1]}", "{0 [2]}", "{0 [3]}")
				rows[0].Value[0] = 99
			}
		}},
		{"changing a row spares the others", func(t *testing.T, app *rdd.App) {
			one, three := singletons(app, 1, 1), byRemainder(app, 3, 1, 1)
			bump := func(s []int64) int64 { s[0]++; return s[0] }
			left := func(_ int64, b rdd.Both[[]int64, int64]) int64 { return bump(b.Left) }
			for name, r := range map[string]rdd.RDD[int64]{
				"join":      one.Join(three).Map(left),
				"broadcast": three.BroadcastJoin(one).Map(func(_ int64, b rdd.Both[int64, []int64]) int64 { return bump(b.Right) }),
				"cartesian": one.Values().Cartesian(three.Values()).Map(func(b rdd.Both[[]int64, int64]) int64 { return left(0, b) }),
				"emit":      one.Values().FlatMap(func(s []int64) [][]int64 { return [][]int64{s, s, s} }).Map(bump),
				"sample":    one.Values().Sample(50, 1, rdd.WithReplacement()).Map(bump),
			} {
				t.Run(name, func(t *testing.T) { equal(t, must(r.Take(t.Context(), 3)), []int64{1, 1, 1}) })
			}
		}},
		{"a function may reuse its buffer", func(t *testing.T, app *rdd.App) {
			var buffer []byte
			spell := func(i int64) []byte { buffer = strconv.AppendInt(buffer[:0], i, 10); return buffer }
			numbers := app.Range(0, 3000)
			for _, r := range []rdd.RDD[[]byte]{
				numbers.Map(spell),
				numbers.KeyBy(spell).Keys(),
				numbers.FlatMapToPair(func(i int64, emit func([]byte, int64)) { emit(spell(i), i) }).Keys(),
				numbers.MapPartitions(func(_ *rdd.Task, in iter.Seq[int64], emit func([]byte)) error {
					for i := range in {
						emit(spell(i))
					}
					return nil
				}),
			} {
				equal(t, must(r.Glom().FlatMap(slices.Clone).Distinct().Count(t.Context())), 3000)
			}
		}},
		{"a reducer may reuse its buffer", func(t *testing.T, app *rdd.App) {
			buffer := []int64{0}
			sums := singletons(app, 300, 3).ReduceByKey(func(a, b []int64) []int64 { buffer[0] = a[0] + b[0]; return buffer })
			prints(t, must(sums.Collect(t.Context())), "{0 [14850]}", "{1 [14950]}", "{2 [15050]}")
		}},
		{"a reducer that appends is not copied at every step", func(t *testing.T, app *rdd.App) {
			type list struct {
				err    error
				items  []int64
				copies int
			}
			add := func(l list, i int64) list {
				if len(l.items) == cap(l.items) {
					l.copies++
				}
				l.items = append(l.items, i)
				return l
			}
			l := must(byRemainder(app, 5000, 1, 1).AggregateByKey(list{err: io.EOF}, add, func(a, _ list) list { return a }).Values().First(t.Context()))
			equal(t, len(l.items) == 5000 && l.copies < 100, true)
		}},
		{"records from sources stay valid (SPARK-910)", func(t *testing.T, app *rdd.App) {
			lines := make([]string, 100_000)
			for i := range lines {
				lines[i] = fmt.Sprintf("%06d", i)
			}
			path := writeFile(t, "in.txt", strings.Join(lines, "\n"))
			for _, source := range []rdd.RDD[string]{
				app.TextFile(path), app.TextLines(path).Map(func(l rdd.Line) string { return l.Text }), app.Parallelize(lines),
			} {
				equal(t, slices.Concat(must(source.Cache().Glom().Collect(t.Context()))...), lines)
				grouped := source.GroupBy(func(s string) string { return s[5:] }).Values().FlatMap(slices.Clone)
				equal(t, must(grouped.SortBy(strings.Clone).Collect(t.Context())), lines)
			}
		}},
	}.run(t)
}
