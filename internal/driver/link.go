package driver

import (
	"github.com/iskra-engine/iskra/internal/scheduler"
	pb "github.com/iskra-engine/iskra/proto"
)

// localID is the name of the executor inside the driver, as in Spark.
const localID = "driver"

// A link is the driver's end of an executor.
type link struct {
	peer *pb.Peer
	send func(*pb.Command) // never blocks
	cut  func()            // ends the connection
}

func (d *Driver) startLocal(o Options, a *pb.Assignment) (stop func() error) {
	a.Executor = localID
	l := &link{peer: &pb.Peer{Executor: localID, Host: "localhost"}}
	e := o.Local(a, d.Graph.Blobs, func(r *pb.Report) { d.post(func() { d.receive(l, r) }) })
	l.send = e.Handle
	d.post(func() { d.addExecutor(l, int(a.GetCores())) })
	return e.Close
}

func (d *Driver) addExecutor(l *link, cores int) {
	d.executors[l.peer.GetExecutor()] = l
	d.scheduler.AddExecutor(l.peer.GetExecutor(), l.peer.GetHost(), cores)
}

func (d *Driver) removeExecutor(id string, cause error, blameless bool) {
	l := d.executors[id]
	if l == nil {
		return
	}
	delete(d.executors, id)
	l.cut()
	d.scheduler.RemoveExecutor(id, cause, blameless)
	for task, t := range d.tasks {
		if t.executor == id {
			d.dropTask(task)
		}
	}
	d.sendAll(&pb.Command{Kind: &pb.Command_Lost{Lost: l.peer}})
}

func (d *Driver) sendAll(c *pb.Command) {
	for _, l := range d.executors {
		l.send(c)
	}
}

func (d *Driver) receive(from *link, report *pb.Report) {
	if d.executors[from.peer.GetExecutor()] != from { // it has been given up
		return
	}
	switch r := report.GetKind().(type) {
	case *pb.Report_Output:
		d.receiveOutput(r.Output)
	case *pb.Report_End:
		d.taskEnded(r.End)
	case *pb.Report_Block:
		b := scheduler.Block{RDD: r.Block.GetRdd(), Partition: int(r.Block.GetPartition()), Executor: from.peer.GetExecutor()}
		if r.Block.GetDropped() {
			d.scheduler.BlockDropped(b)
		} else {
			d.scheduler.BlockStored(b)
			d.cleaner.stored(r.Block.GetMemoryBytes() + r.Block.GetDiskBytes())
		}
	}
}
