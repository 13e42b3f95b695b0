package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
)

// piece is some rows of an input.
type piece struct {
	side planner.Side
	in   *input
	rows []int32
}

// backlog is input that a join has put off, so as not to give too much in one step.
//
// Each record is its side in a byte, and then a stored batch of what that side's programs compute.
type backlog struct {
	*state.Backlog
	sides [2]*side
}

func newBacklog(l *layout) backlog { return backlog{l.set.NewBacklog(), l.sides} }

func (p piece) record() []byte { return p.in.Take(p.rows).AppendStored([]byte{byte(p.side)}) }

// append adds pieces at the end.
func (b backlog) append(pieces []piece) {
	for _, p := range pieces {
		b.Append(p.record())
	}
}

// putBack adds pieces at the front.
func (b backlog) putBack(pieces []piece) {
	for _, p := range slices.Backward(pieces) {
		b.PutBack(p.record())
	}
}

// take removes the first pieces, until it has some number of rows. Each is all of its input.
func (b backlog) take(rows int) (pieces []piece) {
	for ; rows > 0 && !b.IsEmpty(); b.Pop() {
		if record := b.First(); len(record) > 0 {
			s, d := b.sides[record[0]], wire.NewDecoder(record[1:])
			in := s.route(s.describe(vector.ReadStored(&d, s.types)))
			pieces, rows = append(pieces, piece{s.which, in, vector.Sequence(in.Len)}), rows-in.Len
		}
	}
	return pieces
}
