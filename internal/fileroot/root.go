// Package fileroot keeps the files that SQL can reach below one folder.
//
// An os.Root alone would not do: it refuses every absolute path and link, and cannot leave
// out a part of its tree. So a path is followed one name at a time, each within a handle of
// the folder before it, and what is opened is compared with what was examined. Nothing outside
// is ever looked at, so no error can tell what is there.
package fileroot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/connector"
)

// The causes of a refusal. Both are an fs.ErrPermission.
var (
	ErrOutside error = refusal("it is outside the server's file root")
	ErrPrivate error = refusal("it is private to the server")
)

type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Unwrap() error { return fs.ErrPermission }

// Connector returns the file connector, confined to a root. That connector's package sets it,
// and so keeps Root out of its API.
var Connector func(*Root) connector.Connector

// Root is a folder. Its methods take paths that are relative to it, or absolute.
type Root struct {
	top *os.Root
	// spellings has the names in its absolute path, with and without links.
	spellings [][]string
	private   []string
}

// Open returns the root at a folder. It does not give access to the private files and folders,
// by whatever name, nor to any folder that holds a database. They need not exist yet.
func Open(folder string, private ...string) (*Root, error) {
	written, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(written)
	if err != nil {
		return nil, err
	}
	r := &Root{spellings: [][]string{split(written), split(resolved)}}
	// The process's environment and memory are in /proc.
	for _, path := range append(slices.Clip(private), "/proc") {
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		r.private = append(r.private, path)
	}
	for above, known := resolved, r.privateNow(); ; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && isAmong(known, info) {
			return nil, fmt.Errorf("%s cannot be the file root: all of %s is private to the server", folder, above)
		} else if above == filepath.Dir(above) {
			break
		}
	}
	if r.top, err = os.OpenRoot(resolved); err != nil {
		return nil, err
	}
	return r, nil
}

// Close releases the folder.
func (r *Root) Close() error { return r.top.Close() }

// privateNow looks anew for each path, since a key may be replaced while the server runs.
func (r *Root) privateNow() (found []fs.FileInfo) {
	for _, path := range r.private {
		if info, err := os.Stat(path); err == nil {
			found = append(found, info)
		}
	}
	return found
}

func isAmong(files []fs.FileInfo, file fs.FileInfo) bool {
	return slices.ContainsFunc(files, func(other fs.FileInfo) bool { return os.SameFile(other, file) })
}

func split(path string) []string {
	return slices.DeleteFunc(strings.Split(filepath.ToSlash(path), "/"), func(name string) bool { return name == "" || name == "." })
}

// at calls f with the end of a path, and names the path in any error.
func (r *Root) at(op, path string, f func(*walk) error) error {
	w := r.newWalk()
	defer w.close()
	err := w.follow(path)
	if err == nil {
		err = f(w)
	}
	return pathError(op, path, err)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Stat is like os.Stat.
func (r *Root) Stat(path string) (info fs.FileInfo, err error) {
	err = r.at("stat", path, func(w *walk) error {
		info = w.info
		return nil
	})
	return info, err
}

// Open opens a regular file or a named pipe for reading.
func (r *Root) Open(path string) (file *os.File, err error) {
	err = r.at("open", path, func(w *walk) error {
		if w.info.Mode().Type()&^fs.ModeNamedPipe != 0 {
			return fmt.Errorf("it is not a file or a pipe: %w", fs.ErrPermission)
		}
		if file, err = w.folder().Open(w.file); err != nil {
			return err
		}
		if err = w.confirm(file.Stat()); err != nil {
			file.Close()
			file = nil
		}
		return err
	})
	return file, err
}

// ReadDir is like os.ReadDir.
func (r *Root) ReadDir(path string) (entries []fs.DirEntry, err error) {
	err = r.at("open", path, func(w *walk) error {
		if w.file != "" {
			return errNotFolder
		}
		entries, err = fs.ReadDir(w.folder().FS(), ".")
		return err
	})
	return entries, err
}

// Glob is like filepath.Glob. It passes over the folders that it cannot read.
func (r *Root) Glob(pattern string) ([]string, error) {
	if strings.HasPrefix(pattern, "/") {
		pattern = "/." + pattern // fs.Glob would lose a lone slash
	}
	return fs.Glob(globbed{r}, pattern)
}

// globbed is as much of an fs.FS as fs.Glob needs.
type globbed struct{ root *Root }

func (globbed) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (g globbed) Stat(path string) (fs.FileInfo, error) { return g.root.Stat(path) }

func (g globbed) ReadDir(path string) ([]fs.DirEntry, error) { return g.root.ReadDir(path) }
