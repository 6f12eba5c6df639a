package sandbox

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"

	"skex/internal/pipe"
)

// tree is a running program and its descendants. Each mechanism has its own.
type tree interface {
	// wait blocks until the program has ended, ends what it left running, and releases everything. It is called once.
	wait() Exit
	// stop ends the whole tree, so that wait returns. It may be called at any time, and more than once.
	stop()
}

// stdio holds the program's ends of its standard streams. A mechanism copies them and does not close them.
type stdio struct{ in, out, err *os.File }

// Process is a started program. Call Finish exactly once.
type Process struct {
	tree tree
	// stdin is nil when the Spec gave a file.
	stdin, stdout, stderr *os.File
}

// Run starts the program and finishes it.
func Run(ctx context.Context, spec *Spec, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	process, err := Start(spec)
	if err != nil {
		return Exit{}, err
	}
	return process.Finish(ctx, stdin, stdout, stderr), nil
}

// Start starts the program in its sandbox. What the machine cannot enforce is an error, and then nothing has run.
func Start(spec *Spec) (*Process, error) { return StartOutline(spec, func() error { return nil }) }

// StartOutline is Start for a Spec that still lacks Args, Env, DryRunDir, Fleeting and all of Access but Network and Loopback.
// It calls complete once to fill those in, and sets up meanwhile what needs none of them. That error comes before any other.
func StartOutline(spec *Spec, complete func() error) (*Process, error) {
	complete = sync.OnceValue(complete)
	process, err := start(spec, complete)
	return process, cmp.Or(complete(), err)
}

func start(spec *Spec, complete func() error) (_ *Process, err error) {
	process, theirs := &Process{}, stdio{in: spec.Stdin}
	defer func() {
		closeAll(theirs.out, theirs.err)
		if spec.Stdin == nil {
			closeAll(theirs.in)
		}
		if err != nil {
			closeAll(process.stdin, process.stdout, process.stderr)
		}
	}()
	if spec.Stdin == nil {
		if theirs.in, process.stdin, err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	if process.stdout, theirs.out, err = os.Pipe(); err != nil {
		return nil, err
	}
	if process.stderr, theirs.err, err = os.Pipe(); err != nil {
		return nil, err
	}
	if spec.Mode != None {
		process.tree, err = startConfined(spec, theirs, complete)
	} else if err = complete(); err == nil {
		process.tree, err = startUnconfined(spec, theirs)
	}
	if err != nil {
		return nil, err
	}
	return process, nil
}

// Finish feeds the program stdin, which may be nil, copies its output, and waits for it.
// When ctx ends, so does the whole tree. When a writer fails, the program gets a broken pipe.
func (p *Process) Finish(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) Exit {
	keepRunning := context.AfterFunc(ctx, p.tree.stop)
	if stdin == nil {
		closeAll(p.stdin)
	} else if p.stdin != nil {
		// Nothing waits for this copy: a reader that never ends must not hold the call.
		go func() {
			if sized, ok := stdin.(interface{ Len() int }); ok && sized.Len() > largeTransfer {
				pipe.Widen(p.stdin, largeTransfer)
			}
			_, _ = io.Copy(p.stdin, stdin)
			closeAll(p.stdin)
		}()
	}
	outlets := []*outlet{drain(stdout, p.stdout), drain(stderr, p.stderr)}

	exit := p.tree.wait()
	exit.Stopped = !keepRunning()
	closeAll(p.stdin)
	for _, outlet := range outlets {
		outlet.await()
	}
	return exit
}

// MemoryBytes returns the private memory that the tree holds now, or 0 where that is not measured.
func (p *Process) MemoryBytes() int64 {
	if measured, ok := p.tree.(interface{ memoryBytes() int64 }); ok {
		return measured.memoryBytes()
	}
	return 0
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		if file != nil {
			_ = file.Close()
		}
	}
}
