package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// CopyFilter binds the WHERE of a COPY into d. It reads a row whose computed columns are
// still to come.
func (c *Context) CopyFilter(where sql.Expr, d *Definition) (*expr.Expr, error) {
	const place = "COPY FROM WHERE conditions"
	e, err := (&binder{Context: c}).rowScope(d, "").in(place).condition(where, "WHERE")
	if err != nil {
		return nil, err
	}
	if e.Reads(func(column int) bool { return d.Rules[column].Computed != nil }) {
		return nil, sql.Unsupported(where.Position(), "a computed column in "+place)
	}
	return e, checkScalar(e, place)
}
