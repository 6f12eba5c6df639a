package warm

import (
	"syscall"
	"unsafe"
)

const (
	// usualHeap is about what a start and one call allocate.
	usualHeap     = 1200 << 10
	populateWrite = 23 // MADV_POPULATE_WRITE, from Linux 5.14
)

// newest marks where the heap will grow: an object this large gets pages of its own.
var newest *[40 << 10]byte

// populateHeap has an idle core take the page faults that the main thread would take one by one. No content changes.
func populateHeap() {
	newest = new([40 << 10]byte)
	start := (uintptr(unsafe.Pointer(newest)) + unsafe.Sizeof(*newest)) &^ uintptr(syscall.Getpagesize()-1)
	go func() { _, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, usualHeap, populateWrite) }()
}
