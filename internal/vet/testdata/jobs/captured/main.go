package main // want package:"program"

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"math/big"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/iskra-engine/iskra/rdd"
)

var (
	ctx = context.Background()
	r   rdd.RDD[int]
)

func main() {
	rdd.Main(func(_ context.Context, app *rdd.App) error {
		for _, mistake := range []func(){direct, containers, libraries, indirect, methods, iterators, later, betweenOperations, accepted} {
			mistake()
		}
		shared(app)
		fmt.Println(returned())
		return nil
	})
}

func direct() {
	sum := 0
	r.Foreach(ctx, func(x int) { sum += x }) // want `^tasks of Foreach \(main.go:36\) change captured variable sum at main.go:36, but each task has its own copy, so the driver's read at main.go:37 misses the change: use an accumulator`
	fmt.Println(sum)
}

type stats struct{ seen, kept int }

func containers() {
	var s stats
	var all []int
	counts, gone, slots, p, copied := map[int]int{}, map[int]bool{1: true}, make([]int, 4), new(int), make([]byte, 4)
	nested := map[string]*stats{"a": {}}
	r.Foreach(ctx, func(x int) {
		s.seen++             // want `captured variable s `
		all = append(all, x) // want `captured variable all `
		counts[x]++          // want `captured variable counts `
		delete(gone, x)      // want `captured variable gone `
		slots[x] = x         // want `captured variable slots `
		*p = x               // want `captured variable p `
		copy(copied, "x")    // want `captured variable copied `
		nested["a"].kept++   // want `captured variable nested `
	})
	for range counts {
	}
	fmt.Println(s, len(all), len(gone), slots, *p, string(copied), nested)
}

func libraries() {
	var n atomic.Int64
	var old int64
	var text strings.Builder
	var mu sync.Mutex
	buffer, total, order := new(bytes.Buffer), big.NewInt(1), []int{2, 1}
	r.Foreach(ctx, func(x int) {
		mu.Lock()
		defer mu.Unlock()
		n.Add(1)                               // want `captured variable n `
		atomic.AddInt64(&old, 1)               // want `captured variable old `
		text.WriteString("x")                  // want `captured variable text `
		fmt.Fprintln(buffer, x)                // want `captured variable buffer `
		total.Mul(total, big.NewInt(int64(x))) // want `captured variable total `
		slices.Sort(order)                     // want `captured variable order `
	})
	mu.Lock()
	fmt.Println(n.Load(), old, text.String(), buffer, total, order[0])
}

func each[T any](r rdd.RDD[T], f func(T)) { r.Foreach(ctx, func(x T) { f(x) }) }

func counter() (inc func(int), get func() int) {
	n := 0
	return func(int) { n++ }, func() int { return n } // want `captured variable n `
}

func indirect() {
	var a, b, c, d int
	inVariable := func(int) { a++ } // want `captured variable a `
	r.Foreach(ctx, inVariable)
	each(r, func(int) { b++ }) // want `captured variable b `
	steps := struct{ all map[string]func(int) }{map[string]func(int){
		"one": func(int) { c++ }, // want `captured variable c `
	}}
	foreach := r.Foreach
	foreach(ctx, steps.all["one"])
	r.Map(rdd.Bind(&d, func(d *int, x int) int { *d += x; return x })).Count(ctx) // want `captured variable d `
	inc, get := counter()
	r.Foreach(ctx, inc)
	fmt.Println(a, b, c, d, get())
}

func (s *stats) see(int) { s.seen++ } // want `change the receiver of see `

type keeper interface{ keep() }

func (s *stats) keep() { s.kept++ } // want `captured variable k `

type list[T any] struct{ items []T }

func (l *list[T]) push(x T) { l.items = append(l.items, x) } // want `captured variable l `

type tally int

func (t *tally) keep() { *t++ } // want `captured variable t `

func keepAll[K keeper](into K) { r.Foreach(ctx, func(int) { into.keep() }) }

func methods() {
	var t tally
	keepAll(&t)
	fmt.Println(t)

	s, embedding := &stats{}, &struct{ stats }{}
	var k keeper = embedding
	var l list[int]
	r.Foreach(ctx, s.see)
	r.Foreach(ctx, func(int) { k.keep() })
	r.Foreach(ctx, l.push)
	var boxed any = new(float64)
	r.Foreach(ctx, func(int) { *boxed.(*float64)++ }) // want `captured variable boxed `
	var w io.Writer = new(bytes.Buffer)
	r.Foreach(ctx, func(int) { w.Write(nil) }) // want `captured variable w `
	fmt.Println(s.seen, embedding.kept, l.items, boxed, w)
}

func iterators() {
	var read, made int
	r.MapPartitions(func(_ *rdd.Task, in iter.Seq[int], _ func(int)) error {
		for range in {
			read++ // want `captured variable read `
		}
		return nil
	}).FlatMapSeq(func(int) iter.Seq[int] {
		return func(func(int) bool) { made++ } // want `captured variable made `
	}).Count(ctx)
	fmt.Println(read, made)
}

func later() {
	var deferred, reset int
	defer func() { fmt.Println(deferred) }()
	r.Foreach(ctx, func(int) { deferred++ }) // want `captured variable deferred `
	for changed := true; changed; {
		changed = false
		r.Foreach(ctx, func(int) { changed = true }) // want `captured variable changed `
	}
	counted := r.Filter(func(int) bool { reset++; return true }) // want `captured variable reset `
	reset = 0
	counted.Count(ctx)
	fmt.Println(reset)
}

func returned() (last int) {
	r.Foreach(ctx, func(x int) { last = x }) // want `captured variable last `
	return
}

func shared(app *rdd.App) {
	table := map[int]int{}
	b := app.Broadcast(table)
	r.Foreach(ctx, func(x int) { b.Value()[x]++ }) // want `captured variable b `
	fmt.Println(table)

	found := map[int]bool{}
	r.Filter(func(x int) bool { found[x] = true; return true }).Count(ctx) // want `captured variable found `
	app.Broadcast(found)
}

func betweenOperations() {
	most := 0
	r.Filter(func(x int) bool { most = max(most, x); return true }).Count(ctx) // want `change captured variable most .* so the read by tasks of Map \(main.go:\d+\) at`
	r.Map(func(x int) int { return x / most })
}

func accepted() {
	var a, b, c int
	r.Foreach(ctx, func(int) {
		//iskra:accept the driver wants the first value
		a++
		b++ //iskra:accept
		c++ // want `captured variable c `
	})
	fmt.Println(a, b, c)
}
