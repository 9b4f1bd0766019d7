package closure

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
	"unique"
	"unsafe"
)

type server struct {
	name string
	conn net.Conn
}

func (s *server) Name() string { return s.name }

// table and session have the forms of an RDD and an App.
type table[T any] struct{ tableCore[T] }

type tableCore[T any] struct {
	_    DriverOnly `why:"join with it"`
	node *node
}

type session struct {
	_    DriverOnly `why:"it stays in the driver"`
	name string
}

func capture(v any) func() any { return func() any { return v } }

func TestRefusalsSayWhereWhatAndWhatToDo(t *testing.T) {
	conn, _ := net.Pipe()
	srv, events, raw, file := &server{"s", conn}, make(chan int), unsafe.Pointer(new(int)), os.Stdout
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var cache sync.Map
	cache.Store(1, 2)
	timer := time.AfterFunc(time.Hour, func() {})
	defer timer.Stop()
	madeType := reflect.ArrayOf(1234, reflect.TypeFor[point]())
	madeFunc := reflect.MakeFunc(reflect.TypeFor[func()](), func([]reflect.Value) []reflect.Value { return nil })
	nested := map[string][]struct{ done chan int }{"k": {{}, {events}}}
	rows, app := hide(table[int]{tableCore[int]{node: &node{}}}), &session{name: "app"}

	const (
		here   = "the function at refusal_test.go:# captures "
		cannot = ", which cannot be shipped to executors: "
		erased = "the function at fixtures_test.go:# captures a pointer" + cannot + "generic code hides…"
	)
	for _, c := range []struct {
		value any
		want  string // # is a line number, and … is anything
	}{
		{func() { <-events }, here + "a chan int" + cannot + "return records from the function, or add to an accumulator"},
		{func() error { return conn.Close() }, here + "a net.Conn" + cannot + openInTask},
		{func() any { return rows }, here + "a closure.table[int]" + cannot + "join with it"},
		{func() string { return app.name }, here + "a *closure.session" + cannot + "it stays in the driver"},
		{func() string { return srv.name }, here + "a *closure.server whose .conn is a net.Conn" + cannot + openInTask},
		{srv, "the value is a *closure.server whose .conn is a net.Conn" + cannot + openInTask},
		{events, "the value is a chan int" + cannot + "…"},
		{srv.Name, "the method value …(*server).Name at refusal_test.go:# captures a *closure.server whose .conn…"},
		{func() any { return raw }, here + "an unsafe.Pointer" + cannot + makeInTask},
		{func() error { return file.Sync() }, here + "a *os.File" + cannot + openInTask},
		{func() error { return ctx.Err() }, here + "a context.Context that holds a context.cancelCtx" + cannot + useTaskContext},
		{func() int { return len(nested) }, here + "a map… whose [map value][1].done is a chan int" + cannot + "…"},
		{sync.OnceFunc(func() { <-events }), "the function at oncefunc.go:# captures the function at refusal_test.go:#, which captures a chan int" + cannot + "…"},
		{cancel, "… captures a *context.cancelCtx" + cannot + "…"},
		{capture(&cache), here + "an any that holds a sync.Map" + cannot + makeInTask},
		{capture(timer), here + "…time.Timer" + cannot + "…"},
		{capture(unique.Make("x")), here + "…unique.Handle[string]" + cannot + "…"},
		{capture(slog.String("key", "text")), here + "…slog.stringptr" + cannot + "…"},
		{capture(reflect.Zero(madeType).Interface()), here + "…at run time…"},
		{capture(madeType), here + "…reflect.rtype" + cannot + "…"},
		{capture(madeFunc.Interface()), here + "…func()" + cannot + "…allocation site…"},
		{capture(reflect.ValueOf(point{}).Method(0).Interface()), here + "…allocation site…"},
		{pairPrinter(&user{}, &point{}), erased},
		{(&box[*user]{&user{}}).Snapshot(), erased},
		{boundString(&user{}), "…a pointer" + cannot + "generic code hides…"},
	} {
		_, _, err := Marshal(c.value)
		want := "^" + strings.NewReplacer("#", `\d+`, "…", ".*").Replace(regexp.QuoteMeta(c.want)) + "$"
		if _, ok := errors.AsType[*UnshippableError](err); !ok || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got  %v\nwant %s", err, c.want)
		}
	}
}
