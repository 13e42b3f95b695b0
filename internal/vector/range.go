package vector

// Range is the values, none of them NULL, that a reader wants in a column.
type Range struct {
	Column int
	// Least and Greatest are for a column with IntLayout. Both are wanted.
	Least, Greatest int64
	// Only has the one value of any other column.
	Only *Vector
}
