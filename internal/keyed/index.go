// Package keyed is the engine's algorithms on keys: partitioning, combining, grouping and sorting.
// None of it is generic; package operator adds the typed loops that call users' functions.
//
// A map task scatters its records into a few hundred buckets: by partition, then by the top bits of
// the key's hash (or by finer bounds, for a sort). A reducer takes one bucket at a time, so its table
// stays in cache, and emits keys in the order of their hashes. A bucket that outgrows the working set
// is split again by hash, through a spool that spills. Each key's records keep their order
// throughout, so neither the answer nor its order depends on how much memory there was.
package keyed

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
)

// An index numbers distinct keys from 0, in the order in which they first appear.
//
// It is an open-addressing table of those numbers, at most a quarter full, so a lookup is nearly
// always one slot and one comparison. Slots are chosen by other bits than those which order buckets
// and output, so filling it from sorted input is no worse than from any other.
type index struct {
	slots  []uint32      // 1 + a key's number, or 0
	prints []codec.Print // by slot value; a long key's tail also holds its offset in long
	long   []byte        // the bytes of long keys, each after its length
	shift  uint

	doubts []uint32
	sorter prefixSorter
	sorted []uint32
}

const (
	minSlots = 64
	// indexBytes is about what each key takes, with the room to sort them.
	indexBytes = 72
	offsetMask = 1<<56 - 1
)

// noKey is prints[0], which equals no key's print and comes after all.
var noKey = codec.Print{Hash: ^uint64(0), Tail: ^uint64(0)}

func (x *index) len() int { return max(len(x.prints)-1, 0) }

func (x *index) bytes() int64 { return int64(x.len())*indexBytes + int64(len(x.long)) }

func slotOf(hash uint64, shift uint) uint64 { return hash * 0x9e3779b97f4a7c15 >> (shift & 63) }

// reset empties the index, keeping about as much room as it has just needed.
func (x *index) reset() {
	if n := x.len(); len(x.slots) > 64*max(n, minSlots) {
		x.slots = nil
	} else if n > 0 {
		clear(x.slots)
	}
	x.prints, x.long = x.prints[:0], x.long[:0]
}

func (x *index) reserve(more int) {
	if len(x.prints) == 0 {
		x.prints = append(x.prints, noKey)
	}
	need := max(4*x.len()+2*more, minSlots)
	if need <= len(x.slots) {
		return
	}
	size := bits.Len(uint(need - 1))
	x.slots, x.shift = make([]uint32, 1<<size), uint(64-size)
	clear(x.slots) // a fresh page that is read before it is written faults twice
	mask := uint64(len(x.slots) - 1)
	for id := 1; id < len(x.prints); id++ {
		at := slotOf(x.prints[id].Hash, x.shift)
		for x.slots[at] != 0 {
			at = (at + 1) & mask
		}
		x.slots[at] = uint32(id)
	}
}

// assign stores each loaded key's number in ids, adding the keys that are new.
// It returns where each of those first appears, valid until the next call.
func (x *index) assign(keys *codec.Keys, ids []uint32) (firsts []uint32) {
	x.reserve(len(ids))
	doubts := x.guess(keys, ids, &x.doubts)
	if cap(x.prints)-len(x.prints) < len(doubts) {
		x.prints = slices.Grow(x.prints, len(x.prints)+len(doubts))
	}
	known := x.len()
	for done := 0; done < len(doubts); done++ {
		if done += x.settle(keys.Prints, doubts[done:], ids, doubts[x.len()-known:]); done < len(doubts) {
			i := doubts[done]
			doubts[x.len()-known] = i
			ids[i] = x.settleLong(keys, int(i)) - 1
		}
	}
	return doubts[:x.len()-known]
}

// settle finds or adds the keys in doubt up to a long one, and returns how many those are. It lists the added ones
// in firsts, which may overlap doubts. x.prints must have room for them all.
//
//go:noinline
func (x *index) settle(prints []codec.Print, doubts, ids, firsts []uint32) (done int) {
	slots, known, next := unsafe.SliceData(x.slots), unsafe.SliceData(x.prints), uint32(len(x.prints))
	for ; done < len(doubts); done++ {
		i := doubts[done]
		p := *element(unsafe.SliceData(prints), uint64(i))
		if p.IsLong() {
			break
		}
		at := slotOf(p.Hash, x.shift)
		id := *element(slots, at)
		for ; id != 0 && *element(known, uint64(id)) != p; id = *element(slots, at) {
			at = (at + 1) & uint64(len(x.slots)-1)
		}
		if id == 0 {
			*element(unsafe.SliceData(firsts), uint64(next)-uint64(len(x.prints))) = i
			id, next = next, next+1
			*element(slots, at), *element(known, uint64(id)) = id, p
		}
		*element(unsafe.SliceData(ids), uint64(i)) = id - 1
	}
	x.prints = x.prints[:next]
	return done
}

// absent is the number of a key that is not in the index.
const absent = ^uint32(0)

