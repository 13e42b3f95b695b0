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

// Identity describes all that gives a continuous plan's stored state its meaning, a node to a
// line from the input up. State may be read only by a plan with the identity of the one
// that wrote it. Salting is left out, since it stores nothing, and so are the names of
// relations and of computed columns.
//
// The text is stored, so unlike that of Explain it must never be reworded.
func (p *Plan) Identity() string { return p.identity }

func (p *Plan) identify() string {
	var lines []string
	walk(p.Root, func(n Node) { lines = append(lines, n.identity()) })
	return strings.Join(append(lines, "output "+list(mapped(p.Types(), sql.Type.String))), "\n")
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
