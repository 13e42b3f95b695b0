package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/connector/format"
	pq "github.com/streamsql/streamsql/connector/format/parquet"
	"github.com/streamsql/streamsql/internal/sniff"
)

// headLine is how much of the first record's line goes into a file's identity.
const headLine = 1 << 10

// content is an open file whose start has been read.
type content struct {
	sighting
	raw *regularFile
	// These are for text. A compressed file, or any with whole_files, is finished: its last line needs no break.
	text     input
	finished bool
	decoder  *format.Decoder
	first    position
	// headEnd and headSum guard the reading of the first record, which no mark does.
	headEnd int64
	headSum uint32

	parquet *parquetFile
}

func (c *content) close() { c.raw.release() }

// isPlain reports whether it can be read on as it grows.
func (c *content) isPlain() bool { return c.decoder != nil && !c.wrapped }

// examine opens a file. It returns nil if that has no whole record yet.
func (f *followed) examine(ctx context.Context, path string, info fs.FileInfo) (*content, error) {
	if info.Size() == 0 {
		return nil, nil
	}
	c := &content{sighting: sighting{path: path, info: info, size: info.Size()}, raw: &regularFile{system: f.system, path: path, info: info}}
	start := make([]byte, headLine)
	n, _, err := c.raw.readAt(ctx, start, 0)
	if err == nil {
		c.name.file, err = fileID(c.raw.file)
	}
	what, _ := sniff.Recognize(start[:n])
	compressed := f.parquet == nil && (what == sniff.Gzip || what == sniff.Zstd)
	if err == nil && f.parquet != nil {
		err = f.examineParquet(c)
	} else if c.finished = compressed || f.wholeFiles; err == nil {
		err = f.examineText(ctx, c)
	}
	if isFlaw(err) {
		line, _, _ := bytes.Cut(start[:n], []byte{'\n'})
		c.flaw, c.unfinished = err, compressed || errors.Is(err, pq.ErrIncomplete)
		c.name.head, c.size, c.decoder, err = headOf(append([]byte("flawed"), line...)), 1, nil, nil
	}
	if err != nil || c.name.head == 0 {
		c.close()
		return nil, err
	}
	return c, nil
}

// headOf is never 0.
func headOf(start []byte) uint64 { return xxh3.Hash(start) | 1<<63 }

func (f *followed) examineParquet(c *content) (err error) {
	if c.parquet, err = openParquet(c.raw); err == nil {
		_, err = c.parquet.scan(f.projectAll(), 0)
	}
	if err == nil {
		c.name.head, c.size = 1<<63|uint64(c.info.Size())<<32|uint64(c.parquet.sum), c.parquet.footer.Rows()
	}
	return err
}

func (f *followed) examineText(ctx context.Context, c *content) (err error) {
	if c.text, err = f.textOf(ctx, c.raw); err != nil {
		return err
	}
	_, c.wrapped = c.text.(*unwrapped)
	w := window{input: c.text, buf: make([]byte, headSize(c.text)), start: position{line: 1}}
	for c.name.head == 0 && !w.last {
		if err := w.extend(ctx); err != nil {
			return err
		}
		if err := f.readHead(c, w.data(), w.last); err != nil {
			return inFile(c.raw, err)
		}
	}
	return nil
}

// readHead gives a content its decoder and its head, unless the text is too short for that. The
// head does not depend on how much of the text there is.
func (f *followed) readHead(c *content, text []byte, all bool) (err error) {
	whole := all && c.finished
	if all && !whole {
		if lines := bytes.LastIndexByte(text, '\n') + 1; f.isCSV() || !isWholeJSON(text[lines:]) {
			text = text[:lines]
		} else {
			whole = true
		}
	}
	// CSV would wait for many lines, to judge their numbers by.
	decoder, skip, err := f.beginText(c.path, text, whole || all && f.isCSV())
	if decoder == nil {
		return err
	}
	start := skip
	if !f.isCSV() {
		start = len(text) - len(bytes.TrimLeft(text[skip:], " \t\r\n"))
	}
	line, _, ended := bytes.Cut(text[start:min(len(text), start+headLine)], []byte{'\n'})
	if ended || len(line) == headLine || whole && len(line) > 0 {
		end := start + len(bytes.TrimRight(line, " \t\r"))
		c.decoder, c.first, c.name.head = decoder, position{line: 1}.after(text[:skip]), headOf(text[:end])
		c.headEnd, c.headSum = int64(end), guardOf(text[:end])
	}
	return nil
}

// isWholeJSON reports whether a last line needs no line break to show that it is finished.
func isWholeJSON(line []byte) bool {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	return (bytes.HasSuffix(line, []byte("}")) || bytes.HasSuffix(line, []byte("]"))) && json.Valid(line)
}

func guardOf(before []byte) uint32 {
	return crc32.Checksum(before[max(0, len(before)-guardSize):], castagnoli)
}

// before returns the bytes that guard an offset.
func (c *content) before(ctx context.Context, offset int64) (text []byte, _ error) {
	var buf [guardSize]byte
	err := readRange(ctx, c.text, buf[:], max(0, offset-guardSize), offset, func(data []byte) { text = append(text, data...) })
	return text, err
}

// has reports whether what precedes a mark is the same here.
func (c *content) has(ctx context.Context, m mark) (bool, error) {
	if c.decoder == nil {
		return true, nil // the identity says all that there is to say
	}
	if m.offset == 0 {
		m.offset, m.sum = c.headEnd, c.headSum
	}
	text, err := c.before(ctx, m.offset)
	return err == nil && guardOf(text) == m.sum, ignoreVanished(err)
}

// textEnd reads all of the text.
func (c *content) textEnd(ctx context.Context) (position, error) {
	buf := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	for at := (position{line: 1}); ; {
		forget(c.text, at.offset)
		n, last, err := c.text.readAt(ctx, buf[:], at.offset)
		if at = at.after(buf[:n]); err != nil || last {
			return at, err
		} else if err := ctx.Err(); err != nil {
			return at, err
		}
	}
}
