package keeper

import (
	"math"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Plan says what to start and how to set it up.
type Plan struct {
	// Namespaces holds the CLONE_NEW flags of the keeper.
	Namespaces uintptr
	// Stdio and Control, which may be -1, become the program's descriptors 0 to 3.
	Stdio   [3]int
	Control int
	// Lent, which may be -1, is a descriptor for the steps to use. The program does not get it.
	Lent int
	// Early runs in the keeper while the caller's Complete, if set, fills in the fields below it.
	// If that fails, nothing more runs, and Start returns its error.
	Early    Steps
	Complete func() error
	// Keeper runs in the keeper next, and Program in the program's process before it is executed.
	// Program must leave FirstFreeFD free.
	Keeper, Program Steps
	// Filter, when set, is installed next, with FilterFlags. Its listener is handed to the caller.
	Filter      []unix.SockFilter
	FilterFlags uintptr
	// Meanwhile, when set, runs in the caller beside all of that. Last waits for it, in the program's process.
	Meanwhile func()
	Last      Steps

	Args, Env []string
	Dir       string
	// Held are paths that the keeper holds open. Freeing a removed file's blocks, which can wait for the disk, falls to
	// its last user, and nobody waits for the keeper.
	Held []string
}

const (
	sigsetSize = 8
	roomyTable = 1024
)

// arrange moves the descriptors to their places by way of higher numbers, so that none is overwritten, and closes
// every other.
func (p *Plan) arrange(link int) *Steps {
	steps := &Steps{}
	sources := []int{p.Stdio[0], p.Stdio[1], p.Stdio[2], p.Control, link, p.Lent}
	for i, source := range sources {
		if source < 0 {
			sources[i] = link // It only holds the number.
		}
	}
	spare := max(slices.Max(sources)+1, FirstFreeFD)
	for i, source := range sources {
		steps.Must("", unix.SYS_DUP3, source, spare+i, 0)
	}
	for i, source := range sources {
		flags := 0
		if source == link || i == LentFD {
			flags = unix.O_CLOEXEC
		}
		steps.Must("", unix.SYS_DUP3, spare+i, i, flags)
	}
	steps.Must("", unix.SYS_CLOSE_RANGE, FirstFreeFD, math.MaxInt32, 0)
	// With its own session and name, the keeper survives what is aimed at the caller's terminal, group or name.
	steps.Must("", unix.SYS_SETSID)
	steps.Must("", unix.SYS_PRCTL, unix.PR_SET_NAME, "sandbox-keeper")
	steps.Must("", unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	return steps
}

// finishProgram adds the steps that every program ends its set-up with.
func (p *Plan) finishProgram() error {
	args, err := syscall.SlicePtrFromStrings(p.Args)
	if err != nil {
		return err
	}
	env, err := syscall.SlicePtrFromStrings(p.Env)
	if err != nil {
		return err
	}
	steps := &p.Program
	steps.Expect(8*sigsetSize + 8)
	steps.Must("start a session", unix.SYS_SETSID)
	steps.Must("tie the program to its keeper", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, int(unix.SIGKILL))
	// Once a program has threads, each doubling of its table of descriptors stalls it for milliseconds. The size outlasts exec.
	steps.Try(0, unix.SYS_FCNTL, 0, unix.F_DUPFD_CLOEXEC, roomyTable-1)
	steps.Must("enter "+p.Dir, unix.SYS_CHDIR, p.Dir)
	if p.Filter != nil {
		filter := &unix.SockFprog{Len: uint16(len(p.Filter)), Filter: &p.Filter[0]}
		steps.Must(InstallFilter, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, p.FilterFlags|unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unsafe.Pointer(filter))
		steps.Must("hand over the seccomp listener", unix.SYS_SENDMSG, linkFD, unsafe.Pointer(listenerMessage()), 0)
	}
	if p.Meanwhile != nil {
		const purpose = "wait for the caller"
		steps.Must(purpose, unix.SYS_PPOLL, unsafe.Pointer(&unix.PollFd{Fd: linkFD, Events: unix.POLLIN}), 1, 0, 0)
		steps.Must(purpose, unix.SYS_READ, linkFD, unsafe.Pointer(new(byte)), 1)
	}
	steps.list = append(steps.list, p.Last.list...)
	// One of Go's handlers must never run here, where it would work on the caller's memory.
	byDefault := unsafe.Pointer(new([4]uint64))
	for signal := 1; signal <= 8*sigsetSize; signal++ {
		steps.Try(0, unix.SYS_RT_SIGACTION, signal, byDefault, 0, sigsetSize)
	}
	steps.Must("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, unsafe.Pointer(new(uint64)), 0, sigsetSize)
	steps.Must(Execute, unix.SYS_EXECVE, p.Args[0], unsafe.Pointer(&args[0]), unsafe.Pointer(&env[0]))
	return nil
}

// The purposes of the steps whose failure a caller may want to explain.
const (
	InstallFilter = "install the seccomp filter"
	Execute       = "execute the program"
)

func listenerMessage() *unix.Msghdr {
	rights := unix.UnixRights(FirstFreeFD)
	body := &report{kind: reportListener}
	data := &unix.Iovec{Base: (*byte)(unsafe.Pointer(body))}
	data.SetLen(int(unsafe.Sizeof(*body)))
	message := &unix.Msghdr{Iov: data, Iovlen: 1, Control: &rights[0]}
	message.SetControllen(len(rights))
	return message
}

// watch leaves the keeper with its link, signalFD and what it holds.
func (p *Plan) watch() *Steps {
	steps := &Steps{}
	steps.Must("", unix.SYS_CLOSE_RANGE, 0, controlFD, 0)
	steps.Must("", unix.SYS_CLOSE_RANGE, LentFD, math.MaxInt32, 0)
	steps.Must("", unix.SYS_SIGNALFD4, -1, unsafe.Pointer(new(uint64(1)<<(unix.SIGCHLD-1))), sigsetSize, unix.SFD_NONBLOCK)
	for _, path := range p.Held {
		steps.Try(0, unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_PATH|unix.O_NOFOLLOW)
	}
	return steps
}
