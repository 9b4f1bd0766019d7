package main

import (
	"context"

	"github.com/iskra-engine/iskra/rdd"
)

const partitions = 32

// An answer sums up the job's rows, and depends on their order.
type answer struct{ Rows, Hash uint64 }

func mix(x uint64) uint64 {
	x = (x + 1) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}

// job totals cached orders by customer, joins each order with its customer's total, and sorts them by that.
func job(ctx context.Context, app *rdd.App, rows int64) (answer, error) {
	customers := uint64(rows/8 + 1)
	orders := app.Range(0, rows, rdd.Partitions(partitions)).
		MapToPair(func(id int64) (uint64, uint64) { return mix(uint64(id)) % customers, mix(^uint64(id)) % 10_000 }).Cache()
	totals := orders.ReduceByKey(rdd.Add[uint64], rdd.Partitions(partitions))
	ranked := orders.JoinWith(totals, func(_, cents, total uint64) uint64 { return total<<16 | cents }).
		MapToPair(func(customer, rank uint64) (uint64, uint64) { return rank, customer }).SortByKey(rdd.Partitions(partitions))
	return ranked.Aggregate(ctx, answer{},
		func(a answer, p rdd.Pair[uint64, uint64]) answer {
			return answer{a.Rows + 1, mix(a.Hash^p.Key) + p.Value}
		},
		func(a, b answer) answer { return answer{a.Rows + b.Rows, a.Hash*31 + b.Hash} })
}
