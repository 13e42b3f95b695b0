package partition

// Group is the rows that one partition has been sent.
type Group struct {
	Slot int32
	// Shown says that the partition's rows are in the output.
	Shown bool
	Rows  []Row
}

// Row is a change to a partition.
type Row struct {
	// Key is the row's element, and Head that element's.
	Key    []byte
	Head   uint64
	Weight int64

	// Address is where a Holder has the element. It sets Rank to be shown the row.
	Address int64
	Rank    int32
	// number is the row's place among all that its worker has encoded.
	number int32
}

// Copies returns the sum of the rows' weights.
func (g *Group) Copies() (n int64) {
	for _, r := range g.Rows {
		n += r.Weight
	}
	return n
}
