package pattern

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// share is one worker's partitions. It puts their rows in order for its search.
type share struct {
	*plan
	waiting    *waitingRows
	partitions *partitions
	search     *search

	parcels []parcel
	// paused says that more was due than one step may bring into memory.
	paused bool
}

// parcel is some of the rows of an arrival.
type parcel struct {
	*arrival
	picked []int32
}

func newShare(o *Operator, waiting, partitions *state.Table) *share {
	sh := &share{plan: o.plan, waiting: newWaitingRows(o.plan, waiting), partitions: newPartitions(partitions)}
	sh.search = newSearch(o.plan, sh.partitions, o.Output)
	return sh
}

func (sh *share) receive(a *arrival, rows []int32) {
	if len(rows) > 0 {
		sh.parcels = append(sh.parcels, parcel{a, rows})
	}
}

// work estimates how many rows the share has to look at.
func (sh *share) work(watermark int64) (rows int) {
	for _, p := range sh.parcels {
		rows += len(p.picked)
	}
	if watermark == window.End {
		rows += sh.waiting.table.Len() + sh.partitions.table.Len()
	}
	return rows
}

// advance matches the rows up to a time, or as far toward it as one step should go.
func (sh *share) advance(w *operator.Worker, target int64) {
	// Each worker had a consecutive part of the input.
	slices.SortStableFunc(sh.parcels, func(a, b parcel) int { return a.sender - b.sender })
	ready, horizon := sh.parcels, target
	if sh.Time != planner.Clock {
		ready, horizon = sh.waiting.release(sh.parcels, target)
	}
	sh.parcels = nil
	expired := sh.partitions.expiry.Due(horizon)
	sh.match(w, sh.group(ready, expired), horizon)
	sh.paused = horizon < target || sh.partitions.expiry.IsDue(horizon)
}

// rowRef is a row of one of a step's parcels.
type rowRef struct{ parcel, row int32 }

// groups is the rows that are ready, in order, for each partition that needs looking at.
type groups struct {
	parcels []parcel
	slots   []int32
	// The rows of slots[i] are from ends[i-1] to ends[i].
	ends []int32
	rows []rowRef
}

func (sh *share) group(ready []parcel, expired []int32) *groups {
	g := &groups{parcels: ready}
	var numbers []int32
	for _, p := range ready {
		slots, _ := sh.partitions.table.Open(p.partitions, p.picked)
		numbers = append(numbers, slots...)
	}
	g.slots = sh.partitions.number(numbers, expired)
	g.ends, g.rows = make([]int32, len(g.slots)), make([]rowRef, len(numbers))
	for _, number := range numbers {
		g.ends[number]++
	}
	var total int32
	for i, size := range g.ends {
		g.ends[i], total = total, total+size
	}
	for i, p := range ready {
		for _, row := range p.picked {
			end := &g.ends[numbers[0]]
			g.rows[*end], *end, numbers = rowRef{int32(i), row}, *end+1, numbers[1:]
		}
	}
	if sh.Time != planner.Clock {
		g.sort()
	}
	return g
}

func (g *groups) sort() {
	var from int32
	for _, to := range g.ends {
		slices.SortFunc(g.rows[from:to], func(a, b rowRef) int {
			x, y := g.parcels[a.parcel].arrival, g.parcels[b.parcel].arrival
			if s, t := x.times[a.row], y.times[b.row]; s != t {
				return cmp.Compare(s, t)
			}
			return bytes.Compare(x.keys.At(int(a.row)), y.keys.At(int(b.row)))
		})
		from = to
	}
}

// match gives the search a few vectors of rows at a time.
func (sh *share) match(w *operator.Worker, g *groups, horizon int64) {
	var from int32
	for i, slot := range g.slots {
		for rows := g.rows[from:g.ends[i]]; ; {
			sh.search.open(slot)
			// Loading a long partial match is paid for by as many new rows.
			n := min(len(rows), max(4*w.VectorRows, sh.search.size()))
			for _, ref := range rows[:n] {
				sh.search.add(g.parcels[ref.parcel].rows.At(int(ref.row)))
			}
			if rows = rows[n:]; len(rows) == 0 {
				sh.search.close(horizon)
				break
			}
			sh.search.close(window.Beginning)
			sh.search.run(w)
		}
		if from = g.ends[i]; sh.search.size() >= w.VectorRows {
			sh.search.run(w)
		}
	}
	sh.search.run(w)
	sh.partitions.sweep()
}
