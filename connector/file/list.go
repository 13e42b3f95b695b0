package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// listFiles returns the one or more files that a path names, sorted by name within
// each folder. The path is a file, a folder or, if nothing has that very name, a
// glob.
func listFiles(path string) ([]*regularFile, error) {
	info, err := os.Stat(path)
	var files []*regularFile
	switch {
	case err == nil && !info.IsDir():
		return []*regularFile{{path: path, info: info}}, nil
	case err == nil:
		files, err = appendFolder(nil, path)
	case strings.ContainsAny(path, "*?["):
		files, err = glob(path)
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	if len(files) == 0 {
		return nil, sql.Errorf(sql.UndefinedFile, "no files found at %q", path).WithCause(fs.ErrNotExist)
	}
	return files, nil
}

func glob(pattern string) ([]*regularFile, error) {
	if strings.Contains(pattern, "**") {
		return nil, sql.Unsupported(0, "** in a path").WithHint("Name a folder to read every file below it.")
	}
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid pattern in path %q", pattern)
	}
	var files []*regularFile
	for _, match := range matches {
		if isHidden(match) && !isHidden(pattern) {
			continue
		}
		if files, err = appendEntry(files, match, true); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func appendFolder(files []*regularFile, folder string) ([]*regularFile, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		// Links to folders are not followed, since they may form a loop.
		if files, err = appendEntry(files, filepath.Join(folder, entry.Name()), entry.IsDir()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func appendEntry(files []*regularFile, path string, descend bool) ([]*regularFile, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.IsDir() && descend:
		return appendFolder(files, path)
	case info.Mode().IsRegular():
		return append(files, &regularFile{path: path, info: info}), nil
	}
	return files, nil
}

// isHidden knows the names that tools leave beside data: .DS_Store, _SUCCESS.
func isHidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// fileError gives a failure of the file system its SQLSTATE.
func fileError(path string, err error) error {
	if _, ok := errors.AsType[*sql.Error](err); ok {
		return err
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
		if folder, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
			return e.WithDetail("Relative paths start at %s.", folder)
		}
	}
	return e
}
