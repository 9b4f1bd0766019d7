package closure

import (
	"cmp"
	"hash/maphash"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/image"
)

// A region is a run of n values in memory that something in the graph points to.
type region struct {
	start unsafe.Pointer
	elem  reflect.Type
	n     int

	parent *region        // with slot, the first route found to it; for error messages
	slot   unsafe.Pointer // the pointer inside parent
	note   string         // a path step that the types along the route do not show
	code   uintptr        // non-zero for a closure object
	fresh  int            // how many values at its start no earlier region covers
}

func (r *region) size() uintptr { return r.elem.Size() * uintptr(r.n) }

// A link says what one pointer word must hold on arrival.
type link struct {
	slot   unsafe.Pointer
	kind   linkKind
	target unsafe.Pointer // toHeap
	a, b   int64
}

type linkKind int64

const (
	toImage       linkKind = iota // a is an image offset
	toHeap                        // a is a block, b an offset into it
	toMap                         // a is a map's index
	toMethodTable                 // a is an interface type, b a concrete type
)

// A rewrite is bytes that arrive changed.
type rewrite struct {
	at    unsafe.Pointer
	bytes []byte
}

type mapContents struct {
	typ          reflect.Type
	keys, values region
}

type sentinel struct {
	slot     unsafe.Pointer // the data word of the interface that holds it
	concrete reflect.Type
	image.Sentinel
}

// A tail is the end of a region. Slices of one array share it, so each element is visited once.
type tail struct {
	end  uintptr
	elem reflect.Type
}

// A walker finds all memory reachable from a value and what each pointer in it refers to.
type walker struct {
	im          *image.Image
	fingerprint bool

	regions   []*region
	longest   map[tail]int
	links     []link
	rewrites  []rewrite
	encoded   []region // runs that go through the record codec
	maps      []mapContents
	mapIndex  map[unsafe.Pointer]int
	sentinels []sentinel
	handles   []*Handle
	current   *region
}

var emptyTarget [1]uintptr // what pointers to nothing arrive pointing at

