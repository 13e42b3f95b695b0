package staging

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/wire"
)

// The log is a stored format. It is cut into segments, each named by the place of its first byte.
// A record is the length and the CRC-32C of its body, in four little-endian bytes each, and then
// that body: a partition and a step as wire fields, and the data. A commit has no partition.
const (
	segmentPrefix = ".log-"
	headerSize    = 8
)

// segmentSize is a variable for the sake of tests.
var segmentSize int64 = 32 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type record struct {
	partition string
	step      uint64
	data      []byte
}

func (r record) isCommit() bool { return r.partition == "" }

// parseRecord reads a record with its header, and reports whether it is intact.
func parseRecord(b []byte) (record, bool) {
	d := wire.NewDecoder(b[headerSize:])
	r := record{partition: string(d.Bytes()), step: uint64(d.Int()), data: d.Rest()}
	return r, d.Err() == nil && binary.LittleEndian.Uint32(b[4:]) == crc32.Checksum(b[headerSize:], castagnoli)
}

// extent is a record's place in the log.
type extent struct{ at, size int64 }

func (e extent) end() int64 { return e.at + e.size }

func segmentName(start int64) string { return fmt.Sprintf("%s%016x", segmentPrefix, start) }

// segmentsOf returns the starts of the segments, ascending.
func segmentsOf(hidden *os.Root) (starts []int64, _ error) {
	names, err := namesWith(hidden, segmentPrefix)
	for _, name := range names {
		if start, err := strconv.ParseInt(strings.TrimPrefix(name, segmentPrefix), 16, 64); err == nil {
			starts = append(starts, start)
		}
	}
	return starts, err
}

// logWriter appends to the log, in segments of its own.
type logWriter struct {
	folder  *os.Root
	durable bool
	file    *os.File // nil until a record needs it
	buffer  *bufio.Writer
	// start is that of the segment, and end the place of the next record.
	start, end int64
	head       []byte
}

func (l *logWriter) append(r record) (extent, error) {
	if l.file == nil || l.end-l.start >= segmentSize {
		if err := l.startSegment(); err != nil {
			return extent{}, err
		}
	}
	l.head = wire.AppendInt(wire.AppendBytes(append(l.head[:0], make([]byte, headerSize)...), r.partition), r.step)
	e := extent{l.end, int64(len(l.head) + len(r.data))}
	binary.LittleEndian.PutUint32(l.head, uint32(e.size-headerSize))
	binary.LittleEndian.PutUint32(l.head[4:], crc32.Update(crc32.Checksum(l.head[headerSize:], castagnoli), castagnoli, r.data))
	l.end = e.end()
	_, _ = l.buffer.Write(l.head) // the next one repeats its error
	_, err := l.buffer.Write(r.data)
	return e, err
}

func (l *logWriter) startSegment() (err error) {
	if l.file != nil {
		if err := l.sync(); err != nil {
			return err
		}
		l.close()
	}
	if l.file, err = l.folder.OpenFile(segmentName(l.end), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	if l.start, l.buffer = l.end, bufio.NewWriterSize(l.file, 64<<10); !l.durable {
		return nil
	}
	return syncFolder(l.folder, ".")
}

func (l *logWriter) commit(step uint64) error {
	if _, err := l.append(record{step: step}); err != nil {
		return err
	}
	return l.sync()
}

func (l *logWriter) sync() error {
	if err := l.buffer.Flush(); err != nil || !l.durable {
		return err
	}
	return l.file.Sync()
}

// close may lose what has not been committed.
func (l *logWriter) close() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

// scanLog calls f with each record from floor on, up to one that a crash has torn. It returns a
// place beyond all that the segments hold.
func scanLog(hidden *os.Root, floor int64, f func(record, extent)) (end int64, _ error) {
	starts, err := segmentsOf(hidden)
	end = floor
	for i := 0; i < len(starts) && err == nil; i++ {
		var size int64
		size, err = scanSegment(hidden, starts[i], floor, i == len(starts)-1, f)
		end = max(end, starts[i]+size)
	}
	return end, err
}

func scanSegment(hidden *os.Root, start, floor int64, last bool, f func(record, extent)) (size int64, _ error) {
	file, err := hidden.Open(segmentName(start))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	at, end := max(start, floor), start+info.Size()
	in := bufio.NewReaderSize(io.NewSectionReader(file, at-start, max(0, end-at)), 64<<10)
	var b []byte
	torn, laterCommits := false, 0
	for end-at >= headerSize {
		header, err := in.Peek(headerSize)
		if err != nil {
			return 0, err
		}
		e := extent{at, headerSize + int64(binary.LittleEndian.Uint32(header))}
		if e.end() > end {
			break
		}
		b = slices.Grow(b[:0], int(e.size))[:e.size]
		if _, err := io.ReadFull(in, b); err != nil {
			return 0, err
		}
		switch r, intact := parseRecord(b); {
		case !intact:
			torn = true
		case !torn:
			f(r, e)
		case r.isCommit():
			laterCommits++
		}
		at = e.end()
	}
	// A crash tears only what was not synced: the last transaction of the last segment.
	if laterCommits > 1 || !last && (torn || at < end) {
		return 0, damaged(hidden, segmentName(start))
	}
	return info.Size(), nil
}

// trimLog removes the segments that end before floor, or all of them.
func trimLog(hidden *os.Root, floor int64, all bool) error {
	starts, err := segmentsOf(hidden)
	for i := 0; i < len(starts) && err == nil; i++ {
		if all || i+1 < len(starts) && starts[i+1] <= floor {
			err = hidden.Remove(segmentName(starts[i]))
		}
	}
	return err
}

// logReader reads committed records, with one descriptor.
type logReader struct {
	folder *os.Root
	starts []int64
	file   *os.File
	start  int64
	buffer []byte
}

func openLog(hidden *os.Root) (*logReader, error) {
	starts, err := segmentsOf(hidden)
	return &logReader{folder: hidden, starts: starts}, err
}

// read returns a record that is valid until the next call.
func (l *logReader) read(e extent) (_ record, err error) {
	after, _ := slices.BinarySearch(l.starts, e.at+1)
	if after == 0 {
		return record{}, damaged(l.folder, segmentPrefix+"*")
	}
	if start := l.starts[after-1]; l.file == nil || start != l.start {
		l.close()
		if l.file, err = l.folder.Open(segmentName(start)); err != nil {
			return record{}, err
		}
		l.start = start
	}
	l.buffer = slices.Grow(l.buffer[:0], int(e.size))[:e.size]
	_, err = l.file.ReadAt(l.buffer, e.at-l.start)
	r, intact := parseRecord(l.buffer)
	if errors.Is(err, io.EOF) || err == nil && !intact {
		return r, damaged(l.folder, segmentName(l.start))
	}
	return r, err
}

func (l *logReader) close() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}
