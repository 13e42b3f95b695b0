package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/streamsql/streamsql/sql"
)

// ArrowList returns what Arrow would for arrays of type t, given their elements in its terms.
func ArrowList(t sql.Type, elements arrow.Array, offsets []int64, valid Bitmap) arrow.Array {
	return arrowParent(t, len(offsets)-1, valid, []arrow.Array{elements}, bufferOf(offsets))
}

// ArrowStruct is ArrowList for n structs.
func ArrowStruct(t sql.Type, fields []arrow.Array, n int, valid Bitmap) arrow.Array {
	return arrowParent(t, n, valid, fields)
}

func arrowParent(t sql.Type, n int, valid Bitmap, children []arrow.Array, buffers ...*memory.Buffer) arrow.Array {
	buffers = append([]*memory.Buffer{nil}, buffers...)
	nulls := valid.countNulls(n)
	if nulls > 0 {
		buffers[0] = bufferOf(valid)
	}
	data := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		data[i] = child.Data()
	}
	return array.MakeFromData(array.NewData(arrowType(t), n, buffers, data, nulls, 0))
}

func (v *Vector) nestedArrow() arrow.Array {
	if v.Type.Kind == sql.ArrayKind {
		elements, offsets := v.Elements()
		return ArrowList(v.Type, elements.Arrow(), offsets, v.Valid)
	}
	var fields []arrow.Array
	for _, field := range v.Fields() {
		fields = append(fields, field.Arrow())
	}
	return ArrowStruct(v.Type, fields, v.Len(), v.Valid)
}

func fromList(a array.ListLike, t sql.Type, valid Bitmap) (*Vector, error) {
	// What lies outside the rows, or under a NULL, need not be a valid value.
	offsets, rows := make([]int64, a.Len()+1), make([]int32, 0, a.Len())
	first, _ := a.ValueOffsets(0)
	_, last := a.ValueOffsets(a.Len() - 1)
	var used Bitmap
	for i := range a.Len() {
		for j, end := a.ValueOffsets(i); j < end; j++ {
			if valid.Get(i) {
				rows = append(rows, int32(j-first))
			} else {
				used.SetNull(int(j-first), int(last-first))
			}
		}
		offsets[i+1] = int64(len(rows))
	}
	elements, err := fromArrow(array.NewSlice(a.ListValues(), first, last), t.Element(), used)
	if err != nil {
		return nil, err
	}
	if used != nil {
		elements = elements.Take(rows)
	}
	return arrayOf(t, elements, offsets, valid), nil
}

func fromStruct(a *array.Struct, t sql.Type, valid Bitmap) (_ *Vector, err error) {
	fields := make([]*Vector, a.NumField())
	for i, f := range t.Fields() {
		if fields[i], err = fromArrow(a.Field(i), f.Type, valid); err != nil {
			return nil, sql.AsError(err, sql.DatatypeMismatch).Prefixed("field %q: ", f.Name)
		}
	}
	return StructOf(t, fields, a.Len(), valid), nil
}

// fromJSON parses texts, since code that reads JSON or JSONB relies on its being well formed.
func fromJSON(texts Bytes, t sql.Type, valid Bitmap) (*Vector, error) {
	b := &Builder{Type: t, Bytes: MakeBytes(texts.Len(), texts.Total()*9/8)}
	for i := range texts.Len() {
		if !valid.Get(i) {
			b.AppendNull()
		} else if err := b.appendJSONText(texts.At(i)); err != nil {
			return nil, err
		}
	}
	return b.Finish(), nil
}

func nestedArrowType(t sql.Type) arrow.DataType {
	if t.Kind == sql.ArrayKind {
		return arrow.LargeListOfField(ArrowField("item", t.Element()))
	}
	var fields []arrow.Field
	for _, f := range t.Fields() {
		fields = append(fields, ArrowField(f.Name, f.Type))
	}
	return arrow.StructOf(fields...)
}

func listType(element arrow.Field) (sql.Type, bool) {
	t, err := TypeOf(element)
	return sql.ArrayOf(t), err == nil
}

func structType(dt *arrow.StructType) (sql.Type, bool) {
	fields := make([]sql.StructField, dt.NumFields())
	for i, f := range dt.Fields() {
		t, err := TypeOf(f)
		if err != nil {
			return t, false
		}
		fields[i] = sql.StructField{Name: f.Name, Type: t}
	}
	return sql.StructOf(fields), true
}
