package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// frameDivider stands between frames, each of which is its number of entries, in a byte, and its payload.
const frameDivider = "\xfe|"

// sealFrames returns a segment with the right numbers and checksums, whatever is in its frames.
func sealFrames(frames []byte) (segment []byte) {
	next := uint64(1)
	for frame := range bytes.SplitSeq(frames, []byte(frameDivider)) {
		if len(frame) == 0 {
			continue
		}
		header, payload := make([]byte, frameHeaderLen), frame[1:]
		h := frameHeader{next, uint64(int8(frame[0])), uint64(len(payload)), crc32.Checksum(payload, castagnoli)}
		h.put(header, int64(len(segment)))
		segment, next = slices.Concat(segment, header, payload), next+h.entries
	}
	return segment
}

// FuzzJournal opens a segment of any frames, with any damage. Either that is called corrupt, or its
// records come in order, and are still there once another has been added.
func FuzzJournal(f *testing.F) {
	const good = "\x02\x02a\x03bc" + frameDivider + "\x02\x01\x00" + frameDivider + "\x01\x04def" + frameDivider + "\x00"
	for _, at := range []uint16{0, 12, 20, 38, 50, 117, 130, 200} {
		f.Add([]byte(good), []byte("x"), at, uint8(at%3))
	}
	f.Add([]byte(good), []byte{}, uint16(0), uint8(0))
	f.Add([]byte(good), sealFrames([]byte(good)), uint16(200), uint8(4))
	f.Add([]byte("\x01\x02a\x02b"), []byte{}, uint16(0), uint8(0))          // more records than it says
	f.Add([]byte("\x03\x02a"), []byte{}, uint16(0), uint8(0))               // fewer
	f.Add([]byte("\x02\x02a\x02b\xfe|\xff"), []byte{}, uint16(0), uint8(0)) // so many that the numbers wrap
	f.Fuzz(func(t *testing.T, frames, damage []byte, at uint16, cut uint8) {
		segment, fsys := sealFrames(frames), vfs.NewMem()
		start := min(int(at), len(segment))
		segment = slices.Concat(segment[:start], damage, segment[min(start+len(damage), len(segment)):])
		check(t, fsys.MkdirAll("journal", 0o700))
		check(t, writeFile(fsys, segmentPath(fsys, "journal", 1), segment))

		want, err := replayAndAppend(t, fsys, uint64(cut))
		if errors.As(err, new(*CorruptionError)) {
			return
		}
		check(t, err)
		got, err := replayAndAppend(t, fsys, uint64(cut))
		if err != nil || !slices.Equal(got[:len(got)-1], want) {
			t.Fatalf("got %q, %v, want %q and one more", got, err, want)
		}
	})
}

// replayAndAppend returns the records of a journal, after it has added one.
func replayAndAppend(t *testing.T, fsys vfs.FS, cut uint64) (records []string, _ error) {
	j, err := openJournal(fsys, "journal", cut, new(latch))
	if err != nil {
		return nil, err
	}
	defer j.close()
	last := cut
	note := func(seq uint64, record []byte) error {
		if seq <= last || seq > j.Last() {
			t.Fatalf("record %d follows record %d, in a journal that ends at %d", seq, last, j.Last())
		}
		records, last = append(records, fmt.Sprintf("%d:%s", seq, record)), seq
		return nil
	}
	if err := j.Replay(note); err != nil {
		return nil, err
	}
	check(t, note(j.Append([]byte("new")), []byte("new")))
	return records, j.Sync(last)
}
