package fileroot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/streamsql/streamsql/storage"
)

// maxLinks is how many links a path may lead through, as on Linux.
const maxLinks = 40

var errNotFolder = syscall.ENOTDIR

// ErrSwapped is that of a file that another has taken the place of, just then.
var ErrSwapped = errors.New("it was replaced while it was being opened")

// walk is a place below a root.
type walk struct {
	root    *Root
	private []fs.FileInfo
	// folders has the handles of those that lead to it, after the root's.
	folders []*os.Root
	// file is a name in the last folder, or is empty if the place is that folder.
	file string
	info fs.FileInfo
	// missing, if set, is called for a name that the last folder lacks, and may create it.
	missing func(name string) error
}

func (r *Root) newWalk() *walk { return &walk{root: r, private: r.privateNow()} }

func (w *walk) folder() *os.Root {
	if len(w.folders) == 0 {
		return w.root.top
	}
	return w.folders[len(w.folders)-1]
}

func (w *walk) leave() {
	w.folder().Close()
	w.folders = w.folders[:len(w.folders)-1]
}

func (w *walk) close() {
	for len(w.folders) > 0 {
		w.leave()
	}
}

// start returns the names that lead along a path from the present folder. For an absolute
// path it first goes back to the root.
func (w *walk) start(path string) ([]string, error) {
	names := split(path)
	if !filepath.IsAbs(path) {
		return names, nil
	}
	w.close()
	for _, root := range w.root.spellings {
		if len(names) >= len(root) && slices.Equal(names[:len(root)], root) {
			return names[len(root):], nil
		}
	}
	return nil, ErrOutside
}

// follow goes to the end of a path.
func (w *walk) follow(path string) error {
	if path == "" {
		return syscall.ENOENT
	}
	names, err := w.start(path)
	for links := 0; err == nil && len(names) > 0; {
		var target []string
		if target, err = w.step(names[0]); target != nil {
			if links++; links > maxLinks {
				return syscall.ELOOP
			}
		}
		names = append(target, names[1:]...)
	}
	if err == nil && w.file == "" {
		w.info, err = w.folder().Stat(".")
	}
	return err
}

// step goes on by one name. If that is a link, it returns the names to follow in its place.
func (w *walk) step(name string) (target []string, err error) {
	switch {
	case w.file != "":
		return nil, errNotFolder
	case name == ".." && len(w.folders) == 0:
		return nil, ErrOutside
	case name == "..":
		w.leave()
		return nil, nil
	}
	if w.info, err = w.folder().Lstat(name); errors.Is(err, fs.ErrNotExist) && w.missing != nil {
		if err = w.missing(name); err == nil {
			w.info, err = w.folder().Lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case isAmong(w.private, w.info):
		return nil, ErrPrivate
	case w.info.Mode()&fs.ModeSymlink != 0:
		link, err := w.folder().Readlink(name)
		if err != nil {
			return nil, ErrSwapped
		}
		return w.start(link)
	case w.info.IsDir():
		return nil, w.enter(name)
	}
	w.file = name
	return nil, nil
}

func (w *walk) enter(name string) error {
	folder, err := w.folder().OpenRoot(name)
	if err != nil {
		return err
	}
	w.folders = append(w.folders, folder)
	if err := w.confirm(folder.Stat(".")); err != nil {
		return err
	}
	if storage.IsFolder(folder.FS()) {
		return ErrPrivate // a backup has all the secrets of the database
	}
	return nil
}

// confirm checks that what has been opened is what was examined.
func (w *walk) confirm(opened fs.FileInfo, err error) error {
	if err == nil && !os.SameFile(opened, w.info) {
		return ErrSwapped
	}
	return err
}
