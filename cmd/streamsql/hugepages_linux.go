package main

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// adviseHugeHeap asks for huge pages for the next bytes that the heap grows by, where the kernel
// gives them only on request. They spare most page faults and misses in address translation.
//
// Go has no setting for it. But advice stays with an address, and the heap never gives one up, so
// it is enough to allocate the memory, advise it and free it, without ever touching it.
func adviseHugeHeap(size int) {
	if mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); !bytes.Contains(mode, []byte("[madvise]")) {
		return
	}
	// Where address space is rationed, the runtime would die of a refusal.
	probe, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil || unix.Munmap(probe) != nil {
		return
	}
	// The runtime clears all of an allocation if any of it was used before, which small pieces keep cheap.
	const piece = 16 << 20
	percent := debug.SetGCPercent(-1)
	pieces := make([][]byte, size/piece)
	for i := range pieces {
		pieces[i] = make([]byte, piece)
		_ = unix.Madvise(pieces[i], unix.MADV_HUGEPAGE) // without them it is only slower
	}
	runtime.KeepAlive(pieces)
	clear(pieces)
	debug.SetGCPercent(percent)
	debug.FreeOSMemory()
}
