package file

import (
	"os"

	"golang.org/x/sys/unix"
)

// fileID returns a number that a file keeps when it is renamed. Inodes are soon used again, so the
// time of its birth goes in where that is known. The device does not, since it can change at a boot.
func fileID(file *os.File) (uint64, error) {
	var x unix.Statx_t
	if err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &x); err == nil && x.Mask&unix.STATX_BTIME != 0 {
		return x.Ino ^ uint64(x.Btime.Sec*1e9+int64(x.Btime.Nsec))<<24, nil
	}
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return stat.Ino, err
}
