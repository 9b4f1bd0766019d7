package oracle_test

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/iskra-engine/iskra/rdd"
)

// The functions that the words apply, as in Oracle.scala. None allocates for a record.

type (
	numbers = rdd.RDD[int64]
	reals   = rdd.RDD[float64]
	pairs   = rdd.PairRDD[int64, int64]
	pair    = rdd.Pair[int64, int64]
)

// number is what a pair stands for, and split its inverse.
func number(k, v int64) int64        { return k*10 + v }
func split(n int64) (int64, int64)   { return n / 10, n % 10 }
func swap(k, v int64) (int64, int64) { return v, k }

func triple(n int64) int64         { return n*3 + 1 }
func kept(n int64) bool            { return n%3 != 0 }
func quarter(n int64) int64        { return n % 4 }
func rank(n int64) int64           { return n%10*1_000_000_000 + n/10 }
func addSquare(sum, n int64) int64 { return sum + n*n }
func byRank(a, b int64) int        { return cmp.Compare(rank(a), rank(b)) }
func byRemainder(a, b int64) int   { return cmp.Or(cmp.Compare(a%3, b%3), cmp.Compare(a, b)) }

func ofPair[U any](f func(int64) U) func(k, v int64) U {
	return func(k, v int64) U { return f(number(k, v)) }
}

// spreader returns a function that gives up to two numbers for each, always in the same buffer.
func spreader() func(int64) []int64 {
	buffer := make([]int64, 2)
	return func(n int64) []int64 {
		buffer[0], buffer[1] = n, n+1
		return buffer[:max(n, -n)%3]
	}
}

func seqSpreader() func(int64) iter.Seq[int64] {
	var spread []int64
	next, seq := spreader(), func(yield func(int64) bool) {
		for _, n := range spread {
			if !yield(n) {
				return
			}
		}
	}
	return func(n int64) iter.Seq[int64] {
		spread = next(n)
		return seq
	}
}

func spreadPairs(n int64, emit func(k, v int64)) {
	for i := range max(n, -n) % 3 {
		emit(split(n + i))
	}
}

var errPoisoned = errors.New("poisoned")

// poison lists the records on which a function fails.
type poison []int64

func (w word) poison() poison { return w.numbered("") }

func (p poison) check(n int64) error {
	if slices.Contains(p, n) {
		return errPoisoned
	}
	return nil
}

func try[U any](p poison, f func(int64) U) func(int64) (U, error) {
	return func(n int64) (U, error) { return f(n), p.check(n) }
}

func tryPair[U any](p poison, f func(int64) U) func(k, v int64) (U, error) {
	return func(k, v int64) (U, error) { return f(number(k, v)), p.check(number(k, v)) }
}

func numbersOf(in iter.Seq[pair]) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for p := range in {
			if !yield(number(p.Key, p.Value)) {
				return
			}
		}
	}
}

func runningSums(t *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
	sum := int64(t.Partition())
	emit(sum)
	for n := range in {
		sum += n
		emit(sum)
	}
	return nil
}

// weigh emits the count and sum of each input.
func weigh(emit func(pair), inputs ...iter.Seq[int64]) error {
	for _, in := range inputs {
		var weight pair
		for n := range in {
			weight = pair{Key: weight.Key + 1, Value: weight.Value + n}
		}
		emit(weight)
	}
	return nil
}

// groupSummer returns a function for MapGroups. A range over values would allocate for each group.
func groupSummer() func(int64, iter.Seq[int64], func(int64)) error {
	var sum int64
	add := func(v int64) bool {
		sum += v
		return true
	}
	return func(_ int64, values iter.Seq[int64], emit func(int64)) error {
		sum = 0
		values(add)
		emit(sum)
		return nil
	}
}
