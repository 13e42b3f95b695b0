package storage

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
)

// restore is load for a folder that has a mirror. Its own journal is never written to, and of its
// checkpoint it keeps what the mirror can build on.
func (f *Folder) restore(o *pebble.Options) error {
	lack, err := f.keepUseful(o)
	if err != nil {
		return err
	}
	if err := f.openState(o); err != nil {
		return err
	}
	for _, tables := range lack.Checkpoints {
		if err := f.ingest(tables); err != nil {
			return err
		}
	}
	h, err := f.readHead(f.db, f.guard.dir)
	if err != nil {
		return err
	}
	if err := f.rewriteJournal(h.cut, lack.Frames); err != nil {
		return err
	}
	if f.journal, err = openJournal(f.fs, f.fs.PathJoin(f.dir, journalName), h.cut, &f.failure); err != nil {
		return err
	}
	f.journal.mirror = f.mirror
	if f.manifest, err = f.readManifest(h); err != nil {
		return err
	}
	left, err := f.readGarbage()
	if err != nil {
		return err
	}
	f.cut = h.cut
	f.start(o, left)
	return nil
}

// keepUseful empties a folder that is damaged or too far behind, and returns what it lacks.
func (f *Folder) keepUseful(o *pebble.Options) (Lack, error) {
	var h head
	if version, err := checkLayout(f.fs, f.dir); err == nil && version > 0 {
		h, _ = f.peekHead(f.guard.dir, o) // then it has none
	}
	lack := f.mirror.Since(h.cut)
	if h.cut == 0 || lack.Afresh {
		format := f.fs.PathJoin(f.dir, formatName)
		if err := f.fs.Remove(format); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return lack, withPath("remove", format, err)
		}
		if err := beginCreation(f.fs, f.dir); err != nil {
			return lack, err
		}
	}
	if err := markCurrent(f.fs, f.dir); err != nil {
		return lack, err
	}
	return lack, removeStaged(f.fs, f.guard.dir)
}

func (f *Folder) ingest(tables Tables) error {
	var paths []string
	for table, err := range tables {
		if err != nil {
			return err
		}
		paths = append(paths, f.fs.PathJoin(f.guard.dir, fmt.Sprint(stagedPrefix, len(paths), tableSuffix)))
		if err := writeFile(f.fs, paths[len(paths)-1], table); err != nil {
			return err
		}
	}
	if f.db.Metrics().Levels[0].Sublevels >= maxSmallSublevels {
		f.StartCompactions()
	}
	if err := f.awaitCompactions(false); err != nil {
		return err
	}
	return f.readError(f.db.Ingest(context.Background(), paths))
}

func (f *Folder) rewriteJournal(cut uint64, frames []Frame) error {
	dir := f.fs.PathJoin(f.dir, journalName)
	if err := f.fs.RemoveAll(dir); err != nil {
		return withPath("remove", dir, err)
	}
	if err := makeDir(f.fs, dir); err != nil {
		return err
	}
	var segment []byte
	for _, frame := range frames {
		at := len(segment)
		segment = append(append(segment, make([]byte, frameHeaderLen)...), frame.Payload...)
		h := frameHeader{frame.First, frame.Entries, uint64(len(frame.Payload)), crc32.Checksum(frame.Payload, castagnoli)}
		h.put(segment[at:], int64(at))
	}
	return writeFile(f.fs, segmentPath(f.fs, dir, cut+1), segment)
}
