package function

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
)

var tableFunctions = slices.Concat(series, nestedTables, jsonTables, catalogTables)

// ReturnsRows reports whether the functions of a name have Expand in place of a Kernel.
func ReturnsRows(name string) bool { return slices.Contains(TableNames(), name) }

// TableNames returns the names of the functions that return rows.
func TableNames() (names []string) {
	for _, d := range tableFunctions {
		names = append(names, strings.Split(d.names, ", ")...)
	}
	return names
}

// Expander is the kernel of a function that returns rows.
type Expander func(c *Call) Expansion

// Expansion is the values that a call returns for each row of its arguments. They can be
// had in any order, so that a long series is made a piece at a time, by all workers.
type Expansion struct {
	// Counts has the number of values of each row, which is 0 if it failed.
	Counts []int64
	// Values returns, for each i, the value of rows[i] that has places[i] before it.
	// Several goroutines may call it at once.
	Values func(rows []int32, places []int64) *vector.Vector
}

// ApplyTable is Apply for a function that returns rows.
func (s *Scalar) ApplyTable(args []*vector.Vector, n int) (Expansion, []Failure) {
	c := &Call{Args: args, Len: n, Result: s.Result}
	if !s.Lenient {
		for _, a := range args {
			c.Valid = c.Valid.And(a.Valid)
		}
	}
	return s.Expand(c), c.failures
}

// count returns a function of each valid row, and 0 for the others.
func count(c *Call, f func(row int) (int64, error)) []int64 {
	counts := make([]int64, c.Len)
	for row := range counts {
		if !c.Valid.Get(row) {
			continue
		}
		if n, err := f(row); err != nil {
			c.Fail(row, err)
		} else {
			counts[row] = n
		}
	}
	return counts
}
