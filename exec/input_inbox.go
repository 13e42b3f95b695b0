package exec

import "github.com/streamsql/streamsql/internal/vector"

// inbox is the deliveries that wait for a flow.
type inbox struct {
	deliveries  []delivery
	rows, bytes int
	// share is its part of the bytes, which others may hold too.
	share int
}

func (in *inbox) isEmpty() bool { return len(in.deliveries) == 0 }

func (in *inbox) add(d delivery) {
	d.rows, d.bytes = 0, 0 // none of it is counted here yet
	in.deliveries = append(in.deliveries, d)
	in.recount(&in.deliveries[len(in.deliveries)-1])
}

func (in *inbox) pop() delivery {
	d := in.deliveries[0]
	in.deliveries[0], in.deliveries = delivery{}, in.deliveries[1:]
	in.rows, in.bytes, in.share = in.rows-d.rows, in.bytes-d.bytes, in.share-d.share(d.bytes)
	return d
}

// seal makes the latest delivery whole, or else follows what was taken with one that is.
// A failure stays a fragment, since the rest of its round may never come.
func (in *inbox) seal(taken delivery) {
	if in.isEmpty() {
		in.add(delivery{seq: taken.seq, first: taken.seq, now: taken.now})
	} else if last := &in.deliveries[len(in.deliveries)-1]; last.err == nil {
		last.extent = whole
	}
}

// oldest returns the least number of any input that led to the deliveries.
func (in *inbox) oldest() uint64 {
	oldest := uint64(noLimit)
	for i := range in.deliveries {
		// They are in order, except within a round.
		if oldest = min(oldest, in.deliveries[i].first); in.deliveries[i].extent == whole {
			break
		}
	}
	return oldest
}

// latest returns the number of the last delivery, or 0.
func (in *inbox) latest() uint64 {
	if in.isEmpty() {
		return 0
	}
	return in.deliveries[len(in.deliveries)-1].seq
}

// appendAfter adds to a list the deliveries beyond a number.
func (in *inbox) appendAfter(list []*delivery, seq uint64) []*delivery {
	for i := range in.deliveries {
		if d := &in.deliveries[i]; d.seq > seq {
			list = append(list, d)
		}
	}
	return list
}

// recount follows a change to the batches of a delivery.
func (in *inbox) recount(d *delivery) {
	in.resize(d, vector.CountRows(d.batches), vector.TotalSize(d.batches))
}

func (in *inbox) resize(d *delivery, rows, bytes int) {
	in.rows, in.bytes, in.share = in.rows+rows-d.rows, in.bytes+bytes-d.bytes, in.share+d.share(bytes)-d.share(d.bytes)
	d.rows, d.bytes = rows, bytes
}

// take removes the deliveries for one step, which go no further than the number limit.
// If even the first has more than the given rows, it takes a fragment of that. With timed,
// it takes only deliveries of the same millisecond.
func (in *inbox) take(rows int, limit uint64, timed bool) []delivery {
	first := in.deliveries[0]
	if first.rows > rows || first.history != nil {
		return []delivery{{
			input: first.input, batches: in.takePart(min(rows, first.rows)), progress: first.input.taken,
			seq: first.seq, first: first.first, now: first.now, extent: fragment,
		}}
	}
	n, probed := 1, false
	for i := range in.deliveries {
		d := &in.deliveries[i]
		lookedUp := d.input != nil && d.input.lookedUp
		if i > 0 && (d.rows > rows || d.opening || d.seq > limit || lookedUp && probed || timed && millisecond(d.now) != millisecond(first.now)) {
			break
		}
		// An answer that is complete gets published before the next is begun.
		if rows, probed = rows-d.rows, probed || !lookedUp; d.extent <= in.deliveries[n-1].extent {
			n = i + 1
		}
		if d.opening || d.err != nil {
			break
		}
	}
	taken := make([]delivery, n)
	for i := range taken {
		taken[i] = in.pop()
	}
	return taken
}

// takePart looks only at the batches that it takes, since a large write has very many.
func (in *inbox) takePart(rows int) (input []*vector.Batch) {
	d := &in.deliveries[0]
	rowsLeft, bytesLeft := d.rows-rows, d.bytes
	for rows > 0 {
		bytesLeft -= d.batches[0].Size()
		b := d.batches[0].Dense()
		n := min(rows, b.Len)
		if input, rows = append(input, b.Slice(0, n)), rows-n; n < b.Len {
			d.batches[0] = b.Slice(n, b.Len)
			bytesLeft += d.batches[0].Size()
		} else {
			d.batches[0], d.batches = nil, d.batches[1:]
		}
	}
	in.resize(d, rowsLeft, bytesLeft)
	return input
}

// readHistory reads on until the first delivery has more than the given rows or bytes
// at hand, or all of them.
func (in *inbox) readHistory(rows, bytes int) error {
	d := &in.deliveries[0]
	if d.history == nil {
		return nil
	}
	defer in.recount(d)
	for rows, bytes = rows-d.rows, bytes-d.bytes; rows >= 0 && bytes >= 0; {
		b, err := d.history.cursor.Next()
		if err != nil {
			return err
		}
		if b == nil {
			d.history.close()
			d.history = nil
			return nil
		}
		d.batches, rows, bytes = append(d.batches, b), rows-b.Len, bytes-b.Size()
	}
	return nil
}

// histories returns those that are not read to their ends.
func (in *inbox) histories() (all []*history) {
	for i := range in.deliveries {
		if h := in.deliveries[i].history; h != nil {
			all = append(all, h)
		}
	}
	return all
}

func (in *inbox) clear() {
	for _, h := range in.histories() {
		h.close()
	}
	*in = inbox{}
}
