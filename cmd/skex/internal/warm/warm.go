// Package warm readies the command's memory while the libraries are initialised. Import it for that effect.
//
// It must import nothing but syscall, which is what has it initialised before them.
package warm

func init() {
	populateHeap()
	growStack(0)
}

// growStack grows the stack while it is shallow. Each later doubling would read the tables of every caller from a cold binary.
//
//go:noinline
func growStack(index int) byte {
	var room [24 << 10]byte
	return room[index]
}
