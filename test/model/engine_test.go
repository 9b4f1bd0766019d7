package model_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/iskra-engine/iskra/rdd"
)

// typed is the engine for pairs of K and V.
type typed[K, V any] struct {
	k          form[K]
	v          form[V]
	operations []operation[K, V]
}

func newEngine[K, V any](k form[K], v form[V]) engine {
	return &typed[K, V]{k, v, append(narrowOperations[K, V](), keyedOperations[K, V]()...)}
}

func (e *typed[K, V]) names() (names []string) {
	for _, o := range e.operations {
		names = append(names, o.name)
	}
	return names
}

func (e *typed[K, V]) operation(name string) operation[K, V] {
	return e.operations[slices.Index(e.names(), name)]
}

func (e *typed[K, V]) model(name string) (promise, func(step, table, table) table) {
	o := e.operation(name)
	return o.promise, o.model
}

func (e *typed[K, V]) start(ctx context.Context, app *rdd.App) pipeline {
	return &typedPipeline[K, V]{typed: e, ctx: ctx, app: app}
}

type typedPipeline[K, V any] struct {
	*typed[K, V]
	ctx  context.Context
	app  *rdd.App
	rdds []rdd.PairRDD[K, V]
}

func (p *typedPipeline[K, V]) add(s step) {
	var made rdd.PairRDD[K, V]
	if s.name == parallelize {
		pairs := make([]rdd.Pair[K, V], len(s.source))
		for i, r := range s.source {
			pairs[i] = rdd.KV(p.k.fresh(r.key), p.v.fresh(r.value))
		}
		made = rdd.AsPairs(p.app.Parallelize(pairs, rdd.Partitions(s.partitions)))
		p.consume(pairs) // the RDD has its own copy
	} else {
		made = p.operation(s.name).engine(call[K, V]{s, p.rdds[s.left], p.rdds[s.right], p.k, p.v})
	}
	if s.level != 0 {
		made = made.Persist(s.level)
	}
	switch s.checkpoint {
	case "files":
		made = made.Checkpoint()
	case "local":
		made = made.LocalCheckpoint()
	}
	p.rdds = append(p.rdds, made)
}

func (p *typedPipeline[K, V]) consume(pairs []rdd.Pair[K, V]) []row {
	rows := make([]row, len(pairs))
	for i, pair := range pairs {
		rows[i] = row{p.k.consume(pair.Key), p.v.consume(pair.Value)}
	}
	return rows
}

func (p *typedPipeline[K, V]) read(i int) (t table, _ error) {
	partitions, err := p.rdds[i].Glom().Collect(p.ctx)
	for _, pairs := range partitions {
		t = append(t, p.consume(pairs))
	}
	return t, err
}

func (p *typedPipeline[K, V]) properties(i int) (rdd.Properties, error) {
	return p.rdds[i].Properties(p.ctx)
}

func (p *typedPipeline[K, V]) free() {
	for _, r := range p.rdds {
		r.Unpersist()
	}
}

func (p *typedPipeline[K, V]) act(i int, rows []row) (wrong error) {
	check := func(action string, want []row) func([]rdd.Pair[K, V], error) {
		return func(got []rdd.Pair[K, V], err error) {
			if err == nil {
				err = differ(table{p.consume(got)}, table{want})
			}
			if err != nil && wrong == nil {
				wrong = fmt.Errorf("%s: %w", action, err)
			}
		}
	}
	r, k, n := p.rdds[i], p.k, min(len(rows), 25)
	key := func(pair rdd.Pair[K, V]) K { return k.reused(k.read(pair.Key)) }
	check("Collect", rows)(r.Collect(p.ctx))
	check("Take", rows[:n])(r.Take(p.ctx, 25))
	check("TakeOrdered", sorted(rows, byKey)[:n])(r.TakeOrdered(p.ctx, 25, key))
	check("Top", sorted(rows, func(a, b row) int { return byKey(b, a) })[:n])(r.Top(p.ctx, 25, key))
	if len(rows) == 0 {
		return wrong
	}

	// The other actions give values, which are checked as pairs with one key.
	some, merge := rows[len(rows)/2].key, call[K, V]{v: p.v}.merger()
	paired := func(values ...V) (pairs []rdd.Pair[K, V]) {
		for _, value := range values {
			pairs = append(pairs, rdd.KV(k.fresh(some), value))
		}
		return pairs
	}
	found, err := r.Lookup(p.ctx, k.fresh(some))
	check("Lookup", table{rows}.filter(func(r row) bool { return r.key == some }).rows())(paired(found...), err)
	total := table{rows}.mapRows(func(r row) row { return row{some, r.value} }).mapGroups(composeAll).rows()
	value, err := r.Values().TreeReduce(p.ctx, merge, rdd.Depth(1+len(rows)%3))
	check("TreeReduce", total)(paired(value), err)
	value, err = r.Values().Fold(p.ctx, p.v.fresh(identity), merge)
	check("Fold", total)(paired(value), err)
	return wrong
}
