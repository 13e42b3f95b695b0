//go:build !unix

package storage

import "os"

// isOwnDir reports whether name is a directory, and not a link to one. Here each user
// has a temporary directory of their own.
func isOwnDir(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}
