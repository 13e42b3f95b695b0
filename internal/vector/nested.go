package vector

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
)

// An array is the keys of its elements, one after another, and a struct is the key
// of its fields. So both compare bytewise as they do in PostgreSQL, and need no code
// of their own to be grouped, sorted or stored. The bytes under a NULL need not be
// well formed.

// ArrayOf returns the arrays whose row i holds elements offsets[i] to offsets[i+1].
func ArrayOf(elements *Vector, offsets []int64, valid Bitmap) *Vector {
	return arrayOf(sql.ArrayOf(elements.Type), elements, offsets, valid)
}

func arrayOf(t sql.Type, elements *Vector, offsets []int64, valid Bitmap) *Vector {
	keys := EncodeKeys([]*Vector{elements}, elements.Len())
	return OfBytes(t, Bytes{Offsets: Gather(keys.Offsets, offsets), Data: keys.Data}, valid)
}

// Elements takes arrays apart: row i holds elements offsets[i] to offsets[i+1], and a
// NULL holds none.
func (v *Vector) Elements() (elements *Vector, offsets []int64) {
	arrays, t := v.Bytes(), v.Type.Element()
	offsets = make([]int64, v.Len()+1)
	starts, width := make([]int64, 0, v.Len()), KeyWidthOf(t)
	for i := range v.Len() {
		if !v.IsNull(i) {
			for at, end := arrays.Offsets[i], arrays.Offsets[i+1]; at < end; at += int64(width.Of(arrays.Data[at:end])) {
				starts = append(starts, at)
			}
		}
		offsets[i+1] = int64(len(starts))
	}
	return DecodeAt(arrays.Data, starts, t), offsets
}

// StructOf returns n structs of type t, given a vector for each field.
func StructOf(t sql.Type, fields []*Vector, n int, valid Bitmap) *Vector {
	return OfBytes(t, EncodeKeys(fields, n), valid)
}

// Fields takes structs apart. The fields of a NULL are NULL.
func (v *Vector) Fields() []*Vector {
	starts, fields := v.structStarts(), make([]*Vector, len(v.Type.Fields()))
	for i, f := range v.Type.Fields() {
		fields[i] = DecodeAt(v.Bytes().Data, starts, f.Type)
	}
	return fields
}

// Field returns one of Fields.
func (v *Vector) Field(index int) *Vector {
	starts, data, fields := v.structStarts(), v.Bytes().Data, v.Type.Fields()
	for _, f := range fields[:index] {
		width := KeyWidthOf(f.Type)
		for i, at := range starts {
			if at != Absent {
				starts[i] += int64(width.Of(data[at:]))
			}
		}
	}
	return DecodeAt(data, starts, fields[index].Type)
}

func (v *Vector) structStarts() []int64 {
	starts := append([]int64(nil), v.Bytes().Offsets[:v.Len()]...)
	for i := range v.Valid.Nulls(v.Len()) {
		starts[i] = Absent
	}
	return starts
}

// Absent is the position of a value that is not there, and is decoded as NULL.
const Absent = -1

// DecodeAt returns the values of type t whose keys start at the given positions of
// data, and moves each position past its key.
func DecodeAt(data []byte, at []int64, t sql.Type) *Vector {
	if LayoutOf(t) == IntLayout {
		return decodeInts(data, at, t)
	}
	var valid Bitmap
	for i, p := range at {
		if p == Absent || data[p] != valueMarker {
			valid.SetNull(i, len(at))
		}
	}
	if valid == nil {
		for i := range at {
			at[i]++
		}
		return decodeColumn(data, at, t, nil)
	}
	// The decoders move every position, but read nothing at those of NULLs.
	payloads := make([]int64, len(at))
	for i, p := range at {
		payloads[i] = p + 1
	}
	v := decodeColumn(data, payloads, t, valid)
	for i, p := range at {
		if p != Absent {
			at[i] = payloads[i]
		}
	}
	return v
}

// KeyWidth is how many bytes the key of each value of some type takes, or 0 if that varies.
type KeyWidth int

// KeyWidthOf returns the KeyWidth of a type.
func KeyWidthOf(t sql.Type) KeyWidth {
	if layout := LayoutOf(t); layout != BytesLayout {
		return KeyWidth(1 + payloadWidths[layout])
	}
	return 0
}

// Of returns the length of the key with which keys starts.
func (w KeyWidth) Of(keys []byte) int {
	if w > 0 {
		return int(w)
	}
	for n := 1; ; {
		if n += bytes.IndexByte(keys[n:], 0) + 2; keys[n-1] != 0xFF {
			return n
		}
	}
}

// parts returns an array's elements or a struct's fields.
func (v *Vector) parts() []*Vector {
	switch v.Type.Kind {
	case sql.ArrayKind:
		elements, _ := v.Elements()
		return []*Vector{elements}
	case sql.StructKind:
		return v.Fields()
	}
	return nil
}

// tree is a vector taken apart at every depth, to be read a row at a time.
type tree struct {
	*Vector
	// children are an array's elements, with offsets, or a struct's fields.
	children []tree
	offsets  []int64
}

func (v *Vector) tree() tree {
	t := tree{Vector: v}
	switch v.Type.Kind {
	case sql.ArrayKind:
		elements, offsets := v.Elements()
		t.children, t.offsets = []tree{elements.tree()}, offsets
	case sql.StructKind:
		for _, field := range v.Fields() {
			t.children = append(t.children, field.tree())
		}
	}
	return t
}

// span returns the rows of children[0] that are the elements of an array.
func (t *tree) span(row int) (from, to int) { return int(t.offsets[row]), int(t.offsets[row+1]) }

// render makes a column of byte strings from a function that appends each row that is not NULL.
func (v *Vector) render(t sql.Type, appendRow func(dst []byte, row int) []byte) *Vector {
	out := MakeBytes(v.Len(), v.Size())
	for row := range v.Len() {
		if !v.IsNull(row) {
			out.Data = appendRow(out.Data, row)
		}
		out.EndRow()
	}
	return OfBytes(t, out, v.Valid)
}

// appendKeys adds the array of a builder's rows, or the struct of several builders' only rows.
func (b *Builder) appendKeys(parts ...*Builder) {
	for _, part := range parts {
		b.Bytes.Data = append(b.Bytes.Data, EncodeKeys([]*Vector{part.Finish()}, part.Len()).Data...)
	}
	b.Bytes.EndRow()
}

// fieldBuilders returns a builder for each field of one struct.
func fieldBuilders(t sql.Type) []*Builder {
	builders := make([]*Builder, len(t.Fields()))
	for i, f := range t.Fields() {
		builders[i] = NewBuilder(f.Type, 1)
	}
	return builders
}
