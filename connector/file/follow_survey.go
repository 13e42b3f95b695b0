package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
)

// abandonedAfter is how long a file that is cut short may be left alone, and still pass for one
// that is being written.
const abandonedAfter = time.Minute

// sighting is a file as it was when it was looked at.
type sighting struct {
	path string
	info fs.FileInfo
	// name is zero while the file has no whole record.
	name partitionName
	// size is the offset of its end, unless it is wrapped.
	size int64
	// wrapped says that its text is not plain.
	wrapped bool
	// flaw says why none of it can be read, and unfinished that this may be because it is being written.
	flaw       error
	unfinished bool
}

func isAbandoned(info fs.FileInfo) bool { return time.Since(info.ModTime()) > abandonedAfter }

// survey returns the files that there is something to read of, the oldest first.
func (f *followed) survey(ctx context.Context) ([]sighting, error) {
	f.looking.Lock()
	defer f.looking.Unlock()
	found, began := map[string]fs.FileInfo{}, time.Now()
	if err := f.walk(found); err != nil {
		return nil, outage(f.system.explain(f.path, err))
	}
	f.walked = [2]time.Duration{time.Since(began), f.walked[0]}
	maps.DeleteFunc(f.sighted, func(path string, _ *sighting) bool { return found[path] == nil })
	var files []sighting
	for path, info := range found {
		s := f.sighted[path]
		if s == nil || !os.SameFile(s.info, info) || stampOf(s.info) != stampOf(info) {
			c, err := f.examine(ctx, path, info)
			if isVanished(err) {
				continue
			} else if err != nil {
				return nil, outage(err)
			}
			if s = (&sighting{path: path, info: info}); c != nil {
				*s = c.sighting
				c.close()
			}
			f.sighted[path] = s
		}
		if s.name != (partitionName{}) && (!s.unfinished || isAbandoned(info)) {
			s.name.generation = f.generations[s.name.identity]
			files = append(files, *s)
		}
	}
	slices.SortFunc(files, func(a, b sighting) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
	})
	// A file that has several names is read once.
	named := make(map[partitionName]bool, len(files))
	return slices.DeleteFunc(files, func(s sighting) bool {
		twice := named[s.name]
		named[s.name] = true
		return twice
	}), nil
}

// forgetSighting has the next survey look at a file anew.
func (f *followed) forgetSighting(path string) {
	f.looking.Lock()
	defer f.looking.Unlock()
	delete(f.sighted, path)
}

// retire gives another name to whatever has a partition's identity from now on.
func (f *followed) retire(name partitionName) {
	f.looking.Lock()
	defer f.looking.Unlock()
	f.generations[name.identity] = max(f.generations[name.identity], name.generation+1)
	delete(f.lengths, name.identity)
}

// walk finds the files that listFiles would. It bears with those that vanish meanwhile, and takes
// what it can from the folders' own entries, since it is done over and over.
func (f *followed) walk(found map[string]fs.FileInfo) error {
	info, err := f.system.Stat(f.path)
	switch {
	case err == nil && f.isFolder && !info.IsDir():
		return syscall.ENOTDIR
	case err == nil:
		return f.walkEntry(found, f.path, info, true)
	case !errors.Is(err, fs.ErrNotExist) && !f.isGlob(err):
		return err
	}
	switch base, err := f.system.Stat(f.base()); {
	case err == nil && !base.IsDir():
		return syscall.ENOTDIR
	case err != nil || !f.isGlob(nil):
		return err
	}
	matches, err := f.system.matches(f.path)
	for i := 0; i < len(matches) && err == nil; i++ {
		if info, err = f.system.Stat(matches[i]); err == nil {
			err = f.walkEntry(found, matches[i], info, true)
		}
		err = ignoreVanished(err)
	}
	return err
}

func (f *followed) walkEntry(found map[string]fs.FileInfo, path string, info fs.FileInfo, descend bool) error {
	if info.Mode().IsRegular() {
		found[path] = info
	}
	if !info.IsDir() || !descend {
		return nil
	}
	entries, err := f.system.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		entry, below := entries[i], filepath.Join(path, entries[i].Name())
		switch {
		case isHidden(entry.Name()):
			continue
		case entry.Type()&fs.ModeSymlink != 0:
			info, err = f.system.Stat(below)
		default:
			info, err = entry.Info()
		}
		if err == nil {
			err = f.walkEntry(found, below, info, entry.IsDir())
		}
		err = ignoreVanished(err)
	}
	return err
}

// isVanished reports whether an error is that of a file which is not what it was a moment ago, or
// is not for us to see.
func isVanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fileroot.ErrPrivate) || errors.Is(err, fileroot.ErrSwapped) ||
		err != nil && sql.AsError(err, sql.IOError).Code == sql.ObjectNotInPrerequisiteState
}

func ignoreVanished(err error) error {
	if isVanished(err) {
		return nil
	}
	return err
}

// isFlaw reports whether an error lies in a file's content.
func isFlaw(err error) bool {
	return err != nil && !isVanished(err) && !isOfSystem(err)
}

func isOfSystem(err error) bool {
	return slices.Contains([]sql.Code{sql.IOError, sql.InsufficientPrivilege, sql.UndefinedFile}, sql.AsError(err, sql.IOError).Code)
}

// outage makes one of a failure of the file system.
func outage(err error) error {
	if err == nil || !isOfSystem(err) || errors.Is(err, context.Canceled) || errors.As(err, new(*connector.Outage)) {
		return err
	}
	return &connector.Outage{Err: err}
}

// stemOf returns what the names that a rotation gives to a file start with.
func stemOf(path string) string {
	name := filepath.Base(path)
	if dot := strings.IndexByte(name[1:], '.'); dot >= 0 {
		return name[:dot+1]
	}
	return name
}
