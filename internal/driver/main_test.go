package driver

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/zap"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/scheduler"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// An allocator starts nothing, and says what the test tells it to.
type allocator struct {
	pb.UnimplementedAllocatorServer
	opened chan *pb.Assignment
	events []*pb.AllocatorEvent
}

func (a *allocator) Allocate(stream pb.Allocator_AllocateServer) error {
	for {
		request, err := stream.Recv()
		if err != nil || request.GetFinish() != nil {
			return err
		}
		if open := request.GetOpen(); open != nil {
			a.opened <- open.GetExecutor().GetAssignment()
			for _, e := range a.events {
				if err := stream.Send(e); err != nil {
					return err
				}
			}
		}
	}
}

func options(tb testing.TB, settings map[string]string) Options {
	parsed, _, err := conf.Parse(map[string]string{"spark.master": "local-cluster[2,1,512]"}, settings)
	if err != nil {
		tb.Fatal(err)
	}
	return Options{Settings: parsed, Log: zap.NewNop()}
}

// startEmpty returns a driver without executors, and what they would have been told.
func startEmpty(tb testing.TB, settings map[string]string, events ...*pb.AllocatorEvent) (*Driver, *pb.Assignment) {
	a, o := &allocator{opened: make(chan *pb.Assignment, 1), events: events}, options(tb, settings)
	o.Allocator = func(network *transport.Network) (string, func(), error) {
		server := serve(tb, network, func(r registrar) { pb.RegisterAllocatorServer(r, a) })
		return server, func() {}, nil
	}
	d, err := Start(o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = d.Close() })
	return d, <-a.opened
}

// addSimulated adds executors that end each task as soon as they get it, with no network between.
func addSimulated(d *Driver, executors, cores int) {
	d.call(func() {
		for i := range executors {
			l := &link{peer: &pb.Peer{Executor: fmt.Sprint(i), Host: fmt.Sprint("host", i/4)}, cut: func() {}}
			l.send = func(c *pb.Command) {
				if launch := c.GetLaunch(); launch != nil {
					end := &pb.TaskEnd{Task: launch.GetTask(), Metrics: &pb.Metrics{}}
					d.post(func() { d.receive(l, &pb.Report{Kind: &pb.Report_End{End: end}}) })
				}
			}
			d.attach(l, cores)
		}
	})
}

type nothing struct{}

func (nothing) Compute(*lineage.Call, lineage.Sink) {}

// stages returns an RDD with a shuffle between each two of the given numbers of partitions.
func stages(d *Driver, partitions ...int) (last *lineage.Node) {
	records := codec.RecordsOf[int]()
	for _, count := range partitions {
		var parents []*lineage.Node
		if last != nil {
			parents = append(parents, last)
		}
		last = d.Graph.NewNode(lineage.Origin{}, records, parents, func(_ context.Context, n *lineage.Node) (lineage.Layout, error) {
			l := lineage.Layout{Partitions: count, Operator: nothing{}}
			for _, parent := range parents {
				l.Dependencies = []scheduler.Dependency{n.ShuffleFrom(parent, nothing{}, records, 1)}
			}
			return l, nil
		})
	}
	return last
}

func run(ctx context.Context, n *lineage.Node) error {
	if err := n.Settle(ctx); err != nil {
		return err
	}
	action := &lineage.Step{ID: n.Graph.NextID(), Operator: nothing{}, Records: n.Records}
	_, err := n.Graph.Driver.Run(ctx, &lineage.Job{Node: n, Partitions: lineage.AllPartitions(n.NumPartitions()), Action: action})
	return err
}
