package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
)

// system is the files that the connector may read: all, or those of a fileroot.Root.
type system struct{ files }

type files interface {
	Stat(path string) (fs.FileInfo, error)
	Open(path string) (*os.File, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Glob(pattern string) ([]string, error)
	OpenFolder(path string) (*os.Root, error)
}

type allFiles struct{}

func (allFiles) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (allFiles) Open(path string) (*os.File, error)         { return os.Open(path) }
func (allFiles) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (allFiles) Glob(pattern string) ([]string, error)      { return filepath.Glob(pattern) }

// explain is fileError with a word on where paths start and end.
func (s system) explain(path string, err error) error {
	e := fileError(path, err)
	_, confined := s.files.(*fileroot.Root)
	switch {
	case errors.Is(err, fileroot.ErrOutside):
		return e.WithHint("The server reads only below its --file-root, and follows no link out of that.")
	case !errors.Is(err, fs.ErrNotExist) || filepath.IsAbs(path):
	case confined:
		return e.WithDetail("Relative paths start at the server's --file-root.")
	default:
		if folder, err := os.Getwd(); err == nil {
			return e.WithDetail("Relative paths start at %s.", folder)
		}
	}
	return e
}

// fileError gives a failure of the file system its SQLSTATE.
func fileError(path string, err error) *sql.Error {
	if e, ok := errors.AsType[*sql.Error](err); ok {
		return e
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = cause.Path, cause.Err
	}
	e := sql.Errorf(sql.IOError, "could not read %q: %v", path, err).WithCause(err)
	switch {
	case errors.Is(err, fs.ErrPermission):
		e.Code = sql.InsufficientPrivilege
	case errors.Is(err, fs.ErrNotExist):
		e.Code = sql.UndefinedFile
	}
	return e
}
