package exec

import (
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// delivery is a part of a flow's input.
type delivery struct {
	batches     []*vector.Batch
	rows, bytes int
	// history has the rest of the rows with which a flow starts, if there are more.
	history  *history
	progress operator.Progress
	// err fails the flow after the rows.
	err error
	// seq is the number of the latest input that led to it, and extent how much of what
	// that leads to has come with it.
	seq    uint64
	extent extent
	// epoch is the step in which the oldest of its causes entered the pipeline.
	epoch uint64
	// now is the clock when its cause reached the engine, and arrived the real time.
	// Rows are processed as of then, however long they wait.
	now     int64
	arrived time.Time
	// joining is a new flow further on. Its history is all that comes up to here, so
	// this passes from flow to flow behind the rows until it reaches that one's input.
	joining *Flow
	// opening marks the history with which a flow starts.
	opening bool
}

// extent is how complete the effects of some input are. It is a stored format.
type extent uint8

const (
	// whole is all of them.
	whole extent = iota
	// wave is all but some windows that are still to close. It is a right answer, but
	// not one that a replay is sure to pass through.
	wave
	// fragment is some of them, passed on because they are too many to hold. Nobody
	// outside the pipeline may see it without the rest.
	fragment
)

// millisecond returns the time as flows see it. Input of one millisecond can share a
// step without changing an answer.
func millisecond(now int64) int64 { return now - now%value.Millisecond }

func sizeOf(batches []*vector.Batch) (bytes int) {
	for _, b := range batches {
		bytes += b.Size()
	}
	return bytes
}

// inbox is the deliveries that wait for a flow.
type inbox struct {
	deliveries  []delivery
	rows, bytes int
	// progress is that of the last delivery to be added.
	progress operator.Progress
}

func (in *inbox) isEmpty() bool { return len(in.deliveries) == 0 }

func (in *inbox) add(d delivery) {
	in.deliveries, in.progress = append(in.deliveries, d), d.progress
	in.recount(&in.deliveries[len(in.deliveries)-1], 0, 0)
}

// recount follows a change to the batches of a delivery that had the given size.
func (in *inbox) recount(d *delivery, rows, bytes int) {
	d.rows, d.bytes = vector.CountRows(d.batches), sizeOf(d.batches)
	in.rows, in.bytes = in.rows+d.rows-rows, in.bytes+d.bytes-bytes
}

// take removes deliveries while they fit, and returns their rows and the last of them.
// If even the first does not fit, it takes a part of that and returns nil. With timed,
// it takes only deliveries of the same millisecond.
func (in *inbox) take(rows int, timed bool, stops map[uint64]bool) (input []*vector.Batch, last *delivery) {
	first := in.deliveries[0]
	if first.rows > rows || first.history != nil {
		return in.takePart(min(rows, first.rows)), nil
	}
	for !in.isEmpty() {
		d := in.deliveries[0]
		// An answer that is complete gets published before the next is begun.
		if d.rows > rows || timed && millisecond(d.now) != millisecond(first.now) || last != nil && d.extent > last.extent {
			break
		}
		in.deliveries[0], in.deliveries = delivery{}, in.deliveries[1:]
		input, rows, in.rows, in.bytes = append(input, d.batches...), rows-d.rows, in.rows-d.rows, in.bytes-d.bytes
		if last != nil {
			d.seq, d.now = max(d.seq, last.seq), max(d.now, last.now) // a marker has neither
		}
		if last = &d; d.opening || d.joining != nil || d.err != nil || stops[d.seq] {
			break
		}
	}
	return input, last
}

func (in *inbox) takePart(rows int) (input []*vector.Batch) {
	d := &in.deliveries[0]
	for rows > 0 {
		b := d.batches[0].Dense()
		n := min(rows, b.Len)
		if input, rows = append(input, b.Slice(0, n)), rows-n; n < b.Len {
			d.batches[0] = b.Slice(n, b.Len)
		} else {
			d.batches[0], d.batches = nil, d.batches[1:]
		}
	}
	in.recount(d, d.rows, d.bytes)
	return input
}

// readHistory reads on until the first delivery has more than the given rows or bytes
// at hand, or all of them.
func (in *inbox) readHistory(rows, bytes int) error {
	d := &in.deliveries[0]
	if d.history == nil {
		return nil
	}
	defer in.recount(d, d.rows, d.bytes)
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

// history returns what is left to read of the flow's history, or nil.
func (in *inbox) history() *history {
	if in.isEmpty() {
		return nil
	}
	return in.deliveries[0].history
}

// clear empties the inbox, and returns the deliveries that were on their way to new
// flows.
func (in *inbox) clear() (markers []delivery) {
	if h := in.history(); h != nil {
		h.close()
	}
	for _, d := range in.deliveries {
		if d.joining != nil {
			markers = append(markers, d)
		}
	}
	in.deliveries, in.rows, in.bytes = nil, 0, 0
	return markers
}
