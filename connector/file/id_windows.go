package file

import (
	"os"

	"golang.org/x/sys/windows"
)

// fileID returns a number that a file keeps when it is renamed.
func fileID(file *os.File) (uint64, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info)
	return uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), err
}
