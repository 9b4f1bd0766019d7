// Package rdd is Iskra's API: lazy, partitioned, immutable collections, computed in parallel on one
// machine or many.
//
// A job is an ordinary program. [Main] opens an [App], whose methods make an [RDD] from files or
// values. Transformations such as [RDD.Map] and [PairRDD.ReduceByKey] make new RDDs, and do no work.
// Actions, which take a context and return an error, run them.
//
//	rdd.Main(func(ctx context.Context, app *rdd.App) error {
//		return app.TextFile(os.Args[1]).
//			FlatMap(strings.Fields).
//			MapToPair(func(word string) (string, int) { return word, 1 }).
//			ReduceByKey(rdd.Add).
//			Show(ctx, 10)
//	})
//
// # Functions
//
// A function is copied, with all that it captures, when it is passed to an operation, and each task
// gets a copy of its own. So changing a captured variable in a task changes nothing in the driver:
// use an [Accumulator]. For the same reason a captured random generator gives every partition the same
// numbers: seed one from [Task.Partition] or the record. Package variables belong to each process, except for those of the standard
// flags. The command iskra vet finds both mistakes.
//
// # Records and keys
//
// A record may be of almost any type, and so may a key. Keys are equal by value: pointers by what they
// point to, times by instant, NaN to NaN, and -0 to 0. A function may change a record that it is
// given, and may reuse a buffer that it has returned.
//
// # Type parameters that callers never write
//
// Some methods have a type parameter with a one-type constraint, as in GroupByKey[S []V]. It is
// always inferred. It is there because Go rejects a method of PairRDD[K, V] that plainly returns
// PairRDD[K, []V] as an instantiation cycle.
package rdd
