package function

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func overlapping(types ...string) (all []overload) {
	for _, t := range types {
		for _, first := range []string{t, "interval"} {
			for _, second := range []string{t, "interval"} {
				all = append(all, bound(fmt.Sprintf("%[1]s, %s, %[1]s, %[3]s -> boolean", t, first, second), bindOverlaps).lenient())
			}
		}
	}
	return all
}

func bindOverlaps(b *binding) error {
	plus := &Scalar{Params: []sql.Type{b.Params[0], sql.Interval.Type()}, Result: b.Params[0], Kernel: shiftTime(1)}
	if plus.Result.Kind != sql.Time {
		if err := bindShift(1)(&binding{Scalar: plus, env: b.env}); err != nil {
			return err
		}
	}
	b.Kernel = func(c *Call) *vector.Vector {
		bounds := slices.Clone(c.Args)
		for _, end := range []int{1, 3} {
			if bounds[end].Type.Kind == sql.Interval {
				var failures []Failure
				bounds[end], failures = plus.Apply(c.Args[end-1:end+1], c.Len, c.Now)
				c.failures = append(c.failures, failures...)
			}
		}
		slices.SortStableFunc(c.failures, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
		c.failures = slices.CompactFunc(c.failures, func(a, b Failure) bool { return a.Row == b.Row })
		return fill(c, func(i int) (bool, error) {
			return periodAt(bounds[0], bounds[1], i).overlaps(periodAt(bounds[2], bounds[3], i))
		})
	}
	return nil
}

// period is a span of time. If one bound is NULL, the other is its start.
type period struct {
	start, end int64
	known      int // how many of the two are
}

func periodAt(from, to *vector.Vector, row int) period {
	x, y := from.Ints()[row], to.Ints()[row]
	switch {
	case from.IsNull(row) && to.IsNull(row):
		return period{}
	case from.IsNull(row):
		return period{start: y, known: 1}
	case to.IsNull(row):
		return period{start: x, known: 1}
	}
	return period{min(x, y), max(x, y), 2}
}

func (p period) overlaps(later period) (bool, error) {
	if later.start < p.start {
		p, later = later, p
	}
	switch {
	case p.known == 2 && later.known > 0 && p.start < later.start && later.start < p.end:
		return true, nil
	case p.known < 2 || later.known < 2:
		return false, errNull
	}
	return p.start == later.start, nil
}
