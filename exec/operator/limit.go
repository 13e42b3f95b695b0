package operator

import (
	"math"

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
