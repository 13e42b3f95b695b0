package pgformat

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// grid is a vector of arrays, of any depth, taken apart.
type grid struct {
	// levels has the arrays, then the arrays in them, and so on. Row i of one holds rows
	// offsets[i] to offsets[i+1] of the next, or of leaves.
	levels []level
	leaves *vector.Vector
}

type level struct {
	valid   vector.Bitmap
	offsets []int64
}

// elementsOf is leafOf for a type that is known to be an array or a vector.
func elementsOf(t sql.Type) (_ sql.Type, dimensions int) {
	leaf, dimensions := leafOf(t.Element())
	return leaf, dimensions + 1
}

func gridOf(v *vector.Vector) (g grid) {
	for _, dimensions := elementsOf(v.Type); dimensions > 0; dimensions-- {
		elements, offsets := v.Elements()
		g.levels, v = append(g.levels, level{v.Valid, offsets}), elements
	}
	g.leaves = v
	return g
}

// isRegular reports whether the arrays within a row have one length at each depth.
func (g grid) isRegular(row int) bool {
	from, to := int64(row), int64(row+1)
	for _, l := range g.levels {
		for i := from; i < to; i++ {
			if !l.valid.Get(int(i)) || l.offsets[i+1]-l.offsets[i] != l.offsets[from+1]-l.offsets[from] {
				return false
			}
		}
		from, to = l.offsets[from], l.offsets[to]
	}
	return true
}

// Check refuses a vector with a value that a format cannot hold. The only ones are those that
// PostgreSQL would not have, in the binary format: some arrays of arrays, and a "char" of several bytes.
func Check(v *vector.Vector, f Format) error {
	if f == Binary && v.Type.Flavor == sql.InternalChar {
		return checkChars(v)
	}
	if f != Binary || !v.Type.Kind.IsNested() {
		return nil
	}
	if v.Type.Kind == sql.StructKind {
		for _, field := range v.Fields() {
			if err := Check(field, f); err != nil {
				return err
			}
		}
		return nil
	}
	if e := v.Type.Element(); !e.Kind.IsNested() && e.Flavor != sql.InternalChar {
		return nil
	}
	g := gridOf(v)
	for row := range v.Len() {
		if !v.IsNull(row) && !g.isRegular(row) {
			return sql.Unsupported(0, "the binary format for an array whose arrays are NULL or differ in length").
				WithHint("Use the text format, or cast the array to text.")
		}
	}
	return Check(g.leaves, f)
}

func checkChars(v *vector.Vector) error {
	for row, chars := 0, v.Bytes(); row < v.Len(); row++ {
		if !v.IsNull(row) && len(chars.At(row)) > 1 {
			return sql.Unsupported(0, `the binary format for a "char" that is not ASCII`).WithHint("Use the text format, or cast it to text.")
		}
	}
	return nil
}

// arrayEncoder writes the number of dimensions, whether there is a NULL, the elements' type,
// the length and first subscript of each dimension, and the elements. An array without
// elements has no dimensions.
func arrayEncoder(t sql.Type) Encoder {
	leaf, dimensions := elementsOf(t)
	first := 1
	if t.IsVector() {
		first = 0
	}
	oid, encode, takeApart := Describe(leaf).OID, binaryEncoder(leaf), memoize(gridOf)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		const headerSize = 12
		g, start := takeApart(v), len(dst)
		dst = appendInt32(appendInt32(appendInt32(dst, dimensions), 0), int(oid))
		from, to := row, row+1
		for _, l := range g.levels {
			dst = appendInt32(appendInt32(dst, int(l.offsets[from+1]-l.offsets[from])), first)
			if from, to = int(l.offsets[from]), int(l.offsets[to]); from == to {
				binary.BigEndian.PutUint32(dst[start:], 0)
				return dst[:start+headerSize]
			}
		}
		for i := from; i < to; i++ {
			if dst = encode.appendField(dst, g.leaves, i); g.leaves.IsNull(i) {
				binary.BigEndian.PutUint32(dst[start+4:], 1)
			}
		}
		return dst
	}
}

// structEncoder writes the number of fields, and the type and value of each.
func structEncoder(t sql.Type) Encoder {
	oids, encoders := make([]uint32, len(t.Fields())), make([]Encoder, len(t.Fields()))
	for i, f := range t.Fields() {
		oids[i], encoders[i] = Describe(f.Type).OID, binaryEncoder(f.Type)
	}
	takeApart := memoize((*vector.Vector).Fields)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = appendInt32(dst, len(oids))
		for i, field := range takeApart(v) {
			dst = encoders[i].appendField(appendInt32(dst, int(oids[i])), field, row)
		}
		return dst
	}
}
