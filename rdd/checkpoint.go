package rdd

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/operator"
	"github.com/iskra-engine/iskra/internal/storage"
	"github.com/iskra-engine/iskra/internal/storage/stores"
)

// SetCheckpointDir says where Checkpoint writes from now on, in place of spark.checkpoint.dir.
// Every executor must be able to reach dir.
func (a *App) SetCheckpointDir(dir string) error {
	store := stores.New(a.graph().Settings)
	absolute, err := store.ResolveData(dir)
	if err != nil {
		return lineage.Caller("SetCheckpointDir").Wrap(err)
	}
	a.graph().Checkpoints.SetDir(store.Spell(absolute))
	return nil
}

// Checkpoint marks r, and every copy of it, to be saved in the checkpoint directory. The next action
// on r, or on an RDD derived from it that no action has used yet, computes it once, writes it, and cuts
// its lineage: its ancestors, with their shuffles and cached partitions, can then be freed, and
// it holds the same records whatever fails. It keeps its partitioner and storage level.
//
// The files are removed when the program can no longer reach the RDD, or closes the App.
func (r RDD[T]) Checkpoint() RDD[T] {
	return rddAt[T](begin("Checkpoint", r.node).checkpoint(saveToFiles))
}

// Checkpoint is [RDD.Checkpoint].
func (p PairRDD[K, V]) Checkpoint() PairRDD[K, V] {
	return pairsAt[K, V](begin("Checkpoint", p.node).checkpoint(saveToFiles))
}

// LocalCheckpoint is Checkpoint into the executors' own memory and disks. It needs no directory,
// but a job fails if it needs a partition whose executor has been lost. If r is persisted at a
// replicated level, so is the checkpoint. Unpersist does not drop it.
func (r RDD[T]) LocalCheckpoint() RDD[T] {
	return rddAt[T](begin("LocalCheckpoint", r.node).checkpoint(saveToExecutors))
}

// LocalCheckpoint is [RDD.LocalCheckpoint].
func (p PairRDD[K, V]) LocalCheckpoint() PairRDD[K, V] {
	return pairsAt[K, V](begin("LocalCheckpoint", p.node).checkpoint(saveToExecutors))
}

// IsCheckpointed reports whether the RDD has been saved and its lineage cut.
func (c common[T]) IsCheckpointed() bool { return c.node != nil && c.node.IsCheckpointed() }

// checkpoint marks the input. save stores a copy of it, and returns what then computes that copy.
func (o *operation) checkpoint(save func(ctx context.Context, saved *lineage.Node) (lineage.Operator, error)) *lineage.Node {
	if o.encodable(o.input.Records); o.err != nil {
		return o.node(o.input.Records, nil)
	}
	origin := o.origin
	o.input.Checkpoint(func(ctx context.Context, n *lineage.Node) (*lineage.Node, error) {
		saved := n.Copy(origin)
		source, err := save(ctx, saved)
		if err != nil {
			return nil, origin.Wrap(err)
		}
		saved.Uproot(source)
		return saved, nil
	})
	return o.input
}

func saveToExecutors(ctx context.Context, saved *lineage.Node) (lineage.Operator, error) {
	// An RDD that is in memory already need not be there twice.
	own := saved.Dependencies()[0].Parent.(*lineage.Node).Level()
	if err := saved.Persist(block.Level{Memory: !own.Memory, Disk: true, Replicas: own.Replicas}); err != nil {
		return nil, err
	}
	_, err := gather[struct{}](ctx, operationOn(saved.Origin, saved), operator.Discard{})
	return operator.LostCheckpoint{}, err
}

func saveToFiles(ctx context.Context, saved *lineage.Node) (lineage.Operator, error) {
	g := saved.Graph
	root := cmp.Or(g.Checkpoints.Dir(), conf.CheckpointDir.Get(g.Settings))
	if root == "" {
		return nil, fmt.Errorf("there is no checkpoint directory: call App.SetCheckpointDir, set %s, or use LocalCheckpoint", conf.CheckpointDir.Name)
	}
	store := stores.New(g.Settings)
	root, err := store.ResolveData(root)
	if err != nil {
		return nil, err
	}
	dir := storage.Join(root, fmt.Sprintf("rdd-%d-%s", saved.ID(), strings.ToLower(rand.Text()[:12])))
	if conf.CleanCheckpoints.Get(g.Settings) {
		g.Checkpoints.RemoveWith(saved, func() error { return store.RemoveAll(context.Background(), dir) })
	}
	output := storage.Output{Dir: dir, Mode: storage.Refuse, Transient: true}
	err = operationOn(saved.Origin, saved).commit(ctx, output, func(d operator.Destination) lineage.Operator { return &operator.WriteCheckpoint{Destination: d} })
	if err != nil {
		return nil, err
	}
	files, err := store.Select(ctx, dir, storage.Filter{Pattern: "part-*"})
	if err != nil {
		return nil, err
	}
	if len(files) != saved.NumPartitions() {
		return nil, fmt.Errorf("%s holds %d of the %d files that were written", dir, len(files), saved.NumPartitions())
	}
	// By name, part-100000 would come before part-99999.
	slices.SortStableFunc(files, func(a, b storage.Entry) int { return len(a.Path) - len(b.Path) })
	return &operator.ReadCheckpoint{Store: store, Files: files}, nil
}