// lookUp is assign that adds nothing, so many goroutines may call it, each with its own scratch.
func (x *index) lookUp(keys *codec.Keys, ids []uint32, scratch *[]uint32) {
	doubts, n := x.guess(keys, ids, scratch), 0
	for _, i := range doubts {
		if doubts[n] = i; ids[i] != absent {
			n++
		}
	}
	for _, i := range doubts[:n] {
		ids[i] = x.slots[x.find(keys, int(i))] - 1
	}
}

// guess stores in ids the number in each key's first slot, and returns the keys for which that may be wrong.
// Its loops have no branch and no load that depends on another record, so their cache misses overlap.
func (x *index) guess(keys *codec.Keys, ids []uint32, scratch *[]uint32) (doubts []uint32) {
	doubts = sized(scratch, len(ids))
	firstSlots(keys.Prints, x.slots, x.shift, ids)
	n := mismatches(keys.Prints, x.prints, ids, doubts)
	if len(x.long) > cachedBytes/2 {
		x.touchLong(ids)
	}
	return doubts[:n]
}

// The two loops of guess are functions of their own, without bounds checks, so that they keep to registers.

//go:noinline
func firstSlots(prints []codec.Print, slots []uint32, shift uint, ids []uint32) {
	table, prints := unsafe.SliceData(slots), prints[:len(ids)]
	for i := range prints {
		ids[i] = *element(table, slotOf(prints[i].Hash, shift))
	}
}

//go:noinline
func mismatches(prints, known []codec.Print, ids, doubts []uint32) int {
	table, out, n := unsafe.SliceData(known), unsafe.SliceData(doubts), uint64(0)
	prints = prints[:len(ids)]
	for i := range prints {
		p, k := &prints[i], element(table, uint64(ids[i]))
		ids[i]--
		*element(out, n) = uint32(i)
		if (k.Hash^p.Hash)|(k.Tail^p.Tail) != 0 {
			n++
		}
	}
	return int(n)
}

func element[T any](first *T, i uint64) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*unsafe.Sizeof(*first)))
}

// touchLong is touch for the bytes of the keys with the given numbers.
//
//go:noinline
func (x *index) touchLong(ids []uint32) (sum byte) {
	for _, id := range ids {
		sum += x.long[min(x.prints[id+1].Tail&offsetMask, uint64(len(x.long)-1))]
	}
	return sum
}

// cachedBytes is about the size of a table whose common keys stay in a core's own cache.
const cachedBytes = 2 << 20

// touch brings the records of b at ids into cache, if b is too large to be there. Nothing waits for
// these loads, so their misses overlap, as those of a loop with branches and calls cannot. The result keeps them.
//
//go:noinline
func touch(b codec.Batch, size uintptr, ids []uint32) (sum byte) {
	if uintptr(b.Len)*size > cachedBytes {
		for _, id := range ids {
			sum += *(*byte)(unsafe.Add(b.Data, uintptr(id+1)*size-1))
		}
	}
	return sum
}

// find returns the slot that holds loaded key i, or the empty one where it belongs.
func (x *index) find(keys *codec.Keys, i int) uint64 {
	p, mask := keys.Prints[i], uint64(len(x.slots)-1)
	at := slotOf(p.Hash, x.shift)
	for ; x.slots[at] != 0; at = (at + 1) & mask {
		if known := x.prints[x.slots[at]]; known.Hash == p.Hash &&
			(known == p || p.IsLong() && known.IsLong() && x.longKey(known) == keys.Bytes(i)) {
			break
		}
	}
	return at
}

func (x *index) settleLong(keys *codec.Keys, i int) uint32 {
	p, at := keys.Prints[i], x.find(keys, i)
	if x.slots[at] != 0 {
		return x.slots[at]
	}
	key := keys.Bytes(i)
	x.long = binary.LittleEndian.AppendUint64(x.long, uint64(len(key)))
	p.Tail |= uint64(len(x.long)) // never zero, so it fails the quick comparison in guess
	x.long = append(x.long, key...)
	x.slots[at], x.prints = uint32(len(x.prints)), append(x.prints, p)
	return x.slots[at]
}

func (x *index) longKey(p codec.Print) string {
	at := p.Tail & offsetMask
	return unsafe.String(&x.long[at], binary.LittleEndian.Uint64(x.long[at-8:]))
}

// keys returns the prints by number. Only their hashes may be used.
func (x *index) keys() []codec.Print { return x.prints[min(1, len(x.prints)):] }

// inOrder returns the keys' numbers by hash, and by bytes where hashes are equal.
func (x *index) inOrder() []uint32 {
	prints := x.keys()
	items := x.sorter.start(len(prints))
	for i, p := range prints {
		items[i] = item{p.Hash, uint32(i)}
	}
	x.sorter.sort(items)
	for tie := range ties(items) {
		slices.SortFunc(tie, func(a, b item) int {
			p, q := prints[a.index], prints[b.index]
			if p.IsLong() && q.IsLong() {
				return strings.Compare(x.longKey(p), x.longKey(q))
			}
			return cmp.Compare(p.Tail, q.Tail)
		})
	}
	x.sorted = indexesOf(items, x.sorted)
	return x.sorted
}

// sized returns n elements of buffer with arbitrary values, growing it if need be.
func sized[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n, max(n, 2*cap(*buffer)))
	}
	*buffer = (*buffer)[:n]
	return *buffer
}
