package keyed

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// Ordering is an order on keys: the natural one, which must exist, or a user's comparison.
type Ordering struct {
	Key        codec.Records
	Descending bool
	Comparison lineage.Snapshot
	Comparer   Comparer // set with Comparison
}

// Comparer erases the type of a user's comparison.
type Comparer interface {
	Erase(user any) func(a, b unsafe.Pointer) int
}

func (o *Ordering) same(other *Ordering) bool {
	return o.Key == other.Key && o.Descending == other.Descending && o.Comparison.Same(&other.Comparison)
}

func (o *Ordering) open(c *lineage.Call) order { return o.with(c.Open(&o.Comparison)) }

func (o *Ordering) inDriver(g *lineage.Graph) (order, error) {
	user, err := g.Open(&o.Comparison)
	if err != nil {
		return order{}, err
	}
	return o.with(user), nil
}

func (o *Ordering) with(user any) order {
	if o.Comparer == nil {
		natural, _ := o.Key.Type().Order()
		kind, flip := o.Key.Type().Reflect().Kind(), uint64(0)
		if o.Descending {
			flip = ^flip
		}
		return order{natural: natural, flip: flip, exact: kind <= reflect.Float64, text: kind == reflect.String}
	}
	less := o.Comparer.Erase(user)
	if o.Descending {
		return order{custom: func(a, b unsafe.Pointer) int { return less(b, a) }}
	}
	return order{custom: less}
}

// An order is an Ordering that is ready for use.
type order struct {
	natural codec.Order
	flip    uint64 // all ones to descend
	text    bool   // a key is a string, and so its own form
	exact   bool   // a key's form fits in its prefix
	custom  func(a, b unsafe.Pointer) int
}

// A ranking is a batch made ready for comparing. In natural order each key has a form whose bytes
// compare as it does, and a few of them at a time serve as a prefix. With a comparison every prefix is zero.
type ranking struct {
	order
	record *codec.Type
	batch  codec.Batch
	forms  []byte
	ends   []int
}

func (o order) rank(record *codec.Type) *ranking { return &ranking{order: o, record: record} }

// load ranks b, which must not change while the ranking is in use.
func (r *ranking) load(b codec.Batch) {
	if r.batch = b; r.natural == nil || r.text {
		return
	}
	forms, ends := r.forms[:0], sized(&r.ends, b.Len+1)
	ends[0] = 0
	for i := range b.Len {
		forms = r.natural(forms, r.record.At(b, i))
		ends[i+1] = len(forms)
	}
	r.forms = slices.Grow(forms, 8) // so that a prefix can be read as one word
}

func (r *ranking) form(i int) string {
	if r.text {
		return *(*string)(r.record.At(r.batch, i))
	}
	form := r.forms[r.ends[i]:r.ends[i+1]]
	return unsafe.String(unsafe.SliceData(form), len(form))
}

// width is how many bytes of a form a prefix holds. One string can start another, so its
// prefix ends with the number of bytes that are left, up to eight.
func (r *ranking) width() int {
	if r.text {
		return 7
	}
	return 8
}

// prefix returns the bytes of key i's form from depth on, with zeros past its end.
func (r *ranking) prefix(i, depth int) uint64 {
	switch {
	case r.natural == nil:
		return 0
	case r.text:
		rest := (*(*string)(r.record.At(r.batch, i)))[depth:]
		if len(rest) >= 8 {
			return (binary.BigEndian.Uint64([]byte(rest[:8]))&^0xff | 8) ^ r.flip
		}
		prefix := uint64(len(rest))
		for at := range len(rest) {
			prefix |= uint64(rest[at]) << ((56 - 8*at) & 63)
		}
		return prefix ^ r.flip
	}
	start := min(r.ends[i]+depth, r.ends[i+1])
	return binary.BigEndian.Uint64(r.forms[start:start+8])&^(^uint64(0)>>uint(8*min(r.ends[i+1]-start, 8))) ^ r.flip
}

func compare(a *ranking, i int, b *ranking, j int) int {
	switch {
	case a.natural == nil:
		return a.custom(a.record.At(a.batch, i), b.record.At(b.batch, j))
	case a.flip != 0:
		return strings.Compare(b.form(j), a.form(i))
	}
	return strings.Compare(a.form(i), b.form(j))
}

// A batchSorter finds the stable order of a batch's keys.
type batchSorter struct {
	*ranking
	sorter prefixSorter
	sorted []uint32
}

// sort returns the indexes of b's records in order, valid until the next call.
func (s *batchSorter) sort(b codec.Batch) []uint32 {
	s.load(b)
	items := s.sorter.start(b.Len)
	for i := range items {
		items[i].index = uint32(i)
	}
	s.sortFrom(items, 0)
	s.sorted = indexesOf(items, s.sorted)
	return s.sorted
}

// maxPrefixDepth is how far into equal-looking keys prefixes go before whole comparisons are cheaper.
const maxPrefixDepth = 256

// sortFrom sorts items whose forms agree before depth.
func (s *batchSorter) sortFrom(items []item, depth int) {
	if s.natural == nil || depth >= maxPrefixDepth {
		slices.SortFunc(items, func(a, b item) int {
			if c := compare(s.ranking, int(a.index), s.ranking, int(b.index)); c != 0 {
				return c
			}
			return int(a.index) - int(b.index)
		})
		return
	}
	for i := range items {
		items[i].prefix = s.prefix(int(items[i].index), depth)
	}
	s.sorter.sort(items)
	for tie := range ties(items) {
		// If one form ends within its prefix, they are all equal.
		if next := depth + s.width(); len(s.form(int(tie[0].index))) > next {
			s.sortFrom(tie, next)
		}
	}
}
