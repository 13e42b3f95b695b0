package expr

import (
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// Leash can halt a run, with a panic of its own.
type Leash interface {
	// Heed halts one that is no longer wanted.
	Heed()
	// Need halts one that has no room for a number of things of some size.
	Need(count, size int64)
}

// RunOn is Run on a leash, which may be nil.
//
// A function such as repeat can make megabytes of each row. Such rows are computed a few at a
// time, so that only the final values pile up, and the leash is asked in between.
func (p *Program) RunOn(leash Leash, b *vector.Batch, now int64) ([]*vector.Vector, []function.Failure) {
	out, failures, fits := p.attempt(b, now)
	if fits {
		return out, failures
	}
	parts, bytes := make([][]*vector.Vector, len(p.outputs)), 0
	for from, n := 0, fewer(b.Rows()); from < b.Rows(); {
		n = min(n, b.Rows()-from)
		columns, failed, fits := p.attempt(b.Slice(from, from+n), now)
		for i, v := range columns {
			parts[i], bytes = append(parts[i], v), bytes+v.Size()
		}
		for _, f := range failed {
			failures = append(failures, function.Failure{Row: f.Row + int32(from), Err: f.Err})
		}
		if fits {
			from += n
		} else {
			n = fewer(n)
		}
		if leash != nil {
			leash.Heed()
			leash.Need(2, int64(bytes)) // in parts, and joined
		}
	}
	for _, column := range parts {
		out = append(out, vector.Concat(column))
	}
	return out, failures
}

func fewer(rows int) int { return (rows + 3) / 4 }
