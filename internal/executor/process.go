package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/docker/go-units"
	"google.golang.org/grpc"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/image"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/shuffle"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

const (
	// outputsInFlight bounds the chunks of results that wait to be sent.
	outputsInFlight = 16
	// smallOutput is the size below which a map output stays in memory. Larger ones go to a file,
	// which executors on the same host read without the network.
	smallOutput = units.MiB
	// closeLimit is as long as a manager waits. When a driver dies, its children have no manager to kill them.
	closeLimit = 10 * time.Second
)

var errStopped = errors.New("told to stop")

// A process is an executor with its connection to the driver.
type process struct {
	*Executor
	settings conf.Settings
	outbox   *transport.Outbox[*pb.Report]
	credits  chan struct{}
}

// Serve is the whole life of an executor process. It returns nil when the driver or a signal says to stop.
func Serve(a *pb.Assignment) (err error) {
	settings, _, err := conf.Parse(a.GetSettings())
	if err != nil {
		return err
	}
	network, err := transport.NewNetwork(transport.Secret(a.GetSecret()))
	if err != nil {
		return err
	}
	// The driver may be what reads this process's output, and its death must not skip the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	ctx, cancel := context.WithCancelCause(signalled)
	defer cancel(nil)

	p := &process{settings: settings, outbox: transport.NewOutbox[*pb.Report](), credits: make(chan struct{}, outputsInFlight)}
	p.Executor = newExecutor(a, settings, memory.NewManager(memory.ExecutorRegions(settings)), p.enqueue)
	p.slots = make(slots, int(a.GetCores())/conf.TaskCPUs.Get(settings))
	defer func() { err = errors.Join(err, closeWithin(closeLimit, p.Close)) }()
	go p.env.Manager.Govern(ctx, settings.Logger("iskra.executor."+a.GetExecutor()))
	driver, err := p.join(ctx, network, a)
	if err != nil {
		return err
	}
	if conf.Decommission.Get(settings) {
		onPowerFailure(func() { p.notify(&pb.Report{Kind: &pb.Report_Leaving{Leaving: "it has been sent SIGPWR"}}) })
	}
	stream, err := pb.NewDriverClient(driver).Attach(ctx)
	if signalled.Err() != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w (%s and %s say where it listens)",
			transport.Explain("the driver at "+a.GetDriverAddress(), err), conf.DriverHost.Name, conf.DriverPort.Name)
	}
	go func() { // a failure to send shows as one to receive, with its cause
		_ = p.outbox.Drain(ctx, conf.HeartbeatInterval.Get(settings), func(reports []*pb.Report) error { return p.send(stream, reports) })
	}()
	if cancel(p.obey(stream, cancel)); errors.Is(context.Cause(ctx), errStopped) || signalled.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// closeWithin gives up on a closing that a user's resource holds up.
func closeWithin(limit time.Duration, closer func() error) error {
	closed := make(chan error, 1)
	go func() { closed <- closer() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(limit):
		return fmt.Errorf("its resources have not closed in %v", limit)
	}
}

// join starts serving peers, and queues the greeting to the driver.
func (p *process) join(ctx context.Context, network *transport.Network, a *pb.Assignment) (*grpc.ClientConn, error) {
	peers := network.NewPeers()
	driver, err := peers.Get(a.GetDriverAddress())
	if err != nil {
		return nil, err
	}
	driver.Connect() // the handshake overlaps with hashing the binary
	self := &pb.Peer{Executor: a.GetExecutor()}
	p.env.Fetcher.Peers, p.env.KeepOutputBelow = peers, smallOutput
	p.useBlobs(block.RemoteBlobs(ctx, pb.NewBlobsClient(driver), peers, self.GetAddress))
	host, err := transport.HostToward(a.GetDriverAddress()) // loopback if the driver is
	if err != nil {
		return nil, fmt.Errorf("reach the driver: %w", err)
	}
	listener, err := transport.Listen(host, conf.ExecutorPort.Get(p.settings), conf.PortRetries.Get(p.settings))
	if err != nil {
		return nil, fmt.Errorf("listen for other executors: %w", err)
	}
	self.Address = network.ServeOn(listener, func(r grpc.ServiceRegistrar) {
		pb.RegisterExchangeServer(r, &shuffle.Server{Store: p.env.Store})
		pb.RegisterBlobsServer(r, p.env.Blobs)
	}).Address
	if self.Host = a.GetHost(); self.Host == "" {
		if self.Host, err = os.Hostname(); err != nil {
			return nil, err
		}
	}
	if self.Scratch, err = p.env.Disk.Dir(); err != nil {
		return nil, err
	}
	hash, err := image.Hash()
	p.notify(&pb.Report{Kind: &pb.Report_Hello{Hello: &pb.Hello{Peer: self, Cores: a.GetCores(), BinaryHash: hash}}})
	return driver, err
}

func (p *process) enqueue(ctx context.Context, r *pb.Report) error {
	if r.GetOutput() != nil {
		select {
		case p.credits <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.outbox.Put(r)
	return nil
}

func (p *process) send(stream pb.Driver_AttachClient, reports []*pb.Report) error {
	err := stream.Send(&pb.Reports{Reports: reports})
	for _, r := range reports {
		if r.GetOutput() != nil {
			<-p.credits
		}
	}
	return err
}

// obey carries out commands until the driver says to stop, goes away or falls silent.
func (p *process) obey(stream pb.Driver_AttachClient, giveUp context.CancelCauseFunc) error {
	timeout := conf.NetworkTimeout.Get(p.settings)
	silence := time.AfterFunc(timeout, func() { giveUp(fmt.Errorf("the driver has been silent for %v", timeout)) })
	defer silence.Stop()
	for {
		message, err := stream.Recv()
		if err != nil {
			return fmt.Errorf("the driver is gone: %w", err)
		}
		silence.Reset(timeout)
		for _, command := range message.GetCommands() {
			if command.GetStop() {
				return errStopped
			}
			if err := adoptFlags(command.GetStage().GetFlags()); err != nil {
				return err
			}
			p.Handle(command)
		}
	}
}
