package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"skex/internal/paths"
)

// In this file a path that cannot be located is left to the kernel, which gives the right errno, under Landlock.

// refuseWrite denies a write with the errno that programs know for it.
func (r *request) refuseWrite(path string) verdict {
	// Python, fontconfig, LibreOffice and git try to update caches where they can, and go on without.
	routine := strings.Contains(path, "/__pycache__") || paths.Within(path, "/dev") || paths.WithinAny(path, systemFolders) && !paths.Within(path, "/opt") ||
		strings.HasSuffix(path, "/.uuid") || strings.HasSuffix(path, "/.git/index.lock")
	r.deny(Denial{Action: WriteFile, Target: path, Routine: routine})
	return fail(unix.EACCES)
}

func (r *request) open(path pathArgument, flags int, mode uint32) verdict {
	text, _ := r.text(path.address) // One that cannot be read is empty, and so cannot be located.
	listsFolder := flags&(writingOpen|unix.O_PATH|unix.O_DIRECTORY) == unix.O_DIRECTORY
	if listsFolder && filepath.IsAbs(text) {
		// Most of these need no locating, and neither answer gives anything away if the path has a link in it.
		if spelled := filepath.Clean(text); r.isOnlyPassable(spelled) {
			return r.openStandIn(flags)
		} else if len(r.access.Write) == 0 && r.access.CanRead(spelled) {
			return proceed
		}
	}
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	found, err := r.locateText(path.folder, text, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	switch {
	case flags&unix.O_TRUNC != 0 && flags&(unix.O_WRONLY|unix.O_RDWR) == 0, flags&unix.O_ACCMODE == unix.O_ACCMODE:
		// Landlock does not see these as writing on every kernel.
		return fail(unix.EINVAL)
	case err != nil || flags&unix.O_PATH != 0 || found.slash && flags&unix.O_CREAT != 0:
		return proceed
	case listsFolder && r.isOnlyPassable(found.path):
		return r.openStandIn(flags)
	case flags&writingOpen == 0:
		mayLackRule := found.redirected || paths.WithinAny(found.path, r.access.Write)
		if !mayLackRule || !r.access.CanRead(found.path) || IsSystemSecret(found.path) || found.kind() == unix.S_IFIFO {
			return proceed
		}
		return r.openFor(found, flags, 0)
	}
	where := r.areaOfEntry(found)
	if where >= private {
		r.noteLeft(found.path)
	}
	switch {
	case where == kernelPrivate:
		return proceed
	case where == forbidden:
		return r.refuseOpen(found, flags)
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return fail(unix.EOPNOTSUPP)
	}
	return r.openFor(found, flags, r.creationMode(mode))
}

// isOnlyPassable reports whether path is an unreadable folder on the way to a passable one.
func (r *request) isOnlyPassable(path string) bool {
	return !r.access.CanRead(path) && !paths.WithinAny(path, systemFolders) &&
		slices.ContainsFunc(r.access.Passable, func(below string) bool { return paths.Within(below, path) })
}

// openStandIn hands the program its temporary folder in place of the one that it asked for.
func (r *request) openStandIn(flags int) verdict {
	folder, err := r.openInRoot(r.access.TempDir, unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil {
		return proceed
	}
	return r.openFor(entry{folder: folder, name: "."}, flags, 0)
}

func (r *request) refuseOpen(found entry, flags int) verdict {
	kind := found.kind()
	if kind == unix.S_IFCHR || kind == 0 && flags&unix.O_CREAT == 0 || flags&(unix.O_WRONLY|unix.O_RDWR) == 0 && kind != 0 {
		return proceed
	}
	return r.refuseWrite(found.path)
}

// openFor opens the entry and hands it to the program. It never blocks the supervisor on a named pipe.
func (r *request) openFor(found entry, flags int, mode uint32) verdict {
	attempt := func(folder int) verdict {
		fd, err := unix.Openat(folder, found.name, flags|unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, mode)
		if err != nil {
			return outcome(err)
		}
		defer unix.Close(fd)
		if flags&unix.O_NONBLOCK == 0 {
			_ = unix.SetNonblock(fd, false)
		}
		return r.returnFile(fd, flags&unix.O_CLOEXEC != 0)
	}
	result := attempt(found.folder)
	if result.errno != unix.ENXIO || flags&unix.O_NONBLOCK != 0 || found.kind() != unix.S_IFIFO {
		return result
	}
	folder, err := unix.FcntlInt(uintptr(found.folder), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return outcome(err)
	}
	r.slow.Go(func() {
		defer unix.Close(folder)
		for result.errno == unix.ENXIO && r.waiting() {
			time.Sleep(2 * time.Millisecond)
			result = attempt(folder)
		}
		r.answer(result)
	})
	return answered
}

// creationMode applies the program's umask, and leaves out the bits that would lend the user's identity.
func (r *request) creationMode(mode uint32) uint32 {
	return mode & 0o777 &^ uint32(sumFields(procPath(r.pid(), "status"), 8, "Umask:"))
}

// noteLeft remembers a file in a private folder, so that the caller can be told where it is.
func (r *request) noteLeft(path string) {
	switch {
	case len(r.left) >= mostLeft || r.dryRun:
	case r.mounts.inTemp(path):
		r.left[path] = r.mounts.temp + strings.TrimPrefix(path, tempPath)
	case paths.WithinAny(path, r.access.Private):
		r.left[path] = path
	}
}

// create judges a new entry, and makes it if the kernel will not.
func (r *request) create(found entry, where area, build func() error) verdict {
	switch {
	case where == kernelPrivate:
		return proceed
	case where != forbidden:
		return outcome(build())
	case found.kind() != 0:
		return fail(unix.EEXIST)
	}
	return r.refuseWrite(found.path)
}

func (r *request) mkdir(path pathArgument, mode uint32) verdict {
	found, err := r.locate(path, false)
	if err != nil {
		return proceed
	}
	where := r.areaOfName(found)
	// A Write path need not exist, and nor need the folders above it. A dry run's view covers them all.
	if where == forbidden && slices.ContainsFunc(r.access.Write, func(grant string) bool { return paths.Within(grant, found.path) }) {
		where = granted
	}
	return r.create(found, where, func() error { return unix.Mkdirat(found.folder, found.name, r.creationMode(mode)) })
}

func (r *request) mknod(path pathArgument, mode uint32) verdict {
	kind := mode & unix.S_IFMT
	if kind != 0 && kind != unix.S_IFREG && kind != unix.S_IFIFO {
		return fail(unix.EPERM)
	}
	found, err := r.locate(path, false)
	if err != nil {
		return proceed
	}
	return r.create(found, r.areaOfName(found), func() error {
		return unix.Mknodat(found.folder, found.name, kind|r.creationMode(mode), 0)
	})
}

func (r *request) symlink(targetArgument int, path pathArgument) verdict {
	target, err := r.text(r.args[targetArgument])
	found, locateErr := r.locate(path, false)
	if err != nil || locateErr != nil {
		return proceed
	}
	return r.create(found, r.areaOfMove(found), func() error { return unix.Symlinkat(target, found.folder, found.name) })
}

// areaOfMove judges an entry that is moved, or replaced by something that may be a folder or a link.
func (r *request) areaOfMove(e entry) area {
	where := r.areaOfName(e)
	if where == granted && r.access.Shelters(e.path) {
		return forbidden
	}
	return where
}

func (r *request) link(fromPath, toPath pathArgument, flags int) verdict {
	from, err := r.locate(fromPath, flags&unix.AT_SYMLINK_FOLLOW != 0)
	to, toErr := r.locate(toPath, false)
	if err != nil || toErr != nil {
		return proceed
	}
	source, where := r.areaOfEntry(from), r.areaOfMove(to)
	switch {
	case where == forbidden:
	case source == forbidden || (source == granted) != (where == granted):
		// A second name would put the file under other rules. Programs copy when they are told this.
		return fail(unix.EXDEV)
	default:
		where = min(where, source)
	}
	return r.create(to, where, func() error { return unix.Linkat(from.folder, from.name, to.folder, to.name, 0) })
}

func (r *request) unlink(path pathArgument, flags int) verdict {
	found, err := r.locate(path, false)
	if err != nil {
		return proceed
	}
	switch where := r.areaOfName(found); {
	case where == kernelPrivate:
		return proceed
	case where != forbidden && found.slash:
		return outcome(unix.Unlinkat(found.folder, found.name+"/", flags))
	case where != forbidden:
		return outcome(unix.Unlinkat(found.folder, found.name, flags))
	case r.sockets.standIns[found.path]:
		delete(r.sockets.standIns, found.path)
		return outcome(nil)
	case found.kind() == 0:
		return fail(unix.ENOENT)
	}
	return r.refuseWrite(found.path)
}

func (r *request) rename(fromPath, toPath pathArgument, flags int) verdict {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return fail(unix.EINVAL)
	}
	from, err := r.locate(fromPath, false)
	to, toErr := r.locate(toPath, false)
	if err != nil || toErr != nil {
		return proceed
	}
	source, target, kind := r.areaOfMove(from), r.areaOfMove(to), from.kind()
	crosses := (source == granted) != (target == granted)
	switch {
	case kind == 0:
		return fail(unix.ENOENT)
	case source == forbidden:
		return r.refuseWrite(from.path)
	case target == forbidden:
		return r.refuseWrite(to.path)
	case crosses && (flags&unix.RENAME_EXCHANGE != 0 || source == granted && kind != unix.S_IFREG):
		// In a private folder nothing is protected, and every socket counts as the program's own.
		return fail(unix.EXDEV)
	case kind != unix.S_IFDIR && (from.slash || to.slash):
		return fail(unix.ENOTDIR)
	}
	if target >= private {
		r.noteLeft(to.path)
	}
	if source == kernelPrivate && target == kernelPrivate {
		return proceed
	}
	return outcome(unix.Renameat2(from.folder, from.name, to.folder, to.name, uint(flags)))
}
