package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file/internal/staging"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

const (
	defaultRollSize = 128 << 20
	defaultRollAge  = 5 * time.Minute
)

// sink writes a folder of files.
type sink struct {
	system system
	path   string
	layout *layout
	// partitionBy has the columns that name a row's folder.
	partitionBy []int
	location    *time.Location
	staging     staging.Config
	reject      func(context.Context, []connector.Reject) error
	// emptied says that the latest writer has left no rows waiting. After a restart that is not known.
	emptied bool
}

func (s settings) newSink(config connector.SinkConfig) (_ connector.Sink, err error) {
	options := config.Options
	k := &sink{system: s.system, path: options.Required("path"), reject: config.Reject, staging: staging.Config{
		Owner: config.ID, Durable: config.Durable,
		Size: options.Size("roll_size", defaultRollSize, 64<<30), Age: options.Duration("roll_age", defaultRollAge, time.Millisecond, 30*24*time.Hour),
	}}
	if k.path == "" || k.path == stdinPath {
		options.Refuse("path", "Name a folder. To print rows, use SELECT ... EMIT CHANGES.")
	}
	if k.layout, err = newLayout(config, k.staging.Size); err != nil {
		return nil, err
	}
	k.staging.Extension, k.staging.Begin = k.layout.extension(), k.layout.begin
	if k.readPartitionBy(options); options.Err() != nil {
		return nil, options.Err()
	}
	if k.location, err = value.LoadZone(cmp.Or(config.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	if _, err := s.system.Stat(k.path); errors.Is(err, fs.ErrNotExist) && formatOf(k.path) != "" && config.Notice != nil {
		config.Notice("the path of a file sink is a folder, so its files will be inside " + k.path + "/")
	}
	return k, nil
}

func (s *sink) readPartitionBy(options *connector.Options) {
	const option = "partition_by"
	list, given := options.Lookup(option)
	if !given {
		return
	}
	var names []string
	for _, c := range s.layout.columns {
		names = append(names, c.Name)
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		switch i := slices.Index(names, name); {
		case i < 0:
			options.Fail(option, sql.Errorf(sql.UndefinedColumn, "partition column %q does not exist", name).Suggest(name, names))
		case slices.Contains(s.partitionBy, i):
			options.Refuse(option, "It has a column twice.")
		case s.layout.columns[i].Type.Kind.IsNested() || s.layout.columns[i].Type.Kind.IsJSON():
			options.Refuse(option, "An array, a struct or JSON cannot name a folder.")
		default:
			s.partitionBy = append(s.partitionBy, i)
		}
	}
	if len(s.partitionBy) == len(names) && !s.layout.changes {
		options.Refuse(option, "No column would be left for the files.")
	}
}

// Verify implements connector.Verifier.
func (s *sink) Verify(context.Context) (string, error) {
	folder, err := s.system.OpenFolder(s.path)
	if err != nil {
		return "", s.explain(err)
	}
	return "", folder.Close()
}

// Open implements connector.Sink.
func (s *sink) Open(ctx context.Context) (connector.Writer, error) {
	folder, err := s.system.OpenFolder(s.path)
	if err != nil {
		return nil, s.explain(err)
	}
	stage, err := staging.Open(ctx, folder, s.staging)
	if err != nil {
		folder.Close()
		return nil, s.explain(err)
	}
	s.emptied = false
	shouted, err := folder.Stat(strings.ToUpper(staging.Name(s.staging.Owner)))
	return &writer{sink: s, folder: folder, stage: stage, escaper: escaper{folds: err == nil && stage.Holds(shouted)}, zone: value.NewZone(s.location)}, nil
}

// Unpublished implements connector.Stager.
func (s *sink) Unpublished() error {
	if s.emptied {
		return nil
	}
	return sql.Errorf(sql.IOError, "rows may still wait in %s, and are published only while path names that folder", s.hidden())
}

// Drop implements connector.Dropper. The published files stay.
func (s *sink) Drop(ctx context.Context) error {
	_, err := s.system.Stat(s.hidden())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fileroot.ErrOutside) || errors.Is(err, fileroot.ErrPrivate) {
		if s.emptied {
			return nil
		}
		return sql.Errorf(sql.IOError, "%s is gone or out of reach, and may hold rows that were never published", s.hidden())
	}
	folder, err := s.system.OpenFolder(s.path)
	if err == nil {
		defer folder.Close()
		err = staging.Remove(ctx, folder, s.staging)
	}
	if err != nil {
		return sql.AsError(s.explain(err), sql.IOError).Prefixed("%s is left, and may hold rows that were never published: ", s.hidden())
	}
	return nil
}

// hidden returns the path of the folder in which rows wait.
func (s *sink) hidden() string {
	return s.path + string(filepath.Separator) + staging.Name(s.staging.Owner)
}

// explain makes an outage of a failure of the file system, which somebody may yet mend.
func (s *sink) explain(err error) error {
	if err == nil || errors.As(err, new(*sql.Error)) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == s.path {
		err = cause.Err
	}
	e := sql.Errorf(sql.IOError, "could not write to folder %q: %v", s.path, err).WithCause(err)
	switch {
	case errors.Is(err, fileroot.ErrOutside), errors.Is(err, fileroot.ErrPrivate):
		e.Code = sql.InsufficientPrivilege
		return e.WithHint("The server writes only below its --file-root, and follows no link out of that.")
	case errors.Is(err, fs.ErrPermission):
		e.Code = sql.InsufficientPrivilege
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		e.Code = sql.DiskFull
	}
	return &connector.Outage{Err: e}
}

// OpenFolder returns a handle of a folder, which it creates if need be.
func (allFiles) OpenFolder(path string) (*os.Root, error) {
	if _, err := os.Stat(path); err != nil {
		if err := os.MkdirAll(path, 0o777); err != nil {
			return nil, err
		}
		if parent, err := os.Open(filepath.Dir(filepath.Clean(path))); err == nil {
			_ = parent.Sync() // not every file system can
			parent.Close()
		}
	}
	return os.OpenRoot(path)
}
