package operator

import (
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/window"
)

// Progress is how far an operator's input has come.
type Progress struct {
	Ended bool
	// Watermarks is nil or has a time for each column: no row that a window has to
	// wait for is still to come before it.
	Watermarks []int64
}

// At returns a column's watermark.
func (p Progress) At(column int) int64 {
	switch {
	case p.Ended:
		return window.End
	case column < 0 || column >= len(p.Watermarks):
		return window.Beginning
	}
	return p.Watermarks[column]
}

// Pick returns the progress of the given columns. A negative one is new, and has
// no watermark.
func (p Progress) Pick(columns []int) Progress {
	picked := Progress{Ended: p.Ended, Watermarks: make([]int64, len(columns))}
	for i, column := range columns {
		picked.Watermarks[i] = p.At(column)
	}
	return picked
}

// Slower returns how far both of two inputs with the same columns have come.
func (p Progress) Slower(o Progress) Progress {
	both := Progress{Ended: p.Ended && o.Ended}
	for column := range max(len(p.Watermarks), len(o.Watermarks)) {
		both.Watermarks = append(both.Watermarks, min(p.At(column), o.At(column)))
	}
	return both
}

// Equal reports whether two say the same of the same columns.
func (p Progress) Equal(o Progress) bool {
	return p.Ended == o.Ended && slices.Equal(p.Watermarks, o.Watermarks)
}

// Append adds the progress to a stored record.
func (p Progress) Append(record []byte) []byte {
	record = wire.AppendInt(wire.AppendBool(record, p.Ended), len(p.Watermarks))
	for _, watermark := range p.Watermarks {
		record = wire.AppendInt(record, watermark-window.Beginning) // which wraps, and makes the usual one short
	}
	return record
}

// ReadProgress undoes Append.
func ReadProgress(d *wire.Decoder) Progress {
	p := Progress{Ended: d.Bool()}
	for range d.Count() {
		p.Watermarks = append(p.Watermarks, d.Int()+window.Beginning)
	}
	return p
}
