package result

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// Rows is a version with the checkpoint that it rests on, which is nil before the
// first.
type Rows struct {
	*Version
	Disk storage.Reader
}

// Cursor reads a version's rows, which have positive weights, a batch at a time.
type Cursor struct {
	rows    Rows
	columns []int
	// at is the number of a log's next row as a key, or the least sorted row that is
	// still to come.
	at []byte

	// until is the number of the first row of a log that is not wanted.
	until int64
	// ahead is the log's next batches, with the columns of read.
	ahead []*vector.Batch
	read  []int

	merger *merger
}

// Scan returns a cursor over the given columns. It starts at a Position of another
// cursor over the same rows or, with nil, at the first row.
func (r Rows) Scan(columns []int, from []byte) *Cursor {
	c := &Cursor{rows: r, columns: columns, read: columns, at: from, until: r.log.end}
	if r.sorted {
		c.at = slices.MaxFunc([][]byte{from, r.cutoffKey()}, bytes.Compare)
		c.merger = r.merged(c.at, nil)
		return c
	}
	if from == nil {
		c.at = wire.NumberKey(r.log.first)
	}
	if r.Retention.byColumn() {
		c.read = append(slices.Clip(columns), r.Retention.Column)
	}
	return c
}

// Position says where the next batch starts.
func (c *Cursor) Position() []byte { return c.at }

// Left returns how many rows are still to come, or 0 if they are sorted, and so not counted.
func (c *Cursor) Left() int64 {
	if c.merger != nil {
		return 0
	}
	return max(0, c.until-rowOf(c.at))
}

// Next returns a dense batch that is not empty, or nil after the last.
func (c *Cursor) Next() (*vector.Batch, error) {
	if c.merger == nil {
		return c.nextInLog()
	}
	r, err := c.merger.next()
	if r == nil {
		return nil, err
	}
	if c.rows.drafted && c.rows.conflictsIn(r, c.at) {
		return nil, ErrConflict
	}
	c.at = successor(r.last())
	return c.rows.decode(r).Pick(c.columns), nil
}

func rowOf(key []byte) int64 { return int64(binary.BigEndian.Uint64(key)) }

// successor returns the least key after one.
func successor(key []byte) []byte { return append(slices.Clip(key), 0) }

func (c *Cursor) nextInLog() (*vector.Batch, error) {
	for rowOf(c.at) < c.until {
		if len(c.ahead) == 0 {
			if err := c.readLog(rowOf(c.at)); err != nil {
				return nil, err
			}
		}
		b := c.ahead[0]
		if left := c.until - rowOf(c.at); left < int64(b.Len) {
			b = b.Slice(0, int(left))
		}
		c.ahead[0], c.ahead, c.at = nil, c.ahead[1:], wire.NumberKey(rowOf(c.at)+int64(b.Len))
		if n := len(c.columns); len(c.read) > n {
			picked := *b
			picked.Columns = b.Columns[:n:n]
			b = c.rows.horizon.unexpired(&picked, b.Columns[n])
		}
		if b.Len > 0 {
			return b, nil
		}
	}
	return nil, nil
}

// readLog fills ahead from a row on.
func (c *Cursor) readLog(row int64) error {
	l := c.rows.log
	if row >= l.base {
		for _, b := range l.since(row) {
			c.ahead = append(c.ahead, c.rows.widened(b, widthFor(c.read)).Pick(c.read))
			if row += int64(b.Len); row >= c.until {
				break
			}
		}
		return nil
	}
	err := c.rows.Disk.Scan(c.rows.logSpace(), wire.NumberKey(row+1), nil, func(key, block []byte) bool {
		b := c.readBlock(block)
		if b == nil || len(key) != 8 || rowOf(key) <= row {
			return false
		}
		if start := rowOf(key) - int64(b.Len); start <= row {
			// The block may go on beyond an older version's end.
			c.ahead = append(c.ahead, b.Slice(int(row-start), int(min(rowOf(key), l.end)-start)))
		}
		return false
	})
	if err == nil && len(c.ahead) == 0 {
		err = wire.ErrMalformed
	}
	return err
}

// readBlock returns the columns of read, or nil if the block is malformed.
func (c *Cursor) readBlock(block []byte) *vector.Batch {
	// It may be from before a column was added, or after one that this version lacks.
	types := make([]sql.Type, vector.StoredWidth(block))
	copy(types, c.rows.Types)
	d, needed := wire.NewDecoder(block), widthFor(c.read)
	var b *vector.Batch
	if len(types) < needed {
		b = vector.ReadStored(&d, types)
	} else {
		b = vector.ReadStoredColumns(&d, types, c.read)
	}
	if d.End() != nil || len(types) < c.rows.original() {
		return nil
	}
	if len(types) < needed {
		return c.rows.widened(b, needed).Pick(c.read)
	}
	return b
}
