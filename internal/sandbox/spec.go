// Package sandbox starts a confined process tree and reports how it ended. It knows paths and limits, not skills.
//
// Call [Run] for a whole call, or [Start] and later [Process.Finish] to start a program ahead of its input.
package sandbox

import (
	"net/netip"
	"os"
)

// Mode names an enforcement mechanism.
type Mode string

// The modes that a [Spec] can ask for and an [Exit] can report.
const (
	// Auto asks for the strongest mode that the machine has. It never falls back to None.
	Auto       Mode = ""
	Namespaces Mode = "namespaces"
	Landlock   Mode = "landlock"
	Seatbelt   Mode = "seatbelt"
	Wasm       Mode = "wasm"
	None       Mode = "none"
)

// Spec describes one program and all that it may touch.
type Spec struct {
	// Args is the whole command line. Args[0] is the program's absolute path.
	Args []string
	// Env is the whole environment.
	Env []string
	Dir string
	// Stdin is handed to the program as it is. When nil, the program reads a pipe that Finish feeds.
	Stdin *os.File
	// Control, when set, is the program's descriptor 3. Windows has no such thing.
	Control *os.File

	Mode   Mode
	Access Access
	Limits Limits
	// DryRunDir, when set, is an empty folder that takes every write in place of the real files.
	DryRunDir string
	// Fleeting holds what the caller removes once the program has ended. A mechanism may spare it the wait for the disk.
	Fleeting []string
}

// Access lists what a program may touch besides the system's programs and libraries.
// Paths are absolute and have no symbolic links in them.
type Access struct {
	// Read holds readable files and folders.
	Read []string
	// Write holds files and folders that are writable, except for what is protected. They need not exist.
	Write []string
	// Private holds folders made for the program, where nothing is protected.
	Private []string
	// Hidden holds paths that can be neither read nor written, unless a grant names them or something below them.
	Hidden []string
	// Protected holds paths that stay read-only, unless a grant names them or something below them.
	Protected []string
	// ProtectedNames are file names that stay read-only at any depth below a Write path,
	// and that cannot be created at its top.
	ProtectedNames []string

	// Passable holds paths whose ancestors can be opened as folders. One that is not readable shows none of its own entries.
	Passable []string

	// TempDir is the Private folder that the program's TMPDIR names.
	TempDir string
	// FixedTemp is a folder that stands in for /tmp where mounts allow. When empty, /tmp is not writable.
	FixedTemp string

	// Network allows all TCP and UDP.
	Network bool
	// Loopback holds the host's TCP listeners that are reachable without Network. Port 0 means any port.
	Loopback []netip.AddrPort
	// Sockets holds the host's Unix sockets that are reachable.
	Sockets []string
	// Subprocesses allows the program to start others.
	Subprocesses bool
}

// Limits bound a whole process tree. Zero means no limit.
type Limits struct {
	MemoryBytes int64
	Processes   int
	TempBytes   int64
}

// Resource names one of the [Limits].
type Resource string

// The resources that a tree can exhaust.
const (
	Memory    Resource = "memory"
	Processes Resource = "processes"
	TempSpace Resource = "temporary space"
)

// Action is something that a sandbox can deny.
type Action string

// The actions of a [Denial].
const (
	ReadFile      Action = "read"
	WriteFile     Action = "write"
	UseNetwork    Action = "network"
	ConnectSocket Action = "socket"
	BindSocket    Action = "listen"
	NestSandbox   Action = "sandbox"
	StartProcess  Action = "process"
)

// Denial is one thing that the sandbox saw the program try, and refused.
type Denial struct {
	Action Action
	// Target is a path or HOST:PORT. It is empty when there is nothing to name.
	Target string
	// Routine is true for what programs often try and then do without, such as reaching the system's logger.
	Routine bool
}

// Exit says how a process tree ended. By then none of its processes is left.
type Exit struct {
	// Mode is what was enforced.
	Mode Mode
	// Code is the program's exit status. It has no meaning when Signal is set.
	Code int
	// Signal names the signal that ended the program, such as "SIGSEGV".
	Signal string
	// Stopped is true when the context ended the tree.
	Stopped bool
	// Exhausted names the limit that ended the tree, if one did.
	Exhausted Resource
	// Survivors are the names of the processes that outlived the program and were ended.
	Survivors []string
	Denials   []Denial
	// Left holds the files that the program wrote in its Private folders and in FixedTemp.
	Left []LeftFile
	// Changes is what a dry run would have done below the Write paths.
	Changes []Change
}

// LeftFile is a file that a program wrote outside the paths that its caller sees.
type LeftFile struct {
	// Seen is the path that the program used, and Real is where the file is.
	Seen, Real string
}

// ChangeKind is "created", "modified" or "deleted".
type ChangeKind string

// The kinds of [Change].
const (
	Created  ChangeKind = "created"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Change is one file that a dry run would have touched.
type Change struct {
	Path string
	Kind ChangeKind
	// Draft is the file below DryRunDir that holds the new content. It is empty for a deletion.
	Draft string
}

// Support says what this machine can enforce.
type Support struct {
	// Mode is what Auto gives, or None when there is no sandbox.
	Mode   Mode       `json:"mode"`
	DryRun bool       `json:"dryRun"`
	Limits []Resource `json:"limits"`
	// Missing says why a stronger mode is not to be had, and Fix how to get it.
	Missing string `json:"missing,omitempty"`
	Fix     string `json:"fix,omitempty"`
}
