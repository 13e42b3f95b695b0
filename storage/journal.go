package storage

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	cutTag = 0
	// maxSpareBytes is the largest buffer that is kept for the next frame.
	maxSpareBytes = 4 << 20
	// maxCopiedBytes is the largest part of a record that is copied. Callers hold locks meanwhile.
	maxCopiedBytes = 1 << 20
	// newSegmentName is a segment until it has been renamed into place.
	newSegmentName = "segment.tmp"
)

// Journal is the log of what has happened since the latest checkpoint. It is safe for
// concurrent use.
//
// Invariants:
//   - Entries up to synced are durable. The rest, up to last, are in pending or are
//     being written by the one goroutine that has set writing.
//   - There is always a segment, and each begins where the one before it ends. So loss
//     shows as a gap.
//   - A cut counts as synced only once the segment after it exists.
//   - mu is never held during I/O.
type Journal struct {
	fs          vfs.FS
	dir         string
	failure     *latch
	replayAfter uint64
	// mirror, if set, gets new entries in place of the segments.
	mirror Mirror

	last, synced atomic.Uint64
	size         atomic.Int64

	mu       sync.Mutex
	idle     sync.Cond // signalled when writing ends
	writing  bool
	closed   bool
	replayed bool
	pending  []frame // all but the last end in a cut
	spare    []byte
	segments []segment // ascending

	// These belong to the goroutine that is writing.
	file     vfs.File
	filePath string
	offset   int64
	unsealed bool // the file ends in entries that were written since Open
}

type segment struct {
	first uint64
	bytes int64
}

// frame is entries that are written together.
type frame struct {
	first, entries uint64
	// The pieces and then data have room for the header, and the payload.
	pieces    [][]byte
	data      []byte
	endsInCut bool
}

// Append adds one record, made of the parts, and returns its number. Numbers are
// consecutive from 1. It never waits for I/O, and the parts must not be changed afterwards.
func (j *Journal) Append(parts ...[]byte) (seq uint64) {
	n := 0
	for _, part := range parts {
		n += len(part)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure.err() == nil { // or else nothing would ever empty the buffer
		f := j.addEntry(uint64(n) + 1)
		for _, part := range parts {
			if len(part) > maxCopiedBytes {
				f.pieces, f.data = append(f.pieces, f.data, part), nil
			} else {
				f.data = append(f.data, part...)
			}
		}
	}
	j.size.Add(int64(n))
	return j.last.Add(1)
}

// Cut returns a number for Checkpoint.Cut, which covers every record so far. The number
// is its own, and Replay skips it. Later records go to a new segment. It does no I/O.
func (j *Journal) Cut() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure.err() == nil {
		j.addEntry(cutTag).endsInCut = true
	}
	j.size.Store(0)
	return j.last.Add(1)
}

// addEntry begins an entry, and returns its frame.
func (j *Journal) addEntry(tag uint64) *frame {
	if len(j.pending) == 0 || j.pending[len(j.pending)-1].endsInCut {
		data := slices.Grow(j.spare[:0], frameHeaderLen)[:frameHeaderLen]
		j.pending, j.spare = append(j.pending, frame{first: j.last.Load() + 1, data: data}), nil
	}
	f := &j.pending[len(j.pending)-1]
	f.data = binary.AppendUvarint(f.data, tag)
	f.entries++
	return f
}

// Last returns the latest number in use, whether it was recovered or given since.
func (j *Journal) Last() uint64 { return j.last.Load() }

// Synced returns the number of the last record that is durable.
func (j *Journal) Synced() uint64 { return j.synced.Load() }

// Size returns the bytes of the records appended or replayed since the last Cut.
func (j *Journal) Size() int64 { return j.size.Load() }

// DiskBytes returns the size of the journal's files.
func (j *Journal) DiskBytes() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	var n int64
	for _, s := range j.segments {
		n += s.bytes
	}
	return n
}

