package sandbox

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"skex/internal/fault"
	"skex/internal/sandbox/keeper"
)

const offHint = "To run with no confinement at all, pass --sandbox off."

// namespacesBlocked remembers why namespaces failed, so that a long-lived process tries them once.
var namespacesBlocked atomic.Pointer[keeper.StepError]

func startConfined(spec *Spec, streams stdio, complete func() error) (tree, error) {
	if err := checkKernel(); err != nil {
		return nil, err
	}
	if spec.Mode != Auto && spec.Mode != Namespaces && spec.Mode != Landlock {
		return nil, fault.New(fault.Policy, "Linux has no %s sandbox", spec.Mode).WithHint("Use --sandbox auto, namespaces or landlock.")
	}
	if spec.Mode != Landlock && namespacesBlocked.Load() == nil {
		started, err := startIn(Namespaces, spec, streams, complete)
		failed, ok := errors.AsType[*keeper.StepError](err)
		if !ok || !blocksNamespaces(failed) {
			return started, explainStart(spec, err)
		}
		namespacesBlocked.Store(failed)
	}
	if err := complete(); err != nil {
		return nil, err
	}
	switch blocked := namespacesBlocked.Load(); {
	case spec.DryRunDir != "":
		return nil, fault.New(fault.Policy, "a dry run needs the namespaces sandbox, so nothing was run").
			WithHint("Run the script on a copy of the workspace. `skex doctor` says how to get namespaces.")
	case spec.Mode == Namespaces:
		return nil, fault.New(fault.Policy, "the namespaces sandbox is not available: %v", blocked).WithHint("Use --sandbox auto. %s", namespacesFix)
	}
	started, err := startIn(Landlock, spec, streams, complete)
	return started, explainStart(spec, err)
}

const namespacesFix = "To get namespaces, allow unprivileged user namespaces: on Ubuntu with an AppArmor profile that gives skex `userns`, in Docker with a seccomp profile that allows them."

// blocksNamespaces tells a machine that forbids namespaces from a call whose own paths cannot be mounted.
func blocksNamespaces(failed *keeper.StepError) bool {
	return failed.InKeeper && !isPathStep(failed.Purpose) && failed.Errno != unix.EAGAIN && failed.Errno != unix.ENOMEM
}

// startIn calls complete while the keeper makes its namespaces, and adds the rules while the filter is installed.
func startIn(mode Mode, spec *Spec, streams stdio, complete func() error) (tree, error) {
	rulesetFD, err := newRuleset()
	if err != nil {
		return nil, err
	}
	defer unix.Close(rulesetFD)
	plan, layout := newPlan(spec, streams), &mounts{private: mode == Namespaces}
	plan.Lent = rulesetFD
	if layout.private {
		enterNamespaces(plan, spec)
		mountSystem(&plan.Early)
	}
	plan.Complete = func() error {
		if err := complete(); err != nil {
			return err
		}
		if err := layout.plan(spec); err != nil {
			return err
		}
		layout.mountOwn(&plan.Keeper, spec.Limits)
		rules := planRules(spec, layout)
		rules.addInKeeper(&plan.Keeper, layout.replaced())
		layout.mountTemp(&plan.Keeper)

		plan.Args, plan.Env, plan.Held = spec.Args, spec.Env, spec.Fleeting
		limitResources(&plan.Program, spec.Limits)
		dropPrivileges(&plan.Program)
		plan.Filter, plan.FilterFlags = newFilter(spec, mode, rules.opensForReading), filterFlags()
		plan.Meanwhile = func() { rules.addNow(rulesetFD, layout.replaced()) }
		plan.Last.Must("enforce the Landlock ruleset", unix.SYS_LANDLOCK_RESTRICT_SELF, keeper.LentFD, 0)
		return nil
	}
	started := &linuxTree{spec: spec, mode: mode, mounts: layout}
	started.keeper, err = keeper.Start(plan, func(listener, keeperPid int) {
		started.supervisor = supervise(listener, keeperPid, spec, mode, layout)
	})
	if err != nil {
		layout.release()
		return nil, err
	}
	return started, nil
}

