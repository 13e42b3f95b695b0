package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// delivery is a part of a flow's input.
type delivery struct {
	// input is nil for one that only ends a round.
	input       *input
	batches     []*vector.Batch
	rows, bytes int
	// readers, if more than one, is how many inputs have got the same columns.
	readers int
	// history has the rest of the rows with which a flow starts, if there are more.
	history  *history
	progress operator.Progress
	// err fails the flow after the rows.
	err error
	// seq is the number of the latest input that led to it, and extent how much of what
	// that leads to has come with it.
	seq    uint64
	extent extent
	// first is the number of the oldest input that led to it.
	first uint64
	// epoch is the step in which it reached its flow.
	epoch uint64
	// now is the clock when its cause reached the engine. Rows are processed as of then,
	// however long they wait.
	now int64
	timing
	// opening marks the history with which a flow starts.
	opening bool
	// consolidated says that the batches are as result.Consolidate leaves them, given no order.
	consolidated bool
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

// share returns the part of some of its bytes that counts for each of its readers.
func (d *delivery) share(bytes int) int { return bytes / max(1, d.readers) }

// sharedRows is the size of the pieces in which several readers get a large batch. Each cuts the
// piece that it has come to for itself, and shares all later ones.
const sharedRows = 1024

func inPieces(batches []*vector.Batch) []*vector.Batch {
	if !slices.ContainsFunc(batches, func(b *vector.Batch) bool { return b.Rows() > 4*sharedRows }) {
		return batches
	}
	var pieces []*vector.Batch
	for _, b := range batches {
		for from := 0; from < b.Rows(); from += sharedRows {
			pieces = append(pieces, b.Slice(from, min(from+sharedRows, b.Rows())))
		}
	}
	return pieces
}
