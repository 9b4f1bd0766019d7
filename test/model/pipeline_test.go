// Package model_test builds random pipelines, and compares every step with the same step on plain slices.
//
// The model is given each step's inputs as the engine laid them out, so it can check all that the step
// promises about order, even after a shuffle. The pipeline is then built again on each master and with
// very little memory, and must give the same records in the same places.
//
//	go test ./test/model -seeds 5000      # more pipelines
//	go test ./test/model -first 17 -seeds 1   # the one that failed
package model_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-engine/iskra/rdd"
	"github.com/iskra-engine/iskra/rdd/rddtest"
	"github.com/iskra-engine/iskra/test/harness"
)

var (
	first = flag.Int("first", 0, "the first seed")
	seeds = flag.Int("seeds", 150, "how many pipelines to build")
)

func TestMain(m *testing.M) { harness.Main(m) }

// Every largeEvery'th pipeline has enough records to spill.
const (
	largeEvery   = 50
	largeRecords = 60_000
	maxRecords   = 200_000
)

// A step adds an RDD to a pipeline.
type step struct {
	name        string
	source      []row // if it is Parallelize
	left, right int   // the steps that it reads
	partitions  int
	keys, salt  int64
	level       rdd.StorageLevel // or zero
	checkpoint  string           // "files", "local" or none
}

func (s step) String() string {
	from := fmt.Sprintf("#%d, #%d", s.left, s.right)
	if s.name == parallelize {
		from = fmt.Sprintf("%d records", len(s.source))
	}
	return fmt.Sprintf("%s(%s) partitions=%d keys=%d salt=%d level=%v checkpoint=%q",
		s.name, from, s.partitions, s.keys, s.salt, s.level, s.checkpoint)
}

const parallelize = "Parallelize"

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomRows may have one key for most rows, and few distinct values.
func randomRows(random *rand.Rand, n int, keys int64) []row {
	rows, skew, values := make([]row, n), pick(random, 0, 0, 0.9), pick[int64](random, 3, 1<<30)
	for i := range rows {
		if rows[i] = (row{random.Int64N(keys), mix(random.Int64N(values), 0)}); random.Float64() < skew {
			rows[i].key = keys / 2
		}
	}
	return rows
}

// An engine builds pipelines of one kind of pair, and reads them as the model's tables.
type engine interface {
	model(name string) (promise, func(step, table, table) table)
	names() []string
	// start returns an empty pipeline.
	start(ctx context.Context, app *rdd.App) pipeline
}

type pipeline interface {
	add(s step)
	read(i int) (table, error)
	// act runs actions on step i, which holds rows, and returns the first that is wrong.
	act(i int, rows []row) error
	properties(i int) (rdd.Properties, error)
	free()
}

func TestRandomPipelines(t *testing.T) {
	engines := []engine{newEngine(flat[int32]{}, flat[int64]{}), newEngine(text{}, text{}), newEngine(new(list), new(list))}
	open := func(master string, conf rdd.Conf) *rdd.App {
		return rddtest.App(t, rdd.Conf{
			"spark.master": master, "spark.task.maxFailures": "1", "spark.checkpoint.dir": t.TempDir(), "spark.memory.offHeap.size": "1m",
		}, conf)
	}
	apps := []*rdd.App{
		open(harness.Local, nil),
		open(harness.Cluster, nil),
		open("local-cluster[2,1,64]", rdd.Conf{"spark.memory.fraction": "0.05"}),
	}
	for seed := *first; seed < *first+*seeds; seed++ {
		e := &experiment{ctx: t.Context(), engine: engines[seed%len(engines)], random: rand.New(rand.NewPCG(uint64(seed), 0)), large: seed%largeEvery == 0}
		err := e.explore(apps[0])
		for _, app := range apps {
			if err == nil {
				err = e.repeat(app)
			}
		}
		if err != nil {
			t.Errorf("seed %d, %T: %v\n%v", seed, e.engine, err, e)
		}
	}
}

// An experiment is one random pipeline, and what each step gave when it was first built.
type experiment struct {
	ctx    context.Context
	engine engine
	random *rand.Rand
	large  bool
	steps  []step
	tables []table
}

func (e *experiment) String() string {
	var s strings.Builder
	for i, step := range e.steps {
		fmt.Fprintf(&s, "#%d = %v\n", i, step)
	}
	return s.String()
}

