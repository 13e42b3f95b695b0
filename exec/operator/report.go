package operator

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// Reject is a record or a row that a query left out.
type Reject struct {
	Kind RejectKind
	// Place is where the record is in its source, if that is known.
	Place  string
	Record []byte
	Err    error
}

// RejectKind is why a row was left out.
type RejectKind string

// The kinds of reject.
const (
	Undecodable      RejectKind = "decode"
	FailedExpression RejectKind = "expression"
	Late             RejectKind = "late"
	Refused          RejectKind = "sink"
)

// Report is what was left out during a step. Rejects is a sample of what the
// counts count.
type Report struct {
	Rejects      []Reject
	Failed, Late int64
	// Complete asks for a Reject for every row that fails.
	Complete bool
}

// How many rows of each kind a Report describes.
const (
	MaxFailuresKept = 10_000
	maxLateKept     = 8
)

// Add adds another report to r.
func (r *Report) Add(o Report) {
	r.Rejects = append(r.Rejects, o.Rejects...)
	r.Failed += o.Failed
	r.Late += o.Late
}

// Failures returns Failed by kinds. Those beyond the sample are of the kind of its last.
func (r *Report) Failures() (counts monitor.Rejects) {
	byKind := map[RejectKind]*int64{Undecodable: &counts.Decode, FailedExpression: &counts.Expression, Refused: &counts.Sink}
	last := &counts.Expression
	for _, one := range r.Rejects {
		if one.Kind != Late {
			last = byKind[one.Kind]
			*last++
		}
	}
	*last += r.Failed - counts.Total()
	return counts
}

// Fail reports the rows of b that failed, numbered among those that count, and
// returns the others.
func (r *Report) Fail(b *vector.Batch, failures []function.Failure) []int32 {
	failed := make([]bool, b.Rows())
	for _, f := range failures {
		// The retraction of a row fails as its insertion did, and is no news.
		row := physicalRow(b, int(f.Row))
		if weight := b.Weight(row); weight > 0 && !failed[f.Row] {
			if r.Complete || r.Failed < MaxFailuresKept {
				r.describe(FailedExpression, b, row, f.Err)
			}
			r.Failed += weight
		}
		failed[f.Row] = true
	}
	kept := make([]int32, 0, len(failed))
	for row := range failed {
		if !failed[row] {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

// late counts a row that came too far behind its watermark.
func (r *Report) late(b *vector.Batch, row int, time int64) {
	if r.Late < maxLateKept {
		r.describe(Late, b, row, fmt.Errorf("event time %s is too far behind the watermark, %s",
			value.AppendTimestamp(nil, time), value.AppendTimestamp(nil, min(b.Watermarks[row], value.MaxTimestamp))))
	}
	r.Late += max(0, b.Weight(row))
}

// DropLate returns a dense batch without its rows whose time in a column is below their
// own watermark, and counts those. What is left is late for no later operator.
func (r *Report) DropLate(b *vector.Batch, column int) *vector.Batch {
	if b = b.Dense(); b.Watermarks == nil {
		return b
	}
	times, kept := b.Columns[column], make([]int32, 0, b.Len)
	for row, t := range times.Ints() {
		if t < b.Watermarks[row] && !times.IsNull(row) {
			r.late(b, row, t)
		} else {
			kept = append(kept, int32(row))
		}
	}
	onTime := *b.Select(kept).Dense()
	onTime.Watermarks = nil
	return &onTime
}

func physicalRow(b *vector.Batch, row int) int {
	if b.Selected != nil {
		return int(b.Selected[row])
	}
	return row
}

func (r *Report) describe(kind RejectKind, b *vector.Batch, row int, err error) {
	reject := Reject{Kind: kind, Err: err}
	if b.Origin.Records != nil {
		reject.Place, reject.Record = b.Origin.Record(row)
	} else {
		reject.Record = FormatRow(b.Columns, row)
	}
	r.Rejects = append(r.Rejects, reject)
}

// FormatRow writes a row for a message: (1, a, null).
func FormatRow(columns []*vector.Vector, row int) []byte {
	text, utc := []byte{'('}, value.NewZone(nil)
	for i, column := range columns {
		if i > 0 {
			text = append(text, ", "...)
		}
		if column.IsNull(row) {
			text = append(text, "null"...)
		} else {
			text = column.AppendText(text, row, utc)
		}
	}
	return append(text, ')')
}
