package state

import (
	"iter"
	"slices"
)

// queue gives out slots in the order of their times. Slots that are pushed one after
// another for the same time form a batch, which takes one place in the heap. A window's
// groups mostly do.
type queue struct {
	// slots has every slot pushed since the last reset.
	slots []int32
	// latest ends where slots does, and is not in the heap.
	latest batch
	// heap has its earliest batch first, and no empty one.
	heap []batch
}

// batch is slots[from:to].
type batch struct {
	time     int64
	from, to int32
}

func (b batch) isEmpty() bool { return b.from == b.to }

func (q *queue) push(slot int32, time int64) {
	if q.latest.time != time {
		if !q.latest.isEmpty() {
			q.pushBatch(q.latest)
		}
		q.latest.time, q.latest.from = time, q.latest.to
	}
	q.slots = append(q.slots, slot)
	q.latest.to++
}

// pushAll needs at least one slot.
func (q *queue) pushAll(slots []int32, time int64) {
	q.push(slots[0], time)
	q.slots = append(q.slots, slots[1:]...)
	q.latest.to = int32(len(q.slots))
}

// first returns the earliest batch, or nil if there is none.
func (q *queue) first() *batch {
	switch {
	case !q.latest.isEmpty() && (len(q.heap) == 0 || q.latest.time < q.heap[0].time):
		return &q.latest
	case len(q.heap) > 0:
		return &q.heap[0]
	}
	return nil
}

// earliest yields the slots that have the time of the first batch, in no order.
func (q *queue) earliest(time int64) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		visit := func(b batch) bool {
			return b.time != time || !slices.ContainsFunc(q.slots[b.from:b.to], func(slot int32) bool { return !yield(slot) })
		}
		var descend func(at int) bool
		descend = func(at int) bool {
			return at >= len(q.heap) || q.heap[at].time != time || visit(q.heap[at]) && descend(2*at+1) && descend(2*at+2)
		}
		if visit(q.latest) {
			descend(0)
		}
	}
}

// skip removes n slots from the batch that first returned.
func (q *queue) skip(first *batch, n int) {
	if first.from += int32(n); first.isEmpty() && first != &q.latest {
		q.popBatch()
	}
}

func (q *queue) pushBatch(b batch) {
	q.heap = append(q.heap, b)
	at, heap := len(q.heap)-1, q.heap
	for ; at > 0 && heap[(at-1)/2].time > b.time; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = b
}

func (q *queue) popBatch() {
	heap, n := q.heap, len(q.heap)-1
	last, at := heap[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && heap[child+1].time < heap[child].time {
			child++
		}
		if last.time <= heap[child].time {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at], q.heap = last, heap[:n]
}

func (q *queue) reset() { *q = queue{slots: q.slots[:0], heap: q.heap[:0]} }

func (q *queue) size() int { return sizeOf(q.slots) + sizeOf(q.heap) }
