package result

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Consolidate adds up the weights of equal rows and drops those that cancel. The
// retractions come first; each part is in the order of the given columns and then
// of the others. Its batches are dense, and have weights of one sign.
func Consolidate(changes []*vector.Batch, order []int) []*vector.Batch {
	return ConsolidateOn(vector.InTurn, changes, order)
}

// ConsolidateOn is Consolidate with its work spread out, which changes nothing in the result.
// Rows are sorted where they are, and then copied once.
func ConsolidateOn(spread vector.Spread, changes []*vector.Batch, order []int) []*vector.Batch {
	rows := vector.CountRows(changes)
	if rows == 0 {
		return nil
	}
	isMarked := func(b *vector.Batch) bool { return b.Watermarks != nil }
	if slices.ContainsFunc(changes, isMarked) && !slices.ContainsFunc(changes, (*vector.Batch).Retracts) {
		return consolidateMarked(spread, changes, order)
	}
	var (
		stack  = vector.NewStack(changes)
		bySign [2][]piece
	)
	for place, weight := range stack.Distinct(withOthers(order, len(changes[0].Columns)), spread) {
		if weight == 0 {
			continue
		}
		pieces := &bySign[weight>>63+1]
		if n := len(*pieces); n == 0 || len((*pieces)[n-1].places) == segmentRows {
			*pieces = append(*pieces, piece{places: make([]vector.Place, 0, min(rows, segmentRows))})
		}
		(*pieces)[len(*pieces)-1].add(place, weight)
	}
	pieces := slices.Concat(bySign[:]...)
	out := make([]*vector.Batch, len(pieces))
	spread(len(pieces), func(i int) {
		p := pieces[i]
		out[i] = &vector.Batch{Columns: stack.Take(p.places), Len: len(p.places), Weights: p.weights}
	})
	return out
}

// piece is a batch that has yet to be gathered.
type piece struct {
	places  []vector.Place
	weights []int64
}

func (p *piece) add(place vector.Place, weight int64) {
	if p.weights == nil && weight != 1 {
		p.weights = vector.Filled(cap(p.places), int64(1))[:len(p.places)]
	}
	if p.places = append(p.places, place); p.weights != nil {
		p.weights = append(p.weights, weight)
	}
}

// withOthers returns some columns and then the rest.
func withOthers(first []int, width int) []int {
	all := append(make([]int, 0, width), first...)
	for column := range width {
		if !slices.Contains(first, column) {
			all = append(all, column)
		}
	}
	return all
}

// consolidateMarked keeps the watermarks of rows, which tell a later window if they are late.
func consolidateMarked(spread vector.Spread, changes []*vector.Batch, order []int) []*vector.Batch {
	width, wide := len(changes[0].Columns), make([]*vector.Batch, len(changes))
	for i, b := range changes {
		marks := b.Watermarks
		if marks == nil {
			marks = vector.Filled(b.Len, int64(math.MinInt64))
		}
		columns := append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), marks, nil))
		wide[i] = &vector.Batch{Columns: columns, Len: b.Len, Selected: b.Selected, Weights: b.Weights}
	}
	out := ConsolidateOn(spread, wide, order)
	for _, b := range out {
		b.Columns, b.Watermarks = b.Columns[:width], b.Columns[width].Ints()
	}
	return out
}
