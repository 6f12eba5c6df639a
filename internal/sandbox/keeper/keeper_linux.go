package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Keeper is the caller's handle on a started program and all that descends from it.
// If the caller dies, the keeper ends them.
type Keeper struct {
	pid   int
	link  *os.File
	image *image
	empty bool
}

// StepError is a step that failed. Nothing has been executed.
type StepError struct {
	Purpose string
	Errno   syscall.Errno
	// InKeeper is true for its creation and for the steps of Plan.Early and Plan.Keeper.
	InKeeper bool
}

func (e *StepError) Error() string { return fmt.Sprintf("cannot %s: %v", e.Purpose, e.Errno) }
func (e *StepError) Unwrap() error { return e.Errno }

// Start carries out the plan, and returns once the program has been executed.
// It calls supervise, which must not block, with the filter's listener and the keeper's pid.
func Start(plan *Plan, supervise func(listener, keeperPid int)) (*Keeper, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	k := &Keeper{link: os.NewFile(uintptr(ends[0]), "keeper")}
	k.image = newImage(plan, ends[1])
	restore := BlockSignals()
	k.pid = clone(sharesMemory|plan.Namespaces, k.image.keeperStack.top(), k.image, beKeeper)
	restore()
	_ = unix.Close(ends[1])
	if k.pid < 0 {
		_ = k.link.Close()
		return nil, &StepError{Purpose: "create the sandbox's first process", Errno: syscall.Errno(-k.pid), InKeeper: true}
	}
	running.Store(k, nil)
	if err := k.awaitStart(plan, supervise); err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

// running holds the keepers that have not been reaped, whose memory must not be collected even if a caller forgets them.
var running sync.Map

func newImage(plan *Plan, link int) *image {
	arrange := plan.arrange(link)
	return &image{
		arrange:    arrange.list,
		early:      plan.Early.list,
		polled:     [2]unix.PollFd{{Fd: signalFD, Events: unix.POLLIN}, {Fd: linkFD, Events: unix.POLLIN}},
		listing:    &[]byte(ChildrenListing + "\x00")[0],
		referenced: []any{plan, arrange},
	}
}

// BlockSignals keeps signals from the calling goroutine, and it on its thread, until restore is called.
func BlockSignals() (restore func()) {
	all, previous := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	runtime.LockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &previous)
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &previous, nil)
		runtime.UnlockOSThread()
	}
}

// ChildrenListing is the file from which the keeper learns whom to end. The kernel must provide it.
const ChildrenListing = "/proc/thread-self/children"

func (k *Keeper) awaitStart(plan *Plan, supervise func(listener, keeperPid int)) error {
	if plan.Complete != nil {
		if err := plan.Complete(); err != nil {
			return err
		}
	}
	if err := plan.finishProgram(); err != nil {
		return &StepError{Purpose: Execute, Errno: unix.EINVAL}
	}
	watch := plan.watch()
	k.image.keeper, k.image.program, k.image.watch = plan.Keeper.list, plan.Program.list, watch.list
	k.image.referenced = append(k.image.referenced, watch)
	k.nudge()
	if plan.Meanwhile != nil {
		plan.Meanwhile()
		k.nudge()
	}
	for {
		message, listener, err := k.receive()
		if err != nil {
			return fmt.Errorf("the sandbox's first process ended early: %w", err)
		}
		errno := syscall.Errno(message.second)
		switch {
		case message.kind == reportListener:
			supervise(listener, k.pid)
		case message.kind == reportStarted:
			return nil
		case message.kind == reportEarlyFailed:
			return &StepError{Purpose: plan.Early.list[message.first].purpose, Errno: errno, InKeeper: true}
		case message.kind == reportKeeperFailed:
			return &StepError{Purpose: plan.Keeper.list[message.first].purpose, Errno: errno, InKeeper: true}
		case message.first < 0:
			return &StepError{Purpose: "create the program's process", Errno: errno}
		default:
			return &StepError{Purpose: plan.Program.list[message.first].purpose, Errno: errno}
		}
	}
}

// receive returns the next report, and the descriptor that came with it, if any.
func (k *Keeper) receive() (message report, fd int, err error) {
	conn, err := k.link.SyscallConn()
	if err != nil {
		return message, -1, err
	}
	body := unsafe.Slice((*byte)(unsafe.Pointer(&message)), unsafe.Sizeof(message))
	control := make([]byte, unix.CmsgSpace(4))
	var size, controlSize int
	waitErr := conn.Read(func(link uintptr) bool {
		size, controlSize, _, _, err = unix.Recvmsg(int(link), body, control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.ECONNRESET) {
			// The keeper ended with a byte unread. Its last reports are still there.
			size, controlSize, _, _, err = unix.Recvmsg(int(link), body, control, unix.MSG_CMSG_CLOEXEC)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case waitErr != nil:
		return message, -1, waitErr
	case err != nil || size == 0:
		k.empty = true
		return message, -1, io.EOF
	case message.kind == reportEmpty || message.kind == reportExited && message.second == 0:
		k.empty = true
	case message.kind == reportListener && controlSize == 0:
		return message, -1, unix.EMFILE
	}
	return message, int(*(*int32)(unsafe.Pointer(&control[unix.CmsgLen(0)]))), nil
}

// Pid returns the keeper's process id, which stays its own until Close.
func (k *Keeper) Pid() int { return k.pid }

// Wait blocks until the program has ended, and returns its status.
func (k *Keeper) Wait() syscall.WaitStatus {
	message, _, err := k.receive()
	if err != nil {
		// The keeper was killed, and the program with it.
		return syscall.WaitStatus(unix.SIGKILL)
	}
	return syscall.WaitStatus(message.first)
}

// AwaitEmpty gives the program's descendants some time to end by themselves, and reports whether all have.
func (k *Keeper) AwaitEmpty(patience time.Duration) bool {
	if !k.empty {
		_ = k.link.SetReadDeadline(time.Now().Add(patience))
		_, _, _ = k.receive()
		_ = k.link.SetReadDeadline(time.Time{})
	}
	return k.empty
}

// Terminate has the keeper send SIGTERM to the program's group. It is safe at any time, from any goroutine.
func (k *Keeper) Terminate() { k.nudge() }

// nudge sends the keeper a byte. Until the program has started, that lets the set-up go on.
func (k *Keeper) nudge() {
	if conn, err := k.link.SyscallConn(); err == nil {
		_ = conn.Control(func(link uintptr) { _ = unix.Send(int(link), []byte{1}, unix.MSG_NOSIGNAL) })
	}
}

// Stop has the keeper end every process. It is safe at any time, from any goroutine.
func (k *Keeper) Stop() {
	if conn, err := k.link.SyscallConn(); err == nil {
		_ = conn.Control(func(link uintptr) { _ = unix.Shutdown(int(link), unix.SHUT_WR) })
	}
}

// Close ends every process that remains, and returns when they are gone.
func (k *Keeper) Close() {
	if !k.empty {
		k.Stop()
	}
	for !k.empty {
		_, _, _ = k.receive()
	}
	time.AfterFunc(dismissAfter, k.dismiss)
}

// dismissAfter outlasts a caller that exits once the call is over. A keeper is slow to die, and nobody need wait for it.
const dismissAfter = 10 * time.Millisecond

func (k *Keeper) dismiss() {
	defer running.Delete(k)
	_ = k.link.Close()
	for {
		if _, err := unix.Wait4(k.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
