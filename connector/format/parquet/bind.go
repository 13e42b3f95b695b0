package parquet

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// reading makes a vector of a field's array. It tells of each value that does not fit, whose row
// is then NULL.
type reading func(a arrow.Array, bad faultFunc) *vector.Vector

type faultFunc func(row int, err error)

// binder finds how to read one of a file's top fields.
type binder struct {
	*Format
	file *File
	// leaves has the columns of the file that are needed.
	leaves map[int]bool
}

// find returns the field with a name or, failing that, the first whose name differs only in case
// and is no declared one's. Without either it is -1.
func find(fields []pqarrow.SchemaField, name string, declared []sql.StructField) int {
	if i := slices.IndexFunc(fields, func(f pqarrow.SchemaField) bool { return f.Field.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f pqarrow.SchemaField) bool {
		return strings.EqualFold(f.Field.Name, name) && !slices.ContainsFunc(declared, func(d sql.StructField) bool { return d.Name == f.Field.Name })
	})
}

func errMissing(what, name string, fields []pqarrow.SchemaField) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Field.Name
	}
	return sql.Errorf(sql.UndefinedColumn, "the file has no %s %q", what, name).
		WithDetail("It has %.500q.", strings.Join(names, ", ")).Suggest(name, names)
}

func (b *binder) bind(field *pqarrow.SchemaField, want sql.Type) (reading, error) {
	_, isList := field.Field.Type.(arrow.ListLikeType)
	_, isMap := field.Field.Type.(*arrow.MapType)
	switch {
	case field.IsLeaf():
		return b.leaf(field, want)
	case isList && want.Kind == sql.ArrayKind:
		return b.list(field, want)
	case !isList && want.Kind == sql.StructKind:
		return b.record(field, want)
	case isMap && len(field.Children[0].Children) == 2 && (want.Kind == sql.StructKind || holdsJSON(want)):
		return b.object(field, want)
	case !isMap && holdsJSON(want):
		own := b.file.typeOf(field, true)
		read, err := b.bind(field, own)
		return then(read, b.asJSON(want)), err
	}
	return nil, errMismatch(b.file.typeOf(field, false), want)
}

func holdsJSON(t sql.Type) bool { return t.Kind.IsJSON() || t.Kind == sql.Text }

func errMismatch(own, want sql.Type) error {
	return sql.Errorf(sql.DatatypeMismatch, "the file has values of type %s, which cannot be read as %s", own, want)
}

func then(read reading, convert conversion) reading {
	return func(a arrow.Array, bad faultFunc) *vector.Vector { return convert(read(a, bad), bad) }
}

func (b *binder) leaf(field *pqarrow.SchemaField, want sql.Type) (reading, error) {
	b.leaves[field.ColIndex] = true
	own := b.file.leafType(field)
	if field.Field.Type.ID() == arrow.NULL {
		return func(a arrow.Array, _ faultFunc) *vector.Vector { return vector.Nulls(want, a.Len()) }, nil
	}
	fixed, _ := field.Field.Type.(*arrow.FixedSizeBinaryType)
	raw := own
	switch {
	case own.Kind == sql.Bytea && want.Kind == sql.UUID && fixed != nil && fixed.ByteWidth == 16:
		raw, own = want, want
	case own.Kind == sql.Bytea && want.Kind != sql.Bytea: // some writers do not mark their text
		raw, own = sql.Text.Type(), sql.Text.Type()
	case own.Kind == sql.Text && want.Kind == sql.Bytea:
		own = want
	case own.Kind.IsJSON():
		raw = sql.Text.Type()
	}
	read := reading(func(a arrow.Array, bad faultFunc) *vector.Vector {
		v := leafVector(storageOf(a), raw)
		if own.Kind == sql.Bytea {
			return v.With(own, v.Valid)
		}
		return checked(v, bad)
	})
	switch isText := raw.Kind == sql.Text; {
	case isText && want.Kind.IsJSON():
		return then(read, b.parse(want)), nil
	case isText && (want.Kind.IsNested() || own.Kind.IsJSON() && want.Kind != sql.Text):
		return then(then(read, b.parse(sql.JSON.Type())), b.asJSON(want)), nil
	case want.Kind.IsNested():
		return nil, errMismatch(own, want)
	case own.Kind.IsJSON():
		own = raw
	}
	return then(read, b.conversion(own, want)), nil
}

