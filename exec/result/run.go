package result

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// run is distinct rows, encoded as keys and sorted, with weights other than zero.
type run struct {
	rows    vector.Bytes
	weights []int64
}

func newRun(rows, size int) *run {
	return &run{rows: vector.MakeBytes(rows, size), weights: make([]int64, 0, rows)}
}

func (r *run) len() int { return len(r.weights) }

// size leaves out the rows before a slice, which another run has.
func (r *run) size() int { return cap(r.rows.Data) - int(r.rows.Offsets[0]) + 16*cap(r.weights) }

func (r *run) last() []byte { return r.rows.At(r.len() - 1) }

// search returns the first row that is not before a key.
func (r *run) search(key []byte) int {
	return sort.Search(r.len(), func(i int) bool { return bytes.Compare(r.rows.At(i), key) >= 0 })
}

func (r *run) add(row []byte, weight int64) {
	if weight != 0 {
		r.rows.Append(row)
		r.weights = append(r.weights, weight)
	}
}

// clear keeps the room of a run that nobody else has.
func (r *run) clear() {
	r.rows.Offsets, r.rows.Data, r.weights = r.rows.Offsets[:1], r.rows.Data[:0], r.weights[:0]
}

func (r *run) slice(from, to int) *run {
	return &run{rows: vector.Bytes{Offsets: r.rows.Offsets[from : to+1], Data: r.rows.Data}, weights: r.weights[from:to]}
}

// bySign returns the retractions and the insertions.
func (r *run) bySign() [2]*run {
	var rows [2][]int32
	for row, weight := range r.weights {
		rows[weight>>63+1] = append(rows[weight>>63+1], int32(row))
	}
	if len(rows[0]) == 0 {
		return [2]*run{{}, r}
	}
	return [2]*run{
		{r.rows.Take(rows[0]), vector.Gather(r.weights, rows[0])},
		{r.rows.Take(rows[1]), vector.Gather(r.weights, rows[1])},
	}
}

func merge(a, b *run) *run {
	out := newRun(a.len()+b.len(), a.rows.Total()+b.rows.Total())
	out.addMerged(a, b)
	return out
}

// addMerged adds the sum of two runs, whose rows come after those that it has.
func (r *run) addMerged(a, b *run) {
	n, most := r.len(), a.len()+b.len()
	data := slices.Grow(r.rows.Data, a.rows.Total()+b.rows.Total())
	ends, weights := slices.Grow(r.rows.Offsets, most)[:n+1+most], slices.Grow(r.weights, most)[:n+most]
	i, j := 0, 0
	for i < a.len() && j < b.len() {
		row, other, weight := a.rows.At(i), b.rows.At(j), a.weights[i]
		switch order := compareRows(row, other); {
		case order < 0:
			i++
		case order > 0:
			row, weight, j = other, b.weights[j], j+1
		default:
			if weight, i, j = weight+b.weights[j], i+1, j+1; weight == 0 {
				continue
			}
		}
		data = append(data, row...)
		ends[n+1], weights[n] = int64(len(data)), weight
		n++
	}
	r.rows, r.weights = vector.Bytes{Offsets: ends[:n+1], Data: data}, weights[:n]
	r.addFrom(a, i)
	r.addFrom(b, j)
}

// addFrom adds the rows of another run from one on.
func (r *run) addFrom(o *run, from int) {
	offsets := o.rows.Offsets[from:]
	shift := int64(len(r.rows.Data)) - offsets[0]
	for _, end := range offsets[1:] {
		r.rows.Offsets = append(r.rows.Offsets, end+shift)
	}
	r.rows.Data, r.weights = append(r.rows.Data, o.rows.Data[offsets[0]:offsets[len(offsets)-1]]...), append(r.weights, o.weights[from:]...)
}

// compareRows is bytes.Compare without a call for most rows, which differ early.
func compareRows(a, b []byte) int {
	for at := 0; at < 32 && at+8 <= len(a) && at+8 <= len(b); at += 8 {
		if x, y := binary.BigEndian.Uint64(a[at:]), binary.BigEndian.Uint64(b[at:]); x < y {
			return -1
		} else if x > y {
			return 1
		}
	}
	return bytes.Compare(a, b)
}

