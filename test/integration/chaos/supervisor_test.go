//go:build integration && linux

package chaos_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file lets a test decide the fate of a child's file operations, by seccomp_unotify(2): the child
// asks the kernel to hold those system calls, its own and its executors', until the test has answered.

// A systemCall takes a descriptor first, and if named then a path relative to that.
type systemCall struct {
	name  string
	named bool
}

var systemCalls = map[int32]systemCall{
	unix.SYS_OPENAT: {"open", true}, unix.SYS_MKDIRAT: {"mkdir", true}, unix.SYS_UNLINKAT: {"remove", true},
	unix.SYS_RENAMEAT: {"rename", true}, unix.SYS_RENAMEAT2: {"rename", true}, unix.SYS_NEWFSTATAT: {"stat", true},
	unix.SYS_READ: {"read", false}, unix.SYS_PREAD64: {"read", false}, unix.SYS_GETDENTS64: {"list", false},
	unix.SYS_WRITE: {"write", false}, unix.SYS_PWRITE64: {"write", false}, unix.SYS_WRITEV: {"write", false},
	unix.SYS_FSYNC: {"sync", false}, unix.SYS_FLOCK: {"lock", false}, unix.SYS_CLOSE: {"close", false},
}

// handover is the child's descriptor of the socket that carries its listener to the test.
const handover = 3

// submitToSupervisor is the child's side.
func submitToSupervisor() error {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for number := range systemCalls {
		program = append(program,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	runtime.LockOSThread() // the two calls must come from one thread
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// For all threads; and the runtime's signals must not restart a call that is being answered.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
		unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return errors.Join(unix.Sendmsg(handover, []byte{0}, unix.UnixRights(int(listener)), nil, 0), unix.Close(int(listener)), unix.Close(handover))
}

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      [12]byte
	args   [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// An operation is a system call on a path under the test's directory.
type operation struct{ name, path string }

// supervise runs cmd to its end. Each of its operations under dir waits for decide, and fails with
// what that returns unless it is zero. Every other call goes ahead untouched.
func supervise(t *testing.T, cmd *exec.Cmd, dir string, decide func(operation) unix.Errno) error {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0]) //nolint:errcheck // it was only read
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(pair[1]), "handover")}
	if err := errors.Join(cmd.Start(), cmd.ExtraFiles[0].Close()); err != nil {
		t.Fatal(err)
	}
	listener, err := receiveDescriptor(pair[0])
	if err != nil {
		t.Fatalf("the child cannot be supervised (%v, %v): %v", err, cmd.Wait(), cmd.Stderr)
	}
	defer unix.Close(listener) //nolint:errcheck // nobody is left to answer
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, 50) // after a signal, nothing is ready
		if ready[0].Revents&unix.POLLIN != 0 {
			answer(listener, dir, decide)
		} else if ready[0].Revents&unix.POLLHUP != 0 || len(ended) > 0 {
			return <-ended
		}
	}
}

func receiveDescriptor(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if len(messages) == 0 {
		return 0, errors.Join(err, errors.New("no descriptor came"))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return descriptors[0], nil
}

// answer handles one held call. Its requests to the kernel fail only if the caller has been interrupted or killed.
func answer(listener int, dir string, decide func(operation) unix.Errno) {
	var n notification
	if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != 0 {
		return
	}
	r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if op := n.operation(); strings.HasPrefix(op.path, dir+"/") {
		if errno := decide(op); errno != 0 {
			r.errno, r.flags = -int32(errno), 0
		}
	}
	for errno := unix.EINTR; errno == unix.EINTR; {
		errno = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	}
}

func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument))
	return errno
}

func (n *notification) operation() operation {
	call := systemCalls[n.number]
	descriptor := fmt.Sprintf("/proc/%d/fd/%d", n.thread, int32(n.args[0]))
	op := operation{name: call.name}
	op.path, _ = os.Readlink(descriptor) // empty for the working directory, which is not the test's
	if call.named {
		if name := n.text(n.args[1]); filepath.IsAbs(name) {
			op.path = filepath.Clean(name)
		} else {
			op.path = filepath.Join(op.path, name)
		}
	}
	if op.name == "open" && n.args[2]&unix.O_CREAT != 0 {
		op.name = "create"
	} else if op.name == "close" {
		// The link's own mode says how the file was opened.
		if link, err := os.Lstat(descriptor); err == nil && link.Mode()&0o200 != 0 {
			op.name = closeWritten
		}
	}
	return op
}

const closeWritten = "close after writing"

// text returns the caller's string at address.
func (n *notification) text(address uint64) string {
	buffer := make([]byte, unix.PathMax)
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	_, _ = unix.ProcessVMReadv(int(n.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}
