package rdd

import (
	"iter"

	"github.com/iskra-engine/iskra/internal/closure"
	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
)

// RDD is a lazy, partitioned, immutable collection. A mistake made while building one is kept,
// with its file and line, and returned by the first action.
//
// Its actions (Collect, Count, Reduce, Take, SaveAsTextFile and the rest) are shared with [PairRDD].
type RDD[T any] struct{ common[T] }

// common holds the actions that RDD and PairRDD share. Its methods return neither type:
// that would be an instantiation cycle.
type common[T any] struct {
	_    closure.DriverOnly `why:"an RDD stays in the driver; join with it, or collect it and broadcast the result"`
	node *lineage.Node
	hold *lineage.Hold
}

func commonAt[T any](n *lineage.Node) common[T] { return common[T]{node: n, hold: n.Hold()} }

func rddAt[T any](n *lineage.Node) RDD[T] { return RDD[T]{commonAt[T](n)} }

// derive adds the RDD that op makes, partition by partition, from the operation's input.
func derive[U any](o *operation, op lineage.Operator) RDD[U] {
	return rddAt[U](o.narrow(codec.RecordsOf[U](), op))
}

// Map applies f to each record.
func (r RDD[T]) Map[U any](f func(T) U) RDD[U] {
	o := begin("Map", r.node)
	return derive[U](o, &operator.Map[T, U]{User: o.user(f)})
}

// TryMap is Map for a function that can fail; an error fails the task, and errors.Is and
// errors.As find it in what the action returns.
func (r RDD[T]) TryMap[U any](f func(T) (U, error)) RDD[U] {
	o := begin("TryMap", r.node)
	return derive[U](o, &operator.TryMap[T, U]{User: o.user(f)})
}

// Rejected is a record that a function refused, with the reason.
type Rejected[T any] struct {
	Record T
	Err    string
}

// MapOrReject is TryMap that sets failed records aside instead of failing the task.
// Each of the two results calls f for itself.
func (r RDD[T]) MapOrReject[U any, R Rejected[T]](f func(T) (U, error)) (RDD[U], RDD[R]) {
	o := begin("MapOrReject", r.node)
	return mapOrReject[T, U, R](o, o.user(f))
}

func mapOrReject[T, U, R any](o *operation, f operator.User) (RDD[U], RDD[R]) {
	twin := *o
	return derive[U](o, &operator.Accept[T, U]{User: f}), derive[R](&twin, &operator.Reject[T, U]{User: f})
}

// FlatMap replaces each record by the records that f returns.
func (r RDD[T]) FlatMap[U any](f func(T) []U) RDD[U] {
	o := begin("FlatMap", r.node)
	return derive[U](o, &operator.FlatMap[T, U]{User: o.user(f)})
}

// TryFlatMap is FlatMap for a function that can fail.
func (r RDD[T]) TryFlatMap[U any](f func(T) ([]U, error)) RDD[U] {
	o := begin("TryFlatMap", r.node)
	return derive[U](o, &operator.FlatMap[T, U]{User: o.user(f)})
}

// FlatMapSeq is FlatMap for an iterator, such as strings.FieldsSeq.
func (r RDD[T]) FlatMapSeq[U any](f func(T) iter.Seq[U]) RDD[U] {
	o := begin("FlatMapSeq", r.node)
	return derive[U](o, &operator.FlatMapSeq[T, U]{User: o.user(f)})
}

// Filter keeps the records for which keep is true.
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	o := begin("Filter", r.node)
	return rddAt[T](o.keeping(o.input.Records, &operator.Filter[T]{User: o.user(keep)}))
}

// TryFilter is Filter for a function that can fail.
func (r RDD[T]) TryFilter(keep func(T) (bool, error)) RDD[T] {
	o := begin("TryFilter", r.node)
	return rddAt[T](o.keeping(o.input.Records, &operator.Filter[T]{User: o.user(keep)}))
}

// MapPartitions calls f once for each partition; [Task.Partition] says which.
func (r RDD[T]) MapPartitions[U any](f PartitionFunc[T, U], opts ...Option) RDD[U] {
	return mapPartitions[T, U](r.node, f, opts)
}

func mapPartitions[T, U any](n *lineage.Node, f any, opts []Option) RDD[U] {
	o := begin("MapPartitions", n)
	return rddAt[U](o.narrow(o.byPartition(opts, codec.RecordsOf[U]()), &operator.MapPartitions[Task, T, U]{User: o.user(f)}))
}

// MapPartitionsToPair is MapPartitions for a function that emits keys and values.
func (r RDD[T]) MapPartitionsToPair[K, V any](f func(t *Task, in iter.Seq[T], emit func(K, V)) error, opts ...Option) PairRDD[K, V] {
	o := begin("MapPartitionsToPair", r.node)
	op := &operator.MapPartitions[Task, T, operator.Pair[K, V]]{User: o.adapted(f, operator.EmitsPairs[Task, T, K, V]{})}
	return pairsAt[K, V](o.narrow(o.byPartition(opts, codec.RecordsOf[Pair[K, V]]()), op))
}

// MapToPair turns each record into a key and a value.
func (r RDD[T]) MapToPair[K, V any](f func(T) (K, V)) PairRDD[K, V] {
	o := begin("MapToPair", r.node)
	return derivePairs[K, V](o, &operator.MapToPair[T, K, V]{User: o.user(f)})
}

// TryMapToPair is MapToPair for a function that can fail.
func (r RDD[T]) TryMapToPair[K, V any](f func(T) (K, V, error)) PairRDD[K, V] {
	o := begin("TryMapToPair", r.node)
	return derivePairs[K, V](o, &operator.TryMap[T, operator.Pair[K, V]]{User: o.adapted(f, operator.TryToPair[T, K, V]{})})
}

// FlatMapToPair calls f for each record; f emits any number of pairs, before it returns.
func (r RDD[T]) FlatMapToPair[K, V any](f func(record T, emit func(K, V))) PairRDD[K, V] {
	o := begin("FlatMapToPair", r.node)
	return derivePairs[K, V](o, &operator.FlatMapToPair[T, K, V]{User: o.user(f)})
}

// KeyBy pairs each record with its key.
func (r RDD[T]) KeyBy[K any](key func(T) K) PairRDD[K, T] {
	o := begin("KeyBy", r.node)
	return derivePairs[K, T](o, &operator.KeyBy[T, K]{User: o.user(key)})
}

// Glom turns each partition into one slice. S exists to defer instantiation; callers never write it.
func (r RDD[T]) Glom[S []T]() RDD[S] { return derive[S](begin("Glom", r.node), operator.Glom[T]{}) }

// Pipe runs a command for each partition, without a shell. It writes the records to the command's
// standard input as SaveAsTextFile would, and holds the lines of its standard output. A command that
// exits with an error fails the task. It runs beside the files of spark.files, if there are any,
// with the partition's index in ISKRA_PARTITION; [Env] sets more.
func (r RDD[T]) Pipe(command []string, opts ...Option) RDD[string] {
	return pipe(r.node, command, opts)
}
