package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// maxStillbirths is how many executors in a row may end before they attach, while there is no other.
const maxStillbirths = 4

// A cluster is the driver's conversation with its allocator.
type cluster struct {
	requests *transport.Outbox[*pb.AllocatorRequest]

	// The loop's own.
	attached    map[string]bool // true for an executor that has attached, false for one that ended first
	stillbirths int
	closing     bool
}

func (d *Driver) startCluster(o Options, master conf.Master, a *pb.Assignment) (stop func() error, _ error) {
	regions := memory.ExecutorRegions(o.Settings)
	if master.Kind == conf.LocalCluster && regions.Memory > master.Memory {
		return nil, fmt.Errorf("%s asks for %d MiB, but %s gives each executor %d", conf.ExecutorMemory.Name, regions.Memory>>20, master.URL, master.Memory>>20)
	}
	secret := transport.NewSecret()
	network, err := transport.NewNetwork(secret)
	if err != nil {
		return nil, err
	}
	d.cluster = &cluster{requests: transport.NewOutbox[*pb.AllocatorRequest](), attached: map[string]bool{}}
	server, err := network.Serve(transport.Loopback, func(r grpc.ServiceRegistrar) {
		pb.RegisterDriverServer(r, &service{driver: d})
		pb.RegisterBlobsServer(r, d.Graph.Blobs)
	})
	if err != nil {
		return nil, err
	}
	address, release, err := o.Allocator(network)
	if err != nil {
		server.Stop()
		return nil, err
	}

	a.DriverAddress, a.Secret, a.Settings = server.Address, secret[:], o.Settings.Values()
	d.cluster.requests.Put(
		&pb.AllocatorRequest{Kind: &pb.AllocatorRequest_Open_{Open: &pb.AllocatorRequest_Open{AppId: d.ID, AppName: d.Name, Executor: &pb.ExecutorSpec{
			Shape: &pb.Shape{Cores: a.GetCores(), ContainerBytes: regions.Container},
			Args:  argumentsOf(os.Args), Env: o.Settings.WithPrefix(conf.ExecutorEnvPrefix), Assignment: a,
		}}}})
	ended := make(chan error, 1)
	go func() {
		err := d.converse(network, address)
		if err != nil {
			d.post(func() { d.refuse(fmt.Errorf("lost the allocator: %w", err)) })
		}
		ended <- err
	}()
	return func() error {
		d.call(func() {
			d.cluster.closing = true
			d.sendAll(stopCommand())
		})
		d.cluster.requests.Put(&pb.AllocatorRequest{Kind: &pb.AllocatorRequest_Finish_{Finish: &pb.AllocatorRequest_Finish{}}})
		err := <-ended
		release()
		server.Stop()
		return err
	}, nil
}

// argumentsOf keeps arguments as bytes, since they need not be UTF-8.
func argumentsOf(args []string) (raw [][]byte) {
	for _, arg := range args {
		raw = append(raw, []byte(arg))
	}
	return raw
}

func stopCommand() *pb.Command { return &pb.Command{Kind: &pb.Command_Stop{Stop: true}} }

func (c *cluster) ask(executors int) {
	c.requests.Put(&pb.AllocatorRequest{Kind: &pb.AllocatorRequest_Target_{Target: &pb.AllocatorRequest_Target{Executors: int32(executors)}}})
}

func (c *cluster) release(executor string) {
	c.requests.Put(&pb.AllocatorRequest{Kind: &pb.AllocatorRequest_Release_{Release: &pb.AllocatorRequest_Release{Executors: []string{executor}}}})
}

// converse carries requests and events until the allocator ends the call.
func (d *Driver) converse(network *transport.Network, address string) error {
	conn, err := network.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stream, err := pb.NewAllocatorClient(conn).Allocate(ctx)
	if err != nil {
		return err
	}
	go func() { // a failure to send shows as one to receive, with its cause
		_ = d.cluster.requests.Drain(ctx, conf.HeartbeatInterval.Get(d.settings), func(requests []*pb.AllocatorRequest) (err error) {
			for i := 0; i < len(requests) && err == nil; i++ {
				err = stream.Send(requests[i])
			}
			return err
		})
	}()
	for {
		e, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if ended := e.GetEnded(); ended != nil {
			d.post(func() { d.executorEnded(ended) })
		} else if waiting := e.GetWaiting(); waiting != nil {
			d.log.Warn("waiting for executors", zap.String("reason", waiting.GetReason()))
			d.post(func() { d.scheduler.Waiting(waiting.GetReason(), waiting.GetBusy()) })
		}
	}
}

const logFollows = "; the end of its log:\n"

func (d *Driver) executorEnded(e *pb.AllocatorEvent_Ended) {
	c, id := d.cluster, e.GetExecutor()
	if c.closing {
		return
	}
	how := "ended"
	if e.GetCause() == pb.AllocatorEvent_CAUSE_OUT_OF_MEMORY {
		how = "ran out of memory"
	}
	cause := fmt.Errorf("executor %s %s: %s", id, how, e.GetMessage())
	if tail := strings.TrimSpace(e.GetLogTail()); tail != "" {
		cause = fmt.Errorf("%w%s%s", cause, logFollows, tail)
	}
	if c.attached[id] {
		delete(c.attached, id)
		d.removeExecutor(id, cause, e.GetCause() == pb.AllocatorEvent_CAUSE_CLUSTER)
		return
	}
	c.attached[id] = false
	if c.stillbirths++; c.stillbirths >= maxStillbirths {
		d.scheduler.StopGrowing()
		if len(d.executors) == 0 {
			d.refuse(fmt.Errorf("executors cannot start: %w", cause))
		}
	}
}
