package storage

import "syscall"

// yieldCore runs any thread that waits for this one's core. The kernel often wakes one there,
// as after a sync, even though another core is idle.
func yieldCore() { _, _, _ = syscall.Syscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) } // it cannot fail
