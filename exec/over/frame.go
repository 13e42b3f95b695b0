package over

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// frame finds a frame's rows, for one worker.
type frame struct{ start, end edge }

func newFrame(f planner.Frame, order []planner.SortKey) frame {
	return frame{newEdge(f.Start, state.Least, order), newEdge(f.End, state.Greatest, order)}
}

// at returns the frame of a row.
func (f *frame) at(s *sequence, position int64) span {
	to := f.end.at(s, position)
	return span{min(f.start.at(s, position), to), to}
}

// edge finds one end of a frame: the position of its first row, or that after its last.
type edge struct {
	planner.Edge
	side state.End

	// The rest serves a RangeEdge.
	key   planner.SortKey
	shift *expr.Program
	bound []byte
	// distance is how far from its row the edge was last time.
	distance int64
}

func newEdge(e planner.Edge, side state.End, order []planner.SortKey) edge {
	out := edge{Edge: e, side: side}
	if e.Kind == planner.RangeEdge {
		out.key = order[0]
	}
	if e.Shift != nil {
		out.shift = expr.Compile(e.Shift)
	}
	return out
}

// widest returns an edge that is never nearer to its row, and never moves back as rows go
// on. Months and days in a zone can: a month before the 30th and the 31st of March is the
// same day.
func (e edge) widest() edge {
	if e.Kind == planner.RangeEdge && e.key.Expr.Type.Kind.IsTimestamp() {
		e.shift = nil
	}
	e.bound = nil
	return e
}

func (e *edge) at(s *sequence, position int64) int64 {
	switch e.Kind {
	case planner.UnboundedEdge:
		return int64(e.side) * s.rows.len
	case planner.RowsEdge:
		return min(max(position+e.Offset+int64(e.side), 0), s.rows.len)
	case planner.GroupsEdge:
		return s.startOfGroup(s.groupOf(position)+e.Offset+int64(e.side), position)
	case planner.RangeEdge:
		// A NULL is at no distance from other NULLs, and beyond all values.
		if key := partition.SortKey(s.rows.at(position)); !isNull(key) {
			found := e.search(s, key, position+e.distance)
			e.distance = found - position
			return found
		}
	}
	if e.side == state.Least {
		return s.peersOf(position).from
	}
	return s.peersOf(position).to
}

// valueMarker is how the key of any value but NULL begins.
var valueMarker = vector.AppendIntKey(nil, 0)[:1]

func isNull(key []byte) bool { return key[0] != valueMarker[0] }

func (e *edge) search(s *sequence, key []byte, guess int64) int64 {
	if e.locate(key) {
		return s.rows.search(e.bound, e.side, guess)
	}
	if e.Offset < 0 {
		return s.rows.search(valueMarker, state.Least, guess)
	}
	return s.rows.search(valueMarker, state.Greatest, guess)
}

// locate computes the bound for a sort key. It returns false if that is beyond all values.
func (e *edge) locate(key []byte) bool {
	if e.shift == nil {
		// In descending order a key holds the complement, which moves the right way too.
		x, _ := vector.IntKey(key)
		e.bound = vector.AppendIntKey(e.bound[:0], x+e.Offset)
		return x+e.Offset < x == (e.Offset < 0)
	}
	types := []sql.Type{e.key.Expr.Type}
	key = bytes.Clone(key[:vector.KeyLength(key, types)])
	for i := 1; i < len(key) && e.key.Descending; i++ {
		key[i] = ^key[i]
	}
	values := vector.DecodeKeys(vector.Bytes{Offsets: []int64{0, int64(len(key))}, Data: key}, types)
	values, failures := e.shift.Run(vector.NewBatch(values, 1), 0)
	e.bound = vector.EncodeSortKeys(values, []vector.Order{e.key.Order}, 1).Data
	return len(failures) == 0
}
