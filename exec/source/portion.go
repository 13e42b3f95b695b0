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
	partition string
	// first is how many of the partition's records precede it.
	first int64
	// rows has some of the source's columns, which columns lists.
	rows    *vector.Batch
	columns []int
	// faults is in the order of rows.
	faults []fault
	// unchanged, in the same order, has the values that a transactional source was not sent.
	unchanged []fault
	// stamps is as in connector.Records.
	stamps []int64
	// summary is that of the event times, unless it is nil.
	summary *window.Summary
	locator
	// reported says that its faults were reported before a restart.
	reported bool
}

// locator finds the places of a chunk's records, if it is a log's.
type locator struct {
	after func(n int) (connector.Position, int64)
	// base is how many of the partition's records precede the chunk.
	base int64
}

// placeAt returns where the partition goes on once it has given some number of records.
// That is unknown within a transaction.
func (l locator) placeAt(records int64) (at place, known bool) {
	if l.after == nil {
		return place{}, false
	}
	err := sql.Guard(func() error {
		at.start, at.read = l.after(int(records - l.base))
		return nil
	})
	at.records = records
	return at, err == nil && at.start != ""
}

// Len returns the number of records.
func (p portion) Len() int { return p.rows.Len }

func (p portion) end() int64 { return p.first + int64(p.Len()) }

func (p portion) column(column int) *vector.Vector {
	return p.rows.Columns[slices.Index(p.columns, column)]
}

// slice returns the partition's records [from, to), which p must hold.
func (p portion) slice(from, to int64) portion {
	if from == p.first && to == p.end() {
		return p
	}
	low, high := int(from-p.first), int(to-p.first)
	p.faults, p.unchanged = sliceFaults(p.faults, low, high), sliceFaults(p.unchanged, low, high)
	if p.first, p.rows, p.summary = from, p.rows.Slice(low, high), nil; p.stamps != nil {
		p.stamps = p.stamps[low:high]
	}
	return p
}

func sliceFaults(faults []fault, low, high int) []fault {
	before := func(row int) int {
		return sort.Search(len(faults), func(i int) bool { return faults[i].row >= row })
	}
	return appendShifted(nil, faults[before(low):before(high)], -low)
}

// joinPortions returns one or more adjacent portions as one.
func joinPortions(parts []portion) portion {
	whole := parts[0]
	if len(parts) == 1 {
		return whole
	}
	whole.faults, whole.unchanged, whole.stamps, whole.summary = nil, nil, nil, nil
	batches := make([]*vector.Batch, len(parts))
	for i, p := range parts {
		batches[i], whole.faults = p.rows, appendShifted(whole.faults, p.faults, int(p.first-whole.first))
		whole.unchanged = appendShifted(whole.unchanged, p.unchanged, int(p.first-whole.first))
		if whole.stamps = append(whole.stamps, p.stamps...); p.stamps == nil {
			whole.stamps = append(whole.stamps, make([]int64, p.Len())...)
		}
	}
	whole.rows = vector.ConcatBatches(batches)
	whole.rows.Origin.Records = func(row int) (string, []byte) {
		record := parts[0].first + int64(row)
		p := parts[sort.Search(len(parts), func(i int) bool { return parts[i].end() > record })]
		if p.rows.Origin.Records == nil {
			return "", nil
		}
		return p.rows.Origin.Record(int(record - p.first))
	}
	return whole
}

func appendShifted(to, faults []fault, rows int) []fault {
	for _, f := range faults {
		to = append(to, fault{f.row + rows, f.column, f.err})
	}
	return to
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
			return b.Slice(0, f.row), p.failure(f)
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

func (p portion) failure(f fault) error {
	reject := p.reject(f)
	return Quote(reject, sql.BadCopyFileFormat)
}

// Quote returns the error with which to stop at a reject, with a code for a reason that has none.
func Quote(reject operator.Reject, code sql.Code) *sql.Error {
	return sql.AsError(reject.Err, code).Prefixed("%s: ", reject.Place).WithCause(&Quotation{reject.Place, reject.Err})
}

// Quotation is the cause of an error that may quote the record at a place.
type Quotation struct {
	Place string
	err   error
}

func (q *Quotation) Error() string { return q.err.Error() }

func (q *Quotation) Unwrap() error { return q.err }

// eventTimes returns the times of the records that have a good one, and their rows
// unless that is all of them.
func (p portion) eventTimes(column int) (times []int64, rows []int32) {
	times = p.column(column).Ints()
	if len(p.faults) == 0 {
		return times, nil
	}
	rows = p.fit(nil)
	return vector.Gather(times, rows), rows
}

// observe moves a partition's watermark past the portion, and notes in it what the
// watermark was before each row.
func (p *portion) observe(tracker *window.Tracker, partition, column int) {
	if p.summary != nil && tracker.ObserveSummary(partition, *p.summary) {
		return
	}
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
