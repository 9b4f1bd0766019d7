package oracle_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
)

// An operation is a row of the table that the benchmarks and the test of allocations share.
type operation struct {
	name, program string
	// allocates says why the operation must allocate for each record or group, if it must.
	allocates string
}

// mustAllocate gives the reason for each operation whose results are values on the heap.
var mustAllocate = map[string]string{
	"Pipe":                     "each line is a string",
	"TextFile":                 "each line is a string",
	"TextLines":                "each line is a string",
	"GroupByKey":               "each group is a slice",
	"Cogroup":                  "each group is a slice",
	"Cogroup3":                 "each group is a slice",
	"Cogroup4":                 "each group is a slice",
	"CountApproxDistinctByKey": "each key has a sketch",
}

// operations lists programs over SIZE records. As pairs they have ten values for each key, or if
// skewed, ten keys in all.
func operations() (table []operation) {
	const (
		numbers = "Range(0,SIZE,p4) "
		pairs   = numbers + "MapToPair "
		skewed  = pairs + "MapToPair "
		unique  = "Range(0,SIZE0,step10,p4) MapToPair "
		few     = "Range(0,100,step10,p2) "
	)
	add := func(group, before, words, after string) {
		for w := range strings.FieldsSeq(words) {
			name := parse(w)[0].name
			table = append(table, operation{group + "/" + w, before + w + after, mustAllocate[name]})
		}
	}
	const (
		shared = `Map TryMap MapOrReject FlatMap TryFlatMap FlatMapSeq Filter TryFilter MapToPair TryMapToPair FlatMapToPair KeyBy
			MapPartitions MapPartitionsToPair Glom Pipe(cat) Cache Persist Unpersist SetName Coalesce(2) Repartition(5) ZipWithIndex ZipWithUniqueID
			Distinct GroupBy SortBy SortFunc Sample(0.5) Sample(2,replace) RandomSplit(1,2) Define(mod4)`
		byKey = `PartitionBy(hash4) PartitionBy(mod4) RangePartitioner(4) ReduceByKey FoldByKey AggregateByKey CombineByKey CountApproxDistinctByKey
			GroupByKey MapGroups MapSortedGroups SortByKey SortByKeyFunc RepartitionAndSortWithinPartitions(hash4)
			RepartitionAndSortWithinPartitionsFunc(hash4) SampleByKeyExact(0.5)`
		joins = `Join JoinWith LeftOuterJoin RightOuterJoin FullOuterJoin BroadcastJoin BroadcastLeftOuterJoin Cogroup SubtractByKey`
	)
	for _, kind := range [][2]string{{"RDD", numbers}, {"PairRDD", pairs}} {
		group, in := kind[0], kind[1]
		add(group, in, shared, " Count")
		add(group, in+in, "Union Intersection Subtract", " Count")
		add(group, in+few, "Cartesian", " Count")
		add(group, in+numbers, "Zip ZipPartitions", " Count")
		add(group, in+numbers+numbers, "ZipPartitions3", " Count")
		add(group, in+numbers+numbers+numbers, "ZipPartitions4", " Count")
	}
	add("PairRDD", pairs, "Keys Values MapValues TryMapValues MapValuesWithKey FlatMapValues FilterByRange(5,5000) SampleByKey(0.5) Pairs "+byKey, " Count")
	add("PairRDD", pairs+"Pairs ", "AsPairs", " Count")
	add("PairRDD", pairs+unique, joins, " Count")
	add("PairRDD", pairs+pairs+pairs, "Cogroup3", " Count")
	add("PairRDD", pairs+pairs+pairs+pairs, "Cogroup4", " Count")
	add("unique", unique, byKey, " Count")
	add("skewed", skewed, byKey, " Count")
	add("skewed", skewed+few+"MapToPair ", joins, " Count")
	add("skewedRight", few+"MapToPair "+skewed, joins, " Count")
	add("reshuffled", unique+"ReduceByKey ", "ReduceByKey(p3) Distinct(p1) MapGroups", " Count")
	add("action", numbers, `Collect CollectPartition(1) All Count NumPartitions First IsEmpty Take(SIZE) TakeOrdered(10) TakeOrdered(SIZE) Top(10)
		TakeSample(SIZE,unchecked) Min Max Reduce TreeReduce Fold(0) Aggregate TreeAggregate CountByValue CountApproxDistinct(1)
		Foreach TryForeach ForeachPartition Sum Stats Histogram(100) HistogramOver(0,10,1000,100000) SaveAsTextFile`, "")
	add("action", pairs, "CountByKey Lookup(7) CollectAsMap", "")
	add("source", "", "Empty Range(0,SIZE,p4) TextFile(FILE) TextLines(FILE)", " Count")
	add("source", numbers+"Collect ", "Reparallelize", " Count")
	return table
}

// sized returns the program for n records.
func (o operation) sized(t testing.TB, n int) string {
	program := strings.ReplaceAll(o.program, "SIZE", strconv.Itoa(n))
	if !strings.Contains(program, "FILE") {
		return program
	}
	path := filepath.Join(t.TempDir(), "lines.txt")
	if err := os.WriteFile(path, []byte(strings.Repeat("a line of text\n", n)), 0o600); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(program, "FILE", path)
}

// cost runs a program, and frees what it has cached.
func cost(t testing.TB, app *rdd.App, program string) (allocations int64, took time.Duration) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start, m := time.Now(), newMachine(t, app)
	if _, err := m.run(program); err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	took = time.Since(start)
	runtime.ReadMemStats(&after)
	m.unpersist()
	return int64(after.Mallocs - before.Mallocs), took
}

// BenchmarkOperation includes the cost of making the records and of counting the result: compare with source/Range.
func BenchmarkOperation(b *testing.B) {
	const n = 1_000_000
	app := rddtest.App(b)
	for _, o := range operations() {
		b.Run(o.name, func(b *testing.B) {
			b.ReportAllocs()
			program := o.sized(b, n)
			for b.Loop() {
				cost(b, app, program)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
		})
	}
}

// BenchmarkGrowth reports how many times as long ten times the records take, at the best of each.
// A linear operation gives about 10, and a quadratic one 100.
func BenchmarkGrowth(b *testing.B) {
	const n = 200_000
	app := rddtest.App(b)
	for _, o := range operations() {
		b.Run(o.name, func(b *testing.B) {
			programs, best := []string{o.sized(b, n), o.sized(b, 10*n)}, []time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for i, program := range programs {
					_, took := cost(b, app, program)
					best[i] = min(best[i], took)
				}
			}
			b.ReportMetric(float64(best[1])/float64(best[0]), "growth")
		})
	}
}
