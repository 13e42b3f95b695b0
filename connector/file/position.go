package file

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// position is a place in an input: a byte offset, and the line there, from 1.
type position struct{ offset, line int64 }

// after returns the position at the end of data, which starts at p.
func (p position) after(data []byte) position {
	return position{p.offset + int64(len(data)), p.line + int64(bytes.Count(data, []byte{'\n'}))}
}

// landmark is the start of a chunk, with a checksum of the bytes around it. Content
// identifies a file, not its inode or its times, so it may grow, or be restored from
// a copy. The sample reaches into the chunk because the engine skips records there,
// and because nothing precedes a file's first chunk.
//
// As a connector.Position it is a stored format: "offset:line:end:sum". The sum, in
// hexadecimal, is the CRC-32C of the bytes from sampleSize before offset, or from the
// start of the file, up to end.
type landmark struct {
	position
	end int64
	sum uint32
}

const (
	landmarkFormat = "%d:%d:%d:%08x"
	sampleSize     = 2 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	samples    = sync.Pool{New: func() any { return new([2 * sampleSize]byte) }}
)

// newLandmark reads the sample around a position, up to end.
func newLandmark(ctx context.Context, in input, at position, end int64) (landmark, error) {
	buf := samples.Get().(*[2 * sampleSize]byte)
	defer samples.Put(buf)
	l := landmark{position: at, end: end}
	for offset := max(0, at.offset-sampleSize); offset < end; {
		n, _, err := in.readAt(ctx, buf[:min(end-offset, 2*sampleSize)], offset)
		if err != nil {
			return l, err
		}
		if n == 0 {
			return l, changed(in.name())
		}
		l.sum, offset = crc32.Update(l.sum, castagnoli, buf[:n]), offset+int64(n)
	}
	return l, nil
}

// verify fails if the sample has changed. The zero landmark is in every input.
func (l landmark) verify(ctx context.Context, in input) error {
	found, err := newLandmark(ctx, in, l.position, l.end)
	if err == nil && found != l {
		return changed(in.name())
	}
	return err
}

func (l landmark) encode() connector.Position {
	return connector.Position(fmt.Sprintf(landmarkFormat, l.offset, l.line, l.end, l.sum))
}

func parseLandmark(text connector.Position) (l landmark, err error) {
	_, err = fmt.Sscanf(string(text), landmarkFormat, &l.offset, &l.line, &l.end, &l.sum)
	if err != nil || l.offset < 0 || l.line < 1 || l.end < l.offset {
		return l, sql.Errorf(sql.InvalidParameterValue, "invalid position in a file: %q", text)
	}
	return l, nil
}
