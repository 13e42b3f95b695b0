package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
)

// Followed files are a log, whose records the journal keeps, so a replay needs none of them.
//
//   - A partition is a file with the record that it starts with, and is named after both. So a
//     rename changes nothing, and a file that is cut and written anew is another partition.
//   - Offsets are bytes of text, or rows of Parquet. A reader that has caught up gives the size that
//     it has seen as its offset, so that the half of a record keeps no FLUSH waiting.
//   - A partition ends when its file has left the path. First the reader looks for what has become
//     of its content. What it cannot find is one bad record, which says so.

// followed is a source with follow = true.
type followed struct {
	*source
	formatName string
	// isFolder says that the path must be there. A file is missing for a moment when it is rotated.
	isFolder bool
	// wholeFiles says that no file is seen before it is complete.
	wholeFiles bool

	// looking guards the rest, which all readings share so that they agree on names.
	looking sync.Mutex
	// sighted has what was last found at each path.
	sighted map[string]*sighting
	// generations counts the partitions that have ended, by identity, since that may come back.
	generations map[identity]int
	// lengths has the size of the text in files that are not plain, once somebody has come to its end.
	lengths map[identity]length
	// promised has the files that Ends has last told of. Each of the readers has to account for them.
	promised []sighting
	readers  map[*follower]bool
	// walked is how long the latest two listings took. One alone may have been held up.
	walked [2]time.Duration
	// asked is closed and replaced when somebody is about to wait for the readers.
	asked chan struct{}
}

// A memo is a stored format: memoFolder or memoFile, a space, and the format's name.
const memoFolder, memoFile = "folder", "file"

