package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// buffer has a side's latest rows as they came: neither encoded nor copied nor divided among
// the workers. It serves a side whose rows are only added, and have no matches to be counted.
// Most rows of a join by time expire here, a block at a time. Others move on to the stores.
type buffer struct {
	index
	join  *symmetric
	side  *side
	bytes int
	// step has the workers that flush it.
	step *operator.Step
	// isOpen says that it takes rows. It closes for good if searches miss too often, as when
	// a key has many rows that are out of each other's reach. The stores sort those by time.
	isOpen bool
}

// A cut has to wait for the flush, so the buffers of a stored set are kept short.
const (
	storedVectors = 1024
	storedAge     = value.Second
)

// Usage implements state.Buffer.
func (b *buffer) Usage() state.Usage {
	rows, bytes := int64(b.rows), int64(b.bytes)
	return state.Usage{Rows: rows, Changed: rows, Bytes: bytes, Memory: bytes + int64(b.size())}
}

// Flush implements state.Buffer.
func (b *buffer) Flush() { b.flush(len(b.blocks)) }

// isOver reports whether the rows of some time are past their deadline.
func (b *buffer) isOver(time, passed int64) bool {
	return passed == window.End || b.side.IsFreed() && window.Shift(time, b.side.Reach) <= passed
}

// add takes inputs that have met the other side.
func (b *buffer) add(s *operator.Step, inputs []*input, passed int64) {
	b.step = s
	for _, in := range inputs {
		if b.isOver(in.latest, passed) {
			continue
		}
		since := s.Workers[0].Now
		// Small blocks are merged with those of about their size, so each row is copied a few times.
		for n := len(b.blocks); n > 0 && b.blocks[n-1].Len <= 2*in.Len && b.blocks[n-1].Len+in.Len <= s.Workers[0].VectorRows/4; n-- {
			last := b.pop()
			in, since = b.side.forBuffer(vector.ConcatBatches([]*vector.Batch{last.Batch, in.Batch})), last.since
			b.bytes -= last.bytes
		}
		kept := &input{
			Batch: &vector.Batch{Columns: in.Columns, Len: in.Len, Weights: in.Weights}, // an origin would keep its whole chunk alive
			words: in.words, isExact: in.isExact, times: in.times, latest: in.latest,
		}
		bytes := kept.Size()
		if !in.isExact {
			kept.keys, bytes = in.keys, bytes+in.keys.Total()+16*in.Len
		}
		b.push(&block{input: kept, since: since, bytes: bytes})
		b.bytes += bytes
	}
}

// release forgets the first n blocks.
func (b *buffer) release(n int) {
	for _, block := range b.blocks[:n] {
		b.bytes -= block.bytes
	}
	b.drop(n)
}

// trim follows each step.
func (b *buffer) trim(w *operator.Worker) {
	passed, over := b.join.passed(b.side.which, *b.join.horizons, w.Now), 0
	for over < len(b.blocks) && b.isOver(b.blocks[over].latest, passed) {
		over++
	}
	b.release(over)
	if !b.isOpen {
		b.Flush()
	} else {
		b.flush(max(b.stale(w, passed), b.excess(w)))
	}
}

// stale returns how many of the first blocks to flush because a few rows with later times keep
// them from being dropped. A block's middle row stands for it.
func (b *buffer) stale(w *operator.Worker, passed int64) (n int) {
	if !b.side.IsFreed() {
		return 0
	}
	over, live := 0, 0
	for i, block := range b.blocks {
		if b.isOver(block.times[block.Len/2], passed) {
			over, n = over+block.Len, i+1
		} else if live += block.Len; 3*live > b.rows {
			return 0
		}
	}
	if over < w.VectorRows {
		return 0
	}
	return n
}

// excess returns how many of the first blocks are beyond the buffer's bounds.
func (b *buffer) excess(w *operator.Worker) int {
	set, rows, bytes := b.join.set, b.rows, b.bytes
	for i, block := range b.blocks {
		if bytes <= set.BufferBytes && (!set.IsStored() || rows <= storedVectors*w.VectorRows && w.Now-block.since < storedAge) {
			return i
		}
		rows, bytes = rows-block.Len, bytes-block.bytes
	}
	return len(b.blocks)
}

// flush moves the first n blocks to the stores, but for the rows that have expired.
func (b *buffer) flush(n int) {
	const atOnce = 64 // so that few are in memory twice
	passed := b.join.passed(b.side.which, *b.join.horizons, 0)
	for ; n > 0; n -= atOnce {
		blocks, rows := b.blocks[:min(n, atOnce)], 0
		for _, block := range blocks {
			rows += block.Len
		}
		b.step.Parallel(rows, func(w *operator.Worker) {
			w.Charge(b.join.Stats)
			for i := w.ID; i < len(blocks); i += len(b.step.Workers) {
				b.side.route(blocks[i].input)
				b.side.encode(blocks[i].input, 0)
			}
		})
		b.step.Parallel(rows, func(w *operator.Worker) {
			w.Charge(b.join.Stats)
			for _, block := range blocks {
				owned := block.owned[w.ID]
				if b.side.IsFreed() {
					owned = slices.DeleteFunc(owned, func(row int32) bool { return b.isOver(block.times[row], passed) })
				}
				b.join.owners[w.ID].stores[b.side.which].add(block.input, owned, nil)
			}
		})
		b.release(len(blocks))
		b.join.hasStored[b.side.which] = true
	}
}
