package keeper

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Everything in this file runs in a child with all signals blocked and no Go runtime.
// It must not allocate, store a pointer, or call a function that can grow the stack.

// image is all the memory that the children work with. It must stay alive until the keeper has been reaped.
type image struct {
	keeperStack, programStack stack
	// arrange puts the descriptors in their places. Until it is done there is no link to report on.
	arrange, early []step
	// These are set when the caller sends its first byte.
	keeper, program, watch []step

	report  report
	polled  [2]unix.PollFd
	pause   unix.Timespec
	status  int32
	main    uintptr
	buffer  [1024]byte
	listing *byte
	// referenced keeps alive what the steps point to.
	referenced []any
}

// report is one message from the children to the caller.
type report struct{ kind, first, second int32 }

const (
	// reportListener comes with the seccomp listener attached.
	reportListener = iota + 1
	reportStarted
	// The three failures carry a step's index and its errno.
	reportEarlyFailed
	reportKeeperFailed
	reportProgramFailed
	// reportExited carries the wait status, and whether other processes remain.
	reportExited
	// reportEmpty says that no process remains.
	reportEmpty
)

// signalFD is the keeper's descriptor for SIGCHLD: the first that it opens after closing its standard streams.
const signalFD = 0

// stack is far more than the linker allows a chain of nosplit functions.
type stack [4096]byte

// top leaves room above for the entry's arguments, and is aligned as Arm requires.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (s *stack) top() uintptr { return uintptr(unsafe.Pointer(&s[len(s)-64])) &^ 15 }

// clone starts a process that calls entry on the given stack. It returns the pid, or a negative errno.
// Entry is a value because assembly that names a function goes through a wrapper, which the race detector instruments.
func clone(flags, stack uintptr, m *image, entry func(*image)) int

const sharesMemory = unix.CLONE_VM | uintptr(unix.SIGCHLD)

// beKeeper and beProgram are where the children begin. They do not return.
//
//go:nosplit
//go:norace
func beKeeper(m *image) {
	m.keep()
	exit()
}

//go:nosplit
//go:norace
func beProgram(m *image) {
	m.run(m.program, reportProgramFailed)
	exit()
}

//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) keep() {
	m.run(m.arrange, 0)
	m.run(m.early, reportEarlyFailed)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&m.polled[1])), 1, 0, 0, 0, 0)
	if !m.readLink() {
		return
	}
	m.run(m.keeper, reportKeeperFailed)
	// CLONE_VFORK holds the keeper until the program has been executed.
	pid := clone(sharesMemory|unix.CLONE_VFORK, m.programStack.top(), m, beProgram)
	if pid < 0 {
		m.send(reportProgramFailed, -1, int32(-pid))
		return
	}
	m.main = uintptr(pid)
	m.send(reportStarted, 0, 0)
	m.run(m.watch, 0)
	for wanted := true; wanted && m.reap(unix.WNOHANG); {
		wanted = m.await()
	}
	for m.reap(unix.WNOHANG) {
		m.killChildren()
		m.reap(0)
	}
	m.send(reportEmpty, 0, 0)
	// Wait to be dismissed. If the caller exits first, taking down the memory falls to the keeper, which nobody waits for.
	m.polled[1].Events = 0
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&m.polled[1])), 1, 0, 0, 0, 0)
	// Whoever waited for the caller wakes now, and would queue behind that work.
	m.pause.Nsec = 400_000
	_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&m.pause)), 0, 0, 0, 0, 0)
}

//go:nosplit
//go:norace
func (m *image) run(steps []step, failure int32) {
	for i := uint(0); i < uint(len(steps)); i++ {
		s := &steps[i]
		_, _, errno := syscall.RawSyscall6(s.number, s.args[0], s.args[1], s.args[2], s.args[3], s.args[4], s.args[5])
		switch {
		case errno == 0:
		case s.onFailure != mustSucceed:
			i += uint(s.onFailure)
		case failure != 0:
			m.send(failure, int32(i), int32(errno))
			exit()
		default:
			exit()
		}
	}
}

// reap collects the children that have ended, and reports whether any remain.
// Without WNOHANG it first waits for one.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) reap(options uintptr) bool {
	const anyChild = ^uintptr(0)
	mainEnded, mainStatus := false, int32(0)
	for {
		pid, _, errno := syscall.RawSyscall6(unix.SYS_WAIT4, anyChild, uintptr(unsafe.Pointer(&m.status)), options|unix.WALL, 0, 0, 0)
		if errno == 0 && pid != 0 {
			if pid == m.main {
				mainEnded, mainStatus, m.main = true, m.status, 0
			}
			options = unix.WNOHANG
			continue
		}
		remaining := int32(0)
		if errno == 0 {
			remaining = 1
		}
		if mainEnded {
			m.send(reportExited, mainStatus, remaining)
		}
		return errno == 0
	}
}

// await sleeps until a child ends, or passes on the caller's request to terminate.
// It returns false when the caller has hung up, by choice or by dying.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) await() bool {
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&m.polled)), uintptr(len(m.polled)), 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_READ, signalFD, uintptr(unsafe.Pointer(&m.buffer)), uintptr(len(m.buffer)), 0, 0, 0)
	if m.polled[1].Revents == 0 {
		return true
	}
	if !m.readLink() {
		return false
	}
	if m.main != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_KILL, -m.main, uintptr(unix.SIGTERM), 0, 0, 0, 0)
	}
	return true
}

// readLink takes one byte from the caller, and returns false if it has hung up.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) readLink() bool {
	size, _, errno := syscall.RawSyscall6(unix.SYS_READ, linkFD, uintptr(unsafe.Pointer(&m.buffer)), 1, 0, 0, 0)
	return errno == 0 && size == 1
}

// killChildren kills the keeper's children and the groups that they lead. Their own children then become the
// keeper's. Only the keeper can reap them, so none of these ids can have passed to another process.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) killChildren() {
	fd, _, errno := syscall.RawSyscall6(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(m.listing)), unix.O_RDONLY, 0, 0, 0)
	if errno != 0 {
		exit()
	}
	pid := uintptr(0)
	for {
		size, _, errno := syscall.RawSyscall6(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&m.buffer)), uintptr(len(m.buffer)), 0, 0, 0)
		if errno != 0 || size == 0 {
			break
		}
		for i := range size {
			if digit := m.buffer[i%uintptr(len(m.buffer))] - '0'; digit <= 9 {
				pid = pid*10 + uintptr(digit)
				continue
			}
			if pid > 1 {
				_, _, _ = syscall.RawSyscall6(unix.SYS_KILL, -pid, uintptr(unix.SIGKILL), 0, 0, 0, 0)
				_, _, _ = syscall.RawSyscall6(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0, 0, 0, 0)
			}
			pid = 0
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, fd, 0, 0, 0, 0, 0)
}

//go:nosplit
//go:norace
//go:nocheckptr
func (m *image) send(kind, first, second int32) {
	m.report = report{kind, first, second}
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, linkFD, uintptr(unsafe.Pointer(&m.report)), unsafe.Sizeof(m.report), 0, 0, 0)
}

//go:nosplit
//go:norace
func exit() {
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}
