package main // want package:"program"

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/iskra-engine/iskra/rdd"
)

var (
	threshold, tooLate, own int
	config                  struct{ scale, unused int }
	stop                    = map[string]bool{}
	words                   []string
	transform               func(int) int
	lateFlag                *int
	counter                 rdd.Accumulator[int64]
	level                   atomic.Int64
	ownFlags                = flag.NewFlagSet("", flag.ExitOnError)

	total int
	seen  = map[int]bool{}
)

func main() {
	ownFlags.IntVar(&own, "own", 0, "")
	rdd.Init()
	app, _ := rdd.NewApp(context.Background(), nil)
	threshold = len(os.Args) // want `^the driver sets package variable threshold at main.go:33, after rdd.Main or rdd.Init began, so tasks of Filter \(main.go:45\) miss the change when they read it at main.go:\d+: capture the value`
	config.scale = 2         // want `package variable config `
	config.unused = 2
	transform = func(x int) int { return x } // want `package variable transform `
	counter = app.Counter("")                // want `package variable counter `
	level.Store(1)                           // want `package variable level `
	flag.IntVar(&tooLate, "late", 0, "")     // want `package variable tooLate `
	lateFlag = flag.Int("later", 0, "")      // want `package variable lateFlag `
	flag.Parse()
	ownFlags.Parse(os.Args[1:]) // want `package variable own `
	load()

	r := app.Parallelize([]int{1}).Filter(big).Map(func(x int) int {
		counter.Add(level.Load())
		if stop[words[0]] {
			return tooLate + *lateFlag + own
		}
		return transform(x) * config.scale
	})
	r.Foreach(context.Background(), tally)
	fmt.Println(total, len(seen), <-results)
}

func load() {
	os.Setenv("MODE", "fast") // want `sets environment variable MODE `
	os.Setenv("OTHER", "")
	words = strings.Fields(os.Args[1]) // want `package variable words `
	stop["the"] = true                 // want `package variable stop `
}

func big(x int) bool { return x > limit() }

func limit() int { return threshold }

var results = make(chan int, 1)

func tally(x int) {
	select {
	case results <- len(os.Getenv("MODE")): // want `change package variable results `
	default:
	}
	total += x     // want `change package variable total at main.go:\d+, but each executor has its own`
	seen[x] = true // want `change package variable seen `
}
