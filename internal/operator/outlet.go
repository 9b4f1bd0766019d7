package operator

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
)

// An outlet gathers records that come one at a time into batches.
type outlet struct {
	data     unsafe.Pointer
	n, pause int // attend is due when n reaches pause
	limit    int
	typ      *codec.Type
	buffer   codec.Vector
	copier   codec.Copier
	detach   bool
	sink     lineage.Sink

	readsLarge *atomic.Bool // if set, says when to start owning
	own        bool         // strings are copied too, since a batch may span many large input records

	busy, raced bool // see enter
}

// newOutlet returns an outlet for what a user's function gives.
func newOutlet(c *lineage.Call, sink lineage.Sink) *outlet {
	return outletOf(c.Step.Records, c.Step.Records.Type().Mutable(), sink)
}

func outletOf(records codec.Records, detach bool, sink lineage.Sink) *outlet {
	o := &outlet{typ: records.Type(), buffer: records.NewVector(), detach: detach, sink: sink}
	o.restart(min(o.typ.NextLimit(codec.Batch{}, 0), 64)) // many tasks emit almost nothing
	return o
}

func (o *outlet) restart(limit int) {
	o.data, o.n, o.pause, o.limit = o.buffer.Resize(limit).Data, 0, limit, limit
	if o.own = o.readsLarge != nil && o.readsLarge.Load(); o.detach || o.own {
		o.pause = 1
	}
}

func slot[U any](o *outlet, n int) (p *U) {
	return (*U)(unsafe.Add(o.data, uintptr(n)*unsafe.Sizeof(*p)))
}

// emitAll is emit for each of records.
func emitAll[U any](o *outlet, records []U) {
	for len(records) > 0 {
		n := copy(unsafe.Slice(slot[U](o, o.n), o.pause-o.n), records)
		if o.n, records = o.n+n, records[n:]; o.n == o.pause {
			o.attend()
		}
	}
}

func emit[U any](o *outlet, record U) {
	*slot[U](o, o.n) = record
	if o.n++; o.n == o.pause {
		o.attend()
	}
}

// emitter returns the function through which user code emits. Inlining it would keep the compiler from inlining into that.
//
//go:noinline
func emitter[U any](o *outlet) func(U) {
	return func(record U) {
		if n := o.n; enter[U](o, n) && leave(o, n, record) {
			o.attendForUser()
		}
	}
}

// pairEmitter is emitter for a key and a value. Calling that would double the cost.
//
//go:noinline
func pairEmitter[K, V any](o *outlet) func(K, V) {
	return func(key K, value V) {
		if n := o.n; enter[K](o, n) && leave(o, n, Pair[K, V]{key, value}) {
			o.attendForUser()
		}
	}
}

// enter reports whether user code may fill slot n. Like Go's maps, it and leave notice two goroutines at once
// without paying for a lock; the next flush then fails the task. Only a generic function is inlined in the user's package.
func enter[_ any](o *outlet, n int) bool {
	if o.busy || o.raced || n >= o.limit {
		o.raced = true
		return false
	}
	o.busy = true
	return true
}

// leave fills slot n, and reports whether attendForUser is due.
func leave[U any](o *outlet, n int, record U) bool {
	if *slot[U](o, n) = record; !o.busy || o.n != n {
		o.raced = true
	} else if o.n = n + 1; o.n == o.pause {
		return true
	}
	o.busy = false
	return false
}

func (o *outlet) attendForUser() {
	defer func() { o.busy = false }() // the user's code may recover from an unwinding, and emit again
	o.attend()
}

func (o *outlet) attend() {
	if o.own {
		o.copier.Own(o.typ, o.typ.Slice(codec.Batch{Data: o.data}, o.n-1, o.n))
		o.pause++
	} else if o.detach {
		o.copier.Detach(o.typ, o.typ.At(codec.Batch{Data: o.data}, o.n-1))
		o.pause++
	}
	if o.n == o.limit {
		o.send()
	}
}

var errConcurrentEmit = lineage.Permanent(errors.New("emit was called from two goroutines at once: guard it with a mutex, or emit from one"))

// flush is for the engine, once the user's function has returned.
func (o *outlet) flush() {
	if o.raced {
		panic(errConcurrentEmit)
	}
	o.send()
}

func (o *outlet) send() {
	if o.n == 0 {
		return
	}
	b := codec.Batch{Data: o.data, Len: o.n}
	limit := o.typ.NextLimit(b, o.limit)
	defer o.restart(limit) // even when the sink unwinds, in case the user's code recovers and emits again
	o.sink(b)
}
