//go:build !linux

package warm

func populateHeap() {}
