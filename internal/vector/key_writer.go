package vector

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// KeyWriter writes the keys of some of a batch's rows into memory that the caller lays out,
// without a copy of the rows in between. It scans whole columns, so they should be many of them.
type KeyWriter struct {
	columns []*Vector
	rows    []int32
	// encoded has the keys of each column that is not simply written, and else nothing.
	encoded []Bytes
}

// NewKeyWriter adds the length of each row's key to lengths.
func NewKeyWriter(columns []*Vector, rows []int32, lengths []int64) KeyWriter {
	w := KeyWriter{columns, rows, make([]Bytes, len(columns))}
	var width int64
	for c, v := range columns {
		switch layout := LayoutOf(v.Type); {
		case layout == IntLayout:
			width += IntKeyWidth
			stream(v.Ints())
		case layout == BytesLayout && !someHaveZeroByte(v.Bytes(), rows):
			width += 1 + payloadWidths[BytesLayout]
			offsets := v.Bytes().Offsets
			for i, row := range rows {
				if v.Valid.Get(int(row)) {
					lengths[i] += offsets[row+1] - offsets[row]
				}
			}
		default:
			w.encoded[c] = EncodeKeys([]*Vector{v.Take(rows)}, len(rows))
			for i := range rows {
				lengths[i] += int64(len(w.encoded[c].At(i)))
			}
		}
	}
	for i := range rows {
		lengths[i] += width
	}
	return w
}

// someHaveZeroByte may also answer for other rows than those given, if that is quicker.
func someHaveZeroByte(b Bytes, rows []int32) bool {
	stream(b.Offsets)
	// Looking at a row by itself costs about as much as scanning two cache lines.
	if b.Total() <= 128*len(rows) {
		return hasZeroByte(b)
	}
	for block := range slices.Chunk(rows, warmRows) {
		var w Warmer
		for _, row := range block {
			w.Touch(b.At(int(row)))
		}
		w.Done()
		for _, row := range block {
			if bytes.IndexByte(b.At(int(row)), 0) >= 0 {
				return true
			}
		}
	}
	return false
}

// Write writes the i-th key at data[at[i]], which must be zero, and moves at[i] past it.
func (w KeyWriter) Write(data []byte, at []int64) {
	at = at[:len(w.rows)]
	for c, v := range w.columns {
		switch {
		case w.encoded[c].Offsets != nil:
			for i := range at {
				at[i] += int64(copy(data[at[i]:], w.encoded[c].At(i)))
			}
		case LayoutOf(v.Type) == IntLayout:
			writeInts(data, at, v.Ints(), v.Valid, w.rows)
		default:
			writeStrings(data, at, v.Bytes(), v.Valid, w.rows)
		}
	}
}

func writeInts(data []byte, at, values []int64, valid Bitmap, rows []int32) {
	for i, row := range rows {
		key := (*[IntKeyWidth]byte)(data[at[i]:])
		if at[i] += IntKeyWidth; !valid.Get(int(row)) {
			key[0] = nullLastMarker
			continue
		}
		key[0] = valueMarker
		binary.BigEndian.PutUint64(key[1:], uint64(values[row])^signBit)
	}
}

func writeStrings(data []byte, at []int64, values Bytes, valid Bitmap, rows []int32) {
	for i, row := range rows {
		p := at[i]
		if !valid.Get(int(row)) {
			data[p], at[i] = nullLastMarker, p+3
			continue
		}
		data[p] = valueMarker
		p += int64(copy(data[p+1:], values.At(int(row))))
		data[p+2], at[i] = 1, p+3
	}
}
