package operator

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Limit is the operator for LIMIT and OFFSET.
type Limit struct {
	Output
	input      *Collector
	skip, left int64
	// before is skip and left as they were before the latest step.
	before [2]int64
}

// NewLimit returns an operator for LIMIT and OFFSET over input that is never
// retracted. Its output ends as soon as it is complete.
func NewLimit(out Output, n *planner.Limit) *Limit {
	l := &Limit{Output: out, input: NewCollector(len(out.Stats.Workers)), skip: n.Offset, left: n.Count}
	if n.Count == planner.Unlimited {
		l.left = math.MaxInt64
	}
	return l
}

// Push implements Operator.
func (l *Limit) Push(w *Worker, b *vector.Batch) {
	l.Begin(w, b)
	l.input.Push(w, b)
}

// IsFull reports whether all of the output has been given.
func (l *Limit) IsFull() bool { return l.left == 0 }

// Rewind forgets the latest step.
func (l *Limit) Rewind() { l.skip, l.left = l.before[0], l.before[1] }

// Finish implements Operator.
func (l *Limit) Finish(s *Step, p Progress) {
	l.before = [2]int64{l.skip, l.left}
	s.Serial(func(w *Worker) {
		w.Charge(l.Stats)
		for _, b := range l.input.Take() {
			for b != nil && l.left > 0 {
				var head *vector.Batch
				head, b = FirstUnweighted(b)
				from := min(l.skip, int64(head.Len))
				count := min(l.left, int64(head.Len)-from)
				l.skip, l.left = l.skip-from, l.left-count
				l.Emit(w, head.Slice(int(from), int(from+count)))
			}
		}
	})
	p.Ended = p.Ended || l.left == 0
	l.Next.Finish(s, p)
}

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
	const rowOverhead = 16
	var rows int64
	for _, weight := range b.Weights {
		rows += max(weight, -weight)
	}
	w.Need(rows, rowOverhead+int64(b.Size()/max(1, b.Len)))
	return Unweighted(b)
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
