// Package result holds the contents of streams, tables and views as immutable
// versions. A reader keeps the version that it started with, for as long as it
// likes, and never holds up a writer.
//
// It is a stage of the engine, not a supported API.
package result

import (
	"iter"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// Layout is what all versions of a relation have in common.
type Layout struct {
	Types []sql.Type
	// Added has an entry for each of the last columns that came after the relation was made.
	Added []Fill
	// Changing says that rows may be retracted.
	Changing bool
	// Key has columns in which no two rows of any version agree, or is empty. Only rows
	// that are Changing are kept by their key.
	Key []int
	// First has a column to sort rows by before any other, unless Retention has one. It is
	// empty, or part of the Key if there is one.
	First     []int
	Retention Retention
	// Space is the first of the Parts spaces in which checkpoints keep the rows.
	Space storage.Space
}

// Parts is how many spaces a relation takes.
const Parts = 2

// Version is a relation's rows at one moment: those that the latest checkpoint
// stored, and in memory the changes since.
//
// Rows that have only ever been added, and that nobody looks up, are a log in the
// order of their arrival. Any others are sorted runs of weighted rows, in which a
// retraction cancels its row when their runs are merged.
type Version struct {
	*format
	// generation tells the version from those before it that had other rows.
	generation uint64
	horizon    horizon

	sorted bool
	log    log
	// runs go from the oldest to the newest. The first cut of them are on their way into a
	// checkpoint, and are not merged with the others.
	runs []*run
	cut  int
	// compaction, if not nil, is merging some of the others.
	compaction *compaction
	// hasStoredRows says that there may be sorted rows on disk.
	hasStoredRows bool
	// checkpoint counts those that have stored any.
	checkpoint uint64
	// drafted says that a Draft lies over the rows.
	drafted bool
}

// format is a Layout with the encoding that follows from it.
type format struct {
	Layout
	*codec
	// keyTypes are those of the columns, as encoded, that tell any two rows apart. It is
	// empty if the relation has no key.
	keyTypes []sql.Type
	zones    *zones
	warmth   *warmth
}

func newFormat(l Layout) *format {
	if !l.Changing {
		l.Key = nil
	}
	first := l.First
	if l.Retention.byColumn() {
		first = []int{l.Retention.Column} // the rows that have expired are then the first
	}
	first = slices.Concat(first, slices.DeleteFunc(slices.Clone(l.Key), func(c int) bool { return slices.Contains(first, c) }))
	f := &format{Layout: l, codec: newCodec(l.Types, first), zones: new(zones), warmth: new(warmth)}
	if f.added = l.Added; len(l.Key) > 0 {
		f.keyTypes = f.types[:len(first)]
	}
	return f
}

func (f *format) logSpace() storage.Space { return f.Space }

func (f *format) rowSpace() storage.Space {
	return storage.Space{Object: f.Space.Object, Part: f.Space.Part + 1}
}

// Empty returns a version with no rows.
func Empty(l Layout) *Version {
	f := newFormat(l)
	return &Version{format: f, sorted: len(f.Key) > 0 || f.Changing && len(f.First) > 0, horizon: newHorizon()}
}

// EmptyChanges returns a version that adds up changes, and so may have negative weights. Its
// cursors' positions hold for all later versions.
func EmptyChanges(types []sql.Type, space storage.Space) *Version {
	v := Empty(Layout{Types: types, Changing: true, Space: space})
	v.sorted = true
	return v
}

// With returns the version that follows v by some changes. Only one may follow it.
// The time is what Retention goes by: the clock, or its column's watermark.
func (v *Version) With(changes []*vector.Batch, time int64) *Version {
	return v.with(changes, time, (*Version).addSorted)
}

// WithSoon is With for a caller that has a deadline. Its time goes by the changes alone,
// because large runs are merged in the background.
func (v *Version) WithSoon(changes []*vector.Batch, time int64) *Version {
	return v.with(changes, time, (*Version).addUnmerged)
}

func (v *Version) with(changes []*vector.Batch, time int64, addSorted func(*Version, []*vector.Batch)) *Version {
	isEmpty := vector.CountRows(changes) == 0
	if isEmpty && !v.Retention.byColumn() {
		return v
	}
	next := *v
	next.horizon = v.horizon.with(v.Retention, changes, time, v.log.end)
	if !isEmpty || next.horizon.cutoff != v.horizon.cutoff {
		next.generation++
	}
	switch {
	case isEmpty:
	case v.sorted || slices.ContainsFunc(changes, (*vector.Batch).Retracts) || v.Changing && v.log.bytes > maxUnsortedBytes:
		addSorted(&next, changes)
	default:
		for _, b := range changes {
			next.log = next.log.with(b)
		}
	}
	return &next
}

// maxUnsortedBytes bounds the log of rows that are Changing, which takes three times its
// size to sort.
const maxUnsortedBytes = 16 << 20

// addSorted adds changes as a run, together with the log if there still is one. The
// log of rows that are Changing is all in memory.
func (v *Version) addSorted(changes []*vector.Batch) {
	newest := v.sort(slices.Concat(v.log.segments(), changes))
	v.log, v.sorted, v.runs = v.log.from(v.log.end), true, withRun(v.runs, newest, v.cut, math.MaxInt)
}

// withRun returns runs with one more, merged with those before it that are not far larger. It
// leaves the first few alone, and makes no run of more than most rows.
func withRun(runs []*run, newest *run, kept, most int) []*run {
	n := len(runs)
	for ; n > kept && runs[n-1].len() <= min(2*newest.len(), most-newest.len()); n-- {
		newest = merge(runs[n-1], newest)
	}
	return append(slices.Clip(runs[:n]), newest)
}

// Memory returns about how many bytes the version keeps in memory: those that a
// checkpoint frees, and the others.
func (v *Version) Memory() (spillable, resident int64) {
	if v.Changing && !v.sorted && v.log.bytes <= maxChangingLog {
		return 0, int64(v.log.bytes)
	}
	return int64(v.log.bytes + sizeOfRuns(v.runs) + v.compaction.size()), v.zones.bytes.Load() + v.warmth.size()
}

// Parts returns what the version has in memory and the size of each, in parts that other
// versions may share. They are only good for comparing.
func (v *Version) Parts() iter.Seq2[any, int] {
	return func(yield func(any, int) bool) {
		for _, b := range v.log.segments() {
			if !yield(b, b.Size()) {
				return
			}
		}
		for _, r := range v.runs {
			if !yield(r, r.size()) {
				return
			}
		}
		if c := v.compaction; c != nil {
			yield(c, c.size())
		}
	}
}

// IsBlank reports whether the version plainly has no rows. It is false for some whose rows have
// all been retracted.
func (v *Version) IsBlank() bool {
	return v.log.first == v.log.end && len(v.runs) == 0 && !v.hasStoredRows
}

// Numbers returns that of the first row that retention has left, and of the next to be added. Only
// rows that are not Changing have any.
func (v *Version) Numbers() (first, end int64) { return v.log.first, v.log.end }