func storageOf(a arrow.Array) arrow.Array {
	if extension, ok := a.(array.ExtensionArray); ok {
		return extension.Storage()
	}
	return a
}

// spoiler passes on the faults of a value's parts, and makes NULL of the whole.
type spoiler struct {
	valid vector.Bitmap
	rows  int
	bad   faultFunc
}

func newSpoiler(a arrow.Array, bad faultFunc) *spoiler { return &spoiler{validityOf(a), a.Len(), bad} }

func (s *spoiler) spoil(row int, err error) {
	if s.valid.Get(row) {
		s.valid.SetNull(row, s.rows)
		s.bad(row, err)
	}
}

// elements reads those of a list. Row i has them from offsets[i] to offsets[i+1].
func (s *spoiler) elements(list array.ListLike, read reading) (_ *vector.Vector, offsets []int64) {
	offsets = make([]int64, list.Len()+1)
	for row := range list.Len() {
		offsets[row], offsets[row+1] = list.ValueOffsets(row)
	}
	return read(list.ListValues(), func(element int, err error) {
		after, _ := slices.BinarySearch(offsets, int64(element+1))
		s.spoil(after-1, err)
	}), offsets
}

func (b *binder) list(field *pqarrow.SchemaField, want sql.Type) (reading, error) {
	read, err := b.bind(&field.Children[0], want.Element())
	return func(a arrow.Array, bad faultFunc) *vector.Vector {
		s := newSpoiler(a, bad)
		elements, offsets := s.elements(a.(array.ListLike), read)
		return vector.ArrayOf(elements, offsets, s.valid)
	}, err
}

func (b *binder) record(field *pqarrow.SchemaField, want sql.Type) (_ reading, err error) {
	declared := want.Fields()
	names, reads := make([]string, len(declared)), make([]reading, len(declared))
	for i, d := range declared {
		found := find(field.Children, d.Name, declared)
		if found < 0 {
			return nil, errMissing("field", d.Name, field.Children)
		}
		names[i] = field.Children[found].Field.Name
		if reads[i], err = b.bind(&field.Children[found], d.Type); err != nil {
			return nil, column.Within(err, "field %q: ", d.Name)
		}
	}
	return func(a arrow.Array, bad faultFunc) *vector.Vector {
		parts, s := storageOf(a).(*array.Struct), newSpoiler(a, bad)
		fields := make([]*vector.Vector, len(reads))
		for i, read := range reads {
			at, _ := parts.DataType().(*arrow.StructType).FieldIdx(names[i]) // it lacks those that are not read
			fields[i] = read(parts.Field(at), func(row int, err error) { s.spoil(row, column.Within(err, "field %q: ", declared[i].Name)) })
		}
		return vector.StructOf(want, fields, a.Len(), s.valid)
	}, nil
}

// object reads a map by way of a JSON object.
func (b *binder) object(field *pqarrow.SchemaField, want sql.Type) (reading, error) {
	entry := &field.Children[0]
	read, err := b.bind(entry, b.file.typeOf(entry, true))
	return then(func(a arrow.Array, bad faultFunc) *vector.Vector {
		s, zone := newSpoiler(a, bad), value.NewZone(b.location)
		entries, offsets := s.elements(a.(array.ListLike), read)
		keys, values := entries.Field(0).ToText(zone).Bytes(), entries.Field(1).ToJSON(zone)
		out := vector.MakeBytes(a.Len(), 0)
		for row := range a.Len() {
			out.Data = append(out.Data, '{')
			for i := int(offsets[row]); i < int(offsets[row+1]); i++ {
				if i > int(offsets[row]) {
					out.Data = append(out.Data, ',')
				}
				out.Data = appendJSON(append(jsonb.AppendQuoted(out.Data, keys.At(i)), ':'), values, i)
			}
			out.Data = append(out.Data, '}')
			out.EndRow()
		}
		return vector.OfBytes(sql.JSON.Type(), out, s.valid)
	}, b.asJSON(want)), err
}

func appendJSON(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	return v.AppendText(dst, row, nil)
}
