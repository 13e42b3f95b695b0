package engine

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// backUp runs BACKUP TO.
func (st *statement) backUp(ctx context.Context, s *sql.Backup) error {
	if !st.pipeline.IsDurable() {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "there is no data folder to back up").At(s.Pos).
			WithHint("Start with --data.")
	}
	if s.Folder == "" || strings.HasPrefix(s.Folder, "~") || strings.Contains(s.Folder, "://") {
		return sql.Errorf(sql.InvalidParameterValue, "%q is not the path of a folder", s.Folder).At(s.Pos).
			WithHint("A backup goes to this machine, and ~ is not expanded.")
	}
	if st.config.FileRoot == nil {
		return st.pipeline.Backup(ctx, s.Folder)
	}
	return st.backUpBelowRoot(ctx, s)
}

func (st *statement) backUpBelowRoot(ctx context.Context, s *sql.Backup) error {
	folder, release, err := st.config.FileRoot.MakeFolder(s.Folder)
	if err != nil {
		failure := sql.Errorf(sql.IOError, "cannot back up to %s: %v", s.Folder, errors.Unwrap(err)).At(s.Pos)
		if errors.Is(err, fs.ErrPermission) {
			failure.Code, failure.Hint = sql.InsufficientPrivilege, "Name a new folder below the server's --file-root, and outside any data folder or backup."
		}
		return failure
	}
	defer release()
	path, unmount := st.config.mounts.Mount(folder)
	defer unmount()
	err = st.pipeline.Backup(ctx, path)
	if e, ok := errors.AsType[*sql.Error](err); ok && strings.Contains(e.Message, path) {
		return sql.Errorf(e.Code, "%s", strings.ReplaceAll(e.Message, path, s.Folder))
	}
	return err
}
