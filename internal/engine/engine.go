// Package engine turns a script into the command line that runs it, and tells a crash from an answer afterwards.
//
// [Resolve] is on the path of every call. Installing packages is the work of the prepare package below this one.
package engine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skex/internal/engine/interpreter"
	"skex/internal/engine/startup"
	"skex/internal/engine/store"
	"skex/internal/fault"
	"skex/internal/paths"
)

// The engines that a [Launch] can name. Any other is the program of a shebang.
const (
	Python     = "python"
	Shell      = "shell"
	Node       = "node"
	Deno       = "deno"
	Bun        = "bun"
	PowerShell = "powershell"
	Wasm       = "wasm"
)

// Script is what is to run.
type Script struct {
	// Skill is a real folder.
	Skill string
	// Path is a real file, and is empty with Module. It lies outside the skill when it is the caller's code.
	Path   string
	Module string
	// Engine is a manifest's engine. When empty, the shebang or the extension decides.
	Engine string
	// OwnCode says that the caller wrote it, so it gets all of the skill's dependencies and its import path.
	OwnCode bool
	// NoPackages starts it so that no third-party package can be imported.
	NoPackages bool
	// Workspace is the real folder that it starts in. No program from there runs outside the sandbox.
	Workspace string
	// Scratch is a private folder for this call. The script can read and write it, and it lasts until Diagnose has returned.
	Scratch string
	// Home is the script's HOME, which no other skill shares, nor the skill's scripts with the caller's code.
	Home string
}

// Launch is how to start a script.
type Launch struct {
	Engine string
	// Args starts with an absolute path, and the script's own arguments follow it. For Wasm it is just the module.
	Args []string
	// Env is what the engine needs set, PATH included.
	Env []string
	// Read holds the real paths, other than the system's, that must be readable.
	Read []string
	// Made holds the folders and links that were put in the script's Scratch.
	Made []string
	// OpensAncestors says that the interpreter opens each folder above the files it loads, and goes wrong if it cannot.
	// It need not see what is in them.
	OpensAncestors bool

	script Script
	// prepared is what prepare made for the script.
	prepared store.Entry
	// folders come first on PATH.
	folders []string
}

// Resolve chooses the interpreter and the prepared environment for a script.
func Resolve(ctx context.Context, script Script) (*Launch, error) {
	file, err := Read(ctx, script)
	if err != nil {
		return nil, err
	}
	if file.Engine == Wasm {
		return &Launch{Engine: Wasm, Args: []string{script.Path}, script: script}, nil
	}
	startupDir, err := startup.Dir()
	if err != nil {
		return nil, err
	}
	b := &builder{
		Launch: &Launch{Engine: file.Engine, Read: []string{startupDir}, script: script},
		file:   file, startup: startupDir, finder: NewFinder(script.Skill, script.Workspace),
	}
	if err := b.build(ctx); err != nil {
		return nil, err
	}
	return b.Launch, nil
}

// FindPython returns an interpreter that is safe to run outside a sandbox.
// It is never one from the current folder or the untrusted ones.
func FindPython(ctx context.Context, untrusted ...string) (string, error) {
	python, err := NewFinder(append(untrusted, currentFolder())...).VettedPython(ctx)
	if err != nil {
		return "", err
	}
	return python.Path, nil
}

// NewFinder returns a Finder that runs nothing from the given folders.
func NewFinder(untrusted ...string) interpreter.Finder {
	return interpreter.Finder{Untrusted: untrusted}
}

// builder fills in a Launch.
type builder struct {
	*Launch
	file    *File
	startup string
	finder  interpreter.Finder
}

func (b *builder) build(ctx context.Context) (err error) {
	if b.prepared, err = preparedFor(b.script, b.file); err != nil {
		return err
	}
	for _, variable := range b.file.Shebang.Env {
		// These would act on the program that sets up the sandbox, too.
		if !slices.ContainsFunc([]string{"LD_", "DYLD_", "GO", "SKEX_"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			b.Env = append(b.Env, variable)
		}
	}
	switch b.Engine {
	case Python:
		err = b.python(ctx)
	case Shell:
		err = b.shell(ctx)
	case Node:
		err = b.node(ctx)
	case Deno:
		err = b.deno(ctx)
	case Bun:
		err = b.bun(ctx)
	case PowerShell:
		err = b.powerShell(ctx)
	default:
		err = b.other(ctx)
	}
	if err != nil {
		return err
	}
	b.equipSubprocesses(ctx)
	b.set("SKEX_SKILL", b.script.Skill)
	if b.script.Scratch != "" {
		b.set("SKEX_REPORT", b.reportPath())
	}
	b.set("PATH", interpreter.SandboxPath(b.folders))
	b.Read = paths.Outermost(b.Read)
	return nil
}

// equipSubprocesses makes python and node work for a script of another language, if the machine has them.
func (b *builder) equipSubprocesses(ctx context.Context) {
	if b.Engine != Python {
		_, _ = b.equipPython(ctx)
	}
	if b.Engine != Node {
		_, _ = b.equipNode(ctx)
	}
	// These would load code from the home folder, which scripts can write.
	b.set("ZDOTDIR", b.startup)
	b.set("R_PROFILE_USER", os.DevNull)
	b.set("R_ENVIRON_USER", os.DevNull)
}

// Program returns the file that the script gets when it starts a program by name.
func (l *Launch) Program(name string) (string, bool) {
	for _, variable := range l.Env {
		if folders, ok := strings.CutPrefix(variable, "PATH="); ok {
			return interpreter.In(filepath.SplitList(folders), name)
		}
	}
	return "", false
}

func (b *builder) set(name, value string) {
	b.Env = slices.DeleteFunc(b.Env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	b.Env = append(b.Env, name+"="+value)
}

// use makes an interpreter readable, and what subprocesses get when they ask for it by name.
func (b *builder) use(found *interpreter.Interpreter) {
	b.Read = append(b.Read, found.Readable()...)
	b.folders = append(b.folders, found.Folders()...)
}

func joinPaths(folders ...string) string { return strings.Join(folders, string(os.PathListSeparator)) }

// environment returns the folder of the script's prepared packages of one kind, or "".
func (b *builder) environment(kind store.Ecosystem) (string, error) {
	environment, ok := b.prepared.Environments[kind]
	if !ok {
		return "", nil
	}
	dir := environment.Dir()
	if !store.Use(dir) {
		return "", b.prepareAgain("its prepared packages are no longer in the cache")
	}
	b.Read = append(b.Read, dir)
	return dir, nil
}

func (l *Launch) prepareAgain(reason string) *fault.Error {
	return fault.New(fault.DependencyMissing, "%s cannot run: %s", l.script.name(), reason).WithHint("Run `%s`.", PrepareCommand(l.script.Skill))
}