// Sync returns once the records up to seq are durable. Concurrent calls share a write.
// A failed write stops the folder, but records that were durable stay so.
func (j *Journal) Sync(seq uint64) error {
	if seq <= j.synced.Load() {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if last := j.last.Load(); seq > last {
		return fmt.Errorf("cannot sync record %d of a journal that ends at %d", seq, last)
	}
	for seq > j.synced.Load() {
		if j.writing {
			j.idle.Wait()
			continue
		}
		if err := j.failure.err(); err != nil {
			j.pending = nil
			return err
		}
		if j.closed {
			return ErrClosed
		}
		j.writeNext()
	}
	return nil
}

// writeNext makes the first pending frame durable, or trips the latch. It releases mu
// meanwhile.
func (j *Journal) writeNext() {
	f := j.pending[0]
	j.pending = slices.Delete(j.pending, 0, 1)
	j.writing = true
	j.mu.Unlock()

	err := j.persist(f)
	j.mu.Lock()
	if err != nil {
		_ = j.failure.trip(err)
	} else {
		j.synced.Store(f.first + f.entries - 1)
		j.segments[len(j.segments)-1].bytes = j.offset
	}
	if cap(f.data) <= maxSpareBytes {
		j.spare = f.data
	}
	j.writing = false
	j.idle.Broadcast()
}

func (j *Journal) persist(f frame) error {
	if j.mirror != nil {
		return j.mirror.Append(f.mirrored())
	}
	err := j.write(f)
	if err == nil {
		err = withPath("sync", j.filePath, j.file.SyncData())
	}
	if err == nil && f.endsInCut {
		err = j.beginSegment(f.first + f.entries)
	}
	return err
}

func (j *Journal) write(f frame) error {
	pieces, h := slices.Concat(f.pieces, [][]byte{f.data}), frameHeader{first: f.first, entries: f.entries}
	for i, piece := range pieces {
		if i == 0 {
			piece = piece[frameHeaderLen:]
		}
		h.length, h.checksum = h.length+uint64(len(piece)), crc32.Update(h.checksum, castagnoli, piece)
	}
	h.put(pieces[0], j.offset)
	j.unsealed = true
	for _, piece := range pieces {
		_, err := j.file.WriteAt(piece, j.offset)
		if j.offset += int64(len(piece)); err != nil {
			return withPath("write", j.filePath, err)
		}
	}
	return nil
}

// beginSegment switches to a new, durable segment. That replaces the last one if it
// has no entry, which must not leave a moment with neither.
func (j *Journal) beginSegment(first uint64) error {
	err := withPath("close", j.filePath, j.file.Close())
	if j.file = nil; err != nil {
		return err
	}
	path, temporary := j.path(first), j.fs.PathJoin(j.dir, newSegmentName)
	file, err := j.fs.Create(temporary, vfs.WriteCategoryUnspecified)
	if err != nil {
		return withPath("create", temporary, err)
	}
	if err := file.Close(); err != nil { // Windows cannot rename an open file
		return withPath("close", temporary, err)
	}
	if err := rename(j.fs, temporary, path); err != nil {
		return err
	}
	if file, err = j.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified); err != nil {
		return withPath("open", path, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if last := len(j.segments) - 1; j.segments[last].first == first {
		j.segments = j.segments[:last]
	} else {
		j.segments[last].bytes = max(j.segments[last].bytes, j.offset)
	}
	j.segments = append(j.segments, segment{first: first})
	j.file, j.filePath, j.offset, j.unsealed = file, path, 0, false
	return nil
}

// dropThrough removes the segments that a committed checkpoint has made useless. Open
// ignores any that stay or come back, and the commit after it tries again.
func (j *Journal) dropThrough(cut uint64) {
	j.mu.Lock()
	n := j.covered(cut)
	dropped := j.segments[:n]
	j.segments = j.segments[n:]
	j.mu.Unlock()
	for _, s := range dropped {
		_ = j.fs.Remove(j.path(s.first))
	}
}

func (j *Journal) close() error {
	j.mu.Lock()
	j.closed = true
	for j.writing {
		j.idle.Wait()
	}
	j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	if j.unsealed && j.failure.err() == nil {
		// With an empty frame after it, damage to the last frame cannot pass for a torn
		// write. Nothing is lost if this one is.
		_ = j.write(frame{first: j.synced.Load() + 1, data: make([]byte, frameHeaderLen)})
	}
	return withPath("close", j.filePath, j.file.Close())
}
