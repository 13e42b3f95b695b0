package partition

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// An element is a row as a partition stores it. It is the key, in the sense of package
// vector, of the row's sort keys, its columns and its operands, so elements compare as
// their rows are to be ordered, ties included. A last integer has the length of the first
// part in its high half, and that of the third in its low half.

// elements encodes some rows of an input, or with nil all of them.
func (x *Inbox) elements(in *input, rows []int32) vector.Bytes {
	b := in.Batch
	if rows != nil {
		b = b.Take(rows)
	}
	lengths := make([]int64, b.Len)
	for i := range lengths {
		row := i
		if rows != nil {
			row = int(rows[i])
		}
		lengths[i] = int64(len(in.sortKeys.At(row))) << 32
	}
	if x.operands > 0 {
		operands := vector.EncodeKeys(b.Columns[x.width()-x.operands:], b.Len)
		for i := range lengths {
			lengths[i] |= int64(len(operands.At(i)))
		}
	}
	return vector.EncodeSortKeys(append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), lengths, nil)), x.orders, b.Len)
}

// split returns where an element's columns begin, its operands begin, and those end.
func split(element []byte) (columns, operands, end int) {
	end = len(element) - vector.IntKeyWidth
	lengths, _ := vector.IntKey(element[end:])
	return int(lengths >> 32), end - int(uint32(lengths)), end
}

// SortKey returns the part of an element that it has in common with its peers.
func SortKey(element []byte) []byte {
	columns, _, _ := split(element)
	return element[:columns]
}

// Columns returns the key of an element's row.
func Columns(element []byte) []byte {
	columns, operands, _ := split(element)
	return element[columns:operands]
}

// Operands returns the key of an element's operands.
func Operands(element []byte) []byte {
	_, operands, end := split(element)
	return element[operands:end]
}
