package parquet

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// typeOf returns the type that holds all of a field's values. A map is an array of its entries,
// or with objects JSON.
func (f *File) typeOf(field *pqarrow.SchemaField, objects bool) sql.Type {
	switch field.Field.Type.(type) {
	case *arrow.MapType:
		if objects {
			return sql.JSON.Type()
		}
		return sql.ArrayOf(f.typeOf(&field.Children[0], objects))
	case arrow.ListLikeType:
		return sql.ArrayOf(f.typeOf(&field.Children[0], objects))
	}
	if field.IsLeaf() {
		return f.leafType(field)
	}
	fields := make([]sql.StructField, len(field.Children))
	for i := range fields {
		fields[i] = sql.StructField{Name: field.Children[i].Field.Name, Type: f.typeOf(&field.Children[i], objects)}
	}
	return sql.StructOf(fields)
}

func (f *File) leafType(field *pqarrow.SchemaField) sql.Type {
	switch f.footer.Schema.Column(field.ColIndex).LogicalType().(type) {
	case schema.JSONLogicalType:
		return sql.JSONB.Type()
	case schema.EnumLogicalType:
		return sql.Text.Type()
	case schema.UUIDLogicalType:
		return sql.UUID.Type()
	case schema.IntervalLogicalType:
		return sql.Interval.Type()
	}
	switch t := field.Field.Type; t.ID() {
	case arrow.NULL, arrow.DECIMAL256:
		return sql.Text.Type()
	case arrow.INT8, arrow.UINT8:
		return sql.SmallInt.Type()
	case arrow.UINT16:
		return sql.Int.Type()
	case arrow.UINT32:
		return sql.BigInt.Type()
	case arrow.UINT64:
		return sql.NumericType(20, 0)
	case arrow.FLOAT16:
		return sql.Real.Type()
	case arrow.TIME32, arrow.TIME64:
		return sql.Time.Type()
	case arrow.FIXED_SIZE_BINARY, arrow.EXTENSION:
		return sql.Bytea.Type()
	}
	t, err := vector.TypeOf(arrow.Field{Name: field.Field.Name, Type: field.Field.Type})
	if err != nil {
		panic(err) // explain makes an error of it
	}
	return t
}

// leafVector returns an array as a vector of its leafType or, if that has strings, of TEXT. Its
// values are not checked.
func leafVector(a arrow.Array, t sql.Type) *vector.Vector {
	valid := validityOf(a)
	switch a := a.(type) {
	case *array.Null:
		return vector.Nulls(t, a.Len())
	case *array.Int8:
		return vector.Of(t, widen(a.Values()), valid)
	case *array.Uint8:
		return vector.Of(t, widen(a.Values()), valid)
	case *array.Uint16:
		return vector.Of(t, widen(a.Values()), valid)
	case *array.Uint32:
		return vector.Of(t, widen(a.Values()), valid)
	case *array.Uint64:
		return mapped(t, a.Values(), valid, func(x uint64) value.Decimal { return value.Decimal{Lo: x} })
	case *array.Float16:
		return mapped(t, vector.Sequence(a.Len()), valid, func(i int32) float64 { return float64(a.Value(int(i)).Float32()) })
	case *array.Time32:
		return inMicros(t, a.Values(), valid, a.DataType())
	case *array.Time64:
		return inMicros(t, a.Values(), valid, a.DataType())
	case *array.Timestamp:
		return inMicros(t, a.Values(), valid, a.DataType())
	case *array.Decimal256:
		scale := a.DataType().(*arrow.Decimal256Type).Scale
		return gathered(t, a.Len(), valid, func(i int) []byte { return []byte(a.Value(i).ToString(scale)) })
	case *array.FixedSizeBinary:
		if t.Kind == sql.Interval {
			return mapped(t, vector.Sequence(a.Len()), valid, func(i int32) value.Interval { return intervalOf(a.Value(int(i))) })
		}
		return gathered(t, a.Len(), valid, a.Value)
	case *array.Binary:
		return must(vector.FromArrow(a, sql.Bytea.Type())).With(t, valid)
	}
	return must(vector.FromArrow(a, t))
}

// must is for what only damage can fail. explain makes an error of it.
func must(v *vector.Vector, err error) *vector.Vector {
	if err != nil {
		panic(err)
	}
	return v
}

func validityOf(a arrow.Array) vector.Bitmap {
	if a.NullN() == 0 || a.DataType().ID() == arrow.NULL {
		return nil
	}
	valid := make(vector.Bitmap, (a.Len()+63)/64)
	bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), arrow.GetBytes([]uint64(valid)), 0)
	return valid
}

func widen[T int8 | uint8 | uint16 | uint32](values []T) []int64 {
	out := make([]int64, len(values))
	for i, x := range values {
		out[i] = int64(x)
	}
	return out
}

func mapped[From any, To vector.Fixed](t sql.Type, values []From, valid vector.Bitmap, f func(From) To) *vector.Vector {
	out := make([]To, len(values))
	for i, x := range values {
		out[i] = f(x)
	}
	return vector.Of(t, out, valid)
}

func gathered(t sql.Type, rows int, valid vector.Bitmap, at func(row int) []byte) *vector.Vector {
	out := vector.MakeBytes(rows, 0)
	for row := range rows {
		out.Append(at(row))
	}
	return vector.OfBytes(t, out, valid)
}

func inMicros[T ~int32 | ~int64](t sql.Type, values []T, valid vector.Bitmap, from arrow.DataType) *vector.Vector {
	out := make([]int64, len(values))
	switch from.(arrow.TemporalWithUnit).TimeUnit() {
	case arrow.Nanosecond:
		for i, x := range values {
			out[i] = int64(x)/1000 + int64(x)%1000>>63
		}
	case arrow.Millisecond:
		for i, x := range values {
			out[i] = max(math.MinInt64/1000, min(int64(x), math.MaxInt64/1000)) * 1000
		}
	default:
		for i, x := range values {
			out[i] = int64(x)
		}
	}
	return vector.Of(t, out, valid)
}

// intervalOf reads months, days and milliseconds.
func intervalOf(b []byte) value.Interval {
	le := binary.LittleEndian
	return value.Interval{Months: int32(le.Uint32(b)), Days: int32(le.Uint32(b[4:])), Micros: int64(le.Uint32(b[8:])) * value.Millisecond}
}
