package closure

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iskra-engine/iskra/internal/codec"
)

// A policy says how values of one type are shipped.
type policy struct {
	action     action
	fields     []reflect.StructField // the fields that are not plain bytes
	elem       reflect.Type          // followAs: the type pointed to; encodeAs: the type to encode
	reason     string                // refuse: what to do instead, if not makeInTask
	incidental bool                  // Fingerprint leaves it out
}

type action int

const (
	copyBytes     action = iota // no pointers and no special meaning
	encodeAs                    // goes through the record codec, since nothing in it can be shared
	walkByKind                  // follow the pointers it holds
	refuse                      // shipped only when zero
	resetLock                   // arrives unlocked
	emptyPool                   // arrives empty, with its New function
	wallClockOnly               // arrives without its monotonic reading, which is per process
	followAs                    // an unsafe.Pointer whose real type is known
	unbind                      // a Handle
)

const (
	openInTask     = "open it in the task, or once for each executor with App.PerExecutor"
	useTaskContext = "use the task's own context, from Task.Context in MapPartitions"
	makeInTask     = "make it in the task, or once for each executor with App.PerExecutor"
)

// refusedTypes stand for a resource of this process, or point at more than their type declares.
var refusedTypes = map[string]string{
	"net.Conn": openInTask, "net.netFD": openInTask, "os.File": openInTask, "os.Process": openInTask, "poll.FD": openInTask,
	"net.TCPConn": openInTask, "net.UDPConn": openInTask, "net.UnixConn": openInTask, "net.TCPListener": openInTask,
	"tls.Conn": openInTask, "grpc.ClientConn": openInTask, "sql.DB": openInTask,
	"context.cancelCtx": useTaskContext, "context.timerCtx": useTaskContext, "signal.signalCtx": useTaskContext,
	"time.Timer": "", "time.Ticker": "", "sync.Map": "", "sync.Cond": "", "sync.WaitGroup": "", "maphash.Seed": "",
	"reflect.rtype": "", "reflect.Value": "", "slog.stringptr": "", "slog.groupptr": "",
}

var policies sync.Map // reflect.Type to *policy

func policyOf(t reflect.Type) *policy {
	p, ok := policies.Load(t)
	if !ok {
		p, _ = policies.LoadOrStore(t, newPolicy(t))
	}
	return p.(*policy)
}

func newPolicy(t reflect.Type) *policy {
	reason, refused := refusedTypes[t.String()]
	switch kind := t.Kind(); {
	case t.Size() == 0, kind <= reflect.Complex128:
		return &policy{action: copyBytes}
	case kind == reflect.Chan:
		return &policy{action: refuse, reason: "return records from the function, or add to an accumulator"}
	case refused, kind == reflect.UnsafePointer:
		return &policy{action: refuse, reason: reason}
	case kind == reflect.String:
		return &policy{action: encodeAs, elem: t}
	case kind == reflect.Struct:
		p := newStructPolicy(t)
		p.incidental = p.incidental || strings.HasPrefix(t.PkgPath(), "math/rand")
		return p
	case kind == reflect.Array && policyOf(t.Elem()).action == copyBytes:
		return &policy{action: copyBytes}
	}
	return &policy{action: walkByKind}
}

// newStructPolicy recognises library types by their fields, because generic code erases their names.
func newStructPolicy(t reflect.Type) *policy {
	is := t.ConvertibleTo
	switch first, last := t.Field(0), t.Field(t.NumField()-1); {
	case first.Type == reflect.TypeFor[DriverOnly]():
		return &policy{action: refuse, reason: first.Tag.Get("why")}
	case first.Anonymous && t.NumField() == 1 && policyOf(first.Type).action == refuse: // so that errors name the outer type
		return policyOf(first.Type)
	case t == reflect.TypeFor[Handle]():
		return &policy{action: unbind, fields: []reflect.StructField{first}, incidental: true}
	case is(reflect.TypeFor[sync.Mutex]()), is(reflect.TypeFor[sync.RWMutex]()):
		return &policy{action: resetLock}
	case is(reflect.TypeFor[sync.Pool]()):
		return &policy{action: emptyPool, fields: []reflect.StructField{last}}
	case is(reflect.TypeFor[time.Time]()):
		return &policy{action: wallClockOnly, fields: []reflect.StructField{last}}
	case is(reflect.TypeFor[netip.Addr]()):
		return &policy{action: encodeAs, elem: reflect.TypeFor[netip.Addr]()}
	case codec.IsMessage(t):
		return &policy{action: encodeAs, elem: t}
	case last.PkgPath == "sync/atomic" && last.Type.Kind() == reflect.UnsafePointer:
		return &policy{action: followAs, elem: first.Type.Elem().Elem()}
	case last.PkgPath == "unique", last.PkgPath == "weak", last.PkgPath == "internal/sync" && last.Name == "seed":
		return &policy{action: refuse}
	}
	p := &policy{action: copyBytes}
	for field := range t.Fields() {
		if policyOf(field.Type).action != copyBytes {
			p.action, p.fields = walkByKind, append(p.fields, field)
		}
		p.incidental = p.incidental || field.Type == reflect.TypeFor[sync.Once]()
	}
	if p.action == walkByKind && codec.TypeOf(t).Simple() &&
		!slices.ContainsFunc(p.fields, func(f reflect.StructField) bool { return policyOf(f.Type).action != encodeAs }) {
		return &policy{action: encodeAs, elem: t}
	}
	return p
}
