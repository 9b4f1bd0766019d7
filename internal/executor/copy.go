package executor

import (
	"context"

	"github.com/iskra-engine/iskra/internal/spool"
	pb "github.com/iskra-engine/iskra/proto"
)

// copiesAtOnce leaves most of the network and the disk to tasks.
const copiesAtOnce = 4

// copyRun takes a replica of a cached partition, or something that a leaving peer stores.
func (e *Executor) copyRun(c *pb.Copy) {
	e.copying <- struct{}{}
	defer func() { <-e.copying }()
	end := &pb.CopyEnd{Id: c.GetId()}
	if err := e.storeCopy(c); err != nil {
		end.Error = []byte(err.Error())
	}
	e.notify(&pb.Report{Kind: &pb.Report_Copied{Copied: end}})
}

func (e *Executor) storeCopy(c *pb.Copy) error {
	ctx, abort := context.WithCancelCause(e.ctx)
	defer abort(nil)
	memory := e.env.Manager.NewTask(ctx, copier(abort))
	defer memory.Close()
	owner, index := spool.Owner{Kind: c.GetRun().GetKind(), ID: c.GetRun().GetOwner()}, c.GetRun().GetIndexes()[0]
	space := spool.Space{Task: memory, Disk: e.env.Disk}
	if c.GetInMemory() {
		space.Storage = memory.Store(int(owner.ID))
	}
	run, err := e.env.Fetcher.Copy(ctx, c.GetFrom(), c.GetRun(), c.GetDigest(), space)
	if err != nil {
		return err
	}
	e.env.Store.Put(owner, index, run, func(dropped bool) {
		if dropped && owner.Kind == pb.Stored_STORED_CACHE {
			e.env.Cache.Report(&pb.BlockChange{Rdd: owner.ID, Partition: int32(index), Dropped: true})
		}
	})
	return nil
}

// A copier is the [memory.Owner] of a copy's memory.
type copier context.CancelCauseFunc

func (copier) String() string    { return "a copy of a peer's partition" }
func (c copier) Abort(err error) { c(err) }
