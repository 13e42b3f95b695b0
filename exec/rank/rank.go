// Package rank runs Top-N: it keeps the rows of each partition whose rank is in a range.
//
// A step's changes to a partition are applied together, so a row that enters the range and
// leaves it again within the step is never emitted. Where no row is ever retracted, one
// that has fallen behind the range cannot come back and is forgotten; a new one is turned
// away by its sort key, before the rest of it is encoded.
//
// It is a stage of the engine, not a supported API.
package rank

import (
	"math"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// New returns the operator for a plan node.
func New(n *planner.TopN, out operator.Output, set *state.Set) operator.Operator {
	const never = math.MaxInt64 / 4 // so that positions can be added
	in, offset := n.Input.Shape(), min(n.Offset, never)
	r := ranks{ranking: n.Ranking, span: span{offset, offset + min(n.Count, never)}, appendOnly: in.AppendOnly}
	if n.Count == planner.Unlimited {
		r.to = never
	}
	return partition.New(partition.Config{Ordering: &n.Ordering, Output: n.Shape(), Sifts: in.AppendOnly, NewKeeper: func(s *state.Slots) partition.Keeper {
		r.output = &output{out: out, types: in.Types(), numbered: n.Numbered, rows: vector.MakeBytes(0, 0)}
		if r.appendOnly && r.ranking == planner.RowNumber && r.to <= longestList {
			return newList(r, s)
		}
		return newTree(r, s)
	}}, out, set)
}

// span is the positions in [from, to). A position is a rank less one.
type span struct{ from, to int64 }

func (s span) has(position int64) bool { return s.from <= position && position < s.to }

func (s span) within(o span) span { return span{max(s.from, o.from), min(s.to, o.to)} }

func (s span) len() int64 { return max(0, s.to-s.from) }

// ranks is what one worker's keeper is to show, and where.
type ranks struct {
	ranking planner.OverFunction
	span
	appendOnly bool
	*output
}

// quota returns that of a partition which has room left.
func (r *ranks) quota() partition.Quota {
	return partition.Quota{Rows: r.to, CountsPeers: r.ranking == planner.DenseRank}
}

// move emits the difference between the copies of a row at two runs of positions.
func (r *ranks) move(w *operator.Worker, element []byte, before, after span) {
	before, after = before.within(r.span), after.within(r.span)
	if !r.numbered {
		r.add(w, element, 0, after.len()-before.len())
		return
	}
	for at := before.from; at < before.to; at++ {
		if !after.has(at) {
			r.add(w, element, at, -1)
		}
	}
	for at := after.from; at < after.to; at++ {
		if !before.has(at) {
			r.add(w, element, at, 1)
		}
	}
}
