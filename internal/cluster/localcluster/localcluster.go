// Package localcluster is the Allocator that runs executors as child processes of the driver.
package localcluster

import (
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// stopGrace is how long executors have to close their resources when the application ends.
const stopGrace = 10 * time.Second

// Start serves the allocator on loopback.
func Start(network *transport.Network) (address string, stop func(), _ error) {
	server, err := network.Serve(transport.Loopback, func(r grpc.ServiceRegistrar) { pb.RegisterAllocatorServer(r, allocator{}) })
	if err != nil {
		return "", nil, err
	}
	return server.Address, server.Stop, nil
}

type allocator struct {
	pb.UnimplementedAllocatorServer
}

// An application is the executors of one call.
type application struct {
	stream   pb.Allocator_AllocateServer
	spec     *pb.ExecutorSpec
	target   int
	running  map[string]*process
	ended    chan *pb.AllocatorEvent_Ended
	started  int
	sequence uint64
}

// Allocate implements [pb.AllocatorServer]. No executor outlives the call.
func (allocator) Allocate(stream pb.Allocator_AllocateServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetOpen() == nil {
		return status.Error(codes.InvalidArgument, "the first request must open the application")
	}
	a := &application{stream: stream, spec: first.GetOpen().GetExecutor(), running: map[string]*process{}, ended: make(chan *pb.AllocatorEvent_Ended)}
	defer a.stopAll()
	requests := make(chan *pb.AllocatorRequest)
	go func() {
		defer close(requests)
		for request, err := stream.Recv(); err == nil && request.GetFinish() == nil; request, err = stream.Recv() {
			select {
			case requests <- request:
			case <-stream.Context().Done():
			}
		}
	}()
	for {
		select {
		case request, more := <-requests:
			if !more {
				return nil
			}
			a.handle(request)
		case ended := <-a.ended:
			delete(a.running, ended.GetExecutor())
			a.tell(&pb.AllocatorEvent{Kind: &pb.AllocatorEvent_Ended_{Ended: ended}})
		}
		if err := a.meetTarget(); err != nil {
			return status.Errorf(codes.Internal, "start an executor: %v", err)
		}
	}
}

func (a *application) handle(request *pb.AllocatorRequest) {
	if target := request.GetTarget(); target != nil {
		a.target = int(target.GetExecutors())
	}
	for _, id := range request.GetRelease().GetExecutors() {
		if p, ok := a.running[id]; ok {
			p.stop(releaseGrace)
		}
	}
}

func (a *application) meetTarget() error {
	wanted := a.target
	for _, p := range a.running {
		if !p.released.Load() {
			wanted--
		}
	}
	for range wanted {
		id := strconv.Itoa(a.started)
		a.started++
		p, err := start(id, a.spec, a.ended)
		if err != nil {
			return err
		}
		a.running[id] = p
		a.tell(&pb.AllocatorEvent{Kind: &pb.AllocatorEvent_Started_{Started: &pb.AllocatorEvent_Started{Executor: id, Host: "localhost", Granted: a.spec.GetShape()}}})
	}
	return nil
}

func (a *application) tell(e *pb.AllocatorEvent) {
	a.sequence++
	e.Sequence = a.sequence
	_ = a.stream.Send(e) // a broken stream also ends the requests
}

func (a *application) stopAll() {
	for _, p := range a.running {
		p.stop(stopGrace)
	}
	for range a.running {
		<-a.ended
	}
}
