package source

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// copier says which of a log's records go into receipts whole.
//
// A replay of those needs no broker, and no retention can spoil it. But it takes the disk's
// time, so a fast reading has only checksums, unless it could not be repeated.
type copier struct {
	always atomic.Bool
	// allowance is how many bytes could be copied at the time counted.
	allowance float64
	counted   time.Time
}

const copiedPerSecond, copiedAtOnce = 2 << 20, 16 << 20

func (c *copier) admits(bytes int, rereads bool) bool {
	now := time.Now()
	c.allowance, c.counted = min(copiedAtOnce, c.allowance+copiedPerSecond*now.Sub(c.counted).Seconds()), now
	if rereads || float64(bytes) > c.allowance {
		return c.always.Load()
	}
	c.allowance -= float64(bytes)
	return true
}

// encodeCopy returns completed records in a stored format, of wire fields:
//
//	the number of columns, and each one's number in the source
//	the batch, without watermarks
//	the number of faults, and each one's row and column
func encodeCopy(p portion) []byte {
	b := wire.AppendInt(nil, len(p.columns))
	for _, column := range p.columns {
		b = wire.AppendInt(b, column)
	}
	b = wire.AppendInt(vector.NewBatch(p.rows.Columns, p.Len()).AppendStored(b), len(p.faults))
	for _, f := range p.faults {
		b = wire.AppendInt(wire.AppendInt(b, f.row), f.column)
	}
	return b
}

// errRejectedBefore stands for the cause of a fault in a copy, which was reported before that
// was made.
var errRejectedBefore = errors.New("the record was rejected before the restart")

// decodeCopy returns an item's records. A column that the copy lacks is read by nothing that
// was there when it was made.
func (f *Feed) decodeCopy(it item, partition string) (portion, error) {
	d := wire.NewDecoder(it.copied)
	columns := make([]int, d.Count())
	types := make([]sql.Type, len(columns))
	for i := range columns {
		if columns[i] = int(d.Int()); columns[i] < 0 || columns[i] >= len(f.source.Columns) {
			return portion{}, wire.ErrMalformed
		}
		types[i] = f.source.Columns[columns[i]].Type
	}
	stored, rows := vector.ReadStored(&d, types), int(it.to-it.from)
	p := portion{partition: partition, first: it.from, rows: vector.NewBatch(nil, rows), columns: f.Columns, reported: true}
	least := 0
	for range d.Count() {
		bad := fault{int(d.Int()), int(d.Int()), errRejectedBefore}
		if bad.row < least || bad.row >= rows {
			return portion{}, wire.ErrMalformed
		}
		p.faults, least = append(p.faults, bad), bad.row
	}
	if d.End() != nil || stored.Len != rows || f.source.EventTime >= 0 && !slices.Contains(columns, f.source.EventTime) {
		return portion{}, wire.ErrMalformed
	}
	for _, column := range f.Columns {
		if i := slices.Index(columns, column); i >= 0 {
			p.rows.Columns = append(p.rows.Columns, stored.Columns[i])
		} else {
			p.rows.Columns = append(p.rows.Columns, vector.Nulls(f.source.Columns[column].Type, rows))
		}
	}
	place := fmt.Sprintf("partition %s, before offset %d", f.aliases.current(partition), it.after.read)
	p.rows.Origin.Records = func(int) (string, []byte) { return place, nil }
	return p, nil
}

// skipCopied has each partition of a log start after the first records that the receipts hold
// themselves. It names every partition that has been met, since only the log can end one.
func (f *Feed) skipCopied(r *connector.Reading) {
	if !f.isLog {
		return
	}
	for _, p := range f.partitions {
		r.From[f.aliases.current(p.Name)] = p.from.start
	}
	needed := map[int]bool{}
	for _, it := range f.wanted {
		if needed[it.partition] = needed[it.partition] || it.needsInput(); !needed[it.partition] && it.after.start != "" {
			p := &f.partitions[it.partition]
			name := f.aliases.current(p.Name)
			if *p, r.From[name] = newPartition(p.Partition, it.after), it.after.start; it.last {
				r.Ended = append(r.Ended, name)
			}
		}
	}
}

// ReplayOutage is Outage while that keeps Retake waiting.
func (f *Feed) ReplayOutage() error {
	f.mu.Lock()
	starved := f.isStarved()
	if f.mu.Unlock(); !starved {
		return nil
	}
	return f.Outage()
}
