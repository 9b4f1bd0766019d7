package rdd_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
)

// A chain is the hash of a sequence, so joining two is associative but not commutative.
type chain struct{ hash, power int64 }

func link(i int64) chain { return chain{i, 0x100000001b3} }

func (a chain) then(b chain) chain { return chain{a.hash*b.power + b.hash, a.power * b.power} }

// skewedWord is common or rare as words are, and halfway through each 200,000 the common ones change.
func skewedWord(i int64) string {
	draw := float64(uint64(i)*0x9e3779b97f4a7c15>>11) / (1 << 53)
	return fmt.Sprint(i/100_000%2, "-", int(math.Pow(200_000, draw*draw)))
}

func reversed[K, V any](_ *rdd.Task, in iter.Seq2[K, V], emit func(K, V)) error {
	var all []rdd.Pair[K, V]
	for key, value := range in {
		all = append(all, rdd.Pair[K, V]{Key: key, Value: value})
	}
	for _, p := range slices.Backward(all) {
		emit(p.Key, p.Value)
	}
	return nil
}

func unchanged[K, V any](_ *rdd.Task, in iter.Seq2[K, V], emit func(K, V)) error {
	for key, value := range in {
		emit(key, value)
	}
	return nil
}

// Each of these has input for which the engine takes a shorter way.
func TestShortcutsChangeNoAnswer(t *testing.T) {
	const words = 600_000
	chains := map[string]chain{}
	for i := range int64(words) {
		if before, ok := chains[skewedWord(i)]; ok {
			chains[skewedWord(i)] = before.then(link(i))
		} else {
			chains[skewedWord(i)] = link(i)
		}
	}
	table{
		{"common and rare keys are both reduced in order", func(t *testing.T, app *rdd.App) {
			pairs := app.Range(0, words, rdd.Partitions(2)).MapToPair(func(i int64) (string, chain) { return skewedWord(i), link(i) })
			equal(t, must(rdd.CollectAsMap(t.Context(), pairs.ReduceByKey(chain.then))), chains)
			equal(t, must(pairs.Keys().Distinct().Count(t.Context())), int64(len(chains)))
		}},
		{"a cached side of a join", func(t *testing.T, app *rdd.App) {
			groups := func() rdd.PairRDD[int64, []int64] { return byRemainder(app, 60_000, 20_000, 3).GroupByKey() }
			for name, side := range map[string]func() rdd.PairRDD[int64, []int64]{
				"in order": groups,
				"with gaps and repeats": func() rdd.PairRDD[int64, []int64] {
					return groups().Filter(func(key int64, _ []int64) bool { return key%50 == 0 }).
						FlatMapValues(func(v []int64) [][]int64 { return [][]int64{v[:1], v[1:]} })
				},
				"reordered": func() rdd.PairRDD[int64, []int64] {
					return groups().MapPartitionsToPair(reversed[int64, []int64], rdd.KeepPartitioner())
				},
			} {
				other, cached := byRemainder(app, 30_000, 25_000, 2), side().Cache()
				want := must(side().FullOuterJoin(other).Collect(t.Context()))
				for _, run := range []string{"filling the cache", "reading it"} {
					t.Run(name+", "+run, func(t *testing.T) { equal(t, must(cached.FullOuterJoin(other).Collect(t.Context())), want) })
				}
			}
		}},
		{"two sides in the order of their hashes", func(t *testing.T, app *rdd.App) {
			for name, width := range map[string]int{"short keys": 0, "a few long keys": 20} {
				side := func(n, keys int64) rdd.PairRDD[string, int64] {
					return app.Range(0, n, rdd.Partitions(3)).
						MapToPair(func(i int64) (string, int64) {
							return fmt.Sprintf("%*d", width*int(i%keys%500/499), i%keys*n/10_000), i
						}).
						ReduceByKey(rdd.Add).FlatMapValues(func(sum int64) []int64 { return []int64{sum, -sum}[:sum%3] })
				}
				left, right := side(20_000, 9000), side(30_000, 7000)
				want := must(left.MapPartitionsToPair(unchanged[string, int64], rdd.KeepPartitioner()).FullOuterJoin(right).Collect(t.Context()))
				t.Run(name, func(t *testing.T) { equal(t, must(left.FullOuterJoin(right).Collect(t.Context())), want) })
			}
		}},
		{"Add gives the bits that calling it would", func(t *testing.T, app *rdd.App) {
			values := []float64{math.Copysign(0, -1), 0, 0.1, math.Inf(1), 1e300, -1e300}
			pairs := app.Range(0, words, rdd.Partitions(2)).MapToPair(func(i int64) (string, float64) { return skewedWord(i), values[i%6] })
			sums := func(add func(a, b float64) float64) []rdd.Pair[string, uint64] {
				return must(pairs.ReduceByKey(add).MapValues(math.Float64bits).Collect(t.Context()))
			}
			plus := func(a, b float64) float64 { return a + b }
			equal(t, sums(rdd.Add), sums(plus))
			equal(t, []bool{rdd.AddsInPlace(rdd.Add[float64]), rdd.AddsInPlace(rdd.Add[int]), rdd.AddsInPlace(plus)}, []bool{true, true, false})
		}},
		{"a function that returns one map every time", func(t *testing.T, app *rdd.App) {
			buffer := map[string]int64{}
			pairs := app.Range(0, 5000, rdd.Partitions(2)).MapToPair(func(i int64) (int64, map[string]int64) {
				clear(buffer)
				buffer[strconv.FormatInt(i/3, 10)] = i
				return i, buffer
			})
			for _, shuffled := range []rdd.PairRDD[int64, map[string]int64]{pairs.PartitionBy(rdd.HashPartitioner(3)), pairs.Repartition(3)} {
				intact := shuffled.Filter(func(i int64, m map[string]int64) bool { return len(m) == 1 && m[strconv.FormatInt(i/3, 10)] == i })
				equal(t, must(intact.Count(t.Context())), 5000)
			}
		}},
	}.run(t)
}

