package pattern

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// waitingRows is the rows that the watermark has not passed. Each is an entry, under the
// key that sorts it, with a timer.
type waitingRows struct {
	*plan
	table  *state.Table
	rows   *state.Lists[byte]
	counts *state.Column[int64]
	timers *state.Timers
	// times repeats those of the timers, which lose them when they are due.
	times *state.Column[int64]
}

func newWaitingRows(p *plan, table *state.Table) *waitingRows {
	s := table.Slots()
	return &waitingRows{
		plan: p, table: table,
		rows: state.NewLists[byte](s), counts: state.NewColumn[int64](s), timers: state.NewTimers(s), times: state.NewColumn[int64](s),
	}
}

// release returns all rows up to a horizon, which is the target unless those are too many.
// The other new ones wait.
func (q *waitingRows) release(parcels []parcel, target int64) (ready []parcel, horizon int64) {
	due, horizon := q.timers.Due(target), target
	if len(due) > 0 && q.timers.IsDue(target) {
		// Rows of one time have to be sorted together.
		for horizon = q.times.Values[due[len(due)-1]]; q.timers.IsDue(horizon); {
			due = append(due, q.timers.Due(horizon)...)
		}
	}
	ready = append(ready, q.take(due))
	for _, p := range parcels {
		passed, early := make([]int32, 0, len(p.picked)), []int32(nil)
		for _, row := range p.picked {
			if p.times[row] <= horizon {
				passed = append(passed, row)
			} else {
				early = append(early, row)
			}
		}
		q.put(p.arrival, early)
		ready = append(ready, parcel{p.arrival, passed})
	}
	return ready, horizon
}

func (q *waitingRows) put(a *arrival, rows []int32) {
	if len(rows) == 0 {
		return
	}
	slots, _ := q.table.Open(state.HashKeys(a.keys.Take(rows)), vector.Sequence(len(rows)))
	for i, slot := range slots {
		if q.counts.Values[slot]++; q.counts.Values[slot] == 1 {
			q.rows.Set(slot, a.rows.At(int(rows[i])))
			q.times.Values[slot] = a.times[rows[i]]
			q.timers.Set(slot, a.times[rows[i]])
		}
	}
}

func (q *waitingRows) take(slots []int32) parcel {
	a := &arrival{keys: q.table.Keys(slots), rows: vector.MakeBytes(len(slots), 0), times: vector.Gather(q.times.Values, slots)}
	partitions, picked := vector.MakeBytes(len(slots), 0), make([]int32, 0, len(slots))
	for i, slot := range slots {
		partitions.Append(q.partitionOf(a.keys.At(i)))
		a.rows.Append(q.rows.Get(slot))
		for range q.counts.Values[slot] {
			picked = append(picked, int32(i))
		}
	}
	a.partitions = state.HashKeys(partitions)
	q.table.Delete(slots)
	return parcel{a, picked}
}
