package storage

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A segment is a file of the journal, named for the number of its first entry. It is a
// series of frames, each with this header, little-endian:
//
//	magic (4) | first number (8) | entries (8) | payload length (8) |
//	CRC-32C of the payload (4) | CRC-32C of the above and the frame's offset (4)
//
// The offset keeps a frame that is quoted in a record from passing for a real one. An
// entry in the payload is a uvarint: 0 for a cut, or n+1 followed by a record of n bytes.
//
// A frame is written only once the one before it is synced. So only the last can be
// torn, and a header after a bad frame proves corruption.
const (
	frameMagic     = "\xf5sqj"
	frameHeaderLen = 36
	segmentSuffix  = ".journal"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type frameHeader struct {
	first, entries, length uint64
	checksum               uint32
}

func (h frameHeader) put(b []byte, offset int64) {
	le := binary.LittleEndian
	copy(b, frameMagic)
	le.PutUint64(b[4:], h.first)
	le.PutUint64(b[12:], h.entries)
	le.PutUint64(b[20:], h.length)
	le.PutUint32(b[28:], h.checksum)
	le.PutUint32(b[32:], headerChecksum(b, offset))
}

func parseFrameHeader(b []byte, offset int64) (_ frameHeader, ok bool) {
	le := binary.LittleEndian
	if len(b) < frameHeaderLen || string(b[:4]) != frameMagic || le.Uint32(b[32:]) != headerChecksum(b, offset) {
		return frameHeader{}, false
	}
	return frameHeader{le.Uint64(b[4:]), le.Uint64(b[12:]), le.Uint64(b[20:]), le.Uint32(b[28:])}, true
}

func headerChecksum(b []byte, offset int64) uint32 {
	return crc32.Update(crc32.Checksum(b[:32], castagnoli), castagnoli, binary.LittleEndian.AppendUint64(nil, uint64(offset)))
}

func segmentPath(fsys vfs.FS, dir string, first uint64) string {
	return fsys.PathJoin(dir, fmt.Sprintf("%020d%s", first, segmentSuffix))
}

func parseSegmentName(name string) (first uint64, ok bool) {
	digits, ok := strings.CutSuffix(name, segmentSuffix)
	first, err := strconv.ParseUint(digits, 10, 64)
	return first, ok && err == nil && len(digits) == 20
}

// segmentEnd says where the good frames of a segment end.
type segmentEnd struct {
	next      uint64 // the number after their last entry
	lastFrame int64  // the offset of the last of them
	offset    int64
	torn      bool // something follows
}

// readSegment checks a segment. If visit is not nil, it is given each good frame's
// header, and its payload to keep.
func readSegment(fsys vfs.FS, path string, first uint64, visit func(h frameHeader, payload []byte) error) (segmentEnd, error) {
	end := segmentEnd{next: first}
	f, err := fsys.Open(path, vfs.SequentialReadsOption)
	if err != nil {
		return end, withPath("open", path, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return end, withPath("stat", path, err)
	}
	size := info.Size()
	r := bufio.NewReaderSize(io.NewSectionReader(f, 0, size), int(min(size, 256<<10)))
	for end.offset < size {
		h, payload, err := readFrame(r, end.offset, size, visit != nil)
		if errors.Is(err, errBadFrame) {
			end.torn = true
			return end, checkTornTail(f, path, end.offset, size)
		} else if err != nil {
			return end, withPath("read", path, err)
		}
		if h.first != end.next {
			return end, corruptf(path, "record %d is at offset %d, where record %d belongs", h.first, end.offset, end.next)
		}
		if h.entries > h.length {
			return end, corruptf(path, "the frame at offset %d has %d entries in %d bytes", end.offset, h.entries, h.length)
		}
		if visit != nil {
			if err := visit(h, payload); err != nil {
				return end, err
			}
		}
		end.next += h.entries
		end.lastFrame = end.offset
		end.offset += frameHeaderLen + int64(h.length)
	}
	return end, nil
}

var errBadFrame = errors.New("bad frame")

// readFrame reads the frame at the given offset of a file of the given size.
func readFrame(r *bufio.Reader, offset, size int64, keep bool) (h frameHeader, payload []byte, _ error) {
	room := size - offset - frameHeaderLen
	if room < 0 {
		return h, nil, errBadFrame
	}
	var header [frameHeaderLen]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return h, nil, err
	}
	h, ok := parseFrameHeader(header[:], offset)
	if !ok || h.length > uint64(room) {
		return h, nil, errBadFrame
	}
	if keep {
		payload = make([]byte, 0, h.length)
	}
	var checksum uint32
	for left := h.length; left > 0; {
		chunk, err := r.Peek(int(min(left, uint64(r.Size()))))
		if err != nil {
			return h, nil, err
		}
		checksum = crc32.Update(checksum, castagnoli, chunk)
		if keep {
			payload = append(payload, chunk...)
		}
		left -= uint64(len(chunk))
		_, _ = r.Discard(len(chunk))
	}
	if checksum != h.checksum {
		return h, nil, errBadFrame
	}
	return h, payload, nil
}

// checkTornTail fails if any frame begins after the bad one.
func checkTornTail(f vfs.File, path string, bad, size int64) error {
	const stride = 256 << 10
	buf := make([]byte, min(size-bad, stride+frameHeaderLen))
	for start := bad + 1; start < size; start += stride {
		n, err := f.ReadAt(buf, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return withPath("read", path, err)
		}
		for i := 0; ; i++ {
			skip := bytes.Index(buf[i:n], []byte(frameMagic))
			if skip < 0 {
				break
			}
			i += skip
			if _, ok := parseFrameHeader(buf[i:n], start+int64(i)); ok {
				return corruptf(path, "the frame at offset %d is damaged, and is not the last", bad)
			}
		}
	}
	return nil
}
