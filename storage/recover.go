package storage

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// openJournal checks that the journal in dir carries on from a checkpoint's cut, makes
// what it holds durable, and readies it for appending.
func openJournal(fsys vfs.FS, dir string, cut uint64, failure *latch) (*Journal, error) {
	j := &Journal{fs: fsys, dir: dir, failure: failure, replayAfter: cut}
	j.idle.L = &j.mu
	if err := j.listSegments(); err != nil {
		return nil, err
	}
	end, err := j.check(cut)
	if err != nil {
		return nil, err
	}
	j.last.Store(end.next - 1)
	j.synced.Store(end.next - 1)
	if err := j.resume(end); err != nil {
		if j.file != nil {
			j.file.Close()
		}
		return nil, err
	}
	return j, nil
}

func (j *Journal) path(first uint64) string { return segmentPath(j.fs, j.dir, first) }

func (j *Journal) listSegments() error {
	names, err := j.fs.List(j.dir)
	if err != nil {
		return withPath("list", j.dir, err)
	}
	slices.Sort(names)
	for _, name := range names {
		if first, ok := parseSegmentName(name); ok {
			info, err := j.fs.Stat(j.path(first))
			if err != nil {
				return withPath("stat", j.path(first), err)
			}
			j.segments = append(j.segments, segment{first, info.Size()})
		}
	}
	if len(j.segments) == 0 {
		return corruptf(j.dir, "it has no segment")
	}
	return nil
}

// covered returns how many segments hold nothing after cut. The last is never one.
func (j *Journal) covered(cut uint64) int {
	n := 0
	for n+1 < len(j.segments) && j.segments[n+1].first <= cut+1 {
		n++
	}
	return n
}

// check reads the segments that follow cut, and returns the end of the last.
func (j *Journal) check(cut uint64) (end segmentEnd, err error) {
	live := j.segments[j.covered(cut):]
	if first := live[0].first; first > cut+1 {
		return end, corruptf(j.fs.PathDir(j.dir),
			"the checkpoint ends at record %d, but the journal begins with %s: either a segment is lost, or %s is damaged",
			cut, j.path(first), suspect(j.fs, j.fs.PathJoin(j.fs.PathDir(j.dir), stateName), ""))
	}
	for i, s := range live {
		if end, err = readSegment(j.fs, j.path(s.first), s.first, nil); err != nil {
			return end, err
		}
		if i+1 < len(live) && live[i+1].first != end.next {
			return end, corruptf(j.path(s.first), "it ends before record %d, but the next segment begins with record %d",
				end.next, live[i+1].first)
		}
	}
	if end.next <= cut {
		return end, corruptf(j.path(live[len(live)-1].first), "it ends before record %d, which the checkpoint holds", cut)
	}
	return end, nil
}

// resume opens the last segment for appending.
func (j *Journal) resume(end segmentEnd) (err error) {
	first := j.segments[len(j.segments)-1].first
	j.filePath, j.offset = j.path(first), end.offset
	if j.file, err = j.fs.OpenReadWrite(j.filePath, vfs.WriteCategoryUnspecified); err != nil {
		return withPath("open", j.filePath, err)
	}
	// The last frame may be only in the page cache, and after a failed sync be marked
	// clean there. Only writing it again makes a sync mean something.
	buf := make([]byte, min(end.offset-end.lastFrame, 1<<20))
	for at := end.lastFrame; at < end.offset; at += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), end.offset-at)]
		if n, err := j.file.ReadAt(buf, at); n < len(buf) {
			return withPath("read", j.filePath, err)
		}
		if _, err := j.file.WriteAt(buf, at); err != nil {
			return withPath("write", j.filePath, err)
		}
	}
	if err := j.file.Sync(); err != nil {
		return withPath("sync", j.filePath, err)
	}
	if end.torn {
		return j.beginSegment(end.next) // vfs cannot truncate
	}
	return syncDir(j.fs, j.dir)
}

// Replay visits the records after the checkpoint's Cut, in order, until visit fails.
// visit may keep the bytes. Replay is called once, before any Append or Cut.
func (j *Journal) Replay(visit func(seq uint64, record []byte) error) error {
	j.mu.Lock()
	live := slices.Clone(j.segments[j.covered(j.replayAfter):])
	again := j.replayed
	j.replayed = true
	j.mu.Unlock()
	if again {
		return errors.New("the journal has been replayed already")
	}
	synced := j.synced.Load()
	for i, s := range live {
		path := j.path(s.first)
		end, err := readSegment(j.fs, path, s.first, func(h frameHeader, payload []byte) error {
			return j.replayFrame(path, h, payload, visit)
		})
		if err != nil {
			return err
		}
		if i+1 < len(live) && end.next != live[i+1].first || i+1 == len(live) && end.next <= synced {
			return corruptf(path, "record %d has become unreadable", end.next)
		}
	}
	return nil
}

func (j *Journal) replayFrame(path string, h frameHeader, payload []byte, visit func(uint64, []byte) error) error {
	for seq := h.first; seq < h.first+h.entries; seq++ {
		tag, n := binary.Uvarint(payload)
		if n <= 0 || tag > uint64(len(payload)-n)+1 {
			return corruptf(path, "record %d is malformed", seq)
		}
		if payload = payload[n:]; tag == cutTag {
			continue
		}
		record := payload[: tag-1 : tag-1]
		if payload = payload[len(record):]; seq <= j.replayAfter {
			continue
		}
		j.size.Add(int64(len(record)))
		if err := visit(seq, record); err != nil {
			return err
		}
	}
	if len(payload) > 0 {
		return corruptf(path, "the frame that begins with record %d has more than its %d entries", h.first, h.entries)
	}
	return nil
}
