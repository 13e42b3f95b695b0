package source

import (
	"iter"
	"slices"
	"sort"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// portion is consecutive records of one partition, bad ones included.
type portion struct {
	// rows has the columns that the feed reads, which columns lists.
	rows    *vector.Batch
	columns []int
	faults  []fault
}

// Len returns the number of records.
func (p portion) Len() int { return p.rows.Len }

// cut returns the first n records and the rest.
func (p portion) cut(n int) (head, tail portion) {
	at := sort.Search(len(p.faults), func(i int) bool { return p.faults[i].row >= n })
	head = portion{p.rows.Slice(0, n), p.columns, p.faults[:at]}
	tail = portion{p.rows.Slice(n, p.Len()), p.columns, p.faults[at:]}
	for i := range tail.faults {
		tail.faults[i].row -= n
	}
	return head, tail
}

// read is Delivery.Read for one portion.
func (p portion) read(columns []int, strict bool) (*vector.Batch, error) {
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.Index(p.columns, column)
	}
	b := p.rows.Pick(places)
	if !strict && len(p.faults) > 0 {
		return b.Select(p.fit(columns)), nil
	}
	for _, f := range p.faults {
		if f.spoils(columns) {
			reject := p.reject(f)
			return b.Slice(0, f.row), sql.AsError(reject.Err, sql.BadCopyFileFormat).Prefixed("%s: ", reject.Place)
		}
	}
	return b, nil
}

func (f fault) spoils(columns []int) bool {
	return f.column == connector.WholeRecord || slices.Contains(columns, f.column)
}

// fit returns the rows that have no fault in the given columns.
func (p portion) fit(columns []int) []int32 {
	rows := vector.Sequence(p.Len())
	for _, f := range p.faults {
		if f.spoils(columns) {
			rows[f.row] = -1
		}
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })
}

// faultsByRow yields the faults of each record that has any. One that is spoilt as
// a whole has just the first cause.
func (p portion) faultsByRow() iter.Seq[[]fault] {
	return func(yield func([]fault) bool) {
		for rest := p.faults; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].row == rest[0].row {
				n++
			}
			faults := rest[:n]
			if i := slices.IndexFunc(faults, func(f fault) bool { return f.spoils(nil) }); i >= 0 {
				faults = faults[i : i+1]
			}
			if rest = rest[n:]; !yield(faults) {
				return
			}
		}
	}
}

func (p portion) reject(f fault) operator.Reject {
	reject := operator.Reject{Kind: operator.Undecodable, Err: f.err}
	if p.rows.Origin.Records != nil {
		reject.Place, reject.Record = p.rows.Origin.Record(f.row)
	}
	return reject
}

// eventTimes returns the times of the records that have a good one, and their rows
// unless that is all of them.
func (p portion) eventTimes(column int) (times []int64, rows []int32) {
	times = p.rows.Columns[slices.Index(p.columns, column)].Ints()
	if len(p.faults) == 0 {
		return times, nil
	}
	rows = p.fit(nil)
	return vector.Gather(times, rows), rows
}

// observe moves a partition's watermark past the portion, and notes in it what the
// watermark was before each row.
func (p *portion) observe(tracker *window.Tracker, partition, column int) {
	times, rows := p.eventTimes(column)
	before := tracker.Observe(partition, times)
	if before == nil {
		return
	}
	marked := *p.rows
	if marked.Watermarks = before; rows != nil {
		marked.Watermarks = vector.Filled(p.Len(), window.Beginning)
		for i, row := range rows {
			marked.Watermarks[row] = before[i]
		}
	}
	p.rows = &marked
}
