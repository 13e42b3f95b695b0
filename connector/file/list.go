package file

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
)

// listFiles returns the one or more files that a path names, sorted by name within
// each folder. The path is a file, a folder or, if nothing has that very name, a
// glob.
func (s system) listFiles(path string) ([]*regularFile, error) {
	info, err := s.Stat(path)
	var files []*regularFile
	switch {
	case err == nil && !info.IsDir():
		return []*regularFile{{system: s, path: path, info: info}}, nil
	case err == nil:
		files, err = s.appendFolder(nil, path)
	case strings.ContainsAny(path, "*?[") && !errors.Is(err, fileroot.ErrOutside) && !errors.Is(err, fileroot.ErrPrivate):
		files, err = s.glob(path)
	}
	if err != nil {
		return nil, s.explain(path, err)
	}
	if len(files) == 0 {
		return nil, sql.Errorf(sql.UndefinedFile, "no files found at %q", path).WithCause(fs.ErrNotExist)
	}
	return files, nil
}

func (s system) glob(pattern string) (files []*regularFile, _ error) {
	matches, err := s.matches(pattern)
	for i := 0; i < len(matches) && err == nil; i++ {
		files, err = s.appendEntry(files, matches[i], true)
	}
	return files, err
}

// matches returns the paths that fit a pattern and are not hidden.
func (s system) matches(pattern string) ([]string, error) {
	if strings.Contains(pattern, "**") {
		return nil, sql.Unsupported(0, "** in a path").WithHint("Name a folder to read every file below it.")
	}
	matches, err := s.Glob(pattern)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid pattern in path %q", pattern)
	}
	return slices.DeleteFunc(matches, func(match string) bool { return isHidden(match) && !isHidden(pattern) }), nil
}

func (s system) appendFolder(files []*regularFile, folder string) ([]*regularFile, error) {
	entries, err := s.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		// Links to folders are not followed, since they may form a loop.
		if files, err = s.appendEntry(files, filepath.Join(folder, entry.Name()), entry.IsDir()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (s system) appendEntry(files []*regularFile, path string, descend bool) ([]*regularFile, error) {
	switch info, err := s.Stat(path); {
	case errors.Is(err, fileroot.ErrPrivate): // as the data folder is, among the user's files
	case err != nil:
		return nil, err
	case info.IsDir() && descend:
		return s.appendFolder(files, path)
	case info.Mode().IsRegular():
		return append(files, &regularFile{system: s, path: path, info: info}), nil
	}
	return files, nil
}

// isHidden knows the names that tools leave beside data: .DS_Store, _SUCCESS.
func isHidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}
