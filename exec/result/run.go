package result

import (
	"bytes"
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

func (r *run) size() int { return cap(r.rows.Data) + 16*cap(r.weights) }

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
	for i, j := 0, 0; i < a.len() || j < b.len(); {
		order := -1
		if i == a.len() {
			order = 1
		} else if j < b.len() {
			order = bytes.Compare(a.rows.At(i), b.rows.At(j))
		}
		switch {
		case order < 0:
			out.add(a.rows.At(i), a.weights[i])
			i++
		case order > 0:
			out.add(b.rows.At(j), b.weights[j])
			j++
		default:
			out.add(a.rows.At(i), a.weights[i]+b.weights[j])
			i, j = i+1, j+1
		}
	}
	return out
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
	wide := make([]*vector.Batch, len(batches))
	for i, b := range batches {
		wide[i] = c.widened(b, len(c.types))
	}
	all := vector.ConcatBatches(wide)
	rows := vector.EncodeKeys(all.Pick(c.order).Columns, all.Len)
	if len(c.added) > 0 {
		rows = c.shortened(rows, all)
	}
	out, order := newRun(all.Len, rows.Total()), rows.SortedRows()
	for i := 0; i < len(order); {
		row, weight := rows.At(int(order[i])), int64(0)
		for ; i < len(order) && bytes.Equal(rows.At(int(order[i])), row); i++ {
			weight += all.Weight(int(order[i]))
		}
		out.add(row, weight)
	}
	return out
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
