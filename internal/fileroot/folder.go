package fileroot

import (
	"errors"
	"io/fs"
	"os"
)

// MakeFolder returns a handle of the folder at a path, which it creates for its owner alone if
// need be. Undo closes the handle, and removes what was created and is still empty.
func (r *Root) MakeFolder(path string) (_ *os.Root, undo func(), _ error) {
	var made []func()
	w := r.newWalk()
	undo = func() {
		w.close()
		for i := len(made) - 1; i >= 0; i-- {
			made[i]()
		}
	}
	if err := w.create(path, 0o700, func(parent *os.Root, name string) {
		if kept, err := parent.OpenRoot("."); err == nil {
			made = append(made, func() {
				_ = kept.Remove(name) // only if it is empty
				kept.Close()
			})
		}
	}); err != nil {
		undo()
		return nil, nil, err
	}
	return w.folder(), undo, nil
}

// OpenFolder is MakeFolder for files that others are to read. The caller closes the handle.
func (r *Root) OpenFolder(path string) (*os.Root, error) {
	w := r.newWalk()
	defer w.close()
	if err := w.create(path, 0o777, func(*os.Root, string) {}); err != nil {
		return nil, err
	}
	return w.folder().OpenRoot(".")
}

// create goes to the folder at a path, and tells of those on the way that it has to make.
func (w *walk) create(path string, mode fs.FileMode, made func(parent *os.Root, name string)) error {
	w.missing = func(name string) error {
		parent := w.folder()
		if err := parent.Mkdir(name, mode); errors.Is(err, fs.ErrExist) {
			return nil // somebody else was quicker
		} else if err != nil {
			return err
		}
		made(parent, name)
		if dir, err := parent.Open("."); err == nil {
			_ = dir.Sync() // not every file system can
			dir.Close()
		}
		return nil
	}
	err := w.follow(path)
	if err == nil && w.file != "" {
		err = errNotFolder
	}
	return pathError("mkdir", path, err)
}
