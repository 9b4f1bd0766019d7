package main // want package:"program"

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"log"
	"math/big"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/iskra-engine/iskra/rdd"
)

type names []string

func (n *names) String() string     { return strings.Join(*n, ",") }
func (n *names) Set(s string) error { *n = append(*n, s); return nil }

var (
	ctx     = context.Background()
	r       rdd.RDD[int]
	pattern = regexp.MustCompile("a")
	size    = flag.Int("size", 1, "")
	pool    = sync.Pool{New: func() any { return new([]byte) }}
	journal *os.File

	inInit, beforeMain, flagged, viaSet, onlyDriver, onlyTasks int
	list                                                       names
	settings                                                   struct{ forTasks, forDriver int }
	lookup                                                     map[int]int
)

func init() { inInit = 1 }

func main() {
	beforeMain = len(os.Args)
	flag.IntVar(&flagged, "flagged", 0, "")
	flag.CommandLine.IntVar(&viaSet, "set", 0, "")
	flag.Var(&list, "name", "")
	journal, _ = os.Create("journal")
	rdd.Main(func(_ context.Context, app *rdd.App) error {
		packageVariables(app)
		caches()
		scratch()
		handles(app)
		sameCodeOnBothSides()
		order()
		return journal.Close()
	})
}

func packageVariables(app *rdd.App) {
	flag.Parse()
	*size, flagged, viaSet, list = 2, 3, 4, append(list, "x")
	onlyDriver, settings.forDriver, lookup = 1, 1, map[int]int{}
	lookup[1] = 2
	snapshot, pointer, table, shared := onlyDriver, &settings, lookup, app.Broadcast(lookup)
	r.Map(func(x int) int {
		onlyTasks++
		fmt.Fprintln(journal, x)
		fmt.Fprintln(os.Stderr, pattern.MatchString(list[0]))
		log.Print(x)
		pool.Put(pool.Get())
		return inInit + beforeMain + *size + flagged + viaSet + onlyTasks + settings.forTasks + snapshot + pointer.forDriver + table[x] + shared.Value()[x]
	})
	pool.Put(pool.Get())
	fmt.Fprintln(os.Stderr, pattern.MatchString(""), onlyDriver)
	rdd.Narrow(r, func(int) []int { return []int{onlyDriver} })
}

var (
	once  sync.Once
	table []int
	memo  = map[int]int{}
)

func prepare() { once.Do(func() { table = []int{1} }) }

func square(x int) int {
	if _, ok := memo[x]; !ok {
		memo[x] = x * x
	}
	return memo[x]
}

func caches() {
	r.Map(func(x int) int { prepare(); return table[0] + square(x) })
	prepare()
	fmt.Println(table[0], square(2))
}

type parser struct {
	name   string
	buffer []byte
}

func scratch() {
	var text strings.Builder
	buffer, prefix, lines, p, start, one := make([]byte, 64), []int{1}, 0, &parser{name: "p"}, time.Now(), big.NewInt(1)
	r.Map(func(x int) int {
		lines++
		text.Reset()
		text.WriteString("x")
		buffer = strconv.AppendInt(buffer[:0], int64(x), 10)
		p.buffer = append(p.buffer[:0], buffer...)
		path := append(prefix, x)
		return lines + text.Len() + len(path) + start.Add(time.Hour).Hour() + new(big.Int).Add(one, one).Sign()
	}).MapPartitions(func(_ *rdd.Task, in iter.Seq[int], emit func(int)) error {
		sum := 0
		for x := range in {
			sum += x
		}
		emit(sum)
		return nil
	})
	r.Map(func(x int) int { buffer = append(buffer[:0], byte(x)); return len(buffer) })
	fmt.Println(p.name, prefix, start, one)
}

func handles(app *rdd.App) {
	n := app.Counter("n")
	r.Foreach(ctx, func(int) { n.Add(1) })
	fmt.Println(n.Value())
}

type vector struct{ x []float64 }

func newVector() *vector { return &vector{make([]float64, 2)} }

func (v *vector) add(w *vector) *vector { v.x[0] += w.x[0]; return v }

func (v vector) scaled() vector { v.x = nil; return v }

func apply[T any](items []T, f func(T)) {
	for _, item := range items {
		f(item)
	}
}

func sameCodeOnBothSides() {
	weights, spare, total := newVector(), newVector(), 0
	for range 3 {
		steps, _ := r.Map(func(int) *vector {
			apply([]int{1}, func(int) { spare.add(weights) })
			weights.scaled()
			return newVector().add(weights)
		}).Collect(ctx)
		weights.add(steps[0])
		apply([]int{1}, func(x int) { total += x })
	}
	fmt.Println(weights, total)
}

func order() {
	seen := map[int]bool{1: true}
	fmt.Println(seen)
	r.Filter(func(x int) bool { seen[x] = !seen[x]; return seen[x] })

	for i := range 3 {
		fresh := i
		fmt.Println(fresh)
		r.Map(func(int) int { fresh++; return fresh })
	}

	var err error
	parsed := r.Map(func(x int) int { x, err = strconv.Atoi("1"); return x })
	if _, err = parsed.Count(ctx); err != nil {
		fmt.Println(err)
	}
}
