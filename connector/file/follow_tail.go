package file

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// errRewritten is that of a file that starts as it did, and differs where the reading stands.
var errRewritten = errors.New("the file has been rewritten")

// tail is the reading of one followed file.
type tail struct {
	index int
	name  partitionName
	// mark is where the next chunk starts.
	mark
	// file is where the content was last found, or nil.
	file    *sighting
	content *content // nil until it is read, and when others need the descriptor
	scan    *parquetScan

	// queued says that it waits for its turn to be read, and waits that its file is cut short.
	queued, waits bool
	// closing says that it ends with what its file has now, and ended that it has.
	closing, ended bool
	departure
}

func (t *tail) detach() {
	if t.content != nil {
		t.content.close()
	}
	t.content, t.scan = nil, nil
}

// isCheapToDetach is false where it would be hard to come back to the same place.
func (t *tail) isCheapToDetach() bool {
	switch {
	case !t.departed.IsZero():
		return false
	case t.scan != nil:
		return t.scan.IsBetweenGroups()
	}
	return !t.content.wrapped || t.offset <= 4*chunkSize
}

// attach opens the file, and checks that it has what was read so far.
func (t *tail) attach(ctx context.Context, f *followed) error {
	c, err := f.examine(ctx, t.file.path, t.file.info)
	if err != nil {
		return err
	}
	if t.content = c; c == nil || c.name.identity != t.file.name.identity {
		return changed(t.file.path)
	}
	if same, err := c.has(ctx, t.mark); err != nil || same {
		return err
	}
	return errRewritten
}

// read returns the next chunk, which is CaughtUp at the end of the file as it was last seen.
func (t *tail) read(ctx context.Context, f *followed, p *projection) (next connector.Chunk, err error) {
	if t.waits = false; t.content == nil {
		err = t.attach(ctx, f)
	}
	switch {
	case err != nil:
	case t.content.flaw != nil:
		return t.giveUp(p, t.content.flaw), nil
	case t.content.parquet != nil:
		return t.readRows(p)
	default:
		next, err = t.readText(ctx, f, p)
	}
	switch {
	case !isFlaw(err) || !t.file.wrapped:
		return next, err
	case isAbandoned(t.file.info):
		return t.giveUp(p, sql.AsError(err, sql.DataException).Prefixed("the rest of the file cannot be read: ")), nil
	}
	t.waits, t.stamp = true, stampOf(t.file.info)
	return t.notice(p, nil), nil
}

// giveUp returns a bad record in place of all that the file has left.
func (t *tail) giveUp(p *projection, cause error) connector.Chunk {
	if t.stamp, t.progress = stampOf(t.file.info), drained; t.file.flaw != nil && t.seen > 0 {
		cause = nil // it has been told, and has only grown since
	}
	return t.notice(p, cause)
}

// notice returns a chunk that tells where the tail stands. With a cause it has one bad record.
func (t *tail) notice(p *projection, cause error) connector.Chunk {
	start, rows := t.mark, 0
	if cause != nil {
		start.progress, rows, t.seen = unread, 1, t.seen+1
	}
	end := t.mark
	return connector.Chunk{
		Partition: t.index, Start: start.encode(), Size: int64(rows), CaughtUp: t.progress != unread || t.waits,
		After: func(n int) (connector.Position, int64) {
			if n < rows {
				return start.encode(), start.seen
			}
			return end.encode(), end.seen
		},
		Decode: func() (connector.Records, error) { return p.badRecords(end.path, end.line, rows, cause) },
	}
}

// badRecords returns some that have one cause, from a line on.
func (p *projection) badRecords(path string, line int64, n int, cause error) (connector.Records, error) {
	var rows format.Rows
	for _, column := range p.stored {
		t, err := vector.TypeOf(p.source.schema.Field(column))
		if err != nil {
			return connector.Records{}, err
		}
		rows.Columns = append(rows.Columns, vector.Nulls(t, n).Arrow())
	}
	for row := range n {
		rows.Faults = append(rows.Faults, connector.Fault{Row: row, Column: connector.WholeRecord, Err: cause})
	}
	records, err := p.records(path, rows, n, func(row int) int64 { return line + int64(row) })
	records.Locate = func(row int) (string, []byte) { return path + ":" + strconv.FormatInt(line+int64(row), 10), nil }
	return records, err
}