func walk(im *image.Image, root *any, fingerprint bool) (*walker, error) {
	w := &walker{im: im, fingerprint: fingerprint, longest: map[tail]int{}, mapIndex: map[unsafe.Pointer]int{}}
	w.add(region{start: unsafe.Pointer(root), elem: reflect.TypeFor[any](), n: 1})
	for i := 0; i < len(w.regions); i++ {
		r := w.regions[i]
		w.current = r
		visit := w.visitRun
		if r.code != 0 {
			visit = w.visitCaptures
		}
		if err := visit(r.start, r.elem, r.fresh); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *walker) add(r region) {
	key := tail{uintptr(r.start) + r.size(), r.elem}
	if r.fresh = r.n - w.longest[key]; r.fresh > 0 && r.size() > 0 {
		r.parent = w.current
		w.longest[key], w.regions = r.n, append(w.regions, &r)
	}
}

// copyTarget makes r.slot point at a copy of r.
func (w *walker) copyTarget(r region) {
	if r.size() == 0 {
		w.linkImage(r.slot, unsafe.Pointer(&emptyTarget))
		return
	}
	w.add(r)
	w.links = append(w.links, link{slot: r.slot, kind: toHeap, target: r.start})
}

// linkImage makes slot point at the receiver's own instance of target, which is part of the binary.
func (w *walker) linkImage(slot, target unsafe.Pointer) {
	w.links = append(w.links, link{slot: slot, kind: toImage, a: w.im.Offset(uintptr(target))})
}

func (w *walker) zero(p unsafe.Pointer, size uintptr) {
	w.rewrites = append(w.rewrites, rewrite{p, make([]byte, size)})
}

func (w *walker) visitRun(p unsafe.Pointer, elem reflect.Type, n int) (err error) {
	switch policy := policyOf(elem); {
	case w.fingerprint && policy.incidental:
		w.zero(p, uintptr(n)*elem.Size())
	case policy.action == copyBytes:
	case policy.action == encodeAs:
		w.encoded = append(w.encoded, region{start: p, elem: policy.elem, n: n})
	default:
		for i := 0; i < n && err == nil; i++ {
			err = w.visit(unsafe.Add(p, uintptr(i)*elem.Size()), elem, policy)
		}
	}
	return err
}

func (w *walker) visitCaptures(obj unsafe.Pointer, t reflect.Type, _ int) error {
	w.linkImage(obj, w.im.Pointer(w.im.Offset(w.current.code)))
	for field := range t.Fields() {
		if err := w.visitRun(unsafe.Add(obj, field.Offset), realType(w.im, field.Type, t, obj), 1); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(p unsafe.Pointer, t reflect.Type, policy *policy) error {
	switch policy.action {
	case refuse:
		if !reflect.NewAt(t, p).Elem().IsZero() {
			return w.refusal(p, t, policy.reason)
		}
		return nil
	case resetLock, emptyPool:
		w.zero(p, t.Size())
	case unbind:
		w.zero(p, t.Size())
		w.handles = append(w.handles, (*Handle)(p))
	case wallClockOnly:
		rounded := (*time.Time)(p).Round(0)
		w.rewrites = append(w.rewrites, rewrite{p, unsafe.Slice((*byte)(unsafe.Pointer(&rounded)), policy.fields[0].Offset)})
	case followAs:
		return w.visitRun(p, reflect.PointerTo(policy.elem), 1)
	default:
	}
	switch t.Kind() {
	case reflect.Array:
		return w.visitRun(p, t.Elem(), t.Len())
	case reflect.Struct:
		for _, field := range policy.fields {
			if err := w.visitRun(unsafe.Add(p, field.Offset), field.Type, 1); err != nil {
				return err
			}
		}
	default:
		if target := *(*unsafe.Pointer)(p); target != nil {
			return w.visitReference(p, target, t)
		}
	}
	return nil
}

// visitReference handles the kinds whose first word is a pointer. What lies in writable static
// data is copied like the heap, since the receiver's own instance may hold something else.
func (w *walker) visitReference(p, target unsafe.Pointer, t reflect.Type) error {
	switch kind := t.Kind(); {
	case kind == reflect.Interface:
		return w.visitInterface(p, t)
	case kind == reflect.Map:
		w.visitMap(p, target, t)
	case w.im.IsConstant(uintptr(target)), w.isSharedLocation(target):
		w.linkImage(p, target)
	case kind == reflect.Slice:
		w.copyTarget(region{slot: p, start: target, elem: t.Elem(), n: reflect.NewAt(t, p).Elem().Cap()})
	case kind == reflect.Func:
		code := *(*uintptr)(target)
		l := layoutOf(w.im, code)
		if err := cmp.Or(selfTest(), l.err); err != nil {
			return w.refusal(p, t, "call it from a function literal that makes it, or use rdd.Bind ("+describeFunc(w.im, code)+": "+err.Error()+")")
		}
		w.copyTarget(region{slot: p, start: target, elem: l.typ, n: 1, code: code})
	case isErasedPointer(t):
		return w.refusal(p, t, "generic code hides what it points to; pass it with rdd.Bind, or hold it in an interface value")
	default:
		w.copyTarget(region{slot: p, start: target, elem: t.Elem(), n: 1})
	}
	return nil
}

// isSharedLocation recognises the two locations that package time compares by address.
func (w *walker) isSharedLocation(p unsafe.Pointer) bool {
	return (p == unsafe.Pointer(time.Local) || p == unsafe.Pointer(time.UTC)) && w.im.Has(uintptr(p))
}

func (w *walker) visitInterface(p unsafe.Pointer, t reflect.Type) error {
	v := reflect.NewAt(t, p).Elem().Elem()
	concrete, head, data := v.Type(), image.Words(p)[0], unsafe.Add(p, wordSize)
	offset, compiled := w.im.TypeOffset(concrete)
	if !compiled {
		return w.refusal(p, concrete, "reflect made its type at run time, so declare the type in source")
	}
	if w.im.Has(uintptr(head)) {
		w.linkImage(p, head)
	} else { // a method table that the runtime built on demand
		w.links = append(w.links, link{slot: p, kind: toMethodTable, a: w.im.Offset(*(*uintptr)(head)), b: offset})
	}
	if s, ok := w.im.FindSentinel(v); ok {
		w.sentinels = append(w.sentinels, sentinel{data, concrete, s})
	}
	if image.StoredInInterface(concrete) {
		return w.visitRun(data, concrete, 1)
	}
	boxed := image.Words(p)[1]
	if w.im.Has(uintptr(boxed)) { // small and zero values of unrelated types share their storage
		fresh := reflect.New(concrete)
		fresh.Elem().Set(v)
		boxed = fresh.UnsafePointer()
	}
	w.copyTarget(region{slot: data, start: boxed, elem: concrete, n: 1})
	return nil
}

// visitMap ships entries, not buckets: hashes differ between processes.
func (w *walker) visitMap(p, target unsafe.Pointer, t reflect.Type) {
	index, ok := w.mapIndex[target]
	if !ok {
		m := reflect.NewAt(t, p).Elem()
		keys, values := newRun(t.Key(), m.Len()), newRun(t.Elem(), m.Len())
		for i, entry := 0, m.MapRange(); entry.Next(); i++ {
			keys.Index(i).SetIterKey(entry)
			values.Index(i).SetIterValue(entry)
		}
		if w.fingerprint {
			keys, values = sortEntries(keys, values)
		}
		contents := mapContents{
			t,
			region{slot: p, start: keys.UnsafePointer(), elem: t.Key(), n: m.Len(), note: "[map key]"},
			region{slot: p, start: values.UnsafePointer(), elem: t.Elem(), n: m.Len(), note: "[map value]"},
		}
		w.add(contents.keys)
		w.add(contents.values)
		index = len(w.maps)
		w.maps, w.mapIndex[target] = append(w.maps, contents), index
	}
	w.links = append(w.links, link{slot: p, kind: toMap, a: int64(index)})
}

// sortEntries undoes the random order of a map. Keys that hold pointers are compared as Go's map
// compares them, by address, which holds still within one process.
func sortEntries(keys, values reflect.Value) (_, _ reflect.Value) {
	order, hashes := make([]int, keys.Len()), make([]uint64, keys.Len())
	for i := range order {
		order[i], hashes[i] = i, maphash.Comparable(entrySeed, keys.Index(i).Interface())
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
	sortedKeys, sortedValues := newRun(keys.Type().Elem(), len(order)), newRun(values.Type().Elem(), len(order))
	for to, from := range order {
		sortedKeys.Index(to).Set(keys.Index(from))
		sortedValues.Index(to).Set(values.Index(from))
	}
	return sortedKeys, sortedValues
}

var entrySeed = maphash.MakeSeed()

func newRun(elem reflect.Type, n int) reflect.Value {
	return reflect.MakeSlice(reflect.SliceOf(elem), n, n)
}
