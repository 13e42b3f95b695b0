package file

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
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
// start of the file, up to end. "offset:line+uncounted:end:sum" is the same with uncounted.
// In a file that is not plain text all of these are about its text, and "@stored" follows.
type landmark struct {
	position
	// uncounted is how many bytes before offset have line breaks that line does not count yet.
	uncounted int64
	end       int64
	sum       uint32
	// stored is how many of the file's own bytes the chunks before have covered, if it is not plain text.
	stored int64
}

const (
	countedFormat   = "%d:%d:%d:%08x"
	uncountedFormat = "%d:%d+%d:%d:%08x"
	sampleSize      = 2 << 10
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
	err := readRange(ctx, in, buf[:], max(0, at.offset-sampleSize), end, func(data []byte) {
		l.sum = crc32.Update(l.sum, castagnoli, data)
	})
	return l, err
}

// readRange passes the bytes from offset up to end to f, in as many pieces as buf needs.
func readRange(ctx context.Context, in input, buf []byte, offset, end int64, f func([]byte)) error {
	for offset < end {
		n, _, err := in.readAt(ctx, buf[:min(end-offset, int64(len(buf)))], offset)
		if err != nil {
			return err
		}
		if n == 0 {
			return changed(in.name())
		}
		f(buf[:n])
		offset += int64(n)
	}
	return nil
}

// verify fails if the sample has changed. The zero landmark is in every input.
func (l landmark) verify(ctx context.Context, in input) error {
	found, err := newLandmark(ctx, in, l.position, l.end)
	if err == nil && found.sum != l.sum {
		return changed(in.name())
	}
	return err
}

// countRest returns the number of line breaks in the uncounted bytes.
func (l landmark) countRest(ctx context.Context, in input) (breaks int64, err error) {
	if l.uncounted == 0 {
		return 0, nil
	}
	buf := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	at := position{offset: l.offset - l.uncounted}
	err = readRange(ctx, in, buf[:], at.offset, l.offset, func(data []byte) { at = at.after(data) })
	return at.line, err
}

func (l landmark) encode() connector.Position {
	if l.uncounted > 0 {
		return connector.Position(fmt.Sprintf(uncountedFormat, l.offset, l.line, l.uncounted, l.end, l.sum))
	}
	text := fmt.Sprintf(countedFormat, l.offset, l.line, l.end, l.sum)
	if l.stored > 0 {
		text += fmt.Sprintf("@%d", l.stored)
	}
	return connector.Position(text)
}

func parseLandmark(text connector.Position) (l landmark, err error) {
	if _, err = fmt.Sscanf(string(text), countedFormat, &l.offset, &l.line, &l.end, &l.sum); err != nil {
		_, err = fmt.Sscanf(string(text), uncountedFormat, &l.offset, &l.line, &l.uncounted, &l.end, &l.sum)
	}
	if _, stored, ok := strings.Cut(string(text), "@"); ok && err == nil {
		l.stored, err = strconv.ParseInt(stored, 10, 64)
	}
	if err != nil || l.stored < 0 || l.uncounted < 0 || l.stored > 0 && l.uncounted > 0 || l.offset < l.uncounted || l.line < 1 || l.end < l.offset {
		return l, sql.Errorf(sql.InvalidParameterValue, "invalid position in a file: %q", text)
	}
	return l, nil
}