func newPlan(spec *Spec, streams stdio) *keeper.Plan {
	plan := &keeper.Plan{
		Stdio:   [3]int{int(streams.in.Fd()), int(streams.out.Fd()), int(streams.err.Fd())},
		Control: -1,
		Lent:    -1,
		Args:    spec.Args,
		Env:     spec.Env,
		Dir:     spec.Dir,
	}
	if spec.Control != nil {
		plan.Control = int(spec.Control.Fd())
	}
	return plan
}

func explainStart(spec *Spec, err error) error {
	failed, ok := errors.AsType[*keeper.StepError](err)
	switch {
	case err == nil || !ok:
		return err
	case failed.Purpose == keeper.Execute && (failed.Errno == unix.E2BIG || failed.Errno == unix.EINVAL):
		return fault.New(fault.Validation, "the arguments are too long for the system, or hold a NUL byte").WithHint("Pass long text in a file or on stdin.")
	case failed.Purpose == keeper.Execute:
		return fault.New(fault.EngineUnavailable, "cannot start %s: %v", spec.Args[0], failed.Errno).WithHint("Run `skex doctor`.")
	case failed.Purpose == keeper.InstallFilter && failed.Errno == unix.EBUSY:
		return fault.New(fault.Policy, "the sandbox cannot start inside another that supervises system calls").WithHint(NestedHint)
	case spec.DryRunDir != "" && failed.InKeeper:
		return fault.New(fault.Policy, "a dry run is not possible here, so nothing was run: %v", failed).
			WithHint("Run the script on a copy of the workspace, in a folder with no mounts below it.")
	}
	return fault.New(fault.Policy, "the sandbox could not be set up: %v", failed).WithHint("Run `skex doctor`. " + offHint)
}

// limitResources sets the limits that the kernel keeps by itself. The rest are sampled.
func limitResources(steps *keeper.Steps, limits Limits) {
	lower := func(resource int, soft, hard uint64) {
		limit := &unix.Rlimit{}
		if unix.Getrlimit(resource, limit) == nil {
			limit.Cur, limit.Max = min(limit.Cur, soft), min(limit.Max, hard)
			steps.Must("set a resource limit", unix.SYS_PRLIMIT64, 0, resource, unsafe.Pointer(limit), 0)
		}
	}
	lower(unix.RLIMIT_CORE, 0, unix.RLIM_INFINITY)
	// Go raises its own limit to the maximum, and programs that close every possible descriptor would crawl.
	lower(unix.RLIMIT_NOFILE, 16384, unix.RLIM_INFINITY)
	var system unix.Sysinfo_t
	if limits.Processes > 0 && unix.Sysinfo(&system) == nil {
		// A backstop between samples. It counts all of the user's threads, so it lies far above the limit.
		threads := uint64(system.Procs) + 4096 + 16*uint64(limits.Processes)
		lower(unix.RLIMIT_NPROC, threads, threads)
	}
}

func capabilities() (header *unix.CapUserHeader, sets *[2]unix.CapUserData) {
	header, sets = &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &[2]unix.CapUserData{}
	_ = unix.Capget(header, &sets[0])
	return header, sets
}

// dropPrivileges leaves root one capability, which lets it use a workspace that another user owns.
// Landlock binds it all the same.
func dropPrivileges(steps *keeper.Steps) {
	header, held := capabilities()
	kept := held[0].Effective & (1 << unix.CAP_DAC_OVERRIDE)
	sets := &[2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	steps.Must("drop capabilities", unix.SYS_CAPSET, unsafe.Pointer(header), unsafe.Pointer(sets))
	steps.Must("forbid new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// mayAdminister reports whether namespaces can be made without a user namespace, as they can by real root.
func mayAdminister() bool {
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN
	_, held := capabilities()
	return os.Geteuid() == 0 && held[0].Effective&needed == needed
}
