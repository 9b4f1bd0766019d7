package driver

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/image"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// obituaryWait is how long to wait, once an executor's connection has broken, for the allocator to say why.
const obituaryWait = 5 * time.Second

// service is what executor processes attach to.
type service struct {
	pb.UnimplementedDriverServer
	driver *Driver
}

// Attach implements [pb.DriverServer].
func (s *service) Attach(stream pb.Driver_AttachServer) error {
	d := s.driver
	hello, err := greeting(stream)
	if err != nil {
		return err
	}
	ctx, cut := context.WithCancel(stream.Context())
	defer cut()
	outbox := transport.NewOutbox[*pb.Command]()
	l := &link{peer: hello.GetPeer(), send: func(c *pb.Command) { outbox.Put(c) }, cut: cut}
	d.post(func() { d.attach(l, int(hello.GetCores())) })
	go d.listenTo(l, stream)
	go func() { // a failure to send shows as one to receive
		_ = outbox.Drain(ctx, conf.HeartbeatInterval.Get(d.settings), func(commands []*pb.Command) error {
			return stream.Send(&pb.Commands{Commands: commands})
		})
	}()
	<-ctx.Done()
	return status.Error(codes.Aborted, "the driver has given this executor up")
}

func greeting(stream pb.Driver_AttachServer) (*pb.Hello, error) {
	first, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	if len(first.GetReports()) != 1 || first.GetReports()[0].GetHello() == nil {
		return nil, status.Error(codes.InvalidArgument, "the first report must be a greeting")
	}
	hello := first.GetReports()[0].GetHello()
	own, err := image.Hash()
	if err == nil && !bytes.Equal(own, hello.GetBinaryHash()) {
		err = status.Error(codes.FailedPrecondition, "the executor runs a different binary from the driver's")
	}
	return hello, err
}

func (d *Driver) attach(l *link, cores int) {
	c, id := d.cluster, l.peer.GetExecutor()
	if _, known := c.attached[id]; known || c.closing {
		l.send(stopCommand())
		return
	}
	c.attached[id], c.stillbirths = true, 0
	d.addExecutor(l, cores)
}

// cutOff keeps new tasks off an executor whose connection has broken, where they would be blamed for its end.
func (d *Driver) cutOff(l *link) {
	if id := l.peer.GetExecutor(); d.executors[id] == l && !d.cluster.closing {
		d.scheduler.CutOff(id)
		d.sendAll(&pb.Command{Kind: &pb.Command_Lost{Lost: l.peer}})
	}
}

// listenTo passes an executor's reports to the loop, and gives it up when they stop.
func (d *Driver) listenTo(l *link, stream pb.Driver_AttachServer) {
	id, timeout := l.peer.GetExecutor(), conf.NetworkTimeout.Get(d.settings)
	giveUp := func(cause error) {
		d.post(func() {
			if d.executors[id] == l && !d.cluster.closing {
				d.removeExecutor(id, cause, false)
				d.cluster.release(id)
			}
		})
	}
	silence := time.AfterFunc(timeout, func() { giveUp(fmt.Errorf("executor %s has been silent for %v", id, timeout)) })
	defer silence.Stop()
	for {
		message, err := stream.Recv()
		if err != nil {
			d.post(func() { d.cutOff(l) })
			time.AfterFunc(obituaryWait, func() { giveUp(fmt.Errorf("lost the connection to executor %s: %w", id, err)) })
			return
		}
		silence.Reset(timeout)
		d.post(func() {
			for _, report := range message.GetReports() {
				d.receive(l, report)
			}
		})
	}
}