func (t *tail) readRows(p *projection) (_ connector.Chunk, err error) {
	if t.scan == nil {
		if t.scan, err = t.content.parquet.scan(p, t.offset); err != nil {
			return connector.Chunk{}, err
		}
	}
	decode, err := t.scan.next()
	if err != nil {
		return connector.Chunk{}, err
	}
	start, row := t.mark, t.scan.Row()
	if t.position, t.seen, t.stamp, t.progress = (position{row, row + 1}), row, stampOf(t.content.info), unread; t.scan.isAtEnd() {
		t.progress = drained
	}
	end, rows := t.mark, int(row-start.offset)
	return connector.Chunk{
		Partition: t.index, Start: start.encode(), Size: int64(rows), CaughtUp: end.progress == drained,
		After: func(n int) (connector.Position, int64) {
			m := end
			if row := start.offset + int64(n); n < rows {
				m.position, m.seen, m.progress = position{row, row + 1}, row, unread
			}
			return m.encode(), m.seen
		},
		Decode: func() (connector.Records, error) {
			records, err := decode()
			if err != nil && !isOfSystem(err) { // one damaged file must not stop the others for good
				return p.badRecords(end.path, start.line, rows, err)
			}
			return records, err
		},
	}, nil
}

func (t *tail) readText(ctx context.Context, f *followed, p *projection) (connector.Chunk, error) {
	c, buf := t.content, buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	w := window{input: c.text, start: t.position, buf: buf[:f.chunkSize]}
	if w.start.offset < c.first.offset {
		w.start = c.first
	}
	forget(c.text, t.offset)
	cut := 0
	for cut == 0 && !w.last {
		if err := w.extend(ctx); err != nil {
			return connector.Chunk{}, err
		}
		cut = c.decoder.Cut(w.data())
	}
	if w.last && (t.closing || c.finished || c.decoder.IsLineByLine() && isWholeJSON(w.data()[cut:])) {
		cut = w.n
	}
	// Only now is it sure that the file was not cut and written anew before it was read.
	before, err := c.before(ctx, w.start.offset)
	if err != nil {
		return connector.Chunk{}, err
	}
	if same, err := c.has(ctx, t.mark); err != nil {
		return connector.Chunk{}, err
	} else if !same {
		return connector.Chunk{}, changed(t.path)
	}
	// The file may be gone by the time that a record has to be shown, so the chunk keeps its text.
	text, start := append(before, w.data()[:cut]...), t.mark //nolint:gocritic // before keeps its length
	data := text[len(before):]
	t.position, t.sum, t.progress = w.start.after(data), guardOf(text), unread
	t.stamp, t.grows = stampOf(c.raw.info), t.grows || !c.finished && c.raw.size() > t.bytes
	if t.seen = max(t.seen+int64(min(cut, 1)), t.offset); w.last {
		t.seen, t.progress = max(t.seen, w.start.offset+int64(w.n)), drained
		if len(bytes.Trim(w.data()[cut:], " \t\r\n,]")) > 0 {
			t.progress = begun
		}
	}
	end := t.mark
	records := &chunk{
		projection: p, input: &regularFile{path: t.path}, decoder: c.decoder, keepsText: true,
		stretch: &stretch{offset: w.start.offset, size: cut, data: data, line: w.start.line},
	}
	return connector.Chunk{
		Partition: t.index, Start: start.encode(), Size: int64(cut), Bytes: int64(cut), CaughtUp: w.last, Decode: records.decode,
		After: func(n int) (connector.Position, int64) {
			m := end
			if n < len(records.starts) {
				at := int(records.starts[n])
				m.position, m.sum, m.progress = position{w.start.offset + int64(at), records.lineOf(n)}, guardOf(text[:len(before)+at]), unread
				m.seen = max(start.seen, m.offset)
			}
			return m.encode(), m.seen
		},
	}, nil
}

// poll reports whether the open file has changed, and lets the next read see that.
func (t *tail) poll() bool {
	if t.content == nil || !t.content.isPlain() {
		return false
	}
	info, err := t.content.raw.file.Stat()
	if err != nil || stampOf(info) == t.stamp {
		return false
	}
	file := *t.file
	file.info, file.size = info, info.Size()
	t.file, t.content.raw.info, t.changed = &file, info, time.Now()
	return true
}
