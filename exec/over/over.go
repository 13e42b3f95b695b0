// Package over runs window functions.
//
// A partition is a sequence of rows, and a frame is a span of positions in it. An evaluator
// computes the calls for any run of rows. Its aggregates slide: they hold the rows of the
// last frame that they were asked for, between steps too, and get to the next by adding and
// removing the rows at its ends. Three operators choose the rows to evaluate:
//
//   - timed, those whose frames the watermark has completed, each once;
//   - changing, those near a change, before and after it;
//   - once, all of them, at the end of a query that runs once.
//
// It is a stage of the engine, not a supported API.
package over

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// New returns the operator for a plan node. One that holds rows outside the set says how
// much they take with a method Bytes.
func New(n *planner.Over, out operator.Output, set *state.Set) operator.Operator {
	l := newLayout(n)
	switch {
	case n.InTime():
		return newTimed(l, out, set)
	case n.Schedule().Emit == planner.EmitAtEnd:
		return newOnce(l, out)
	}
	return partition.New(partition.Config{
		Ordering: &n.Ordering, Output: n.Shape(), Operands: l.operands,
		NewKeeper: func(s *state.Slots) partition.Keeper { return newChanging(l, s, out) },
	}, out, set)
}

// layout is what all parts of an operator agree on. It never changes.
type layout struct {
	*planner.Over
	// columns has the types of the input.
	columns []sql.Type
	// operands are what the calls need of a row, each once.
	operands     []*expr.Expr
	operandTypes []sql.Type
	// frames has those of the calls, each once.
	frames []planner.Frame
	// numbersGroups says that something counts groups of peers.
	numbersGroups bool
}

func newLayout(n *planner.Over) *layout {
	l := &layout{Over: n, columns: n.Input.Shape().Types()}
	for _, c := range n.Calls {
		for _, e := range append(c.Aggregate.Operands(), c.Value, c.N, c.Default) {
			if e != nil && l.operand(e) < 0 {
				l.addOperand(e)
			}
		}
		if l.frameOf(c) < 0 {
			l.frames = append(l.frames, c.Frame)
		}
		l.numbersGroups = l.numbersGroups || c.Func == planner.DenseRank ||
			c.Frame.Start.Kind == planner.GroupsEdge || c.Frame.End.Kind == planner.GroupsEdge
	}
	return l
}

func (l *layout) addOperand(e *expr.Expr) {
	l.operands, l.operandTypes = append(l.operands, e), append(l.operandTypes, e.Type)
}

// operand returns the place of an expression among the operands, or -1.
func (l *layout) operand(e *expr.Expr) int { return slices.IndexFunc(l.operands, e.Equal) }

func (l *layout) frameOf(c planner.OverCall) int { return slices.IndexFunc(l.frames, c.Frame.Equal) }

// operandOf returns the key of one of an element's operands.
func (l *layout) operandOf(element []byte, operand int) []byte {
	key := partition.Operands(element)
	key = key[vector.KeyLength(key, l.operandTypes[:operand]):]
	return key[:vector.KeyLength(key, l.operandTypes[operand:operand+1])]
}

// truncated returns a column without its rows, for use with the next ones.
func truncated(b vector.Bytes) vector.Bytes {
	return vector.Bytes{Offsets: append(b.Offsets[:0], 0), Data: b.Data[:0]}
}
