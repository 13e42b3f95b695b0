package main

import (
	"bytes"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"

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

// readOnlyMapping matches an entry of smaps for a file that is read-only now. Unless Anonymous is 0, it has been
// written to before, by the loader or a debugger.
var readOnlyMapping = regexp.MustCompile(`(?m)^(\w+)-(\w+) r-.p .* (/.*)\n(?:[A-Z].*\n)*?Anonymous: +(\d+) kB`)

// unmapStartupPages lets go of the pages of the binary that have been read so far. The libraries'
// initialization touches some ten megabytes that a server never needs again, and the rest comes back
// from the page cache as it is used.
func unmapStartupPages() {
	binary, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without either, nothing matches
	for _, m := range readOnlyMapping.FindAllStringSubmatch(string(mappings), -1) {
		from, _ := strconv.ParseUint(m[1], 16, 64)
		to, _ := strconv.ParseUint(m[2], 16, 64)
		if m[3] == binary && m[4] == "0" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(from), uintptr(to-from), unix.MADV_DONTNEED)
		}
	}
}
