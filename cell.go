package skex

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"skex/internal/engine"
	"skex/internal/fault"
	"skex/internal/proxy"
	"skex/internal/record"
	"skex/internal/sandbox"
	"skex/internal/scratch"
	"skex/internal/wasm"
)

// cell is a sandbox that serves one call, with the folders and the proxy that go with it.
type cell struct {
	scratch *scratch.Call
	lasting scratch.Lasting
	// drafts takes a dry run's writes. It is out of the script's reach.
	drafts *scratch.Call
	// proxy is nil unless hosts were allowed.
	proxy  *proxy.Proxy
	launch *engine.Launch
	// spec lacks the script's own arguments until the process is started.
	spec *sandbox.Spec
	// process is nil until it is started, and for WebAssembly.
	process *sandbox.Process
	waiting waiting
}

// cell returns a started sandbox: a spare if a fitting one is waiting, and otherwise a new one.
func (c *call) cell(ctx context.Context) (*cell, error) {
	if spare := c.takeSpare(ctx); spare != nil {
		return spare, nil
	}
	fresh := &cell{}
	if err := c.start(ctx, fresh); err != nil && !errors.Is(err, errNoProcess) {
		fresh.release()
		return nil, err
	}
	// The script is starting, so this delays nothing.
	c.runtime.settled.Do(func() {
		record.Warm()
		scratch.Sweep()
	})
	return fresh, nil
}

// errNoProcess calls the sandbox off for WebAssembly, which has a confinement of its own.
var errNoProcess = errors.New("no process is needed")

// start begins on the sandbox at once, and furnishes and plans the cell meanwhile.
func (c *call) start(ctx context.Context, cell *cell) (err error) {
	if c.DryRun && c.runtime.options.Sandbox == SandboxNone {
		return fault.New(fault.Policy, "a dry run needs the sandbox, so nothing was run").WithHint("Leave out --sandbox off.")
	}
	if err := c.startProxy(cell); err != nil {
		return err
	}
	cell.spec = c.outline(cell)
	cell.spec.Stdin, _ = c.stdin.(*os.File)
	complete := sync.OnceValue(func() error {
		if err := c.furnish(cell); err != nil {
			return err
		}
		if err := c.plan(ctx, cell); err != nil {
			return err
		}
		if cell.spec.Args = slices.Concat(cell.spec.Args, c.args); cell.launch.Engine == engine.Wasm {
			return errNoProcess
		}
		return nil
	})
	// This is most likely WebAssembly, so the sandbox would be begun for nothing.
	if filepath.Ext(c.script) == ".wasm" && complete() != nil {
		return complete()
	}
	cell.process, err = sandbox.StartOutline(cell.spec, complete)
	return err
}

func (c *call) startProxy(cell *cell) error {
	if len(c.grants.Hosts) == 0 || c.grants.Has(Network) || c.DryRun {
		return nil
	}
	rules, err := proxy.Parse(c.grants.Hosts)
	if err == nil {
		cell.proxy, err = proxy.Start(rules, nil)
	}
	return err
}

// outline returns what a sandbox must know in order to begin.
func (c *call) outline(cell *cell) *sandbox.Spec {
	spec := &sandbox.Spec{Dir: c.Workspace, Mode: c.runtime.options.Sandbox, Limits: c.limits(), Access: sandbox.Access{Network: c.online()}}
	if cell.proxy != nil {
		spec.Access.Loopback = cell.proxy.Loopback()
	}
	return spec
}

func (c *call) furnish(cell *cell) (err error) {
	if cell.scratch, err = scratch.NewCall(); err == nil && c.DryRun {
		cell.drafts, err = scratch.NewCall()
	}
	if err != nil {
		return noRoom(err)
	}
	return nil
}

func noRoom(err error) error {
	return fault.New(fault.Execution, "skex cannot make its own folders: %v", err).
		WithHint("Free some space there, or set XDG_STATE_HOME to a folder that you can write. %s", sandbox.NestedHint)
}

// plan fills in the outline with the cell's command line and all that it may touch. Nothing starts.
func (c *call) plan(ctx context.Context, cell *cell) (err error) {
	if cell.lasting, err = scratch.ForSkill(c.skillDir, c.ownCode); err != nil {
		return noRoom(err)
	}
	script := engine.Script{
		Skill: c.skillDir, Path: c.script, Module: c.module, OwnCode: c.ownCode, NoPackages: c.NoPackages,
		Workspace: c.Workspace, Scratch: cell.scratch.Dir, Home: cell.lasting.Home,
	}
	if c.tool != nil {
		script.Engine = c.tool.Entrypoint.Engine
	}
	if c.code != nil {
		script.Path = filepath.Join(cell.scratch.Dir, c.codeFileName())
		if err := os.WriteFile(script.Path, c.code, 0o600); err != nil {
			return noRoom(err)
		}
	}
	if cell.launch, err = engine.Resolve(ctx, script); err != nil {
		return err
	}
	cell.spec.Args, cell.spec.Env = cell.launch.Args, c.environment(cell)
	cell.spec.Fleeting = append([]string{cell.scratch.Temp}, cell.launch.Made...)
	if cell.drafts != nil {
		cell.spec.DryRunDir = cell.drafts.Temp
	}
	cell.spec.Access, err = c.access(cell)
	return err
}

// codeFileName gives the caller's code an extension: the one asked for, none if it has a shebang, or else the one
// that most of the skill's scripts have.
func (c *call) codeFileName() string {
	const stem = "skex_code"
	switch language := strings.TrimPrefix(strings.ToLower(filepath.Base(c.language)), "."); {
	case language == "python":
		return stem + ".py"
	case language == "shell" || language == "bash":
		return stem + ".sh"
	case language == "javascript" || language == "node":
		return stem + ".js"
	case language == "typescript":
		return stem + ".ts"
	case language != "":
		return stem + "." + language
	case bytes.HasPrefix(c.code, []byte("#!")):
		return stem
	}
	commonest, counts := ".py", map[string]int{}
	for _, script := range scriptsOf(c.skillDir) {
		if extension := filepath.Ext(script); extension != "" {
			if counts[extension]++; counts[extension] > counts[commonest] {
				commonest = extension
			}
		}
	}
	return stem + commonest
}

func (c *cell) finish(ctx context.Context, stdin io.Reader, streams *streams) (sandbox.Exit, error) {
	defer streams.flush()
	if c.process == nil {
		return wasm.Run(ctx, c.spec, stdin, streams.toStdout, streams.toStderr)
	}
	return c.process.Finish(ctx, stdin, streams.toStdout, streams.toStderr), nil
}

func (c *cell) release() {
	if c.proxy != nil {
		c.proxy.Close()
	}
	for _, folder := range []*scratch.Call{c.scratch, c.drafts} {
		if folder != nil {
			folder.Remove()
		}
	}
}

// tidy releases a cell whose call is over. A Runtime that will be closed does it behind the caller's back.
func (r *Runtime) tidy(cell *cell) {
	if r.options.NoSpares || cell.proxy != nil {
		cell.release()
	} else {
		r.tidying.Go(func() {
			time.Sleep(time.Millisecond) // The answer goes out first.
			cell.release()
		})
	}
}
