package main

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strings"

	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

// Record i of n has the key Mix(i mod n/2), so each key has two records, far apart, and combining
// on the map side gains nothing. In the heavy shape, every odd record has the key heavyKey instead.
// A value holds its record's number, at both ends.

const heavyKey = 1 << 62

func keyOf(i, n int64, heavy bool) int64 {
	if heavy && i%2 == 1 {
		return heavyKey
	}
	return spec.Mix(i % (n / 2))
}

type workload struct {
	name   string
	rows   func(*rdd.App) rdd.RDD[row]
	proof  func() int64
	sorted bool
}

// A shape spells keys and values as types K and V, and reads them back.
type shape[K, V any] struct {
	name        string
	recordBytes int64
	heavy       bool
	key         func(int64) K
	value       func(int64) V
	ofKey       func(K) int64
	ofValue     func(V) int64
}

// flat records are about the size of a sort benchmark's.
func flat(name string, heavy bool) shape[int64, [12]int64] {
	return shape[int64, [12]int64]{
		name: name, recordBytes: 104, heavy: heavy,
		key: func(k int64) int64 { return k }, ofKey: func(k int64) int64 { return k },
		value: func(i int64) [12]int64 { return [12]int64{0: i, 11: i} }, ofValue: func(v [12]int64) int64 { return (v[0] + v[11]) / 2 },
	}
}

var filler = strings.Repeat("lorem ipsum ", 64)

func spell(n int64, middle string) string {
	var word [8]byte
	binary.BigEndian.PutUint64(word[:], uint64(n))
	return string(word[:]) + middle + string(word[:])
}

func read(s string) int64 {
	first, last := binary.BigEndian.Uint64([]byte(s[:8])), binary.BigEndian.Uint64([]byte(s[len(s)-8:]))
	return int64(first + bits.Reverse64(first^last))
}

// texts have a key of 24 bytes and a value of 16 to 527.
func texts() shape[string, string] {
	return shape[string, string]{
		name: "strings", recordBytes: 296, ofKey: read, ofValue: read,
		key: func(k int64) string { return spell(k, "customer") }, value: func(i int64) string { return spell(i, filler[:spec.Mix(i)%512]) },
	}
}

func workloads() []workload {
	return append(append(flat("flat", false).workloads(), texts().workloads()...), flat("heavy key", true).workloads()...)
}

func (s shape[K, V]) workloads() []workload {
	n := (spec.Scaled(inputBytes)/s.recordBytes/4 + 1) * 4
	heavy, key, value, ofKey, ofValue := s.heavy, s.key, s.value, s.ofKey, s.ofValue
	pairs := func(app *rdd.App) rdd.PairRDD[K, V] {
		return app.Range(0, n, rdd.Partitions(16)).MapToPair(func(i int64) (K, V) { return key(keyOf(i, n, heavy)), value(i) })
	}
	// sum adds the digests of the keys and numbers of the records from lo on, taking every step-th.
	sum := func(lo, step int64) (total int64) {
		for i := lo; i < n; i += step {
			total += spec.Digest(keyOf(i, n, heavy), i)
		}
		return total
	}
	all := func() int64 { return sum(0, 1) }
	lastOfEach := func() int64 {
		if heavy {
			return sum(n/2, 2) + spec.Digest(heavyKey, n-1)
		}
		return sum(n/2, 1)
	}
	record := func(k K, v V) row { return row{spec.Digest(ofKey(k), ofValue(v)), ofKey(k)} }
	member := func(group row, k K, v V) row {
		return row{group.Proof + spec.Digest(ofKey(k), ofValue(v)), group.Order*spec.Prime + ofValue(v)}
	}

	group := workload{name: s.name + " groupByKey", proof: all, rows: func(app *rdd.App) rdd.RDD[row] {
		return pairs(app).GroupByKey(parts).Map(func(k K, values []V) (r row) {
			for _, v := range values {
				r = member(r, k, v)
			}
			return r
		})
	}}
	if heavy {
		group = workload{name: s.name + " MapGroups", proof: all, rows: func(app *rdd.App) rdd.RDD[row] {
			return pairs(app).MapGroups(func(k K, values iter.Seq[V], emit func(row)) error {
				var r row
				for v := range values {
					r = member(r, k, v)
				}
				emit(r)
				return nil
			}, parts).Values()
		}}
	}
	return []workload{
		{name: s.name + " sort", proof: all, sorted: true, rows: func(app *rdd.App) rdd.RDD[row] {
			return pairs(app).SortByKey(parts).Map(record)
		}},
		{name: s.name + " reduceByKey", proof: lastOfEach, rows: func(app *rdd.App) rdd.RDD[row] {
			return pairs(app).ReduceByKey(func(_, last V) V { return last }, parts).Map(record)
		}},
		group,
		// Every record has one match.
		{name: s.name + " join", proof: all, rows: func(app *rdd.App) rdd.RDD[row] {
			keys := app.Range(0, n/2+1, parts).MapToPair(func(i int64) (K, int64) {
				if i == n/2 {
					return key(heavyKey), heavyKey
				}
				return key(spec.Mix(i)), spec.Mix(i)
			})
			return pairs(app).Join(keys, parts).Map(func(k K, match rdd.Both[V, int64]) row {
				return row{spec.Digest(match.Right, ofValue(match.Left)), ofKey(k)}
			})
		}},
		// Records with one key are made equal to its last.
		{name: s.name + " distinct", proof: lastOfEach, rows: func(app *rdd.App) rdd.RDD[row] {
			return app.Range(0, n, rdd.Partitions(16)).MapToPair(func(i int64) (K, V) {
				if heavy && i%2 == 1 {
					return key(heavyKey), value(n - 1)
				}
				return key(keyOf(i, n, heavy)), value(i%(n/2) + n/2)
			}).Distinct(parts).Map(record)
		}},
	}
}