// next chooses a step that does not make too many records.
func (e *experiment) next() step {
	n, random := len(e.steps), e.random
	s := step{
		partitions: pick(random, 1, 2, 3, 3, 3, 4, 7, 16),
		keys:       pick[int64](random, 1, 5, 40, 40, 1000, 1<<20),
		salt:       random.Int64N(1000),
		level:      pick(random, 0, 0, 0, 0, 0, 0, 0, rdd.MemoryOnly, rdd.MemoryAndDisk, rdd.DiskOnly, rdd.MemoryOnly2, rdd.OffHeap),
		checkpoint: pick(random, append(make([]string, 16), "files", "local")...),
	}
	if n < 2 {
		size := pick(random, 0, 1, 5, 60, 60, 300, 300, 3000)
		if e.large && n == 1 {
			size = largeRecords
		}
		s.name, s.source = parallelize, randomRows(random, size, s.keys)
		return s
	}
	for {
		s.name, s.left, s.right = pick(random, e.engine.names()...), n-1, random.IntN(n)
		if random.IntN(4) == 0 {
			s.left, s.right = s.right, s.left
		}
		a, b, limit := e.tables[s.left], e.tables[s.right], maxRecords
		if !e.large {
			limit /= 20
		}
		switch {
		case strings.Contains(s.name, "Join") && a.joinSize(b) > limit:
		case s.name == "Cartesian" && len(a.rows())*len(b.rows()) > limit:
		default:
			return s
		}
	}
}

// explore builds the pipeline a step at a time, and checks each against the model.
func (e *experiment) explore(app *rdd.App) error {
	p := e.engine.start(e.ctx, app)
	defer p.free()
	for i := range 4 + e.random.IntN(7) {
		s := e.next()
		e.steps = append(e.steps, s)
		p.add(s)
		got, err := p.read(i)
		if err == nil {
			e.tables = append(e.tables, got)
			err = cmp.Or(e.check(s, got), checkPartitioner(p, i, got))
		}
		if err != nil {
			return fmt.Errorf("step #%d: %w", i, err)
		}
	}
	return nil
}

func (e *experiment) check(s step, got table) error {
	if s.name == parallelize {
		want := make(table, s.partitions)
		for i := range want {
			want[i] = s.source[i*len(s.source)/len(want) : (i+1)*len(s.source)/len(want)]
		}
		return differ(got, want)
	}
	promise, model := e.engine.model(s.name)
	return differ(promise(got), promise(model(s, e.tables[s.left], e.tables[s.right])))
}

// checkPartitioner checks that an RDD with a partitioner has each key in one partition.
func checkPartitioner(p pipeline, i int, got table) error {
	properties, err := p.properties(i)
	if err != nil || properties.Partitioner.NumPartitions() == 0 {
		return err
	}
	home := map[int64]int{}
	for partition, rows := range got {
		for _, r := range rows {
			if other, ok := home[r.key]; ok && other != partition {
				return fmt.Errorf("key %d is in partitions %d and %d, in spite of %v", r.key, other, partition, properties.Partitioner)
			}
			home[r.key] = partition
		}
	}
	return nil
}

// repeat builds the whole pipeline and reads it from the end, so that caches are filled on the way
// and then read after later steps have had the chance to harm them.
func (e *experiment) repeat(app *rdd.App) error {
	p := e.engine.start(e.ctx, app)
	defer p.free()
	for _, s := range e.steps {
		p.add(s)
	}
	for i, want := range slices.Backward(e.tables) {
		got, err := p.read(i)
		if err == nil {
			err = differ(got, want)
		}
		if err == nil && i == len(e.tables)-1 {
			err = p.act(i, want.rows())
		}
		if err != nil {
			return fmt.Errorf("step #%d, built again on %s: %w", i, app.Master(), err)
		}
	}
	return nil
}

func differ(got, want table) error {
	if len(got) != len(want) {
		return fmt.Errorf("there are %d partitions, want %d", len(got), len(want))
	}
	for partition, g := range got {
		w, i := want[partition], 0
		for i < min(len(g), len(w)) && g[i] == w[i] {
			i++
		}
		if i < max(len(g), len(w)) {
			return fmt.Errorf("partition %d has %d records, want %d; from record %d it has %v, want %v",
				partition, len(g), len(w), i, g[i:min(i+4, len(g))], w[i:min(i+4, len(w))])
		}
	}
	return nil
}
