package file

import (
	"context"
	"time"
)

// sequel is a file that has what a tail has read, and the place in it at which to go on.
type sequel struct {
	file *sighting
	mark mark
	// behind says that it ends before the tail's place, so only its start could be compared.
	behind bool
}

// copiesAmong returns the files in which a tail could go on. Those that are behind count only if there
// are no others.
func (f *followed) copiesAmong(ctx context.Context, t *tail, files []*sighting) (copies []sequel, _ error) {
	var behind []sequel
	for _, file := range files {
		switch s, ok, err := f.sequelIn(ctx, t, file); {
		case err != nil:
			return nil, err
		case ok && s.behind:
			behind = append(behind, s)
		case ok:
			copies = append(copies, s)
		}
	}
	if copies == nil {
		return behind, nil
	}
	return copies, nil
}

func (f *followed) sequelIn(ctx context.Context, t *tail, file *sighting) (_ sequel, ok bool, _ error) {
	s := sequel{file: file, mark: t.mark}
	if file.name.head != t.name.head {
		return s, false, nil
	}
	c, err := f.examine(ctx, file.path, file.info)
	if c == nil {
		return s, false, ignoreVanished(err)
	}
	defer c.close()
	if c.name.head != t.name.head {
		return s, false, nil
	}
	if ok, err = c.has(ctx, t.mark); !ok && err == nil && f.mayBeBehind(t, file) {
		var before []byte
		if s.mark.position, err = c.textEnd(ctx); err == nil && s.mark.offset < t.offset {
			before, err = c.before(ctx, s.mark.offset)
			s.mark.sum, s.behind, ok = guardOf(before), true, err == nil
		}
	}
	if isFlaw(err) {
		return s, false, nil
	}
	return s, ok, ignoreVanished(err)
}

// mayBeBehind reports whether a file may be a copy whose original grew, and was read, before it was cut.
// Many files that are no copies start alike, with a banner or a "[". So the original has to be still
// in its place, and must have been written at about the same time.
func (f *followed) mayBeBehind(t *tail, file *sighting) bool {
	if file.name.file == t.name.file || file.path == t.path || time.Unix(0, t.modified).Sub(file.info.ModTime()) > abandonedAfter {
		return false
	}
	if info, err := f.system.Stat(t.path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	original, err := f.system.Open(t.path)
	if err != nil {
		return false
	}
	defer original.Close()
	id, err := fileID(original)
	return err == nil && id == t.name.file
}
