package main

import (
	"iter"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/bench/spec"
)

const (
	workers   = 2
	splits    = 64 // input pieces: enough to keep the workers evenly loaded
	radixBits = 9
	fanout    = 1 << radixBits // hash partitions: enough for each one's table to stay in cache
)

// parallel runs tasks 0 to n-1 on the workers.
func parallel(n int, do func(worker, task int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for t := int(next.Add(1)) - 1; t < n; t = int(next.Add(1)) - 1 {
				do(w, t)
			}
		})
	}
	wg.Wait()
}

// parallelSum is parallel, adding up the results in task order.
func parallelSum[T int64 | float64](n int, do func(worker, task int) T) (sum T) {
	results := make([]T, n)
	parallel(n, func(w, t int) { results[t] = do(w, t) })
	for _, r := range results {
		sum += r
	}
	return sum
}

// span returns the bounds of one split of [0, n).
func span(n int64, split int) (lo, hi int64) {
	return n * int64(split) / splits, n * int64(split+1) / splits
}

// mapFile returns a file's contents, valid until release is called.
func mapFile(path string) (text string, release func()) {
	f := spec.Must(os.Open(path))
	defer func() { spec.Check(f.Close()) }()
	size := int(spec.Must(f.Stat()).Size())
	if size == 0 {
		return "", func() {}
	}
	b := spec.Must(syscall.Mmap(int(f.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED))
	return unsafe.String(&b[0], size), func() { spec.Check(syscall.Munmap(b)) }
}

// lineStart returns the first offset from pos onwards at which a line starts, or len(text).
func lineStart(text string, pos int) int {
	for pos > 0 && pos < len(text) && text[pos-1] != '\n' {
		pos++
	}
	return pos
}

// lineSpan returns the bounds of one split of text, moved to line starts.
func lineSpan(text string, split int) (lo, hi int) {
	a, b := span(int64(len(text)), split)
	return lineStart(text, int(a)), lineStart(text, int(b))
}

// cut returns the text before and after the first sep.
func cut(s string, sep byte) (before, after string) {
	if i := strings.IndexByte(s, sep); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}

// hashInt scrambles all 64 bits, so dense keys behave like any others.
func hashInt(key int64) uint64 {
	z := uint64(key) * 0xD6E8FEB86659FD93
	z = (z ^ z>>32) * 0xD6E8FEB86659FD93
	return z ^ z>>32
}

// radix picks a partition from the top of a hash; tables use the bottom.
func radix(hash uint64) int { return int(hash >> (64 - radixBits)) }

// A table is a growing open-addressing hash table. The zero value is empty.
type table[K comparable, V any] struct {
	slots []slot[K, V]
	used  int
	_     [96]byte // keeps different workers' tables off each other's cache lines
}

type slot[K comparable, V any] struct {
	hash uint64 // 0 if free
	key  K
	val  V
}

const occupied = 1 << 63

// at returns key's value, adding a zero one if needed. The pointer lasts until the next call.
func (t *table[K, V]) at(hash uint64, key K) *V {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	hash |= occupied
	mask := uint64(len(t.slots) - 1)
	for i := hash; ; i++ {
		s := &t.slots[i&mask]
		if s.hash == hash && s.key == key {
			return &s.val
		}
		if s.hash == 0 {
			s.hash, s.key = hash, key
			t.used++
			return &s.val
		}
	}
}

// get returns key's value, or zero.
func (t *table[K, V]) get(hash uint64, key K) (val V) {
	if t.used == 0 {
		return val
	}
	hash |= occupied
	mask := uint64(len(t.slots) - 1)
	for i := hash; ; i++ {
		if s := &t.slots[i&mask]; s.hash == hash && s.key == key || s.hash == 0 {
			return s.val
		}
	}
}

func (t *table[K, V]) grow() {
	slots := make([]slot[K, V], max(1024, 4*len(t.slots)))
	mask := uint64(len(slots) - 1)
	for s := range t.all() {
		i := s.hash
		for slots[i&mask].hash != 0 {
			i++
		}
		slots[i&mask] = *s
	}
	t.slots = slots
}

func (t *table[K, V]) all() iter.Seq[*slot[K, V]] {
	return func(yield func(*slot[K, V]) bool) {
		for i := range t.slots {
			if s := &t.slots[i]; s.hash != 0 && !yield(s) {
				return
			}
		}
	}
}

func (t *table[K, V]) reset() {
	clear(t.slots)
	t.used = 0
}

// An exchange is an in-memory shuffle: each worker fills its own chunks for each partition.
type exchange[T any] [workers]outbox[T]

type outbox[T any] struct {
	open [fanout][]T
	full [fanout][][]T
}

func (o *outbox[T]) add(part int, row T) {
	if len(o.open[part]) == cap(o.open[part]) {
		o.full[part] = append(o.full[part], o.open[part])
		o.open[part] = make([]T, 0, 1000)
	}
	o.open[part] = append(o.open[part], row)
}

// chunks returns all the rows of a partition.
func (x *exchange[T]) chunks(part int) (all [][]T) {
	for w := range x {
		all = append(append(all, x[w].full[part]...), x[w].open[part])
	}
	return all
}
