package planner

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/expr"
)

// Frame is the rows from one edge to another, both included.
type Frame struct{ Start, End Edge }

// Edge is one end of a Frame.
type Edge struct {
	Kind EdgeKind
	// Offset is how far the edge is from the current row, and is negative before it. For
	// RangeEdge it is in the units of the first sort key, if that is an integer or a time.
	Offset int64
	// Shift, if not nil, computes a RangeEdge from a value of the first sort key. Offset then
	// has the right sign and, for a time, is no nearer than the edge ever is.
	Shift *expr.Expr

	written string
}

// EdgeKind is what an Edge is measured in.
type EdgeKind uint8

// The kinds of edge.
const (
	UnboundedEdge EdgeKind = iota
	RowsEdge
	PeersEdge // at the current row's first or last peer
	GroupsEdge
	RangeEdge
)

var (
	wholePartition = Frame{}
	currentRow     = Frame{Edge{Kind: RowsEdge}, Edge{Kind: RowsEdge}}
)

// Equal reports whether two frames always hold the same rows.
func (f Frame) Equal(o Frame) bool { return f.identity() == o.identity() }

func (f Frame) identity() string { return f.Start.identity() + ".." + f.End.identity() }

func (e Edge) identity() string {
	kind := [...]string{UnboundedEdge: "unbounded", RowsEdge: "rows", PeersEdge: "peers", GroupsEdge: "groups", RangeEdge: "range"}[e.Kind]
	if e.Shift != nil {
		return fmt.Sprintf("%s(%s)", kind, identifyExpr(e.Shift))
	}
	return fmt.Sprintf("%s(%d)", kind, e.Offset)
}

func (e Edge) format() string {
	switch {
	case e.Kind == UnboundedEdge:
		return "unbounded"
	case e.Kind == PeersEdge:
		return "peers"
	case e.Offset == 0:
		return "this row"
	case e.Kind == RangeEdge && e.Offset < 0:
		return e.written + " preceding"
	case e.Kind == RangeEdge:
		return e.written + " following"
	case e.Kind == GroupsEdge:
		return fmt.Sprintf("peers %+d", e.Offset)
	}
	return fmt.Sprintf("row %+d", e.Offset)
}
