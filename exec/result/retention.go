package result

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// Retention says how long rows are kept. The zero Retention keeps them for ever.
type Retention struct {
	// For is in microseconds.
	For int64
	// Column holds the time of a row, or is Arrival. A row is gone once that column's
	// watermark and its greatest value are both more than For past the row's.
	Column int
}

// Arrival in place of a column stands for the clock when a row was added. It is for
// rows that are not Changing, and keeps them up to For/marksKept longer.
const Arrival = -1

func (r Retention) byColumn() bool { return r.For > 0 && r.Column != Arrival }

// marksKept is in about how many pieces a log expires.
const marksKept = 256

// horizon is what a version knows of the times of its rows.
type horizon struct {
	// cutoff hides the rows whose column is before it.
	cutoff int64
	// earliest and latest are the least and greatest time that any row has had, and marked
	// is the greatest when the last mark was set.
	earliest, latest, marked int64
	// marks shares its array with earlier versions, which see less of it.
	marks []Mark
}

// Mark says that no row of a log before End has a time after Latest.
type Mark struct{ End, Latest int64 }

func newHorizon() horizon {
	return horizon{cutoff: window.Beginning, earliest: window.End, latest: window.Beginning, marked: window.Beginning}
}

// with returns the horizon after changes that come at the end of a log.
func (h horizon) with(r Retention, changes []*vector.Batch, time, end int64) horizon {
	if r.For == 0 {
		return h
	}
	latest := max(h.latest, time)
	if r.byColumn() {
		least, greatest := timesOf(changes, r.Column)
		h.earliest, latest = min(h.earliest, least), max(h.latest, greatest)
		h.cutoff = max(h.cutoff, window.Shift(min(latest, time), -r.For))
	}
	if latest > window.Shift(h.marked, r.For/marksKept) {
		h.marks, h.marked = append(h.marks, Mark{End: end, Latest: h.latest}), latest
	}
	h.latest = latest
	return h
}

func timesOf(changes []*vector.Batch, column int) (least, greatest int64) {
	least, greatest = window.End, window.Beginning
	for _, b := range changes {
		times := b.Columns[column]
		for row, t := range times.Ints() {
			if !times.IsNull(row) {
				least, greatest = min(least, t), max(greatest, t)
			}
		}
	}
	return least, greatest
}

// HasExpired reports whether Retention has taken any row.
func (v *Version) HasExpired() bool {
	return v.horizon.earliest < v.horizon.cutoff || !v.Changing && v.log.first > 0
}

// Expire returns the version without the rows that Retention has let go by the time
// now, which is v itself if there are none. Nothing else frees them.
func (v *Version) Expire(now int64) *Version {
	if v.Retention.For == 0 {
		return v
	}
	h, first := v.horizon, v.log.first
	cutoff := h.cutoff
	if !v.Retention.byColumn() {
		cutoff = now - v.Retention.For
	}
	for ; len(h.marks) > 0 && h.marks[0].Latest < cutoff; h.marks = h.marks[1:] {
		first = max(first, h.marks[0].End)
	}
	if h.latest < cutoff {
		first = v.log.end
	}
	if len(h.marks) == len(v.horizon.marks) && first == v.log.first {
		return v
	}
	next := *v
	next.horizon, next.log, next.runs = h, v.log.from(first), slices.Clone(v.runs)
	for i, r := range next.runs {
		// Copying a run only once half of it has expired costs each row one copy.
		if from := r.search(v.cutoffKey()); 2*from > r.len() {
			next.runs[i] = merge(r.slice(from, r.len()), newRun(0, 0))
		}
	}
	return &next
}

// cutoffKey returns what the sorted rows that have not expired start at.
func (v *Version) cutoffKey() []byte {
	if v.horizon.cutoff == window.Beginning {
		return nil
	}
	return vector.AppendIntKey(nil, v.horizon.cutoff)
}

// Unexpired returns those rows of a dense batch that the version would not hide.
func (v *Version) Unexpired(b *vector.Batch) *vector.Batch {
	if !v.Retention.byColumn() {
		return b
	}
	return v.horizon.unexpired(b, b.Columns[v.Retention.Column])
}

// unexpired returns the rows of a log's batch that have not expired, by their times.
func (h horizon) unexpired(b *vector.Batch, times *vector.Vector) *vector.Batch {
	rows := slices.DeleteFunc(vector.Sequence(b.Len), func(row int32) bool { return times.Ints()[row] < h.cutoff })
	return b.Select(rows).Dense()
}

// RetainedFor returns the same rows with another length of Retention. Neither may be zero.
func (v *Version) RetainedFor(length int64) *Version {
	next, f := *v, *v.format
	f.Retention.For, next.format = length, &f
	return &next
}
