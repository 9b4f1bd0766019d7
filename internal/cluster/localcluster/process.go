package localcluster

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/image"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/spool"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

const (
	// releaseGrace is how long a released executor, which may be frozen, has to stop by itself.
	releaseGrace = 2 * time.Second
	// outputGrace is how long an executor's own children may keep its output open after it has ended.
	outputGrace = 100 * time.Millisecond
)

type process struct {
	cmd      *exec.Cmd
	kill     context.CancelFunc
	released atomic.Bool
}

// start runs this binary as an executor, and sends one message to ended when it has ended.
func start(id string, spec *pb.ExecutorSpec, ended chan<- *pb.AllocatorEvent_Ended) (*process, error) {
	assignment := proto.CloneOf(spec.GetAssignment())
	assignment.Executor = id
	entry, err := transport.AssignmentEntry(assignment)
	if err != nil {
		return nil, err
	}
	path, err := image.Executable()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &process{cmd: exec.CommandContext(ctx, path), kill: kill}
	p.cmd.Args, p.cmd.Env = nil, os.Environ()
	for _, arg := range spec.GetArgs() {
		p.cmd.Args = append(p.cmd.Args, string(arg))
	}
	for name, value := range spec.GetEnv() {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	p.cmd.Env = append(p.cmd.Env, entry)
	// Standard output belongs to the driver. In a group of its own, an executor hears of Ctrl-C from the driver too.
	tail := newLastWords()
	output := io.MultiWriter(tail, os.Stderr)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay, p.cmd.SysProcAttr = output, output, outputGrace, &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	go func() {
		defer kill()
		if p.cmd.Wait() != nil { // it may not have cleaned up
			spool.NewDisk(assignment.GetSettings()[conf.LocalDir.Name]).Sweep()
		}
		e := &pb.AllocatorEvent_Ended{Executor: id, Message: p.cmd.ProcessState.String(), LogTail: tail.String()}
		if p.cmd.ProcessState.ExitCode() == memory.ExitCode {
			e.Cause = pb.AllocatorEvent_CAUSE_OUT_OF_MEMORY
		} else if !p.released.Load() {
			e.Cause = pb.AllocatorEvent_CAUSE_APPLICATION
		}
		ended <- e
	}()
	return p, nil
}

// stop asks the executor to end, and kills it after grace.
func (p *process) stop(grace time.Duration) {
	p.released.Store(true)
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	time.AfterFunc(grace, p.kill)
}
