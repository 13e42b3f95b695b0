package expr

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/internal/vector"
)

// Drawn returns e with a column in place of each call of chance. Those columns start at
// first, in the order of calls, to which it adds the ones that are new.
func Drawn(e *Expr, first int, calls *[]*Expr) *Expr {
	return e.Rewrite(func(n *Expr) *Expr {
		if n.Op != OpCall || n.Func.Draw == nil {
			return n
		}
		if !slices.Contains(*calls, n) {
			*calls = append(*calls, n)
		}
		return Column(first+slices.Index(*calls, n), n.Type)
	})
}

// Ticket stands for one row in a draw. The same ticket gets the same values, and those of
// any other are independent of them.
type Ticket struct {
	Group  xxh3.Uint128
	Number int64
}

// Draw returns a column for each call of chance, with a row for each ticket.
func Draw(calls []*Expr, tickets []Ticket) []*vector.Vector {
	columns, bits := make([]*vector.Vector, len(calls)), make([][2]uint64, len(tickets))
	var text [32]byte
	for i, call := range calls {
		for row, t := range tickets {
			for at, word := range [...]uint64{t.Group.Hi, t.Group.Lo, uint64(t.Number), uint64(i)} {
				binary.LittleEndian.PutUint64(text[8*at:], word)
			}
			hash := xxh3.Hash128(text[:])
			bits[row] = [2]uint64{hash.Hi, hash.Lo}
		}
		columns[i] = call.Func.Draw(bits)
	}
	return columns
}
