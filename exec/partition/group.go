package partition

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// Group is the rows that one partition has been sent.
type Group struct {
	Slot int32
	// Shown says that the partition's rows are in the output.
	Shown bool
	Rows  []Row

	size int32
}

// Row is a change to a partition.
type Row struct {
	// Key is the row's sort key until the row is encoded, and then its element.
	Key    []byte
	Weight int64

	parcel, at int32
}

func compareRows(a, b Row) int { return bytes.Compare(a.Key, b.Key) }

// Copies returns the sum of the rows' weights.
func (g *Group) Copies() (n int64) {
	for _, r := range g.Rows {
		n += r.Weight
	}
	return n
}

// Sort puts the rows in the order of their keys.
func (g *Group) Sort() {
	// Many rows are sorted by radix, on about as much of their keys as two numbers take.
	const radixFrom, headLength = 128, 2 * vector.IntKeyWidth
	if len(g.Rows) < radixFrom || slices.IsSortedFunc(g.Rows, compareRows) {
		slices.SortFunc(g.Rows, compareRows)
		return
	}
	heads := vector.MakeBytes(len(g.Rows), len(g.Rows)*headLength)
	for _, r := range g.Rows {
		heads.Append(r.Key[:min(len(r.Key), headLength)])
	}
	order := heads.SortedRows()
	copy(g.Rows, vector.Gather(g.Rows, order))
	for from, to := 0, 1; from < len(order); to++ {
		if to == len(order) || !bytes.Equal(heads.At(int(order[from])), heads.At(int(order[to]))) {
			slices.SortFunc(g.Rows[from:to], compareRows)
			from = to
		}
	}
}

// net adds up equal rows, which must be sorted, and drops those that cancel.
func (g *Group) net() {
	netted := g.Rows[:0]
	for _, r := range g.Rows {
		last := len(netted) - 1
		if last >= 0 && bytes.Equal(netted[last].Key, r.Key) {
			netted[last].Weight += r.Weight
		} else {
			netted, last = append(netted, r), last+1
		}
		if netted[last].Weight == 0 {
			netted = netted[:last]
		}
	}
	g.Rows = netted
}
