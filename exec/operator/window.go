package operator

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

type windower struct {
	Output
	node  *planner.Window
	grids []*panes // one for each worker
	// inputs lists the input's columns.
	inputs    []int
	boundType sql.Type
	// judgesLateness says that the rows' watermarks are those of the time column.
	judgesLateness bool
}

// NewWindow returns an operator that assigns rows to windows and drops late ones.
func NewWindow(out Output, n *planner.Window) Operator {
	columns := n.Shape().Columns
	o := &windower{Output: out, node: n, boundType: columns[len(columns)-1].Type}
	o.judgesLateness = n.Time != planner.Clock && columns[n.Time].Time.Kind == planner.EventTime
	for column := range len(columns) - 2 {
		o.inputs = append(o.inputs, column)
	}
	for range out.Stats.Workers {
		o.grids = append(o.grids, &panes{Grid: window.NewGrid(n.Spec)})
	}
	return o
}

func (o *windower) Push(w *Worker, b *vector.Batch) {
	o.Begin(w, b)
	b = b.Dense()
	var times []int64
	if o.node.Time == planner.Clock {
		times = vector.Filled(b.Len, w.Now)
	} else {
		b = withoutNulls(b, o.node.Time)
		times = b.Columns[o.node.Time].Ints()
	}
	if o.node.Kind == window.Session {
		o.pushSessions(w, b, times)
		return
	}
	if (b.Watermarks == nil || !o.judgesLateness) && o.pushPunctual(w, b, times) {
		return
	}
	first, last := o.covering(w, b, times)
	if o.node.Panes {
		o.emit(w, b, first, last, func(row int) bool { return first[row] <= last[row] })
	} else {
		o.expand(w, b, first, last)
	}
}

// pushPunctual is a shorter way for rows of which none is late, if each is passed on just once.
// It reports whether that was so.
func (o *windower) pushPunctual(w *Worker, b *vector.Batch, times []int64) bool {
	grid := o.grids[w.ID]
	bounds := func(p *pane) (start, end int64, once bool) {
		if o.node.Panes {
			return p.first, p.last, p.first <= p.last
		}
		return p.start, p.end, p.first == p.last && p.exists
	}
	if p := grid.holding(times); p != nil {
		start, end, once := bounds(p)
		if once {
			starts, ends := grid.repeat(b.Len, start, end)
			o.Emit(w, o.withBounds(b, starts, ends))
		}
		return once
	}
	var (
		starts, ends = make([]int64, len(times)), make([]int64, len(times))
		p            = new(pane)
		start, end   int64
		once         bool
	)
	for row, t := range times {
		if !p.holds(t) {
			p = grid.at(t)
			if start, end, once = bounds(p); !once {
				return false
			}
		}
		starts[row], ends[row] = start, end
	}
	o.Emit(w, o.withBounds(b, starts, ends))
	return true
}

// withoutNulls drops the rows that have no time, and so are in no window.
func withoutNulls(b *vector.Batch, column int) *vector.Batch {
	times := b.Columns[column]
	if times.Valid == nil {
		return b
	}
	return b.Select(slices.DeleteFunc(vector.Sequence(b.Len), func(row int32) bool { return times.IsNull(int(row)) })).Dense()
}

// covering returns the first and last window that each row is on time for.
func (o *windower) covering(w *Worker, b *vector.Batch, times []int64) (first, last []int64) {
	grid := o.grids[w.ID]
	first, last = make([]int64, b.Len), make([]int64, b.Len)
	p := new(pane)
	for row, t := range times {
		if !p.holds(t) {
			p = grid.at(t)
		}
		first[row], last[row] = p.first, p.last
	}
	if !o.judgesLateness {
		return first, last
	}
	for row, watermark := range b.Watermarks {
		if limit := window.Shift(watermark, -o.node.Lateness); times[row] < limit && first[row] <= last[row] {
			if first[row] = max(first[row], grid.FirstOpen(limit)); first[row] > last[row] {
				w.late(b, row, times[row])
			}
		}
	}
	return first, last
}

func (o *windower) pushSessions(w *Worker, b *vector.Batch, times []int64) {
	buckets := make([]int64, b.Len)
	for row, t := range times {
		buckets[row] = window.FloorDiv(t, o.node.Size)
	}
	o.emit(w, b, buckets, times, func(row int) bool {
		if o.judgesLateness && b.Watermarks != nil && times[row] < window.Shift(b.Watermarks[row], -o.node.Lateness) {
			w.late(b, row, times[row])
			return false
		}
		return true
	})
}

// emit adds two columns to b and passes on the rows to keep.
func (o *windower) emit(w *Worker, b *vector.Batch, start, end []int64, keep func(row int) bool) {
	kept := make([]int32, 0, b.Len)
	for row := range b.Len {
		if keep(row) {
			kept = append(kept, int32(row))
		}
	}
	o.Emit(w, o.withBounds(b, start, end).Select(kept))
}

func (o *windower) withBounds(b *vector.Batch, start, end []int64) *vector.Batch {
	out := b.Replace(append(slices.Clip(b.Columns), vector.Of(o.boundType, start, nil), vector.Of(o.boundType, end, nil)))
	if o.judgesLateness {
		out.Watermarks = nil // what one window has let through is late for no other
	}
	return out
}

// expand passes on a copy of each row for each of its windows.
func (o *windower) expand(w *Worker, b *vector.Batch, first, last []int64) {
	var (
		grid         = o.grids[w.ID]
		rows         = make([]int32, 0, b.Len)
		starts, ends = make([]int64, 0, b.Len), make([]int64, 0, b.Len)
		number       = window.Beginning
		start, end   int64
		exists       bool
	)
	for row := range b.Len {
		for k := first[row]; k <= last[row]; k++ {
			if k != number {
				number, exists = k, grid.Exists(k)
				start, end = grid.Bounds(k)
			}
			if !exists {
				continue
			}
			if len(rows) == w.VectorRows {
				o.Emit(w, o.withBounds(b.Take(rows), starts, ends))
				rows, starts, ends = rows[:0], make([]int64, 0, len(rows)), make([]int64, 0, len(rows))
			}
			rows, starts, ends = append(rows, int32(row)), append(starts, start), append(ends, end)
		}
	}
	if o.node.Kind != window.Tumble || len(rows) < b.Len {
		b = b.Take(rows)
	}
	o.Emit(w, o.withBounds(b, starts, ends))
}

func (o *windower) Finish(s *Step, p Progress) {
	watermark := s.Workers[0].Now
	if o.node.Time != planner.Clock {
		watermark = p.At(o.node.Time)
	}
	// The bounds' watermarks promise that their windows get no more rows at all.
	end, start := window.Shift(watermark, -o.node.Lateness), window.Beginning
	if o.node.Kind != window.Session {
		start = o.grids[0].StartWatermark(end)
	}
	if p = p.Pick(o.inputs); o.judgesLateness {
		p.Watermarks[o.node.Time] = start // a row is no earlier than its window
	}
	p.Watermarks = append(p.Watermarks, start, end)
	o.Next.Finish(s, p)
}
