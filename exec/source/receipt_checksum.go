package source

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// checksum digests some columns of records as they were decoded. It does not depend
// on the other columns, on where in a chunk the records were, or on what lies under
// a NULL or a fault.
//
// Receipts store it, so it must never change. It is the low half of a chain of 64-bit
// XXH3 hashes, each the seed of the next, from 0. Rows and lengths take 4 bytes, and
// all is little-endian.
//
//	the rows that are bad as a whole
//	for each column, ascending:
//		the other rows that are bad in it
//		the rows that have no value: the NULL ones and all of the above
//		the values in vector's layout, zero where there is none; for byte strings,
//		the lengths and then the bytes
func checksum(decoded portion, columns []int) uint32 {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.sum, h.spoilt = 0, appendFaultRows(h.spoilt[:0], decoded.faults, connector.WholeRecord)
	h.add(bytesOf(h.spoilt))
	for _, column := range columns {
		v := decoded.column(column)
		h.addGaps(v, decoded.faults, column)
		switch vector.LayoutOf(v.Type) {
		case vector.BoolLayout:
			addFixed[bool](h, v)
		case vector.IntLayout:
			addFixed[int64](h, v)
		case vector.FloatLayout:
			addFixed[float64](h, v)
		case vector.DecimalLayout:
			addFixed[value.Decimal](h, v)
		case vector.IntervalLayout:
			addFixed[value.Interval](h, v)
		case vector.BytesLayout:
			h.addStrings(v.Bytes())
		}
	}
	return uint32(h.sum)
}

type hasher struct {
	sum uint64
	// spoilt lists the rows that are bad as a whole, and gaps those without a value
	// in the present column.
	spoilt, gaps []int32
	lengths      []uint32
	scratch      []byte
}

var hashers = sync.Pool{New: func() any { return new(hasher) }}

func (h *hasher) add(data []byte) { h.sum = xxh3.HashSeed(data, h.sum) }

func appendFaultRows(rows []int32, faults []fault, column int) []int32 {
	for _, f := range faults {
		if f.column == column {
			rows = append(rows, int32(f.row))
		}
	}
	return slices.Compact(rows)
}

// addGaps finds and adds the rows in which a column has no value.
func (h *hasher) addGaps(v *vector.Vector, faults []fault, column int) {
	h.gaps = slices.DeleteFunc(appendFaultRows(h.gaps[:0], faults, column), func(row int32) bool {
		_, spoilt := slices.BinarySearch(h.spoilt, row)
		return spoilt
	})
	h.add(bytesOf(h.gaps))
	h.gaps = append(h.gaps, h.spoilt...)
	bad := len(h.gaps)
	for row := range v.Valid.Nulls(v.Len()) {
		h.gaps = append(h.gaps, int32(row))
	}
	if bad > 0 {
		slices.Sort(h.gaps)
		h.gaps = slices.Compact(h.gaps)
	}
	h.add(bytesOf(h.gaps))
}

func addFixed[T vector.Fixed](h *hasher, v *vector.Vector) {
	var zero T
	data, size := bytesOf(vector.Values[T](v)), int(unsafe.Sizeof(zero))
	if len(h.gaps) > 0 {
		h.scratch = append(h.scratch[:0], data...)
		data = h.scratch
		for _, row := range h.gaps {
			clear(data[int(row)*size:][:size])
		}
	}
	h.add(data)
}

func (h *hasher) addStrings(strings vector.Bytes) {
	n, offsets := strings.Len(), strings.Offsets
	lengths := slices.Grow(h.lengths[:0], n)[:n]
	for i := range lengths {
		lengths[i] = uint32(offsets[i+1] - offsets[i])
	}
	// The bytes are copied only if some lie under a gap.
	kept, from := h.scratch[:0], offsets[0]
	for _, row := range h.gaps {
		if lengths[row] > 0 {
			kept = append(kept, strings.Data[from:offsets[row]]...)
			lengths[row], from = 0, offsets[row+1]
		}
	}
	data := strings.Data[from:offsets[n]]
	if len(kept) > 0 {
		kept = append(kept, data...)
		data = kept
	}
	h.lengths, h.scratch = lengths, kept
	h.add(bytesOf(lengths))
	h.add(data)
}

// bytesOf views the memory of values that have no pointers and no padding. Like
// package vector, it assumes a little-endian machine.
func bytesOf[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}
