//go:build unix

package storage

import (
	"os"
	"syscall"
)

// isOwnDir reports whether name is a directory of this user's, and not a link to one.
// vfs cannot tell.
func isOwnDir(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
