package codec

import (
	"reflect"
	"slices"
	"unsafe"
)

// Batch is a []T without its T. Unless a function says otherwise, it may read a batch that it is
// given until it returns, and may not write to it.
type Batch struct {
	Data unsafe.Pointer
	Len  int
}

// BatchOf erases the type of rows.
func BatchOf[T any](rows []T) Batch { return Batch{unsafe.Pointer(unsafe.SliceData(rows)), len(rows)} }

// Rows restores the type of b.
func Rows[T any](b Batch) []T { return unsafe.Slice((*T)(b.Data), b.Len) }

// At returns the address of record i.
func (t *Type) At(b Batch, i int) unsafe.Pointer { return unsafe.Add(b.Data, uintptr(i)*t.size) }

// Slice returns records lo to hi of b.
func (t *Type) Slice(b Batch, lo, hi int) Batch {
	if lo == hi {
		return Batch{}
	}
	return Batch{t.At(b, lo), hi - lo}
}

// Records is a record type. It lets code that never looks inside a record be compiled once,
// not once for each type. Its values hold no state, and can be shipped.
type Records interface {
	Type() *Type
	NewVector() Vector
}

// RecordsOf returns the record type T.
func RecordsOf[T any]() Records { return records[T]{} }

type records[T any] struct{}

func (records[T]) Type() *Type       { return TypeOf(reflect.TypeFor[T]()) }
func (records[T]) NewVector() Vector { return new(vector[T]) }

// Vector is a growing []T. A batch that it returns lasts until the vector next changes.
type Vector interface {
	Batch() Batch
	// Resize sets the length. Records beyond the old length have arbitrary values.
	Resize(n int) Batch
	Append(b Batch)
	// Gather replaces the contents by the records of b at the given indexes.
	Gather(b Batch, indexes []uint32) Batch
	// CopyTo overwrites the records of b from index at on.
	CopyTo(b Batch, at int)
	// Clear empties the vector, and lets go of what its records point to.
	Clear()
}

type vector[T any] []T

func (v *vector[T]) Batch() Batch { return BatchOf(*v) }

func (v *vector[T]) Append(b Batch) {
	old := len(*v)
	v.Resize(old + b.Len)
	copy((*v)[old:], Rows[T](b))
}

func (v *vector[T]) Resize(n int) Batch {
	if n > cap(*v) {
		*v = slices.Grow(*v, max(n, 2*cap(*v))-len(*v))
		clear((*v)[len(*v):cap(*v)]) // a fresh page that is read before it is written faults twice
	}
	*v = (*v)[:n]
	return v.Batch()
}

func (v *vector[T]) Gather(b Batch, indexes []uint32) Batch {
	from, to := Rows[T](b), Rows[T](v.Resize(len(indexes)))
	for i, index := range indexes {
		to[i] = from[index]
	}
	return v.Batch()
}

func (v *vector[T]) CopyTo(b Batch, at int) { copy(Rows[T](b)[at:], *v) }

func (v *vector[T]) Clear() {
	clear(*v)
	*v = (*v)[:0]
}

// The bounds on a batch: large enough to spread the cost of passing it on, small enough to stay in cache.
const (
	MaxBatch      = 1024
	maxBatchBytes = 64 << 10
)

// NextLimit returns how many records to put in the batch after b, which could have had limit.
// The first batch's limit is NextLimit(Batch{}, 0). Where sizes are not known in advance, batches
// start with one record and grow as they prove light.
func (t *Type) NextLimit(b Batch, limit int) int {
	if t.Flat() {
		return int(min(max(maxBatchBytes/2/max(t.size, 1), 1), MaxBatch))
	}
	if b.Len == 0 {
		return max(limit, 1)
	}
	return int(min(max(maxBatchBytes*int64(b.Len)/t.Weigh(b), 1), 4*int64(limit), MaxBatch))
}
