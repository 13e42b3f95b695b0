package column

import (
	"unsafe"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// BatchOf returns a sink's changes as vectors.
func BatchOf(c connector.Changes, columns []sql.StructField) (_ *vector.Batch, err error) {
	b := &vector.Batch{Columns: make([]*vector.Vector, len(columns)), Len: int(c.Batch.NumRows()), Weights: c.Weights}
	for i, column := range columns {
		if b.Columns[i], err = vector.FromArrow(c.Batch.Column(i), column.Type); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Latest returns the last change to each key, in their order. That is all that a target needs
// which keeps one row for each.
func Latest(b *vector.Batch, key []int) *vector.Batch {
	keys, latest := vector.EncodeKeys(b.Pick(key).Columns, b.Len), make(map[string]int, b.Len)
	at := func(row int) string { return unsafe.String(unsafe.SliceData(keys.At(row)), len(keys.At(row))) }
	for row := range b.Len {
		if b.Weight(row) != 0 {
			latest[at(row)] = row + 1
		}
	}
	rows := make([]int32, 0, len(latest))
	for row := range b.Len {
		if latest[at(row)] == row+1 {
			rows = append(rows, int32(row))
		}
	}
	return b.Take(rows)
}

// RecordOf returns a row for a reject, as JSON, which can say any.
func RecordOf(b *vector.Batch, row int, columns []sql.StructField) []byte {
	whole := vector.StructOf(sql.StructOf(columns), b.Slice(row, row+1).Columns, 1, nil)
	return whole.ToJSON(value.NewZone(nil)).AppendText(nil, 0, nil)
}

// ReadUpserts reads the option envelope of a sink that can append rows or replace them by their
// key, and reports whether it is to do the second.
func ReadUpserts(config connector.SinkConfig, byDefault bool) bool {
	envelope := "append"
	if byDefault || !config.AppendOnly {
		envelope = "upsert"
	}
	upserts := config.Options.OneOf("envelope", envelope, "append", "upsert") == "upsert"
	if upserts && len(config.Key) == 0 {
		config.Options.Fail("envelope", sql.Errorf(sql.InvalidParameterValue, "the query has no key by which to replace and delete rows").
			WithHint("Name its columns in the option key. A query with one row can select a constant for that."))
	}
	return upserts
}
