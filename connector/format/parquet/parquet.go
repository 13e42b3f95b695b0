// Package parquet reads and writes Parquet files, with arrow-go's pqarrow.
//
// A declared column is bound to the file's field of its name once for each file, which gives a
// tree of functions from pqarrow's arrays to vectors. A value whose type is near the declared one
// is converted directly. Any other is read as its JSON would be, so that the formats agree.
//
// It is a stage of the engine, not a supported API.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Magic starts and ends a file.
const Magic = "PAR1"

// ErrIncomplete is in the error of a file that has no footer, as while it is being written.
var ErrIncomplete = errors.New("the Parquet file has no footer")

// Format reads files into a source's columns. It is safe for concurrent use.
type Format struct {
	columns  []sql.StructField
	location *time.Location
	json     format.Codec
}

// New returns the format. It reads its options from config.
func New(config connector.SourceConfig) (f *Format, err error) {
	f = new(Format)
	if f.json, err = format.NewJSON(format.CodecConfig{Options: config.Options, TimeZone: config.TimeZone}); err != nil {
		return nil, err
	}
	if f.location, err = value.LoadZone(cmp.Or(config.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	f.columns, err = column.Fields(cmp.Or(config.Schema, arrow.NewSchema(nil, nil)))
	return f, err
}

// File is the footer of a file. It holds no resources.
type File struct {
	size     int64
	footer   *metadata.FileMetaData
	manifest *pqarrow.SchemaManifest
}

// Open reads a file's footer.
func Open(r io.ReaderAt, size int64) (_ *File, err error) {
	if err := checkEnds(r, size); err != nil {
		return nil, err
	}
	defer explain(&err)
	if err := checkSchema(r, size); err != nil {
		return nil, err
	}
	reader, err := file.NewParquetReader(io.NewSectionReader(r, 0, size), file.WithReadProps(readerProperties()))
	if err != nil {
		return nil, err
	}
	f := &File{size: size, footer: reader.MetaData()}
	// Without the Arrow schema that a writer may have stored, there are only Parquet's own types.
	f.footer.FileMetaData.KeyValueMetadata = nil
	if f.manifest, err = pqarrow.NewSchemaManifest(f.footer.Schema, nil, nil); err != nil {
		return nil, err
	}
	var rows int64
	for _, group := range f.footer.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 || len(group.Columns) != f.footer.Schema.NumColumns() {
			return nil, errors.New("a row group does not fit the footer")
		}
	}
	if rows != f.Rows() {
		return nil, fmt.Errorf("its row groups have %d rows, and its footer says %d", rows, f.Rows())
	}
	return f, nil
}

func checkEnds(r io.ReaderAt, size int64) error {
	head, tail := make([]byte, min(size, int64(len(Magic)))), make([]byte, min(size, int64(len(Magic))))
	_, err := io.ReadFull(io.NewSectionReader(r, 0, size), head)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(r, size-int64(len(tail)), size), tail)
	}
	switch {
	case err != nil:
		return err
	case string(tail) == "PARE":
		return sql.Unsupported(0, "an encrypted Parquet file")
	case string(head) != Magic[:len(head)]:
		return sql.Errorf(sql.BadCopyFileFormat, "it is not a Parquet file").WithHint("Check the option format.")
	case string(tail) != Magic || size < 3*int64(len(Magic)):
		return sql.Errorf(sql.DataCorrupted, "%v", ErrIncomplete).WithCause(ErrIncomplete).
			WithDetail("It was cut short, or is still being written.")
	}
	return nil
}

// Rows returns how many the file has.
func (f *File) Rows() int64 { return f.footer.NumRows }

// Schema returns the file's columns, each with the type that suits it best.
func (f *File) Schema() (_ *arrow.Schema, err error) {
	defer explain(&err)
	columns := make([]sql.StructField, len(f.manifest.Fields))
	for i := range columns {
		field := &f.manifest.Fields[i]
		columns[i] = sql.StructField{Name: field.Field.Name, Type: f.typeOf(field, false)}
	}
	return column.Schema(columns), nil
}

func (f *File) reader(r io.ReaderAt) (*file.Reader, error) {
	return file.NewParquetReader(io.NewSectionReader(r, 0, f.size), file.WithReadProps(readerProperties()), file.WithMetadata(f.footer))
}

// column returns a reader of some leaves of one of the top fields, in one row group.
func (f *File) column(r io.ReaderAt, field int, leaves map[int]bool, group int) (*pqarrow.ColumnReader, error) {
	for leaf := range leaves {
		if err := f.checkPages(r, group, leaf, math.MaxInt); err != nil {
			return nil, err
		}
	}
	reader, err := f.reader(r)
	if err != nil {
		return nil, err
	}
	arrays, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, allocator{})
	if err != nil {
		return nil, err
	}
	return arrays.GetFieldReader(context.Background(), field, leaves, []int{group})
}

// maxPage bounds a page, compressed or not.
const maxPage = 256 << 20

// readerProperties has a column read a page at a time, however large its row group.
func readerProperties() *pq.ReaderProperties {
	properties := pq.NewReaderProperties(allocator{})
	properties.BufferedStreamEnabled, properties.BufferSize = true, 64<<10
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxPage, maxPage
	return properties
}

// maxAllocation keeps a length in a damaged file from ending the process for lack of memory.
const maxAllocation = 1 << 30

// allocator gives out Go's own memory, which nobody has to release.
type allocator struct{}

func (allocator) Allocate(size int) []byte {
	checkAllocation(size)
	return memory.NewGoAllocator().Allocate(size)
}

func (allocator) Reallocate(size int, b []byte) []byte {
	checkAllocation(size)
	return memory.NewGoAllocator().Reallocate(size, b)
}

func (allocator) Free([]byte) {}

func checkAllocation(size int) {
	if size > maxAllocation {
		panic(fmt.Sprintf("a part of it claims to need %d bytes", size))
	}
}

// explain is deferred around the library, which meets some damage with a panic.
func explain(err *error) {
	if cause := recover(); cause != nil {
		if *err, _ = cause.(error); *err == nil {
			*err = fmt.Errorf("%v", cause)
		}
	}
	switch {
	case *err == nil || errors.As(*err, new(*sql.Error)) || errors.As(*err, new(*fs.PathError)):
	case strings.Contains((*err).Error(), "exceeds configured limit"): // the library has no value for it
		*err = sql.Errorf(sql.ProgramLimitExceeded, "a page of the Parquet file has more than %d MiB, or its size is damaged", maxPage>>20).
			WithHint("Write the file with smaller pages.")
	default:
		*err = sql.Errorf(sql.DataCorrupted, "the Parquet file is damaged, or of a kind that cannot be read: %.300q", (*err).Error())
	}
}
