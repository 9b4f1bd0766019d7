// Logs summarises a web server's access log in the Common Log Format: traffic by status, the most
// requested paths, and the lines that it could not read. Without INPUT it reads a small generated log.
//
//	logs [INPUT]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/iskra-engine/iskra/rdd"
)

// Every process sets this for itself before main, so tasks may read it.
var format = regexp.MustCompile(`^\S+ \S+ \S+ \[[^]]+\] "\S+ ([^ ?"]+)[^"]*" (\d{3}) (\d+|-)`)

type request struct {
	path, status string
	bytes        int64
}

type traffic struct {
	Status          string
	Requests, Bytes int64
}

func main() { rdd.Main(run) }

func run(ctx context.Context, app *rdd.App) error {
	lines := app.Range(0, 1000).Map(generate)
	if len(os.Args) > 1 {
		lines = app.TextFile(os.Args[1])
	}
	// Each line counts once, although three actions read it.
	read := app.Counter("lines")
	requests, rejects := lines.Map(func(line string) string { read.Add(1); return line }).MapOrReject(parse)
	requests = requests.Cache()

	err := requests.MapToPair(func(r request) (string, traffic) { return r.status, traffic{r.status, 1, r.bytes} }).
		ReduceByKey(func(a, b traffic) traffic { return traffic{a.Status, a.Requests + b.Requests, a.Bytes + b.Bytes} }).
		SortByKey().
		Values().
		Show(ctx, 20)
	if err != nil {
		return err
	}

	top, err := requests.MapToPair(func(r request) (string, int) { return r.path, 1 }).
		ReduceByKey(rdd.Add).
		Top(ctx, 3, func(p rdd.Pair[string, int]) int { return p.Value })
	if err != nil {
		return err
	}
	fmt.Println("\nMost requested:")
	for _, p := range top {
		fmt.Printf("%6d %q\n", p.Value, p.Key)
	}

	bad, err := rejects.Count(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\nRejected %d of %d lines\n", bad, read.Value())
	if bad == 0 {
		return nil
	}
	return rejects.Show(ctx, 3)
}

func parse(line string) (r request, err error) {
	m := format.FindStringSubmatch(line)
	if m == nil {
		return r, errors.New("not in the Common Log Format")
	}
	if r.path, r.status = m[1], m[2]; m[3] != "-" {
		r.bytes, err = strconv.ParseInt(m[3], 10, 64)
	}
	return r, err
}

func generate(i int64) string {
	path, answer := "/", "200 1000"
	switch {
	case i%500 == 499:
		return fmt.Sprintf("line %d was cut sh", i)
	case i%10 == 0:
		path, answer = "/missing", "404 -"
	case i%3 == 0:
		path, answer = fmt.Sprint("/search?q=", i), "200 50"
	}
	return fmt.Sprintf(`192.0.2.%d - - [01/Jan/2026:00:%02d:%02d +0000] "GET %s HTTP/1.1" %s`, i%200, i/60, i%60, path, answer)
}
