package operator

import (
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/keyed"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Adder is the [Reducer] of plain addition, for pairs whose values are of type N. It has no call
// and no branch for a record.
type Adder[N Numeric] struct{ Pairs codec.Records }

// Open implements [keyed.Combiner].
func (a Adder[N]) Open(c *lineage.Call) keyed.Folder {
	t := a.Pairs.Type()
	return &adder[N]{keyed.Distinct{Records: a.Pairs}.Open(c), t.Size(), t.Reflect().Field(1).Offset}
}

type adder[N Numeric] struct {
	keyed.Folder // which gives new entries their keys
	size, offset uintptr
}

func (a *adder[N]) Add(entries, b codec.Batch, ids, firsts []uint32) {
	if len(ids) == 0 {
		return
	}
	a.Folder.Add(entries, b, ids, firsts)
	var zero N
	sums := unsafe.Add(entries.Data, a.offset)
	for id := entries.Len - len(firsts); id < entries.Len; id++ {
		*(*N)(unsafe.Add(sums, uintptr(id)*a.size)) = -zero // adding to a float's +0 would lose the sign of -0
	}
	addAt[N](sums, unsafe.Add(b.Data, a.offset), a.size, ids)
}

func (a *adder[N]) Merge(entries, b codec.Batch, ids, firsts []uint32) {
	a.Add(entries, b, ids, firsts)
}

//go:noinline
func addAt[N Numeric](sums, values unsafe.Pointer, size uintptr, ids []uint32) {
	at := uintptr(0)
	for _, id := range ids {
		*(*N)(unsafe.Add(sums, uintptr(id)*size)) += *(*N)(unsafe.Add(values, at))
		at += size
	}
}
