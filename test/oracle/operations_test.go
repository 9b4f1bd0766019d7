package oracle_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
)

// An operation is a row of the table that the benchmarks and the test of allocations share.
type operation struct {
	name, program string
	// allocates says why the operation must allocate for each record or group, if it must.
	allocates string
}

// mustAllocate gives the reason for each operation that is excused. Glom and the groups need not be: they share slices.
var mustAllocate = map[string]string{
	"Pipe":                     "each line is a string",
	"TextFile":                 "each line is a string",
	"TextLines":                "each line is a string",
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
			table = append(table, operation{group + "/" + strings.TrimSuffix(w, "(FILE)"), before + w + after, mustAllocate[name]})
		}
	}
	const (
		shared = `Map TryMap MapOrReject FlatMap TryFlatMap FlatMapSeq Filter TryFilter MapToPair TryMapToPair FlatMapToPair KeyBy
			MapPartitions MapPartitionsToPair Glom Pipe(cat) Cache Persist Checkpoint LocalCheckpoint Unpersist SetName Coalesce(2) Repartition(5) ZipWithIndex ZipWithUniqueID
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
	add("action", numbers, `Collect CollectPartition(1) All Count NumPartitions First IsEmpty IsCheckpointed Take(SIZE) TakeOrdered(10) TakeOrdered(SIZE) Top(10)
		TakeSample(SIZE,unchecked) Min Max Reduce TreeReduce Fold(0) Aggregate TreeAggregate CountByValue CountApproxDistinct(1)
		Foreach TryForeach ForeachPartition Sum Stats Histogram(100) HistogramOver(0,10,1000,100000) SaveAsTextFile`, "")
	add("action", pairs, "CountByKey Lookup(7) CollectAsMap", "")
	add("source", "", "Empty Range(0,SIZE,p4) TextFile(FILE) TextLines(FILE)", " Count")
	add("source", numbers+"Collect ", "Reparallelize", " Count")
	work := len(table)
	many := "Range(0,SIZE,pPARTS) "
	add("partitions", many, "Map Coalesce(3) Repartition(3) ZipWithIndex Cache", " Count")
	add("partitions", many+many, "Union Zip", " Count")
	add("partitions", many+"MapToPair ", "ReduceByKey(p4) SortByKey(p4)", " Count")
	add("partitions", pairs, "ReduceByKey(pPARTS) SortByKey(pPARTS)", " Count")
	add("partitions", many, "Collect All Take(SIZE) TreeReduce Top(10) TakeSample(100,unchecked)", "")
	for i := range table[work:] {
		table[work+i].allocates = "there is a task for every thousand records"
	}
	return table
}

// sized returns the program for n records.
func (o operation) sized(t testing.TB, n int) string {
	program := strings.NewReplacer("SIZE", strconv.Itoa(n), "PARTS", strconv.Itoa(n/1000+1)).Replace(o.program)
	if !strings.Contains(program, "FILE") {
		return program
	}
	path := filepath.Join(t.TempDir(), "lines.txt")
	if err := os.WriteFile(path, []byte(strings.Repeat("a line of text\n", n)), 0o600); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(program, "FILE", path)
}

// run runs a program, and frees what it has cached.
func run(t testing.TB, app *rdd.App, program string) {
	m := newMachine(t, app)
	if _, err := m.run(program); err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	m.unpersist()
}

// cost returns how far a meter moves while a program runs.
func cost(t testing.TB, app *rdd.App, program string, meter func() int64) int64 {
	before := meter()
	run(t, app, program)
	return meter() - before
}

func allocations() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.Mallocs)
}

// processorTime, unlike the clock, hardly depends on what else the machine is doing.
func processorTime() int64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func TestNoOperationAllocatesForEachRecord(t *testing.T) {
	// The larger run has 18,000 more keys, and ten times as many more records. The limit leaves room for batches and blocks.
	const n, limit = 20_000, 6_000
	app := rddtest.App(t)
	for _, o := range operations() {
		if o.allocates != "" {
			continue
		}
		small, large := cost(t, app, o.sized(t, n), allocations), cost(t, app, o.sized(t, 10*n), allocations)
		t.Logf("%-55s %6d %6d", o.name, small, large)
		if large-small > limit {
			t.Errorf("%s allocates %d times for %d records, and %d times for %d", o.name, small, n, large, 10*n)
		}
	}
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
				run(b, app, program)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
		})
	}
}

// BenchmarkGrowth reports how many times the processor time ten times the records take, at the best of each.
// A linear operation gives about 10, and a quadratic one 100.
func BenchmarkGrowth(b *testing.B) {
	const n = 200_000
	app := rddtest.App(b)
	for _, o := range operations() {
		b.Run(o.name, func(b *testing.B) {
			programs, best := []string{o.sized(b, n), o.sized(b, 10*n)}, []int64{math.MaxInt64, math.MaxInt64}
			for b.Loop() {
				for i, program := range programs {
					best[i] = min(best[i], cost(b, app, program, processorTime))
				}
			}
			b.ReportMetric(float64(best[1])/float64(best[0]), "growth")
		})
	}
}
