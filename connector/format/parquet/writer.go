package parquet

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// groupRows keeps row groups small enough for readers to share them out.
const groupRows = 128 << 10

var codecs = map[string]compress.Compression{
	"none": compress.Codecs.Uncompressed, "snappy": compress.Codecs.Snappy, "gzip": compress.Codecs.Gzip, "zstd": compress.Codecs.Zstd,
}

// Writer writes one file.
type Writer struct {
	schema *arrow.Schema
	file   *pqarrow.FileWriter
	// room is how many more bytes of rows the row group takes, of groupBytes.
	room, groupBytes int
}

// NewWriter starts a file. Compression is "none", "snappy", "gzip" or "zstd". A row group is held
// in memory, until it has about groupBytes of rows.
func NewWriter(w io.Writer, columns []sql.StructField, compression string, groupBytes int) (_ *Writer, err error) {
	defer sql.RecoverAs(&err) // the library panics if w fails
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: written(vector.Nulls(c.Type, 0)).DataType(), Nullable: true}
	}
	out := &Writer{schema: arrow.NewSchema(fields, nil), groupBytes: groupBytes}
	properties := pq.NewWriterProperties(
		pq.WithCompression(codecs[compression]), pq.WithMaxRowGroupLength(groupRows), pq.WithStoreDecimalAsInteger(true),
		pq.WithDictionaryPageSizeLimit(256<<10),
	)
	// The library would close a w that can be closed.
	out.file, err = pqarrow.NewFileWriter(out.schema, struct{ io.Writer }{w}, properties, pqarrow.DefaultWriterProps())
	return out, err
}

// Write adds the rows of a dense batch.
func (w *Writer) Write(b *vector.Batch) (err error) {
	defer sql.RecoverAs(&err)
	if w.room <= 0 {
		if err := w.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		w.room = w.groupBytes
	}
	arrays := make([]arrow.Array, len(b.Columns))
	for i, v := range b.Columns {
		arrays[i], w.room = written(v), w.room-v.Size()
	}
	return w.file.WriteBuffered(array.NewRecordBatch(w.schema, arrays, int64(b.Len)))
}

// Close writes the last row group and the footer.
func (w *Writer) Close() (err error) {
	defer sql.RecoverAs(&err)
	return w.file.Close()
}

// written returns a vector as the array that gives it the right type in a file. An INTERVAL is
// text, since Parquet's own has neither a sign nor microseconds.
func written(v *vector.Vector) arrow.Array {
	switch v.Type.Kind {
	case sql.Interval:
		return v.ToText(nil).Arrow()
	case sql.UUID:
		return array.NewExtensionArrayWithStorage(extensions.NewUUIDType(), v.Arrow())
	case sql.JSON, sql.JSONB:
		t, _ := extensions.NewJSONType(arrow.BinaryTypes.LargeString) // it takes any kind of string
		return array.NewExtensionArrayWithStorage(t, v.Arrow())
	case sql.ArrayKind:
		elements, offsets := v.Elements()
		child := written(elements)
		return parent(v, arrow.LargeListOf(child.DataType()), []arrow.ArrayData{child.Data()}, memory.NewBufferBytes(arrow.GetBytes(offsets)))
	case sql.StructKind:
		var fields []arrow.Field
		var children []arrow.ArrayData
		for i, part := range v.Fields() {
			child := written(part)
			fields = append(fields, arrow.Field{Name: v.Type.Fields()[i].Name, Type: child.DataType(), Nullable: true})
			children = append(children, child.Data())
		}
		return parent(v, arrow.StructOf(fields...), children)
	}
	return v.Arrow()
}

// parent returns lists or structs that are NULL where v is.
func parent(v *vector.Vector, t arrow.DataType, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.Array {
	buffers, nulls := append([]*memory.Buffer{nil}, buffers...), 0
	if v.HasNull() {
		buffers[0] = memory.NewBufferBytes(arrow.GetBytes([]uint64(v.Valid)))
		nulls = v.Len() - bitutil.CountSetBits(buffers[0].Bytes(), 0, v.Len())
	}
	return array.MakeFromData(array.NewData(t, v.Len(), buffers, children, nulls, 0))
}