type entry struct {
	row    []byte
	weight int64
}

// addMatches adds the weights of the rows that start with key to matches.
func (r *run) addMatches(matches []entry, key []byte) []entry {
	for i := r.search(key); i < r.len() && bytes.HasPrefix(r.rows.At(i), key); i++ {
		matches = addMatch(matches, r.rows.At(i), r.weights[i])
	}
	return matches
}

func addMatch(matches []entry, row []byte, weight int64) []entry {
	if at := slices.IndexFunc(matches, func(e entry) bool { return bytes.Equal(e.row, row) }); at >= 0 {
		matches[at].weight += weight
		return matches
	}
	return append(matches, entry{row, weight})
}

// codec encodes rows with some of their columns first.
type codec struct {
	// order lists the columns as they are encoded, and places undoes it.
	order, places []int
	types         []sql.Type // as encoded
	added         []Fill
}

func newCodec(types []sql.Type, first []int) *codec {
	c := &codec{order: withOthers(first, len(types)), places: make([]int, len(types))}
	for place, column := range c.order {
		c.places[column], c.types = place, append(c.types, types[column])
	}
	return c
}

func (c *codec) sort(batches []*vector.Batch) *run {
	runs := c.encode(batches)
	if len(runs) == 1 {
		return runs[0]
	}
	return merge(runs[0], runs[1])
}

// encode returns one or two runs that add up to the batches.
func (c *codec) encode(batches []*vector.Batch) []*run {
	wide := make([]*vector.Batch, len(batches))
	for i, b := range batches {
		wide[i] = c.widened(b, len(c.types))
	}
	all := vector.ConcatBatches(wide)
	rows := vector.EncodeKeys(all.Pick(c.order).Columns, all.Len)
	if len(c.added) > 0 {
		rows = c.shortened(rows, all)
	}
	if runs := asRuns(rows, all.Weights); runs != nil {
		return runs
	}
	out, order := newRun(all.Len, rows.Total()), rows.SortedRows()
	for i := 0; i < len(order); {
		row, weight := rows.At(int(order[i])), int64(0)
		for ; i < len(order) && bytes.Equal(rows.At(int(order[i])), row); i++ {
			weight += all.Weight(int(order[i]))
		}
		out.add(row, weight)
	}
	return []*run{out}
}

// asRuns returns nil unless the rows are one or two runs already, as the retractions and the
// insertions of a view's step are if its key comes first.
func asRuns(rows vector.Bytes, weights []int64) []*run {
	n, second := rows.Len(), 0
	for i := 1; i < n; i++ {
		if compareRows(rows.At(i-1), rows.At(i)) >= 0 {
			if second > 0 {
				return nil
			}
			second = i
		}
	}
	if slices.Contains(weights, 0) {
		return nil
	}
	all := &run{rows, slices.Clone(weights)}
	if weights == nil {
		all.weights = vector.Filled(n, int64(1))
	}
	if second == 0 {
		return []*run{all}
	}
	first := all.slice(0, second)
	first.rows.Data, first.weights = slices.Clip(rows.Data[:rows.Offsets[second]]), slices.Clip(first.weights)
	return []*run{first, all.slice(second, n)}
}

func (c *codec) decode(r *run) *vector.Batch {
	b := vector.NewBatch(vector.DecodeKeys(r.rows, c.types[:c.original()]), r.len()).Pick(c.places[:c.original()])
	if len(c.added) > 0 {
		c.decodeAdded(r.rows, b)
	}
	if slices.ContainsFunc(r.weights, func(weight int64) bool { return weight != 1 }) {
		b.Weights = r.weights
	}
	return b
}

// decodeBySign returns a batch of the retractions and one of the insertions, if there are any.
func (c *codec) decodeBySign(r *run) (out []*vector.Batch) {
	for _, part := range r.bySign() {
		if part.len() > 0 {
			out = append(out, c.decode(part))
		}
	}
	return out
}
