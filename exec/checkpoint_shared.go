package exec

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
)

// The readers of a relation get the same columns, so a large write that waits for 500 views
// is in memory once. A manifest has it once too, and a restart shares it again.

// sharedBatch is a batch whose parts are in manifest.Columns, which are numbered from 1.
type sharedBatch struct {
	Len                 int
	Weights, Watermarks int
	Columns             []int
}

// columnWriter numbers the columns of a manifest, and stores each once.
type columnWriter struct {
	stored  [][]byte
	numbers map[columnIdentity]int
}

// columnIdentity has either a vector, or the start and length of weights or watermarks.
type columnIdentity struct {
	vector *vector.Vector
	first  *int64
	length int
}

func (w *columnWriter) share(batches []*vector.Batch) []sharedBatch {
	shared := make([]sharedBatch, len(batches))
	for i, b := range batches {
		b = b.Dense()
		shared[i] = sharedBatch{Len: b.Len, Weights: w.numberWords(b.Weights), Watermarks: w.numberWords(b.Watermarks)}
		for _, v := range b.Columns {
			shared[i].Columns = append(shared[i].Columns, w.number(columnIdentity{vector: v}, v))
		}
	}
	return shared
}

func (w *columnWriter) numberWords(words []int64) int {
	if len(words) == 0 {
		return 0
	}
	return w.number(columnIdentity{first: &words[0], length: len(words)}, vector.Of(sql.BigInt.Type(), words, nil))
}

func (w *columnWriter) number(id columnIdentity, v *vector.Vector) int {
	if w.numbers[id] == 0 {
		w.stored = append(w.stored, vector.NewBatch([]*vector.Vector{v}, v.Len()).AppendStored(nil))
		w.numbers[id] = len(w.stored)
	}
	return w.numbers[id]
}

// columnReader decodes each column of a manifest once.
type columnReader struct {
	stored  [][]byte
	decoded []*vector.Vector
	err     error
}

func newColumnReader(m *manifest) *columnReader {
	return &columnReader{stored: m.Columns, decoded: make([]*vector.Vector, len(m.Columns))}
}

func (r *columnReader) batches(shared []sharedBatch, types []sql.Type) (batches []*vector.Batch, err error) {
	for _, s := range shared {
		if len(s.Columns) > len(types) {
			return nil, wire.ErrMalformed
		}
		b := &vector.Batch{Len: s.Len, Weights: r.words(s.Weights, s.Len), Watermarks: r.words(s.Watermarks, s.Len)}
		for i, number := range s.Columns {
			b.Columns = append(b.Columns, r.column(number, types[i], s.Len))
		}
		batches = append(batches, b)
	}
	return batches, r.err
}

func (r *columnReader) words(number, rows int) []int64 {
	if number == 0 {
		return nil
	}
	return r.column(number, sql.BigInt.Type(), rows).Ints()
}

// column sets err if there is none of the number, type and length.
func (r *columnReader) column(number int, t sql.Type, rows int) *vector.Vector {
	if i := number - 1; r.err == nil && i >= 0 && i < len(r.stored) {
		if r.decoded[i] == nil {
			d := wire.NewDecoder(r.stored[i])
			r.decoded[i] = vector.ReadStored(&d, []sql.Type{t}).Columns[0]
			r.err = d.End()
		}
		if v := r.decoded[i]; r.err == nil && v.Len() == rows && vector.LayoutOf(v.Type) == vector.LayoutOf(t) {
			return v
		}
	}
	r.err = wire.ErrMalformed
	return vector.Nulls(t, 0)
}
