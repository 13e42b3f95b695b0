package operator

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// Unweighted repeats each row of a dense batch as often as its weight says, so
// that the weights are all 1 or -1, or nil.
func Unweighted(b *vector.Batch) *vector.Batch {
	if b.Weights == nil {
		return b
	}
	rows, signs := make([]int32, 0, b.Len), make([]int64, 0, b.Len)
	for row, weight := range b.Weights {
		for range max(weight, -weight) {
			rows, signs = append(rows, int32(row)), append(signs, min(1, max(-1, weight)))
		}
	}
	out := *b
	if len(rows) != b.Len {
		out = *b.Take(rows)
	}
	out.Weights = signs
	return &out
}

// Unweighted is the function of that name, but halts a step that has no room for the rows.
func (w *Worker) Unweighted(b *vector.Batch) *vector.Batch {
	w.Need(1, RepeatedBytes(b))
	return Unweighted(b)
}

// RepeatedBytes returns about how much the copies take that some weights stand for.
func RepeatedBytes(changes ...*vector.Batch) int64 {
	var bytes float64
	for _, b := range changes {
		rowBytes := float64(16 + b.Size()/max(1, b.Len))
		for _, weight := range b.Weights {
			bytes += (math.Abs(float64(weight)) - 1) * rowBytes
		}
	}
	return int64(min(bytes, 1<<60))
}

// FirstUnweighted is Unweighted for the first rows of a dense batch of insertions, whose
// weights a join can make too large to spell out at once. The rest may be nil.
func FirstUnweighted(b *vector.Batch) (first, rest *vector.Batch) {
	room := int64(max(b.Len, 1<<16))
	for row, weight := range b.Weights {
		if weight <= room {
			room -= weight
			continue
		}
		head, tail := *b.Slice(0, row+1), *b.Slice(row, b.Len)
		head.Weights, tail.Weights = slices.Clone(head.Weights), slices.Clone(tail.Weights)
		head.Weights[row], tail.Weights[0] = room, weight-room
		return Unweighted(&head), &tail
	}
	return Unweighted(b), nil
}