// newFollowed needs no file to be there.
func (s settings) newFollowed(config connector.SourceConfig) (connector.Source, error) {
	src, name, err := s.readOptions(config)
	if err != nil {
		return nil, err
	}
	if src.path == stdinPath {
		config.Options.Refuse("follow", "Standard input is read as it comes without it.")
		return nil, config.Options.Err()
	}
	kind, remembered, _ := strings.Cut(config.Memo, " ")
	f := &followed{
		source: src, isFolder: kind == memoFolder, asked: make(chan struct{}), readers: map[*follower]bool{},
		sighted: map[string]*sighting{}, generations: map[identity]int{}, lengths: map[identity]length{},
	}
	f.formatName = cmp.Or(name, formatOf(src.path), remembered)
	var inputs []input
	if f.formatName == "" || config.Notice != nil {
		if inputs, err = src.list(); err == nil {
			f.formatName = cmp.Or(f.formatName, formatOf(inputs[0].name()))
		} else if f.formatName == "" && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := src.useFormat(f.formatName, config); err != nil {
		return nil, err
	}
	f.wholeFiles = config.Options.Bool("whole_files", false)
	if _, given := config.Options.Lookup("whole_files"); !given && f.isCSV() && config.Notice != nil && config.Memo == "" {
		config.Notice("a last row that has no line break waits for one, since it may be half written; if files appear complete, set whole_files = true")
	}
	if inputs != nil && src.format != nil && config.Notice != nil && config.Memo == "" {
		src.advise(inputs, config)
	}
	return f, nil
}

// Verify implements connector.Verifier. It refuses a path that is not there, which may be mistyped,
// and files that could not be read.
func (f *followed) Verify(ctx context.Context) (memo string, _ error) {
	kind := memoFile
	switch info, err := f.system.Stat(f.path); {
	case err != nil && f.isGlob(err):
	case errors.Is(err, fs.ErrNotExist):
		return "", sql.AsError(f.system.explain(f.path, err), sql.IOError).WithHint("Create the file or the folder first. It may be empty.")
	case err != nil:
		return "", f.system.explain(f.path, err)
	case info.IsDir():
		kind = memoFolder
	case !info.Mode().IsRegular():
		return "", sql.Errorf(sql.WrongObjectType, "%s is no regular file, and cannot be followed", f.path).WithHint("A pipe is read as it comes without follow.")
	}
	files, err := f.survey(ctx)
	for _, s := range files {
		if s.flaw != nil && !s.unfinished {
			return "", s.flaw
		}
	}
	return kind + " " + f.formatName, err
}

// isGlob takes the error that says that nothing has the path for its name.
func (f *followed) isGlob(err error) bool {
	return strings.ContainsAny(f.path, "*?[") && !errors.Is(err, fileroot.ErrOutside) && !errors.Is(err, fileroot.ErrPrivate)
}

// base returns the folder that has to be there for the path to be followed.
func (f *followed) base() string {
	if f.isFolder {
		return f.path
	}
	base := filepath.Dir(f.path)
	for strings.ContainsAny(base, "*?[") {
		base = filepath.Dir(base)
	}
	return base
}

// Bounded implements connector.Source.
func (*followed) Bounded() bool { return false }

// Queryable implements connector.Queryable.
func (*followed) Queryable() bool { return true }

// Ends implements connector.Log.
func (f *followed) Ends(ctx context.Context) (map[string]int64, error) {
	files, err := f.survey(ctx)
	if err != nil {
		return nil, err
	}
	ends := map[string]int64{}
	for _, s := range files {
		if ends[s.name.String()], err = f.endOf(ctx, s); err != nil {
			return nil, err
		}
	}
	f.looking.Lock()
	defer f.looking.Unlock()
	f.promised = files
	for r := range f.readers {
		r.owe(files)
	}
	close(f.asked)
	f.asked = make(chan struct{})
	return ends, nil
}

// length is how much text a file had in one state.
type length struct {
	stamp
	text int64
}

func (f *followed) noteLength(id identity, l length) {
	f.looking.Lock()
	defer f.looking.Unlock()
	f.lengths[id] = l
}

// endOf returns the offset that a reader comes to in a file as it is.
func (f *followed) endOf(ctx context.Context, s sighting) (int64, error) {
	if !s.wrapped || s.flaw != nil {
		return s.size, nil
	}
	f.looking.Lock()
	known := f.lengths[s.name.identity]
	f.looking.Unlock()
	if known.stamp == stampOf(s.info) {
		return known.text, nil
	}
	c, err := f.examine(ctx, s.path, s.info)
	if c == nil || c.flaw != nil {
		return 0, ignoreVanished(err)
	}
	defer c.close()
	end, err := c.textEnd(ctx)
	if isFlaw(err) || isVanished(err) {
		return 0, nil // nobody can wait for what is not whole
	} else if err == nil {
		f.noteLength(s.name.identity, length{stampOf(s.info), end.offset})
	}
	return end.offset, err
}

// PositionsAt implements connector.Seekable, for the two ends.
func (f *followed) PositionsAt(ctx context.Context, place string) (map[string]connector.Position, error) {
	latest := strings.EqualFold(place, "latest")
	if !latest && !strings.EqualFold(place, "earliest") {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid place in followed files: %q", place).WithHint("Use 'earliest' or 'latest'.")
	}
	files, err := f.survey(ctx)
	positions := map[string]connector.Position{}
	for i := 0; i < len(files) && err == nil; i++ {
		m := startOf(files[i])
		if latest {
			m, err = f.markEnd(ctx, files[i])
		}
		positions[files[i].name.String()] = m.encode()
	}
	return positions, err
}

// markEnd returns the place after a file's last whole record.
func (f *followed) markEnd(ctx context.Context, s sighting) (mark, error) {
	t := &tail{name: s.name, mark: startOf(s), file: &s}
	defer t.detach()
	if s.flaw == nil && f.parquet != nil {
		t.offset = s.size
	}
	for p := f.project(nil); t.progress == unread; {
		next, err := t.read(ctx, f, p)
		if err == nil {
			_, err = next.Decode()
		}
		if err != nil || t.waits {
			return t.mark, err
		}
	}
	return t.mark, nil
}

// isCSV is false for JSON and Parquet.
func (f *followed) isCSV() bool { return f.formatName == format.CSV }
