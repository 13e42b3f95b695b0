package state

// Timed is a slot with a time.
type Timed struct {
	Time int64
	Slot int32
}

// Heap has its earliest element first. Unlike container/heap it boxes nothing.
type Heap []Timed

// Push adds an element.
func (h *Heap) Push(e Timed) {
	at, heap := len(*h), append(*h, e)
	for ; at > 0 && heap[(at-1)/2].Time > e.Time; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at], *h = e, heap
}

// Pop removes and returns the earliest element.
func (h *Heap) Pop() Timed {
	heap, n := *h, len(*h)-1
	first, last, at := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && heap[child+1].Time < heap[child].Time {
			child++
		}
		if last.Time <= heap[child].Time {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at], *h = last, heap[:n]
	return first
}
