package format

import (
	"bytes"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// texts copies a column of text and checks the encoding of all of it at once. It
// returns nil if a value is not valid.
func (c *converter) texts(slot int, t sql.Type) *vector.Vector {
	cells, width, size := c.cells, len(c.columns), 0
	for at := slot; at < len(cells); at += width {
		size += int(cells[at].end - cells[at].start)
	}
	out, offsets := make([]byte, 0, size+maxOvercopy+1), make([]int64, c.rows()+1)
	var valid vector.Bitmap
	// JSON can only hold a NUL as an escape.
	mayHoldNUL := false
	plain := fieldCell
	if c.isJSON {
		plain = stringCell
	}
	for row := 0; row < c.rows(); row++ {
		if row += gatherTexts(&out, offsets[row+1:], c.data, cells[row*width+slot:], width, plain); row == c.rows() {
			break
		}
		switch cell := c.cell(row, slot); {
		case cell.kind == nullCell:
			valid.SetNull(row, c.rows())
		case cell.kind < escapedCell:
			out, mayHoldNUL = append(out, c.data[cell.start:cell.end]...), mayHoldNUL || cell.kind == fieldCell
		default:
			out, mayHoldNUL = c.appendDecoded(out, cell), true
		}
		offsets[row+1] = int64(len(out))
	}
	if (mayHoldNUL || !c.isJSON) && bytes.IndexByte(out, 0) >= 0 || !c.ascii && !validRows(out, offsets) {
		return nil
	}
	return vector.OfBytes(t, vector.Bytes{Offsets: offsets, Data: slices.Clip(out)}, valid)
}

const (
	copyUnit    = 32
	maxOvercopy = 4 * copyUnit
)

// gatherTexts appends every width-th cell to *out for as long as they are of one kind, notes where
// they end, and returns their number.
//
// The end of a copy of varying length is mispredicted, which costs more than the copy. So each
// is as long as the longest so far, within reason, and the next overwrites the excess.
func gatherTexts(out *[]byte, ends []int64, data []byte, cells []cell, width int, kind cellKind) int {
	from, to := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(unsafe.SliceData(*out))
	size, room, longest, row := len(*out), cap(*out), 0, 0
	for at := 0; row < len(ends); row, at = row+1, at+width {
		c := &cells[at]
		start, n := int(c.start), int(c.end-c.start)
		if c.kind != kind || n > maxOvercopy || start+maxOvercopy >= len(data) || size+maxOvercopy >= room {
			break
		}
		longest = max(longest, n)
		for i := 0; i < longest; i += copyUnit {
			source, target := (*[2][copyUnit / 2]byte)(unsafe.Add(from, start+i)), (*[2][copyUnit / 2]byte)(unsafe.Add(to, size+i))
			target[0] = source[0]
			target[1] = source[1]
		}
		size += n
		ends[row] = int64(size)
	}
	*out = (*out)[:size]
	return row
}

// validRows reports whether each row of a column is UTF-8.
func validRows(text []byte, offsets []int64) bool {
	for _, start := range offsets {
		// It might complete a character that the row before left open.
		if int(start) < len(text) && !utf8.RuneStart(text[start]) {
			return false
		}
	}
	return utf8.Valid(text)
}
