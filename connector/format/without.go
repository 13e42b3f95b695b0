package format

import "slices"

// Without returns the format for files that lack some of the columns, which are then NULL.
func (f *Format) Without(columns []int) *Format {
	other := *f
	other.schema = emptySchema()
	for i, c := range f.schema.columns {
		other.schema.add(c.name, c.typ, slices.Contains(f.schema.stored, i) && !slices.Contains(columns, i))
	}
	return &other
}
