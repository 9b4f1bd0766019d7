package main

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/iskra-engine/iskra/internal/bench/spec"
	"github.com/iskra-engine/iskra/rdd"
)

func wordcount(ctx context.Context, app *rdd.App, dir string) spec.Checksum {
	return total(ctx, app.TextFile(filepath.Join(dir, "words.txt"), parts).
		FlatMap(strings.Fields).
		MapToPair(func(word string) (string, int64) { return word, 1 }).
		ReduceByKey(rdd.Add, parts).
		Map(func(word string, count int64) int64 { return spec.Digest(spec.FNV(word), count) }))
}

func sortLines(ctx context.Context, app *rdd.App, dir string) spec.Checksum {
	out := filepath.Join(dir, "sorted-"+rand.Text())
	spec.Check(app.TextFile(filepath.Join(dir, "sort.txt"), parts).
		SortBy(func(line string) string { return line[:spec.KeyBytes] }, rdd.Partitions(16)).
		SaveAsTextFile(ctx, out))
	return spec.SortedChecksum(out)
}

type event struct {
	time      int64
	user, url string
	status    int
	bytes     int64
}

func parseEvent(line string) (e event, _ error) {
	f := strings.Split(line, ",")
	if len(f) != 5 {
		return e, errors.New("a line does not have five fields")
	}
	time, timeErr := strconv.Atoi(f[0])
	status, statusErr := strconv.Atoi(f[3])
	bytes, bytesErr := strconv.Atoi(f[4])
	return event{int64(time), f[1], f[2], status, int64(bytes)}, errors.Join(timeErr, statusErr, bytesErr)
}

type userHour struct {
	user string
	hour int64
}

type traffic struct{ hits, bytes, maxBytes int64 }

func logs(ctx context.Context, app *rdd.App, dir string) spec.Checksum {
	type rank struct {
		lightness int64
		userHour
	}
	heaviest := spec.Must(app.TextFile(filepath.Join(dir, "logs.csv"), parts).
		TryMap(parseEvent).
		Filter(func(e event) bool { return e.status < 400 }).
		MapToPair(func(e event) (userHour, traffic) {
			return userHour{e.user, e.time / 3600}, traffic{1, e.bytes, e.bytes}
		}).
		ReduceByKey(func(a, b traffic) traffic {
			return traffic{a.hits + b.hits, a.bytes + b.bytes, max(a.maxBytes, b.maxBytes)}
		}, parts).
		TakeOrdered(ctx, 100, func(p rdd.Pair[userHour, traffic]) rank { return rank{-p.Value.bytes, p.Key} }))
	var sum int64
	for _, p := range heaviest {
		sum += spec.Digest(spec.FNV(p.Key.user), p.Key.hour, p.Value.hits, p.Value.bytes, p.Value.maxBytes)
	}
	return spec.IntChecksum(sum)
}
