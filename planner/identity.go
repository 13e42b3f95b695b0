package planner

import (
	"fmt"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Identity describes all that gives the plan's stored state its meaning, a node to a
// line from the input up. State may be read only by a plan with the identity of the one
// that wrote it. Salting is left out, since it stores nothing, and so are the names of
// relations and of computed columns.
//
// The text is stored, so unlike that of Explain it must never be reworded.
func (p *Plan) Identity() string {
	var lines []string
	walk(p.Root, func(n Node) { lines = append(lines, identify(n)) })
	return strings.Join(append(lines, "output "+list(mapped(p.Types(), sql.Type.String))), "\n")
}

func identify(n Node) string {
	switch n := n.(type) {
	case *Scan:
		shape := n.Shape()
		columns := mapped(shape.Columns, func(c Column) string { return fmt.Sprintf("%q %s", c.Name, c.Type) })
		return fmt.Sprintf("scan (%s) append_only=%t", list(columns), shape.AppendOnly)
	case *Values:
		return "values " + list(mapped(n.Rows.Columns, identifyValues))
	case *Filter:
		return "filter " + identifyExpr(n.Condition)
	case *Project:
		return "project " + identifyExprs(n.Exprs)
	case *Window:
		zone := ""
		if n.Zone != nil {
			zone = n.Zone.String()
		}
		return fmt.Sprintf("window %s time=%d size=%d slide=%d offset=%d zone=%q lateness=%d panes=%t",
			n.Kind, n.Time, n.Size, n.Slide, n.Offset, zone, n.Lateness, n.Panes)
	case *Aggregate:
		emit := [...]string{EmitUpdates: "updates", EmitOnClose: "close", EmitAtEnd: "end"}[n.Emit]
		return fmt.Sprintf("aggregate keys=(%s) calls=(%s) bounds=%d panes=%t emit=%s ttl=%d",
			identifyExprs(n.Keys), list(mapped(n.Calls, identifyCall)), n.Bounds, n.Panes, emit, n.TTL)
	case *Sort:
		keys := mapped(sequence(len(n.Columns)), func(i int) string {
			return fmt.Sprintf("#%d descending=%t nulls_first=%t", n.Columns[i], n.Orders[i].Descending, n.Orders[i].NullsFirst)
		})
		return fmt.Sprintf("sort (%s) keep=%d", list(keys), n.Keep)
	case *Limit:
		return fmt.Sprintf("limit %d offset=%d", n.Count, n.Offset)
	}
	panic(fmt.Sprintf("no identity for %T", n))
}

func identifyCall(c AggregateCall) string {
	arg, filter := "*", ""
	if c.Arg != nil {
		arg = identifyExpr(c.Arg)
	}
	if c.Distinct {
		arg = "distinct " + arg
	}
	if c.Filter != nil {
		filter = " where " + identifyExpr(c.Filter)
	}
	return fmt.Sprintf("%s(%s%s):%s", c.Func.Name, arg, filter, c.Func.Result)
}

func identifyExprs(exprs []*expr.Expr) string { return list(mapped(exprs, identifyExpr)) }

func identifyExpr(e *expr.Expr) string {
	var name string
	switch e.Op {
	case expr.OpColumn:
		return fmt.Sprintf("#%d", e.Column)
	case expr.OpConstant:
		return identifyValues(e.Value)
	case expr.OpCall:
		if name = e.Func.Name; e.Value != nil {
			name += identifyValues(e.Value)
		}
	default:
		name = [...]string{expr.OpAnd: "and", expr.OpOr: "or", expr.OpCase: "case", expr.OpCoalesce: "coalesce"}[e.Op]
	}
	return fmt.Sprintf("%s(%s):%s", name, identifyExprs(e.Args), e.Type)
}

func identifyValues(v *vector.Vector) string {
	utc := value.NewZone(time.UTC)
	return fmt.Sprintf("[%s]:%s", list(mapped(sequence(v.Len()), func(row int) string {
		if v.IsNull(row) {
			return "null"
		}
		return sql.QuoteLiteral(string(v.AppendText(nil, row, utc)))
	})), v.Type)
}
