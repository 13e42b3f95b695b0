package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// OnlyRow returns the function that gives a scalar subquery's value. Its arguments are one
// of the subquery's values and the number of its rows.
func OnlyRow(t sql.Type) *Scalar {
	kernel := func(c *Call) *vector.Vector {
		counts := c.Args[1]
		for row, n := range counts.Ints() {
			if n > 1 && !counts.IsNull(row) {
				c.Fail(row, sql.Errorf(sql.CardinalityViolation, "more than one row returned by a subquery used as an expression"))
			}
		}
		return c.Args[0]
	}
	return &Scalar{Name: "only_row", Params: []sql.Type{t, sql.BigInt.Type()}, Result: t, Lenient: true, Kernel: kernel}
}
