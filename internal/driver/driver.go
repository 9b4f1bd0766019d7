// Package driver is the event loop around the scheduler: it turns actions into jobs, the
// scheduler's decisions into commands for executors, and their reports back into results.
//
// All state belongs to the loop's goroutine. Everything else reaches it by posting a function.
package driver

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/iskra-engine/iskra/internal/block"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/event"
	"github.com/iskra-engine/iskra/internal/image"
	"github.com/iskra-engine/iskra/internal/lineage"
	"github.com/iskra-engine/iskra/internal/scheduler"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

// Options says where a driver's executors come from: Local is for a local master, Allocator for local-cluster, and a remote master needs neither.
type Options struct {
	Settings conf.Settings
	Log      *zap.Logger
	// Local starts the executor inside this process.
	Local func(a *pb.Assignment, blobs *block.Origin, report func(*pb.Report)) LocalExecutor
	// Allocator returns the address of an Allocator service on network, and a function that lets go of it.
	Allocator func(network *transport.Network) (address string, stop func(), err error)
	// Output, if set, returns the end of all that an executor has written, or nil if it does not know.
	Output func(executor string) []byte
}

// LocalExecutor is an executor that takes commands by call.
type LocalExecutor interface {
	Handle(*pb.Command)
	Close() error
}

// ErrClosed is the failure of an action on an application that has been closed.
var ErrClosed = errors.New("the App is closed")

// Driver runs one application. Its exported methods are safe for concurrent use.
type Driver struct {
	ID, Name string
	Graph    *lineage.Graph
	monitor
	accumulating

	settings conf.Settings
	log      *zap.Logger
	inbox    *transport.Outbox[func()]
	stopped  chan struct{} // closed when the loop has ended
	close    func() error
	cleaner  cleaner
	cluster  *cluster // nil in local mode

	// The loop's own.
	scheduler *scheduler.Scheduler
	now       time.Time // of this step
	alarm     *time.Timer
	executors map[string]*link
	jobs      map[int64]*job
	jobCount  int64
	tasks     map[int64]*task
	codes     map[int64]*stageCode
	flags     *pb.Flags
	listeners []*listener
	unstored  []event.Event
	refusal   error // why no job can run any more
	probing
}

// Start opens an application. It does not wait for executors.
func Start(o Options) (*Driver, error) {
	if _, err := image.Load(); err != nil {
		return nil, err
	}
	master := conf.MasterURL.Get(o.Settings)
	config, err := schedulerConfig(o.Settings, master)
	if err != nil {
		return nil, err
	}
	d := &Driver{
		ID:   "app-" + time.Now().Format("20060102150405") + "-" + strings.ToLower(rand.Text()[:6]),
		Name: conf.AppName.Get(o.Settings), settings: o.Settings, log: o.Log,
		inbox: transport.NewOutbox[func()](), stopped: make(chan struct{}), scheduler: scheduler.New(config),
		executors: map[string]*link{}, jobs: map[int64]*job{}, tasks: map[int64]*task{}, codes: map[int64]*stageCode{},
		probing: probing{output: o.Output, answers: map[int64]probeAnswer{}, logs: map[string]map[string]string{}, polled: time.Now()},
	}
	if d.Name == "" {
		d.Name = filepath.Base(os.Args[0])
	}
	d.Graph = &lineage.Graph{Driver: d, Settings: o.Settings, Parallelism: parallelism(o.Settings, master), Log: o.Log, Blobs: block.NewOrigin()}
	files, err := d.shipFiles()
	if err != nil {
		return nil, err
	}
	assignment := &pb.Assignment{Cores: int32(master.Cores), Files: files}
	var stopExecutors func() error
	if o.Local != nil {
		stopExecutors = d.startLocal(o, assignment)
	} else if stopExecutors, err = d.startCluster(o, master, assignment); err != nil {
		return nil, err
	}
	unmonitored := d.startMonitor() // only now, since the cluster may have named the application

	ctx, stopLoop := context.WithCancel(context.Background())
	d.alarm = time.AfterFunc(time.Hour, func() { d.post(func() {}) })
	go func() {
		defer close(d.stopped)
		_ = d.inbox.Drain(ctx, conf.HeartbeatInterval.Get(o.Settings), d.step) // ends only with ctx
	}()
	go d.pollUntil(ctx)
	d.post(func() {}) // so that the scheduler asks for executors
	d.close = sync.OnceValue(func() error {
		d.call(func() { d.refuse(ErrClosed) })
		d.awaitAccumulators()
		err := stopExecutors()
		stopLoop()
		<-d.stopped
		d.alarm.Stop()
		return errors.Join(err, d.stopMonitor(), d.closeListeners())
	})
	if unmonitored != nil {
		d.Fail(unmonitored)
		return nil, errors.Join(unmonitored, d.Close())
	}
	return d, nil
}

// parallelism is fixed for the application, so that results do not depend on which executors there are.
func parallelism(s conf.Settings, master conf.Master) int {
	if n, set := conf.DefaultParallelism.Lookup(s); set {
		return n
	}
	if master.Kind == conf.Local {
		return master.Cores
	}
	return max(master.Executors*master.Cores, 2)
}

// Close fails the running jobs, stops the executors and removes the application's temporary files.
func (d *Driver) Close() error { return d.close() }

func (d *Driver) post(f func()) { d.inbox.Put(f) }

// call runs f on the loop, and waits until the decisions that follow have been carried out.
func (d *Driver) call(f func()) {
	done := make(chan struct{})
	d.post(func() {
		f()
		d.post(func() { close(done) })
	})
	select {
	case <-done:
	case <-d.stopped:
	}
}

// step handles all that has arrived, and only then decides, so that launches go out in batches.
func (d *Driver) step(posted []func()) error {
	d.now = time.Now()
	d.scheduler.SetTime(d.now)
	for _, f := range posted {
		f()
	}
	for {
		decisions, wake := d.scheduler.Decide()
		if len(decisions) == 0 {
			if d.storeEvents(); !wake.IsZero() {
				d.alarm.Reset(wake.Sub(d.now))
			}
			return nil
		}
		for _, decision := range decisions {
			d.carryOut(decision)
		}
	}
}

func (d *Driver) carryOut(what scheduler.Decision) {
	switch decision := what.(type) {
	case scheduler.Launch:
		d.launch(decision)
	case scheduler.Kill:
		d.kill(decision)
	case scheduler.Retire:
		d.retire(decision.Stage)
		d.sweepAfter(decision.Stage)
	case scheduler.Uncache:
		d.uncache(decision)
	case scheduler.Copy:
		d.copyRun(decision)
	case scheduler.Refresh:
		d.refresh(decision.Basis.(*lineage.Basis))
	case scheduler.Target:
		d.cluster.ask(decision.Executors)
	case scheduler.Release:
		d.release(decision.Executor)
	case scheduler.Finish:
		d.finish(decision)
	case scheduler.Plan:
		d.say(describeStage(decision))
	case scheduler.Persist:
		d.say(event.RDDPersisted{RDD: decision.RDD.(*lineage.Node).Report()})
	default:
		d.say(what)
	}
}

// refuse fails every job, now and from now on.
func (d *Driver) refuse(why error) {
	d.refusal = why
	d.scheduler.CancelAll(why)
}