func TestASortSkimsALargeFile(t *testing.T) {
	const n, width = 900_000, 150
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, "%-*.7d\n", width, i)
	}
	path := writeFile(t, "sorted.txt", string(text))
	var cases table
	for name, c := range map[string]struct {
		every  int
		cached bool
		skims  bool
	}{"as it is": {every: 1, skims: true}, "but not what is cached": {every: 1, cached: true}, "and reads it all if that gave too few keys": {every: 1000}} {
		cases = append(cases, table{{name, func(t *testing.T, app *rdd.App) {
			read, every := app.Counter("lines"), c.every
			numbers := app.TextFile(path, rdd.Partitions(3)).
				TryMap(func(line string) (int, error) { read.Add(1); return strconv.Atoi(line[:7]) }).
				Filter(func(i int) bool { return i%every == 0 })
			if c.cached {
				numbers = numbers.Cache()
			}
			sorted := numbers.SortBy(func(i int) int { return -i }, rdd.Partitions(4))
			equal(t, must(sorted.NumPartitions(t.Context())), 4)
			equal(t, read.Value() == 0, c.skims)
			parts := must(sorted.Glom().Collect(t.Context()))
			for _, part := range parts {
				if share := float64(len(part)*every*4) / n; share < 0.85 || share > 1.15 {
					t.Errorf("a partition has %.2f of its share", share)
				}
			}
			all := slices.Concat(parts...)
			slices.Reverse(all)
			equal(t, []any{len(all), slices.IsSorted(all), read.Value()}, []any{n / every, true, int64(n)})
		}}}...)
	}
	cases = append(cases, table{{"or if a function must see every line", func(t *testing.T, app *rdd.App) {
		last := -1
		sorted := app.TextFile(path).TryMap(func(line string) (int, error) {
			i, err := strconv.Atoi(line[:7])
			if last >= 0 && i != last+1 {
				return 0, errors.New("a line is missing")
			}
			last = i
			return i, err
		}).SortBy(func(i int) int { return -i }, rdd.Partitions(4))
		equal(t, must(sorted.First(t.Context())), n-1)
	}}}...)
	cases.run(t)
}
